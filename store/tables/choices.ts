import { z } from 'zod';
import { Table } from '../table.ts';

/** By server and channel: each agent that has chosen, and whether it wants the channel open. */
export const choices = new Table('Choice', ['text', 'text'], z.array(z.tuple([z.string(), z.boolean()])));
