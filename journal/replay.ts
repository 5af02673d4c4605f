import type { Charts } from '../machines/charts.ts';
import type { Step } from '../protocol/journal.ts';
import { entriesOf, type Log, type Selection } from './source.ts';
import { describeDivergence } from './story/describe-divergence.ts';
import { Replayer, type Divergence } from './story/replayer.ts';

/** Today's charts decide otherwise than a log recorded. The message shows both decisions side by side. */
export class DivergenceError extends Error {
  override name = 'DivergenceError';

  constructor(
    readonly divergence: Divergence,
    /** Where the step is, when the log is a file. */
    readonly location?: { path: string; line: number },
  ) {
    super(describeDivergence(divergence, location && `${location.path}, line ${location.line}`));
  }
}

export interface Replayed {
  steps: number;
  agents: number;
  /** Steps that another version of the charts recorded. Only their effects were compared. */
  acrossVersions: number;
  /** Agents whose replay began after their first step, which had expired or was not asked for. */
  joinedLate: number;
}

export interface ReplayOptions extends Selection {
  /** `bytes` is how much of a file has been read. */
  onProgress?: (steps: number, bytes?: number) => void;
}

/**
 * Runs a log through the charts, with one agent's in memory at a time. Throws a `DivergenceError` at the first step
 * that comes out differently, and a `LogError` for a log that cannot be read. `before` sees each step, with the charts
 * as they stand before it.
 */
export async function replay(
  log: Log,
  options: ReplayOptions = {},
  before?: (step: Step, charts: Charts) => void,
): Promise<Replayed> {
  const totals: Replayed = { steps: 0, agents: 0, acrossVersions: 0, joinedLate: 0 };
  let current: { agent: string; replayer: Replayer } | undefined;
  for await (const { entries, bytes } of entriesOf(log, options)) {
    for (const { step, line } of entries) {
      if (step.agent !== current?.agent) {
        current = { agent: step.agent, replayer: new Replayer() };
        totals.agents++;
        if (step.seq > 1) totals.joinedLate++;
      }
      const divergence = current.replayer.replay(step, before && ((charts) => before(step, charts)));
      if (divergence) {
        throw new DivergenceError(divergence, typeof log === 'string' ? { path: log, line: line! } : undefined);
      }
      totals.steps++;
      if (current.replayer.acrossVersions) totals.acrossVersions++;
    }
    options.onProgress?.(totals.steps, bytes);
  }
  return totals;
}
