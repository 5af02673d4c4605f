import { z } from 'zod';
import { Table } from '../table.ts';

/** One row. `name` tells this store's ids from another's, and no id from `freeId` on has been given out. */
export const identity = new Table('Identity', [], z.object({ name: z.string(), freeId: z.number() }));
