import { z } from 'zod';
import { Table } from '../table.ts';

const said = z.object({
  at: z.number(),
  /** Null for the agent's own. */
  by: z.object({ name: z.string().nullable(), person: z.string().optional() }).nullable(),
  /** Null once it has been deleted. */
  text: z.string().nullable(),
  /** The id of the message before it. */
  before: z.string().optional(),
});

export type Said = z.infer<typeof said>;

/** By the fork name of a channel's top level, and message id: what a thread there may come to hang from. */
export const topLevel = new Table('TopLevel', ['text', 'text'], said);

/** By the same name: the id of the newest of those. */
export const newestAtTop = new Table('NewestAtTop', ['text'], z.string());

/** By the fork name of a thread: whether the agent has posted there, and the first two others who have. */
export const threads = new Table(
  'Thread',
  ['text'],
  z.object({ at: z.number(), posted: z.boolean(), people: z.array(z.string()) }),
);
