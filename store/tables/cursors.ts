import { z } from 'zod';
import type { Json } from '../../protocol/messages.ts';
import { Table } from '../table.ts';

/** By server: how far it has read its platform, in its own terms. */
export const cursors = new Table('Cursor', ['text'], z.json() as z.ZodType<Json>);
