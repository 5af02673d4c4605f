import { Command, InvalidArgumentError, Option } from 'commander';
import { APOLOGIES } from './script.ts';
import { tell, tellObservation } from './story.ts';
import { KINDS, trySeed, type Kind } from './try-seed.ts';

const MAX_FAILURES = 5;

function positive(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('It must be a whole number from 1 to 999999999.');
  return Number(text);
}

/** The name under which an observation is counted, if it is. */
function nameOf({ type, by, step, trace, params, text, repeats, waitMs }) {
  if (repeats) return 'publish whose key had been posted';
  if (waitMs !== undefined) return 'publish that was put off';
  if (step?.event.type === 'part-confirmed') return 'part with more to come';
  if (type === 'publish' && Object.values(APOLOGIES).includes(text)) return 'apology';
  if (trace?.type === 'question:ended') return `question ${trace.outcome}`;
  if (params?.arguments?.ref) return 'guarded call that ran';
  if (trace?.type === 'access:requested') return 'stranger';
  if (trace?.type === 'approval:ended') return `approval ${trace.approval.state}`;
  if (/^(agent:(asked|replied)|schedule:)/.test(trace?.type)) return trace.type;
  if (step?.event.items?.some(({ gate }) => gate.rule === 'tuned-out')) return 'batch that was tuned out';
  if (step?.event.type === 'checkout') return 'undo or checkout';
  if (/^Agents have asked each other/.test(Object.values(step?.words ?? {})[0])) return 'ask beyond the end of a chain';
  if (type === 'trace') return trace.type === 'context:compacted' ? 'compaction' : undefined;
  if (step)
    return step.event.type === 'turn-start'
      ? 'turn'
      : step.event.type === 'tool-called'
        ? 'call by a script'
        : undefined;
  return by ?? { acknowledged: 'acknowledged message', request: 'model request', publish: 'publish' }[type];
}

async function runMany(kind: Kind, from: number, seeds: number): Promise<boolean> {
  const counts = {};
  let failures = 0;
  let seed = from;
  for (; seed < from + seeds && failures < MAX_FAILURES; seed++) {
    const { observations, report } = await trySeed(kind, seed);
    if (report) console.log(`${report}\n`);
    failures += Number(Boolean(report));
    for (const name of observations.log.map(nameOf)) if (name) counts[name] = (counts[name] ?? 0) + 1;
    if (seed % 1000 === 0) console.error(`seed ${seed}`);
  }
  const { user, system } = process.cpuUsage();
  console.table(counts);
  console.log(
    `Seeds ${from} to ${seed - 1}: ${failures} failed. ${((user + system) / 1000 / (seed - from)).toFixed(1)} ms of CPU each.`,
  );
  return failures === 0;
}

async function runOne(kind: Kind, seed: number): Promise<boolean> {
  const { script, observations, report } = await trySeed(kind, seed);
  for (const observation of observations.log) console.log(tellObservation(observation));
  console.log(`\n${report ?? `Seed ${seed} passes.\n${tell(script)}`}`);
  return !report;
}

const { kind, seeds, from, seed } = new Command('npm run sim --')
  .description('Runs the host through generated faults, and checks its promises after each run.')
  .addOption(new Option('--kind <kind>', 'the kind of script').choices(Object.keys(KINDS)).default('routes'))
  .option('--seeds <n>', 'how many seeds to run', positive, 1000)
  .option('--from <n>', 'the first seed', positive, 1)
  .addOption(
    new Option('--seed <n>', 'run one seed, and print all that happens')
      .argParser(positive)
      .conflicts(['seeds', 'from']),
  )
  .parse()
  .opts();

process.exitCode = (await (seed ? runOne(kind, seed) : runMany(kind, from, seeds))) ? 0 : 1;
