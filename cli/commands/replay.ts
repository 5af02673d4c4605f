import type { Command } from 'commander';
import { stat } from 'node:fs/promises';
import { plural } from '../../journal/story/phrases.ts';
import { examples, positiveInteger } from '../options.ts';
import { print } from '../output.ts';
import { percent, withProgress } from '../progress.ts';

async function replayFile(file: string, selection: { agent?: string; from?: number }): Promise<void> {
  const { DivergenceError, replay } = await import('../../journal/replay.ts');
  // A pipe has no size, and `replay` explains a file that cannot be read.
  const size = (await stat(file).catch(() => undefined))?.size;
  try {
    const { steps, agents, acrossVersions, joinedLate } = await withProgress((report) =>
      replay(file, {
        ...selection,
        onProgress: (done, bytes = 0) =>
          report(`Replaying: ${size ? `${percent(bytes, size)}, ` : ''}${plural(done, 'step')}`),
      }),
    );
    if (steps === 0) return print('The log is whole, but holds no steps to replay.');
    print(`Replayed ${plural(steps, 'step')} of ${plural(agents, 'agent')}, with no divergence.`);
    if (joinedLate > 0) print(`For ${plural(joinedLate, 'agent')}, replay began at a checkpoint after the first step.`);
    if (acrossVersions > 0) {
      print(`Another version of the charts recorded ${plural(acrossVersions, 'step')}: only effects were compared.`);
    }
  } catch (error) {
    if (!(error instanceof DivergenceError)) throw error;
    print(error.message);
    process.exitCode = 1;
  }
}

export function register(program: Command): void {
  program
    .command('replay')
    .summary('check that an exported log still replays')
    .description('Runs an exported log through the statecharts, and reports the first divergence.')
    .argument('<file>', 'a log that `sayso export` wrote')
    .option('--agent <name>', 'only this agent and its forks')
    .option('--from <step>', 'start at the last checkpoint at or before this step', positiveInteger)
    .addHelpText('after', examples('sayso replay incident.jsonl'))
    .action(replayFile);
}
