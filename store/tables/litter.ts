import { z } from 'zod';
import { Table } from '../table.ts';

/** By table: how much has expired from it since its files were last rewritten. */
export const litter = new Table('Litter', ['text'], z.number());
