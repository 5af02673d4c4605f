// npm run bench -- [--quick] [--json] [NAME…]. docs/performance.md describes each measure.
import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { inFreshProcess, median } from './kit/measure.mjs';

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: { quick: { type: 'boolean' }, json: { type: 'boolean' } },
});
const here = (path) => new URL(path, import.meta.url);
const round = (_, value) => (typeof value === 'number' ? Number(value.toPrecision(3)) : value);

function measure(label, module, name, options) {
  const result = inFreshProcess(here(module), name, options);
  // With --json, stdout holds only the last line.
  (flags.json ? console.error : console.log)(
    `${label.padEnd(30)} ${JSON.stringify(result, round)
      .replace(/"|^\{|\}$/g, '')
      .replace(/[:,]/g, '$& ')}`,
  );
  return result;
}

const standard = (system, workload, options) =>
  measure(
    `${workload}, ${system}${options.commitMs ? `, ${options.commitMs} ms commit` : ''}${options.synced ? ', synced' : ''}`,
    'standard/workloads.mjs',
    workload,
    { system, ...options },
  );

function peers() {
  if (!existsSync(here('node_modules/@openai/agents'))) {
    console.error('Installing the peers in bench/. Without a prebuilt better-sqlite3, that takes a few minutes.');
    execFileSync('npm', ['ci'], { cwd: here('.'), stdio: ['ignore', 2, 2] });
  }
  const timing = flags.quick ? { warmSeconds: 2, seconds: 2 } : { warmSeconds: 4, seconds: 6 };
  // The systems take turns, so that a slow minute of the machine does not fall on one of them.
  const runs = Array.from({ length: flags.quick ? 1 : 3 }, () => ({
    one: standard('sayso', 'one', timing),
    graphOne: standard('langgraph', 'one', timing),
    floor: flags.quick || measure('one, its commits alone', 'wide/floor.mjs', 'commit', {}),
    hundred: standard('sayso', 'hundred', timing),
    graphHundred: standard('langgraph', 'hundred', timing),
    openAI: standard('openai-agents', 'hundred', timing),
  }));
  const rate = (key) => median(runs.map((run) => run[key].turnsPerSecond));
  const { growth } = standard(
    'sayso',
    'growth',
    flags.quick ? { warmTurns: 900, repeats: 3 } : { warmTurns: 1500, repeats: 9 },
  );
  if (!flags.quick) {
    standard('langgraph', 'growth', { warmTurns: 300, repeats: 1 });
    for (const workload of ['one', 'hundred']) {
      standard('sayso', workload, { ...timing, commitMs: 5 });
      standard('langgraph', workload, { ...timing, synced: true });
    }
  }
  return {
    one: rate('one') / rate('graphOne'),
    hundred: rate('hundred') / rate('graphHundred'),
    hundredVsOpenAI: rate('hundred') / rate('openAI'),
    growth,
    bytesPerTurn: median(runs.map((run) => run.hundred.bytesPerTurn)),
  };
}

/** Each measure, with its module and the sizes that it is run at. */
const WIDE = {
  commit: ['floor', {}],
  publishLatency: ['wire', {}, {}, {}],
  flood: ['wire', {}],
  httpModel: ['wire', {}],
  idleAgent: ['memory', {}],
  forks: ['memory', {}],
  longLife: ['memory', {}],
  crowd: ['crowd', { forks: 2000 }, { forks: 10_000 }],
  targets: ['speech', { channels: 10_000 }, { channels: 100_000 }],
  longTurn: ['speech', { rounds: 10 }, { rounds: 100 }, { posts: 10 }, { posts: 100 }],
  drafts: ['speech', { count: 10_000 }, { count: 100_000 }],
  scripts: ['speech', {}],
  journal: ['journal', { events: 100_000 }, { events: 1_000_000 }],
  search: ['search', { events: 100_000 }, { events: 1_000_000 }],
  indexing: ['search', {}],
  keep: ['keep', { megabytes: 100 }, { megabytes: 1000 }],
};

const known = ['peers', ...Object.keys(WIDE)];
const chosen = positionals.length > 0 ? positionals : flags.quick ? ['peers'] : known;
if (chosen.some((name) => !known.includes(name))) {
  console.error(`The measures are: ${known.join(', ')}.`);
  process.exit(2);
}

console.error(`Node ${process.versions.node}, ${cpus().length} × ${cpus()[0].model}`);
const summary = chosen.includes('peers') ? peers() : undefined;
for (const name of chosen.filter((other) => other !== 'peers')) {
  const [module, ...sizes] = WIDE[name];
  for (const size of sizes) measure([name, ...Object.entries(size).flat()].join(' '), `wide/${module}.mjs`, name, size);
}
if (summary) console.log(JSON.stringify(summary, round));
