import { clip, readBlocks } from '../../prompt/present.ts';
import { forkName } from '../../protocol/agent-id.ts';
import type { Conversation } from '../../protocol/conversation.ts';
import type { Coalesce } from '../../protocol/mcpl.ts';
import type { Arrived } from '../../protocol/records.ts';
import type { Store } from '../../store/store.ts';
import { newestAtTop, threads, topLevel, type Said } from '../../store/tables/threads.ts';

/** How many messages before a thread's parent are shown with it. */
export const LEAD_UP = 5;
const MAX_SAID_CHARS = 4000;

/** What one configured agent knows of threads: what each may hang from, and who takes part in it. */
export class Threads {
  constructor(
    private readonly store: Pick<Store, 'get' | 'put'>,
    private readonly family: string,
  ) {}

  /** Only a fork is shown a thread's parent, so for a resident no second copy of a message is kept. */
  heard({ source, author, content, tags, facts }: Arrived, forks: boolean, how?: Coalesce): void {
    const { conversation: place, messageId, acceptedAt: at } = source;
    if (place?.kind !== 'channel') return;
    const { conversational, sender, person = '' } = facts;
    if (place.threadId !== null) {
      const { people, ...known } = this.#thread(place);
      // The connector may know of a post that this store does not.
      const posted = known.posted || tags.includes('chat:to-self');
      // Bots do not count, or a link's preview would end a conversation.
      if (conversational && sender === 'person' && people.length < 2 && !people.includes(person))
        this.store.put(threads.key(forkName(this.family, place)), { at, posted, people: [...people, person] });
      return;
    }
    const text = () => clip(readBlocks(content, 0).text, MAX_SAID_CHARS);
    // An edit or a deletion may have an id of its own, or none, and name the message only in its key.
    for (const id of [messageId, how?.key]) {
      const key = id && topLevel.key(this.#top(place), id);
      const known = key && this.store.get(key);
      if (!known) continue;
      if (how?.retract || tags.includes('chat:deleted')) this.store.put(key, { ...known, text: null });
      else if (conversational || tags.includes('chat:edited')) this.store.put(key, { ...known, text: text() });
      return;
    }
    if (forks && conversational && messageId !== null)
      this.#add(place, messageId, { at, by: { name: author, person }, text: text() });
  }

  posted(place: Conversation, messageId: string | null, text: string, at: number): void {
    if (place.threadId !== null)
      this.store.put(threads.key(forkName(this.family, place)), { ...this.#thread(place), at, posted: true });
    else if (messageId !== null) this.#add(place, messageId, { at, by: null, text: clip(text, MAX_SAID_CHARS) });
  }

  /** Someone who is alone with the agent in a thread need not mention it. */
  addressed(arrived: Arrived): Arrived {
    const { facts, tags } = arrived;
    const { conversation: place, conversational, addressed, sender } = facts;
    if (addressed || !conversational || sender !== 'person' || !place?.threadId) return arrived;
    const { posted, people } = this.#thread(place);
    if (!posted || people.length > 1) return arrived;
    const closed = [...tags.filter((tag) => tag !== 'chat:ambient'), 'chat:addressed'];
    return { ...arrived, tags: closed, facts: { ...facts, addressed: true } };
  }

  /** A thread's parent, after the last few messages before it. Platforms name a thread by the id of its parent. */
  leadUp(thread: Conversation): [messageId: string, said: Said][] {
    const found: [string, Said][] = [];
    for (let id = thread.threadId ?? undefined; id !== undefined && found.length <= LEAD_UP;) {
      const said = this.store.get(topLevel.key(this.#top(thread), id));
      if (said) found.unshift([id, said]);
      id = said?.before;
    }
    return found;
  }

  /** A thread under the agent's own post begins as one in which it has posted. */
  #thread(place: Conversation): { posted: boolean; people: string[] } {
    const { posted = false, people = [] } = this.store.get(threads.key(forkName(this.family, place))) ?? {};
    return { people, posted: posted || this.store.get(topLevel.key(this.#top(place), place.threadId!))?.by === null };
  }

  #add(place: Conversation, messageId: string, said: Said): void {
    const top = this.#top(place);
    if (this.store.get(topLevel.key(top, messageId))) return;
    this.store.put(topLevel.key(top, messageId), { before: this.store.get(newestAtTop.key(top)), ...said });
    this.store.put(newestAtTop.key(top), messageId);
  }

  #top(place: Conversation): string {
    return forkName(this.family, { ...place, threadId: null });
  }
}
