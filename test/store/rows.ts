import { readdirSync } from 'node:fs';
import { unseal } from '../../store/checksum.ts';
import { FORMAT_KEY } from '../../store/format.ts';
import { Store } from '../../store/store.ts';
import { Table } from '../../store/table.ts';

const TABLES = readdirSync('store/tables')
  .flatMap((file) => Object.values(jest.requireActual(`../../store/tables/${file}`)))
  .filter((exported) => exported instanceof Table);

/** Each row has a key that its table would make, a good checksum, and a value that fits its table's schema. */
export function expectSoundRows(rows) {
  for (const [key, sealed] of rows.filter(([key]) => key !== FORMAT_KEY)) {
    const table = TABLES.find((each) => key.startsWith(each.range().gte));
    expect(table?.key(...table.parts(key))).toBe(key);
    expect([key, table.schema.safeParse(unseal(key, sealed)).error?.issues]).toEqual([key, undefined]);
  }
}

/** Holds up each deletion of a range of rows until `first` has settled. */
export function beforeClearing(first) {
  const { clear } = Store.prototype;
  const spy = jest.spyOn(Store.prototype, 'clear').mockImplementation(async function (range) {
    await first();
    return clear.call(this, range);
  });
  return () => spy.mockRestore();
}
