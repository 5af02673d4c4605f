import { z } from 'zod';
import { agentRecord } from '../../protocol/records.ts';
import { Table } from '../table.ts';

const turn = z.object({
  id: z.string(),
  at: z.number(),
  /** The turn that it went on from, or 0. */
  parent: z.number(),
  /** What the model saw when it had ended. Every entry from `next` on is later. */
  history: agentRecord.shape.history.pick({ head: true, from: true, next: true, verbatim: true }),
});

export type TurnRow = z.infer<typeof turn>;

/**
 * By agent and the step that ended it: each turn, on any branch. It outlives the journal. Row 0, if there is one, is
 * the history as it was before turns were recorded.
 */
export const turns = new Table('Turn', ['text', 'number'], turn);
