import { z } from 'zod';
import { Table } from '../table.ts';

/** By configured agent, server and channel: its answers to bots since a person last spoke, and the bot that awaits one. */
export const botRuns = new Table(
  'BotRun',
  ['text', 'text', 'text'],
  z.object({ answers: z.number(), unanswered: z.string().optional() }),
);
