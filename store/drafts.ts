import { conversationKey, type Conversation } from '../protocol/conversation.ts';
import type { Draft, DraftQuery } from '../protocol/operator.ts';
import { digest } from './digest.ts';
import { familyOf, keys, under } from './keys.ts';
import type { Store } from './store.ts';

const PAGE = 50;

export const isOpen = (draft: Draft | undefined): boolean => draft?.state === 'held' || draft?.state === 'unconfirmed';

const EVERYONE = '*';
const withForks = (agent: string) => (agent === familyOf(agent) ? `${agent}*` : agent);
const scopesOf = ({ agent }: Draft) => [EVERYONE, withForks(familyOf(agent)), agent];

const doubtKey = (agent: string, place: Conversation, text: string) =>
  keys.doubt(agent, digest(conversationKey(place) + text));

/** Every agent's drafts, indexed so that a page costs the same however many there are. */
export class Drafts {
  constructor(private readonly store: Store) {}

  get(id: string): Draft | undefined {
    return this.store.get(keys.draft(id));
  }

  save(draft: Draft): void {
    this.#replace(this.get(draft.id), draft);
  }

  remove(draft: Draft): void {
    this.#replace(draft, undefined);
  }

  /** The unconfirmed draft of exactly these words to this place. */
  doubted(agent: string, place: Conversation, text: string): string | undefined {
    return this.store.get(doubtKey(agent, place, text));
  }

  /** `own` leaves out the agent's forks. */
  countOpen(agent: string, own = false): number {
    return this.store.get<number>(keys.draftCount(own ? agent : withForks(agent))) ?? 0;
  }

  async list(
    { agent, all, before, limit = PAGE, offset = 0 }: DraftQuery & { offset?: number },
    own = false,
  ): Promise<Draft[]> {
    await this.store.committed();
    const scope = agent === undefined ? EVERYONE : own ? agent : withForks(agent);
    const prefix = keys.draftIndex(scope, all ? 'all' : 'open');
    const range = before === undefined ? under(prefix) : { gte: prefix, lt: prefix + before };
    const entries = (await this.store.page(range, offset + limit, true)).slice(offset);
    return entries.flatMap(([key]) => this.get(key.slice(prefix.length)) ?? []);
  }

  #replace(old: Draft | undefined, next: Draft | undefined): void {
    const draft = (next ?? old)!;
    const { store } = this;
    store.put(keys.draft(draft.id), next);
    const opened = Number(isOpen(next)) - Number(isOpen(old));
    for (const scope of scopesOf(draft)) {
      if (!old || !next) store.put(keys.draftIndex(scope, 'all') + draft.id, next && 1);
      if (opened === 0) continue;
      store.put(keys.draftIndex(scope, 'open') + draft.id, opened > 0 ? 1 : undefined);
      store.put(keys.draftCount(scope), (store.get<number>(keys.draftCount(scope)) ?? 0) + opened || undefined);
    }
    if (old?.place && this.doubted(old.agent, old.place, old.text) === old.id)
      store.delete(doubtKey(old.agent, old.place, old.text));
    if (next?.place && next.state === 'unconfirmed') store.put(doubtKey(next.agent, next.place, next.text), next.id);
  }
}
