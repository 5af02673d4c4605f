// npm run bench -- [--quick] [--json] [NAME…]. docs/performance.md describes each measure.
import { cpus } from 'node:os';
import { parseArgs } from 'node:util';
import { inFreshProcess } from './kit/measure.mjs';
import { peerMeasures } from './peers.mjs';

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

const PEERS = peerMeasures(measure, flags.quick);
const QUICK = ['cpu', 'tokens', 'inProcess'];

/** Each measure, with its module and the sizes that it is run at. */
const WIDE = {
  httpModel: ['wire', {}],
  publishLatency: ['wire', {}, {}, {}],
  flood: ['wire', {}],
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
  operate: ['operate', { conversations: 200 }, { conversations: 2000 }],
  asking: ['asking', { forks: 200 }, { forks: 10_000 }],
  schedules: ['schedules', { count: 0 }, { count: 100_000 }],
  asTest: ['as-test', { turns: 1000 }, { turns: 10_000 }],
};

const known = Object.keys({ ...PEERS, ...WIDE });
const chosen = positionals.length > 0 ? positionals : flags.quick ? QUICK : known;
if (chosen.some((name) => !known.includes(name))) {
  console.error(`The measures are: ${known.join(', ')}.`);
  process.exit(2);
}

console.error(`Node ${process.versions.node}, ${cpus().length} × ${cpus()[0].model}`);
const summary = {};
for (const name of chosen) {
  Object.assign(summary, PEERS[name]?.());
  const [module, ...sizes] = WIDE[name] ?? [];
  for (const size of sizes) measure([name, ...Object.entries(size).flat()].join(' '), `wide/${module}.mjs`, name, size);
}
const { cpuVsBestPeer, cpuVsLangGraph, hundred, fixedTokens } = summary;
console.log(JSON.stringify({ cpuVsBestPeer, cpuVsLangGraph, hundred, fixedTokens }, round));
