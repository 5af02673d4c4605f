import { familyOf } from '../protocol/agent-id.ts';
import { Refused } from '../protocol/errors.ts';
import type { Step } from '../protocol/journal.ts';
import type { JournalReader } from '../protocol/operator.ts';
import { LogError } from './lines.ts';
import { pages } from './pages.ts';
import { breakInOrder, readLog, type Batch } from './read-log.ts';
import { isChosen, unknownAgent } from './select.ts';

/** The path of an exported file, a host or another reader of a journal, or steps in which agents may be mixed. */
export type Log = string | JournalReader | readonly Step[];

export interface Selection {
  /** Only this agent and its forks. */
  agent?: string;
  /** Start at the last checkpoint at or before this step. Each agent counts its own steps, so give `agent` too. */
  from?: number;
}

export interface Entry {
  step: Step;
  /** Its line, in a file. */
  line?: number;
}

async function* pagesOf(log: Exclude<Log, string>): AsyncGenerator<Step[]> {
  if ('spans' in log) {
    for (const { agent, first, last } of await log.spans()) yield* pages(log, agent, first, last);
    return;
  }
  const byAgent = new Map<string, Step[]>();
  for (const step of log) (byAgent.get(step.agent) ?? byAgent.set(step.agent, []).get(step.agent)!).push(step);
  yield* byAgent.values();
}

async function* batchesOf(log: Log): AsyncGenerator<Batch, void> {
  if (typeof log === 'string') return yield* readLog(log);
  let previous: Step | undefined;
  for await (const steps of pagesOf(log)) {
    for (const step of steps) {
      const problem = breakInOrder(previous, step);
      if (problem) throw new LogError('damaged', 'The journal', undefined, problem);
      previous = step;
    }
    yield { steps };
  }
}

/** The chosen steps of any log: each agent's together, without gaps, and starting at a checkpoint. */
export async function* entriesOf(
  log: Log,
  { agent, from = 0 }: Selection,
): AsyncGenerator<{ entries: Entry[]; bytes?: number }> {
  const others = new Set<string>();
  let sinceCheckpoint: Entry[] = [];
  let found = false;
  let reached = false;
  for await (const { steps, lines, bytes } of batchesOf(log)) {
    const entries: Entry[] = [];
    for (const [index, step] of steps.entries()) {
      if (!isChosen(step.agent, agent)) {
        others.add(familyOf(step.agent));
        continue;
      }
      found = true;
      if (step.checkpoint) sinceCheckpoint = [];
      sinceCheckpoint.push({ step, line: lines?.[index] });
      if (step.seq < from) continue;
      reached = true;
      for (const entry of sinceCheckpoint) entries.push(entry);
      sinceCheckpoint = [];
    }
    yield { entries, bytes };
  }
  // A selection that matches nothing would pass every check.
  if (agent !== undefined && !found) throw unknownAgent(agent, others);
  if (from > 0 && !reached) throw new Refused(`The log ends before step ${from}.`);
}
