import { z } from 'zod';
import { Table } from '../table.ts';

/** By family: its last pause or resume. A fork that was not in memory follows it when it is loaded. */
export const pauses = new Table('Pause', ['text'], z.object({ paused: z.boolean(), epoch: z.number() }));
