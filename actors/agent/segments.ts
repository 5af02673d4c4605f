import type { Store } from '../../store/store.ts';
import { segments } from '../../store/tables/segments.ts';

/** The text of each segment, from the round that wrote it until its stream has completed or it has met its fate. */
export class Segments {
  /** Those that have been written since the agent was loaded. */
  readonly #texts = new Map<string, string>();

  constructor(
    private readonly agent: string,
    private readonly store: Pick<Store, 'get' | 'put'>,
  ) {}

  get(segment: string): string | undefined {
    return this.#texts.get(segment) ?? this.store.get(segments.key(this.agent, segment));
  }

  set(segment: string, text: string): void {
    this.#texts.set(segment, text);
    this.store.put(segments.key(this.agent, segment), text);
  }

  delete(segment: string): void {
    this.#texts.delete(segment);
    this.store.put(segments.key(this.agent, segment), undefined);
  }

  clear(): void {
    for (const segment of this.#texts.keys()) this.delete(segment);
  }
}
