import { oneAtATime } from '../../../store/one-at-a-time.ts';
import type { Store } from '../../../store/store.ts';
import { approvals } from '../../../store/tables/approvals.ts';

/** Finds the approvals of one agent after another, and reads the table only once. Later rows have later ids. */
export class ApprovalsByAgent {
  readonly #ids = new Map<string, Set<string>>();
  readonly #inTurn = oneAtATime();
  #newest = '';

  constructor(private readonly store: Store) {}

  /** The ids of those that have been committed. */
  async of(agent: string): Promise<string[]> {
    await this.#inTurn(() => this.#readNew());
    return [...(this.#ids.get(agent) ?? [])];
  }

  async #readNew(): Promise<void> {
    for await (const page of this.store.scan({ ...approvals.range(), gte: approvals.key(this.#newest) })) {
      for (const [[id], { agent }] of page) {
        this.#ids.set(agent, (this.#ids.get(agent) ?? new Set<string>()).add(id));
        if (id > this.#newest) this.#newest = id;
      }
    }
  }
}
