import { conversationKey } from '../../protocol/conversation.ts';
import type { Store } from '../../store/store.ts';
import { questions } from '../../store/tables/questions.ts';
import type { Outlets } from '../outlets.ts';

/**
 * Who is waiting, at a cost that depends only on how many are. The table also has all who were given up, so it is
 * scanned once, and from then on the steps say which rows to read. The rows decide, since an erasure takes no step.
 */
export class OpenQuestions {
  readonly #agents = new Map<ReturnType<typeof questions.key>, string>();
  #scanned: Promise<void> | undefined;

  constructor({ steps$, tracesWithoutTokens$ }: Pick<Outlets, 'steps$' | 'tracesWithoutTokens$'>) {
    steps$.subscribe(({ agent, effects }) => {
      for (const effect of effects) {
        if (effect.type !== 'question') continue;
        const key = questions.key(agent, conversationKey(effect.conversation));
        if (['answered', 'declined', 'givenUp'].includes(effect.state)) this.#agents.delete(key);
        else this.#agents.set(key, agent);
      }
    });
    // A failed commit may have landed with no step told of.
    tracesWithoutTokens$.subscribe(({ type }) => type === 'store:recovered' && (this.#scanned = undefined));
  }

  async list(store: Store): Promise<{ agent: string; since: number }[]> {
    await (this.#scanned ??= this.#scan(store).catch((error: unknown) => {
      this.#scanned = undefined;
      throw error;
    }));
    return [...this.#agents].flatMap(([key, agent]) => {
      const row = store.get(key);
      if (row && row.state !== 'givenUp') return { agent, since: row.since };
      this.#agents.delete(key);
      return [];
    });
  }

  async #scan(store: Store): Promise<void> {
    for await (const page of store.scan(questions.range()))
      for (const [parts, { state }] of page)
        if (state !== 'givenUp') this.#agents.set(questions.key(...parts), parts[0]);
  }
}
