import { z } from 'zod';
import { conversation } from '../../protocol/conversation.ts';
import { Table } from '../table.ts';

/** One agent's copy of an item. */
const holder = z.object({ agent: z.string(), item: z.number(), eventId: z.string().nullable() });

const subject = z.object({
  at: z.number(),
  /** Whether a model has seen any version. */
  history: z.enum(['none', 'some', 'unknown']),
  /** Copies that were unread when last looked at. */
  holders: z.array(holder),
  conversation: conversation.nullable(),
});

export type Holder = z.infer<typeof holder>;

/** By server, `set` or `channel`, which one, and coalescing key: what its sender may revise or retract. */
export const subjects = new Table('Subject', ['text', 'text', 'text', 'text'], subject);

export const subjectKey = (
  serverId: string,
  { key, channelId, featureSet }: { key: string; channelId?: string; featureSet: string },
) =>
  channelId === undefined
    ? subjects.key(serverId, 'set', featureSet, key)
    : subjects.key(serverId, 'channel', channelId, key);
