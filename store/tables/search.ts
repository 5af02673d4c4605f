/**
 * The search index. A block is a stretch of everyone's steps, and later blocks have later ids. These rows only say
 * which steps to read, and all can be made again from the journal. Only `SearchIndex` writes them.
 */
import { z } from 'zod';
import { conversation } from '../../protocol/conversation.ts';
import { Table } from '../table.ts';

const text = z.string();
const count = z.number();

/** Steps of one chapter. Reading begins at `lead`, the start of the turn that `from` is in. */
const run = z.object({ agent: text, chapter: text, lead: count, from: count, to: count });
const activity = z.object({ conversation: conversation.nullable(), agent: text, at: count });

export type Run = z.infer<typeof run>;
export type Activity = z.infer<typeof activity>;

/** By block and number: where the chapters begin of a block that has not been closed. */
export const unindexed = new Table('SearchTail', ['text', 'number'], z.array(z.object({ chapter: text, from: count })));

/** By block: the times that it spans, and each of its words and ids once, folded. Each id has a space on either side. */
export const blockWords = new Table(
  'SearchWords',
  ['text'],
  z.object({ oldest: count, newest: count, words: text, ids: text }),
);

/** By block: its steps, and the chats that have a row for it. */
export const blocks = new Table(
  'SearchBlock',
  ['text'],
  z.object({ oldest: count, runs: z.array(run), chats: z.array(text) }),
);

/** By chat and block. A chat is a conversation's key, or `LINKS`. */
export const chatBlocks = new Table('SearchChat', ['text', 'text'], activity.extend({ runs: z.array(run) }));

/** By conversation: its newest block, and its time in `chatOrder`. */
export const chatLatest = new Table('SearchLatest', ['text'], z.object({ block: text, at: count }));

/** By second, millisecond and conversation: its last activity. */
export const chatOrder = new Table('SearchOrder', ['number', 'number', 'text'], activity);

export const orderKey = (at: number, chat: string) => chatOrder.key(Math.floor(at / 1000), Math.floor(at % 1000), chat);

export const SEARCH_TABLES = [blocks, chatBlocks, chatLatest, chatOrder, unindexed, blockWords];
