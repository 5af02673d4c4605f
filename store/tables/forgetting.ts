import { z } from 'zod';
import { Table } from '../table.ts';

/** By family: its data is being deleted, which the next start must finish. */
export const forgetting = new Table('Forgetting', ['text'], z.literal(true));
