import type { Clock } from '../../adapters/clock.ts';
import type { Limits } from '../../protocol/config.ts';
import type { Limit } from '../../protocol/events.ts';
import { addUsage, NO_USAGE, type Usage } from '../../protocol/messages.ts';
import type { Model } from '../../protocol/model.ts';
import { OPERATOR } from '../../protocol/person.ts';
import type { Store } from '../../store/store.ts';
import { spend, turnTimes } from '../../store/tables/spend.ts';

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
/** A limit may be raised while someone waits for it. */
const LOOK_AGAIN_MS = 600_000;

/** What a configured agent and its forks have spent, and whether their `limits` allow more. */
export class Spending {
  constructor(
    private readonly store: Pick<Store, 'get' | 'put'>,
    private readonly clock: Clock,
    private readonly family: string,
    private readonly limits: Limits,
  ) {}

  get usage(): Usage {
    return this.#today().usage;
  }

  count(usage: Usage): void {
    const { usage: total, since, tokens } = this.#today();
    const next = { usage: addUsage(total, usage), since, tokens: tokens + usage.inputTokens + usage.outputTokens };
    this.store.put(spend.key(this.family), next);
  }

  /** The model, for requests that a server makes outside any turn. They count too, and are refused at the cap. */
  meter(model: Model): Model {
    const infer: Model['infer'] = async (request) => {
      if (this.reached()) return { ok: false, failure: { kind: 'fatal', detail: 'limits.tokensPerDay is used up' } };
      const result = await model.infer(request);
      if (result.ok) this.count(result.usage);
      return result;
    };
    return { id: model.id, vendor: model.vendor, infer };
  }

  countTurn(people: readonly string[]): void {
    if (!this.limits.turnsPerPersonPerHour) return;
    for (const person of people)
      if (this.#mayStartAt(person) === 0)
        this.store.put(turnTimes.key(this.family, person), [...this.#turnsOf(person), this.clock.now()]);
  }

  /** The limit that forbids a request now. `people` would start a turn with it, and one of them is enough. */
  reached(people: readonly string[] = []): { limit: Limit; until: number } | undefined {
    const { tokensPerDay, turnsPerPersonPerHour } = this.limits;
    const wait = (limit: Limit, until: number) => ({ limit, until: Math.min(until, this.clock.now() + LOOK_AGAIN_MS) });
    if (tokensPerDay && this.#today().tokens >= tokensPerDay) return wait('tokensPerDay', this.#today().since + DAY_MS);
    if (!turnsPerPersonPerHour || people.length === 0) return undefined;
    const until = Math.min(...people.map((person) => this.#mayStartAt(person)));
    return until > 0 ? wait('turnsPerPersonPerHour', until) : undefined;
  }

  /** A day begins with the first request after the last one has ended. */
  #today() {
    const now = this.clock.now();
    const row = this.store.get(spend.key(this.family)) ?? { usage: NO_USAGE, since: now, tokens: 0 };
    return now < row.since + DAY_MS ? row : { usage: row.usage, since: now, tokens: 0 };
  }

  #turnsOf(person: string): number[] {
    return (this.store.get(turnTimes.key(this.family, person)) ?? []).filter((at) => at > this.clock.now() - HOUR_MS);
  }

  /** 0 if they may now. */
  #mayStartAt(person: string): number {
    const oldest = person === OPERATOR ? undefined : this.#turnsOf(person).at(-this.limits.turnsPerPersonPerHour!);
    return oldest === undefined ? 0 : oldest + HOUR_MS;
  }
}
