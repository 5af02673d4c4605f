import { z } from 'zod';
import { Table } from '../table.ts';

/** By server, stream and channel: each `channels/outgoing/complete` that has yet to leave. */
export const owed = new Table(
  'Owed',
  ['text', 'text', 'text'],
  z.object({ agent: z.string(), params: z.looseObject({ inferenceId: z.string(), channelId: z.string() }) }),
);
