import type { Store } from '../../../store/store.ts';
import { approvals } from '../../../store/tables/approvals.ts';

/** Finds the approvals of one agent after another, and reads the table only once. Later rows have later ids. */
export class ApprovalsByAgent {
  readonly #ids = new Map<string, Set<string>>();
  #newest = '';

  constructor(private readonly store: Store) {}

  /** The ids of those that have been committed. */
  async of(agent: string): Promise<string[]> {
    for await (const page of this.store.scan({ ...approvals.range(), gte: approvals.key(this.#newest) })) {
      for (const [[id], { agent }] of page) {
        this.#ids.set(agent, (this.#ids.get(agent) ?? new Set<string>()).add(id));
        if (id > this.#newest) this.#newest = id;
      }
    }
    return [...(this.#ids.get(agent) ?? [])];
  }
}
