import { z } from 'zod';
import { Table } from '../table.ts';

/** By server, channel (or none), `event` or `message`, and id: what has been accepted, with the answer to give a repeat. */
export const seen = new Table(
  'Seen',
  ['text', 'text', 'text', 'text'],
  z.object({
    at: z.number(),
    coalesce: z
      .object({
        outcome: z.enum(['first', 'replaced', 'appended', 'retracted', 'noted', 'consumed']),
        priorEventId: z.string().optional(),
      })
      .optional(),
  }),
);
