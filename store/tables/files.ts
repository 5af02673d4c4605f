import { z } from 'zod';
import { Table } from '../table.ts';

/** By agent and id: a file that a tool has returned, for as long as the history that names it. */
export const files = new Table(
  'File',
  ['text', 'text'],
  z.object({ name: z.string(), mimeType: z.string(), data: z.string() }),
);
