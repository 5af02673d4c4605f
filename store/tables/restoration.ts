import { z } from 'zod';
import { Table } from '../table.ts';

/** One row, in a store that a restore or a repair has made: when that was. */
export const restoration = new Table('Restoration', [], z.number());
