import { z } from 'zod';
import type { Posting } from '../../protocol/mcpl.ts';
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
    posting: z.custom<Posting>().optional(),
    maxHistory: z.number().optional(),
  }),
);
