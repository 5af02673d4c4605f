import { z } from 'zod';
import { Table } from '../table.ts';

/** By server and channel: its last registration. */
export const channels = new Table(
  'Channel',
  ['text', 'text'],
  z.object({
    id: z.string(),
    type: z.string(),
    label: z.string(),
    direction: z.enum(['inbound', 'outbound', 'bidirectional']),
    address: z.unknown().optional(),
    metadata: z.record(z.string(), z.unknown()).optional(),
    initiallyOpen: z.boolean().optional(),
    target: z.enum(['root', 'exact']).optional(),
    maxHistory: z.number().optional(),
  }),
);
