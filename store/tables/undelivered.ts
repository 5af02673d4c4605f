import { z } from 'zod';
import { conversation } from '../../protocol/conversation.ts';
import { gateVerdict, itemFacts } from '../../protocol/events.ts';
import { item, type Block } from '../../protocol/records.ts';
import { Table } from '../table.ts';

export const arrived = item.extend({
  content: z.array(z.custom<Block>()),
  facts: itemFacts.omit({ item: true, gate: true }),
});

/** By agent and id: a note on its way, or what was accepted for an agent that had a fault. It gets them when it next can. */
export const undelivered = new Table(
  'Undelivered',
  ['text', 'text'],
  z.object({ home: conversation.nullable(), arrived, verdict: gateVerdict }),
);

export type Undelivered = z.infer<typeof undelivered.schema>;
