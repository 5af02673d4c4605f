import { z } from 'zod';
import { Table } from '../table.ts';

/** By agent: when it must next be loaded. One that is `inMemory` when a host starts was cut off by a crash. */
export const due = new Table('Due', ['text'], z.object({ at: z.number(), inMemory: z.boolean() }));
