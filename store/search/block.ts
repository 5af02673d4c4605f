import { familyOf } from '../../protocol/agent-id.ts';
import type { Conversation } from '../../protocol/conversation.ts';
import type { Rows } from '../table.ts';
import { blocks, blockWords, chatBlocks, chatLatest, orderKey, type Activity, type Run } from '../tables/search.ts';
import { fold } from './fold.ts';
import { chatsOf, LINKS, type Line } from './line-reader.ts';

/** A search reads all the steps of a block that has its words, and the words of every block. This balances the two. */
const FULL = 2048;
const CHARS_PER_UNIT = 1000;

/** By chapter. */
type Runs = Map<string, Run>;

/** Returns how many more steps there are to read. */
function extend(runs: Runs, chapter: string, { agent, lead, seq }: Line): number {
  const run = runs.get(chapter) ?? runs.set(chapter, { agent, chapter, lead, from: seq, to: seq }).get(chapter)!;
  const added = Math.max(seq - run.to, 0);
  run.to += added;
  return added;
}

const copies = (runs: Runs) => Array.from(runs.values(), (run) => ({ ...run }));

/** Moves a conversation in the list by last activity, or takes it out. */
export function setLatest(store: Rows, chat: string, latest?: { block: string; activity: Activity }): void {
  const before = store.get(chatLatest.key(chat));
  if (before && latest && before.block > latest.block) return;
  if (before) store.delete(orderKey(before.at, chat));
  store.put(chatLatest.key(chat), latest && { block: latest.block, at: latest.activity.at });
  if (!latest) return;
  const { conversation, agent, at } = latest.activity;
  store.put(orderKey(at, chat), { conversation, agent, at });
}

/** The index of some lines, while it is being put together. */
export class Block {
  readonly runs: Runs = new Map();
  readonly chats = new Map<string, Activity & { runs: Runs }>();
  readonly #words = new Set<string>();
  readonly #ids = new Set<string>();
  /** The chats with lines that have not been written. */
  readonly #changed = new Set<string>();
  #isWritten = true;
  #size = 0;
  #oldest = Infinity;
  #newest = -Infinity;

  constructor(readonly id: string) {}

  get isFull(): boolean {
    return this.#size >= FULL;
  }

  add(chapter: string, line: Line): void {
    const { agent, at, conversation, text = '' } = line;
    const [words, ids] = [this.#words, this.#ids];
    this.#isWritten = false;
    this.#size += 1 + extend(this.runs, chapter, line) + text.length / CHARS_PER_UNIT;
    this.#oldest = Math.min(this.#oldest, at);
    this.#newest = Math.max(this.#newest, at);
    for (const word of text.split(' ')) words.add(word);
    for (const id of line.ids) if (id) ids.add(id);
    ids.add(agent).add(familyOf(agent));
    if (line.author) words.add(line.author);
    if (line.facts?.person) ids.add(line.facts.person);
    if (conversation) this.#addPlace(conversation);
    for (const key of chatsOf(line)) {
      const runs = this.chats.get(key)?.runs ?? new Map<string, Run>();
      extend(runs, chapter, line);
      this.chats.set(key, { conversation: key === LINKS ? null : conversation, agent, at, runs });
      this.#changed.add(key);
    }
  }

  /** It can be added to and written again. */
  write(store: Rows): void {
    if (this.#isWritten) return;
    const [{ id }, oldest] = [this, this.#oldest];
    const [words, ids] = [fold([...this.#words].join(' ')), fold(` ${[...this.#ids].join(' ')} `)];
    store.put(blockWords.key(id), { oldest, newest: this.#newest, words, ids });
    store.put(blocks.key(id), { oldest, runs: copies(this.runs), chats: [...this.chats.keys()] });
    for (const key of this.#changed) {
      const chat = this.chats.get(key)!;
      store.put(chatBlocks.key(key, id), { ...chat, runs: copies(chat.runs) });
      if (chat.conversation) setLatest(store, key, { block: id, activity: chat });
    }
    this.#changed.clear();
    this.#isWritten = true;
  }

  #addPlace({ serverId, channelId, threadId, label }: Conversation): void {
    this.#words.add(label);
    this.#ids.add(channelId).add(`${serverId}/${channelId}`);
    if (threadId !== null) this.#ids.add(threadId);
  }
}
