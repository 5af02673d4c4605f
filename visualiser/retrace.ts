import { describeVersions } from '../journal/story/describe-divergence.ts';
import { agree } from '../journal/story/replayer.ts';
import { startsTurn } from '../journal/story/turn-reader.ts';
import { CHART_VERSION, Charts } from '../machines/charts.ts';
import type { Checkpoint, Step } from '../protocol/journal.ts';
import type { Bookmarks } from './bookmarks.ts';
import { changesBetween } from './changes.ts';
import type { Transition } from './transitions.ts';
import type { Change } from './views.ts';
import { watchTransitions } from './watch-transitions.ts';

export interface Retraced {
  /** The transitions of each step from `since` on, by its `seq`. */
  taken: Map<number, Transition[]>;
  /** What the last step changed. */
  changes: Change[];
  /** Why the last step could not be replayed. */
  unreplayed?: string;
}

const DIVERGES = "Today's charts do not repeat what was recorded here. `sayso replay` shows where they part.";

/** Replays one agent's steps from a checkpoint, to learn what the journal leaves out: the transitions and the data. */
export function retrace(steps: Step[], since: number, bookmarks: Bookmarks): Retraced {
  const retraced: Retraced = { taken: new Map(), changes: [], unreplayed: 'Its checkpoint has expired.' };
  let charts: Charts | undefined;
  let taken: Transition[] | undefined;
  const inspect = watchTransitions(() => taken);

  function load({ chartVersion, settings, snapshot }: Checkpoint): void {
    const isCurrent = chartVersion === CHART_VERSION;
    charts = isCurrent ? new Charts(settings, snapshot, inspect) : undefined;
    retraced.unreplayed = isCurrent ? undefined : describeVersions(chartVersion);
  }

  function repeats(step: Step): boolean {
    taken = undefined;
    const checkpoint = bookmarks.before(step);
    if (checkpoint) load(checkpoint);
    if (!charts) return true;
    if (!checkpoint && startsTurn(step)) bookmarks.add(step, charts);
    const before = step === steps.at(-1) && charts.snapshot();
    if (step.seq >= since) taken = [];
    if (!agree(charts.send(step.event, step.at), step.effects) || !agree(charts.states(), step.states)) return false;
    if (taken) retraced.taken.set(step.seq, taken);
    if (before) retraced.changes = changesBetween(before, charts.snapshot());
    return true;
  }

  for (const step of steps) {
    try {
      if (repeats(step)) continue;
    } catch {
      // The charts throw on an event that cannot follow the ones before it, which is one more way to diverge.
    }
    charts = undefined;
    retraced.unreplayed = DIVERGES;
  }
  return retraced;
}
