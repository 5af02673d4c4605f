/** Search and the conversations view, over whatever can find lines: a store's index, or a scan of a log. */
import { z } from 'zod';
import { familyOf } from '../protocol/agent-id.ts';
import { conversation as conversationSchema, conversationKey, type Conversation } from '../protocol/conversation.ts';
import { Refused } from '../protocol/errors.ts';
import type { Mention } from '../protocol/operator.ts';
import type { Chat, ChatPage, ChatQuery, ChatReader, Entry, Page, PageQuery } from '../protocol/search.ts';
import { chatsOf, LINKS, type Line } from '../store/search/line-reader.ts';
import type { DraftStates } from './draft-states.ts';
import { Fates } from './fates.ts';
import { matches, parseQuery, type Query } from './query.ts';
import type { Reader } from './why.ts';

/** Lines that are read together, oldest first. */
export interface Batch {
  id: string;
  /** Of a chat's batch: the time of its last line in that chat. */
  newest?: number;
  read(): Promise<Line[]>;
}

export type Recent = Omit<Chat, 'waiting'>;
export type Waiter = Chat['waiting'][number] & { conversation: Conversation };

export interface LineSource {
  now(): number;
  /** Those that may have a match, or lines of a chat. Newest first, and from the one with the id `from`. */
  batches(of: Query | string, from: string | undefined): AsyncIterable<Batch>;
  /** Newest first, each with a cursor that goes on after it. */
  recent(after: string | undefined): AsyncIterable<[cursor: string, Recent]>;
  lastActivity(conversation: Conversation): Promise<Recent | undefined>;
  waiting(): Promise<Waiter[]>;
  /** The journal to tell these lines' fates from, and where each message was shown. */
  contextOf(
    lines: Line[],
  ): Promise<{ reader: Reader; drafts: DraftStates; shown: ReadonlyMap<Line, Mention['shown']> }>;
}

/** This bounds a call when many batches have all the words of a query, but no line has them together. */
const BATCHES_PER_PAGE = 12;

const pageQuery = z.strictObject({ limit: z.int().min(1).max(500).default(50), cursor: z.string().optional() });

function checked<Value>(name: string, schema: z.ZodType<Value>, given: unknown): Value {
  const { data, error } = schema.safeParse(given);
  if (!error) return data;
  const { path, message } = error.issues[0]!;
  throw new Refused(`${[name, ...path].join('.')}: ${message}`);
}

/** A cursor is a number or nothing, a colon, and the source's own part. */
function readPage(page: PageQuery = {}): { limit: number; count?: number; rest?: string } {
  const { limit, cursor } = checked('page', pageQuery, page);
  const parts = /^(\d*):(.*)$/s.exec(cursor ?? ':');
  if (!parts) throw new Refused('page.cursor: expected the "next" of an earlier page.');
  return { limit, count: parts[1] ? Number(parts[1]) : undefined, rest: parts[2] === '' ? undefined : parts[2] };
}

/** A cursor counts from the oldest line of its batch, so it stays right while the newest batch grows. */
async function findLines(source: LineSource, of: Query | string, page: PageQuery | undefined): Promise<Page<Line>> {
  const { limit, count, rest } = readPage(page);
  const picks = (line: Line) => (typeof of === 'string' ? chatsOf(line).includes(of) : matches(of, line));
  const items: Line[] = [];
  let read = 0;
  for await (const batch of source.batches(of, rest)) {
    if (items.length === limit || read++ === BATCHES_PER_PAGE) return { items, next: `:${batch.id}` };
    const lines = (await batch.read()).filter(picks).slice(0, batch.id === rest ? count : undefined);
    while (lines.length > 0 && items.length < limit) items.push(lines.pop()!);
    if (lines.length > 0) return { items, next: `${lines.length}:${batch.id}` };
  }
  return { items };
}

async function findEntries(source: LineSource, of: Query | string, page: PageQuery | undefined): Promise<Page<Entry>> {
  const { items: lines, ...more } = await findLines(source, of, page);
  const { reader, drafts, shown } = await source.contextOf(lines);
  const fates = new Fates(reader, drafts);
  const items: Entry[] = [];
  for (const line of lines) items.push(await fates.entryOf(line, shown.get(line)));
  return { items, ...more };
}

/** The cursor that leaves only `count` of a chat's lines after a time. None if it has no more than that. */
async function cursorNear(source: LineSource, chat: string, time: number, count: number): Promise<string | undefined> {
  const later: Batch[] = [];
  for await (const batch of source.batches(chat, undefined)) {
    if (batch.newest! <= time) break;
    later.push(batch);
  }
  for (const batch of later.reverse()) {
    const lines = (await batch.read()).filter((line) => chatsOf(line).includes(chat));
    const after = lines.filter(({ at }) => at > time).length;
    if (after > count) return `${lines.length - after + count}:${batch.id}`;
    count -= after;
  }
}

async function readChat(source: LineSource, chat: string, { near, ...page }: ChatQuery = {}): Promise<ChatPage> {
  if (near === undefined || page.cursor !== undefined) return findEntries(source, chat, page);
  const half = Math.floor(readPage(page).limit / 2);
  const cursor = await cursorNear(source, chat, checked('page.near', z.number(), near), half);
  return { ...(await findEntries(source, chat, { ...page, cursor })), ...(cursor && { hasLater: true }) };
}

async function listChats(source: LineSource, page: PageQuery | undefined): Promise<Page<Chat>> {
  const { limit, count = 0, rest } = readPage(page);
  const waited = new Map<string, Chat>();
  const waiters = (await source.waiting()).sort((a, b) => Number(a.givenUp) - Number(b.givenUp) || a.since - b.since);
  for (const { conversation, ...waiter } of waiters) {
    const key = conversationKey(conversation);
    if (!waited.has(key)) waited.set(key, { conversation, agent: waiter.agent, at: waiter.since, waiting: [] });
    waited.get(key)!.waiting.push(waiter);
  }
  const items: Chat[] = [];
  for (const chat of rest === undefined ? [...waited.values()].slice(count, count + limit) : [])
    items.push({ ...chat, ...(await source.lastActivity(chat.conversation)) });
  let next = `${count + items.length}:`;
  if (rest === undefined && count + items.length < waited.size) return { items, next };
  for await (const [cursor, recent] of source.recent(rest)) {
    if (waited.has(conversationKey(recent.conversation))) continue;
    if (items.length === limit) return { items, next };
    items.push({ ...recent, waiting: [] });
    next = `:${cursor}`;
  }
  return { items };
}

/** `open` is called for each read. */
export const readChats = (open: () => Promise<LineSource>): ChatReader => ({
  async search(text, page) {
    const source = await open();
    return findEntries(source, parseQuery(text, source.now()), page);
  },

  chats: async (page) => listChats(await open(), page),

  chat: async (conversation, page) =>
    readChat(await open(), conversationKey(checked('conversation', conversationSchema, conversation)), page),

  async links(page) {
    const { items, ...more } = await findEntries(await open(), LINKS, page);
    const links = items.map((message) => ({ from: message.conversation!.label, to: familyOf(message.agent), message }));
    return { items: links, ...more };
  },
});
