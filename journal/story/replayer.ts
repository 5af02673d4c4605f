import { CHART_VERSION, Charts } from '../../machines/charts.ts';
import type { Effect } from '../../protocol/effects.ts';
import { messageOf } from '../../protocol/errors.ts';
import type { ChartStates, Step } from '../../protocol/journal.ts';

/** Where today's charts first part from a log. */
export type Divergence = {
  /** As it was recorded. */
  step: Step;
  /** The version of the charts that recorded it. */
  chartVersion: number;
} & (
  | { kind: 'effect'; index: number; recorded: Effect | undefined; replayed: Effect | undefined }
  | { kind: 'states'; recorded: ChartStates; replayed: ChartStates }
  | { kind: 'fault'; fault: string }
);

/** An object or an array. */
export const hasParts = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null;

/**
 * Whether two values are the same decision. As in JSON, an undefined field is an absent one. A `detail` does not count:
 * it is a sentence for people, which no chart reads and which redaction masks.
 */
export function agree(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (!hasParts(a) || !hasParts(b)) return false;
  // `for…in` would make a string of each index.
  if (Array.isArray(a) && Array.isArray(b)) return a.length === b.length && a.every((part, at) => agree(part, b[at]));
  for (const key in a) if (key !== 'detail' && !agree(a[key], b[key])) return false;
  for (const key in b) if (key !== 'detail' && a[key] === undefined && b[key] !== undefined) return false;
  return true;
}

/** The effects, and the fields of effects, that each version of the charts added. An older log cannot have them. */
const ADDED_IN: Record<number, { effects: Effect['type'][]; fields: string[] }> = {
  2: {
    effects: ['keep-round', 'keep-summary', 'call-ended', 'expand', 'draft', 'objection', 'question', 'undo-remedies'],
    fields: ['conversations', 'bounces', 'draftId', 'opens', 'warning', 'keeps'],
  },
};

/** Effects as that version of the charts would have written them. */
function asOf(chartVersion: number, effects: Effect[]): Effect[] {
  for (let version = CHART_VERSION; version > chartVersion; version--) {
    const { effects: types = [], fields = [] } = ADDED_IN[version] ?? {};
    effects = effects
      .filter(({ type }) => !types.includes(type))
      .map((effect) => Object.fromEntries(Object.entries(effect).filter(([key]) => !fields.includes(key))) as Effect);
  }
  return effects;
}

/** Runs one agent's steps, in order and from a checkpoint, through the production charts. */
export class Replayer {
  #charts!: Charts;
  #chartVersion = CHART_VERSION;

  /** Whether other charts than today's recorded the current step, so that only its effects are compared. */
  get acrossVersions(): boolean {
    return this.#chartVersion !== CHART_VERSION;
  }

  /** `before` sees the charts as they stand just before the event. */
  replay(step: Step, before?: (charts: Charts) => void): Divergence | undefined {
    let effects: Effect[];
    try {
      this.#load(step);
      before?.(this.#charts);
      effects = asOf(this.#chartVersion, this.#charts.send(step.event, step.at));
    } catch (error) {
      return { step, chartVersion: this.#chartVersion, kind: 'fault', fault: messageOf(error) };
    }
    const chartVersion = this.#chartVersion;
    const recorded = asOf(chartVersion, step.effects);
    if (!agree(recorded, effects)) {
      let index = 0;
      while (agree(recorded[index], effects[index])) index++;
      return { step, chartVersion, kind: 'effect', index, recorded: recorded[index], replayed: effects[index] };
    }
    const states = this.#charts.states();
    if (this.acrossVersions || agree(step.states, states)) return undefined;
    return { step, chartVersion, kind: 'states', recorded: step.states, replayed: states };
  }

  /** The charts run on past a checkpoint wherever the host's did, so that a checkpoint cannot hide a drift. */
  #load({ checkpoint, event }: Step): void {
    if (!checkpoint) return;
    const live = this.#charts as Charts | undefined;
    const ranOn =
      live &&
      event.type !== 'restored' &&
      !checkpoint.edited &&
      checkpoint.chartVersion === this.#chartVersion &&
      live.state !== 'stopped' &&
      !live.turn &&
      agree(live.settings, checkpoint.settings);
    this.#chartVersion = checkpoint.chartVersion;
    if (!ranOn) this.#charts = new Charts(checkpoint.settings, checkpoint.snapshot);
  }
}
