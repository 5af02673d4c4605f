import { CHART_VERSION, type Charts } from '../machines/charts.ts';
import type { Checkpoint, Step } from '../protocol/journal.ts';

const MOST = 1000;

/** The time tells a step from one with its number in an agent that has been forgotten since. */
const keyOf = ({ agent, seq, at }: Step) => `${seq} ${at} ${agent}`;

/** Checkpoints of the visualiser's own, at the turns that it has replayed, so that stepping replays only one turn. */
export class Bookmarks {
  readonly #checkpoints = new Map<string, Checkpoint>();

  /** `charts` stand just before `step`, and outside any turn. */
  add(step: Step, charts: Charts): void {
    const checkpoint = { chartVersion: CHART_VERSION, settings: charts.settings, snapshot: charts.snapshot() };
    this.#checkpoints.set(keyOf(step), checkpoint);
    if (this.#checkpoints.size > MOST) this.#checkpoints.delete(this.#checkpoints.keys().next().value!);
  }

  before(step: Step): Checkpoint | undefined {
    return step.checkpoint ?? this.#checkpoints.get(keyOf(step));
  }
}
