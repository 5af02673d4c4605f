import { z } from 'zod';
import type { Json } from '../../protocol/messages.ts';
import { Table } from '../table.ts';

const cursor: z.ZodType<Json> = z.json();

/** By server: how far it has read its platform, in its own terms. */
export const cursors = new Table('Cursor', ['text'], cursor);
