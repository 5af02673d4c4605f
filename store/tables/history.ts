import { historyEntry } from '../../protocol/records.ts';
import { Table } from '../table.ts';

/** By agent and number: the entries of every branch of its history. */
export const history = new Table('History', ['text', 'number'], historyEntry);
