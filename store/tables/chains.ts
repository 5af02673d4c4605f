import { z } from 'zod';
import { conversation } from '../../protocol/conversation.ts';
import { Table } from '../table.ts';

/** By id: how often agents have asked each other in one chain, and the agent and conversation where that began. */
export const chains = new Table(
  'Chain',
  ['text'],
  z.object({ hops: z.number(), at: z.number(), origin: z.object({ agent: z.string(), conversation }) }),
);
