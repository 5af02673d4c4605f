import { z } from 'zod';
import { Table } from '../table.ts';

/** By agent and history entry: the text that stands for all before that entry. */
export const summaries = new Table('Summary', ['text', 'number'], z.string());
