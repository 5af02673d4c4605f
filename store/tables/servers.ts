import { z } from 'zod';
import { CAPABILITIES } from '../../protocol/mcpl.ts';
import { Table } from '../table.ts';

/** By server: what it last offered. That outlives its connection, so that prompts stay the same. */
export const servers = new Table(
  'Server',
  ['text'],
  z.object({
    grant: z.array(z.enum(CAPABILITIES)).readonly(),
    tools: z.array(
      z.object({
        name: z.string(),
        description: z.string(),
        inputSchema: z.record(z.string(), z.unknown()),
        destructive: z.literal(true).optional(),
      }),
    ),
  }),
);
