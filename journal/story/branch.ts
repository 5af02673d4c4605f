import { Charts } from '../../machines/charts.ts';
import type { Effect } from '../../protocol/effects.ts';
import type { AgentEvent } from '../../protocol/events.ts';
import type { Step } from '../../protocol/journal.ts';
import type { ChartSettings, Fate } from '../../protocol/snapshot.ts';
import { describeFate } from './phrases.ts';
import { agree } from './replayer.ts';

export interface ChangedFate {
  segment: string;
  /** Absent from a redacted log. */
  text?: string;
  recorded: Fate;
  /** Null when the turn would not have come to this segment. */
  instead: Fate | null;
  /** Both fates, in words. */
  summary: string;
}

/** One recorded turn, lived again under other settings. The model is taken to write what it wrote. */
export class Branch {
  readonly #charts: Charts;
  readonly #recorded = new Map<string, Fate>();
  readonly #instead = new Map<string, Fate>();
  readonly #words = new Map<string, string>();

  /** `recorded` are the charts just before `turn-start`. Earlier turns' speech has no say in a fate, so it is left out. */
  constructor(recorded: Charts, settings: Partial<ChartSettings>) {
    const snapshot = { ...recorded.snapshot(), streams: [], deliveries: [] };
    this.#charts = new Charts({ ...recorded.settings, ...settings }, snapshot);
  }

  follow({ event, at, effects, words = {} }: Step): void {
    for (const [id, text] of Object.entries(words)) this.#words.set(id, text);
    for (const effect of effects) if (effect.type === 'fate') this.#recorded.set(effect.segment, effect.fate);
    this.#send(event, at);
  }

  changes(): ChangedFate[] {
    return [...this.#recorded].flatMap(([segment, recorded]) => {
      const instead = this.#instead.get(segment) ?? null;
      if (agree(recorded, instead)) return [];
      const summary = `was ${describeFate(recorded)}; would ${instead ? `be ${describeFate(instead)}` : 'not be reached'}`;
      return [{ segment, text: this.#words.get(segment), recorded, instead, summary }];
    });
  }

  #send(event: AgentEvent, at: number): void {
    const effects: Effect[] = this.#charts.send(event, at);
    for (const effect of effects) if (effect.type === 'fate') this.#instead.set(effect.segment, effect.fate);
    // The log has no receipt for a publish that was never made. It is taken as delivered, so that the queue moves on.
    for (const effect of effects) {
      if (effect.type !== 'publish') continue;
      const { segment, place } = effect.job;
      if (agree(this.#recorded.get(segment), this.#instead.get(segment))) continue;
      this.#send({ type: 'publish-confirmed', serverId: place.serverId, segment, messageId: null, chunks: 'none' }, at);
    }
  }
}
