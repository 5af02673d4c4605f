import type { Words } from '../../protocol/records.ts';
import { keys } from '../../store/keys.ts';
import type { Store } from '../../store/store.ts';

/**
 * The text of each segment that is not finished with. Each has a key of its own, because a stream needs all of its
 * texts until it completes, and the agent's record is rewritten with every commit. The record lists the `segments`.
 */
export class KeptWords {
  readonly #words = new Map<string, Words>();

  constructor(
    private readonly agent: string,
    private readonly store: Store,
    segments: string[],
  ) {
    for (const segment of segments) this.#words.set(segment, store.get(keys.words(agent, segment))!);
  }

  get segments(): string[] {
    return [...this.#words.keys()];
  }

  get all(): Words[] {
    return [...this.#words.values()];
  }

  get(segment: string): Words | undefined {
    return this.#words.get(segment);
  }

  set(segment: string, words: Words): void {
    this.#words.set(segment, words);
    this.store.put(keys.words(this.agent, segment), words);
  }

  delete(segment: string): void {
    if (this.#words.delete(segment)) this.store.delete(keys.words(this.agent, segment));
  }

  clear(): void {
    for (const segment of this.#words.keys()) this.delete(segment);
  }
}
