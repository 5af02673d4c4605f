import { assertReplays } from '../../../testing/replay.ts';
import type { Observations } from '../observations.ts';
import type { Fail } from './check.ts';

/** The journal replays from its start, and each of its chapters from its own snapshot. Only this check runs the charts. */
export async function checkReplay({ log }: Observations, fail: Fail): Promise<void> {
  const steps = log.flatMap(({ step }) => step ?? []);
  const chapters = [];
  const newest = new Map();
  for (const step of steps) {
    if (step.checkpoint) chapters.push(newest.set(step.agent, []).get(step.agent));
    newest.get(step.agent)?.push(step);
  }
  // A replay from the start already begins afresh at an agent's first step, and at each restore.
  const others = chapters.filter(([{ seq, event }]) => seq > 1 && event.type !== 'restored');
  const unexpired = log.flatMap((entry) => (entry.type === 'unexpired' ? [entry.steps] : []));
  for (const journal of [steps, ...others, ...unexpired])
    await assertReplays(journal).catch((error) => fail(6, error.message));
}
