import { item } from '../../protocol/records.ts';
import { Table } from '../table.ts';

/** By agent and number: all that has come in. */
export const items = new Table('Item', ['text', 'number'], item);
