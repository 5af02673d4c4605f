import { z } from 'zod';
import type { IncomingMessage, PushEvent } from '../../protocol/mcpl.ts';
import { Table } from '../table.ts';
import { arrived } from './undelivered.ts';

/** By server and id: a person or a group that the operator has let in. */
export const allowed = new Table('Allowed', ['text', 'text'], z.literal(true));

/** By server and channel: a direct message has come there, and from whom (two at most). Its edits may say neither. */
export const direct = new Table('Direct', ['text', 'text'], z.array(z.string()));

const stranger = z.object({
  id: z.string(),
  name: z.string().nullable(),
  at: z.number(),
  /** When they were last told how to be let in, and the operator told of them. */
  toldAt: z.number().nullable(),
  /** Their rows of `kept`, oldest first. */
  kept: z.array(z.object({ serial: z.string(), channelId: z.string(), key: z.string().optional() })),
});

export type StrangerRow = z.infer<typeof stranger>;

/** By server: who has asked to be let in, the longest silent first. */
export const strangers = new Table('Strangers', ['text'], z.array(stranger));

/** By serial: a stranger's message, with what it takes to admit it later. */
export const kept = new Table(
  'Kept',
  ['text'],
  z.object({ inbound: z.custom<IncomingMessage | PushEvent>(), arrived }),
);
