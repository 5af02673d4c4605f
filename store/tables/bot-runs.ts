import { z } from 'zod';
import { Table } from '../table.ts';

/**
 * By configured agent, server and channel: its answers to bots since a person last spoke, the bot that awaits one, and
 * when a bot was last heard.
 */
export const botRuns = new Table(
  'BotRun',
  ['text', 'text', 'text'],
  z.object({ answers: z.number(), unanswered: z.string().optional(), at: z.number().optional() }),
);
