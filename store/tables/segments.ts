import { z } from 'zod';
import { Table } from '../table.ts';

/** By agent and id: the text of each segment that is not finished with. */
export const segments = new Table('Segment', ['text', 'text'], z.string());
