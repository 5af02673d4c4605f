import type { Connector } from '../../adapters/mcpl/connector.ts';
import type { OnDamage, Store } from '../../store/store.ts';
import type { Key } from '../../store/table.ts';
import { owed } from '../../store/tables/owed.ts';

interface Owed {
  agent: string;
  params: { inferenceId: string; channelId: string };
}

/** The `channels/outgoing/complete`s that a server has yet to be sent. Each stays in the store until it has left. */
export class OwedCompletes {
  readonly #waiting = new Map<Key<unknown>, Owed>();

  constructor(
    private readonly connector: Connector,
    private readonly store: Store,
  ) {}

  async load(onDamage?: OnDamage): Promise<void> {
    this.#waiting.clear();
    for await (const page of this.store.scan(owed.range(this.connector.id), undefined, onDamage)) {
      for (const [parts, row] of page) this.#waiting.set(owed.key(...parts), row);
    }
  }

  owe<Params extends Owed['params']>(agent: string, params: Params): void {
    const key = owed.key(this.connector.id, params.inferenceId, params.channelId);
    this.store.put(key, { agent, params });
    this.store.after(() => {
      this.#waiting.set(key, { agent, params });
      this.send();
    });
  }

  forget(picks: (owed: Owed) => boolean): void {
    for (const [key, row] of this.#waiting) if (picks(row)) this.#waiting.delete(key);
  }

  send(): void {
    const { connector } = this;
    if (this.store.failure) return;
    for (const [key, { params }] of this.#waiting) {
      if (connector.state !== 'ready') return;
      if (connector.can('channels.streaming') && !connector.notify('channels/outgoing/complete', params)) return;
      this.#waiting.delete(key);
      this.store.delete(key);
    }
  }
}
