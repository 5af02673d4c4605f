import { z } from 'zod';
import { conversation } from '../../protocol/conversation.ts';
import { limit } from '../../protocol/events.ts';
import { questionState } from '../../protocol/snapshot.ts';
import { Table } from '../table.ts';

/** By agent and conversation: each open question, so that those of agents out of memory can be found. */
export const questions = new Table(
  'Question',
  ['text', 'text'],
  z.object({
    conversation,
    state: questionState,
    messageId: z.string().nullable(),
    person: z.string(),
    since: z.number(),
    limit: limit.optional(),
    detail: z.string().optional(),
  }),
);
