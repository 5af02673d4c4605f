import { z } from 'zod';
import { conversation } from '../../protocol/conversation.ts';
import { Table } from '../table.ts';

const text = z.string();

/** By id. One that has ended is kept for the retention, so that a second answer can be told what became of it. */
export const approvals = new Table(
  'Approval',
  ['text'],
  z.object({
    id: text,
    agent: text,
    tool: text,
    input: z.record(text, z.unknown()),
    state: z.enum(['awaitingApproval', 'approved', 'running', 'denied', 'expired', 'finished', 'inDoubt']),
    conversation,
    people: z.array(text),
    approvers: z.array(text),
    requestedAt: z.number(),
    expiresAt: z.number(),
    answeredBy: text.optional(),
    chain: text.optional(),
  }),
);

/** By id: those that wait for an answer. One is `unposted` while its request is neither queued nor possibly posted. */
export const awaitedApprovals = new Table(
  'AwaitedApproval',
  ['text'],
  z.object({ agent: text, unposted: z.literal(true).optional() }),
);

export const UNENDED: readonly string[] = ['awaitingApproval', 'approved', 'running'];
