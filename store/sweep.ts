import type { Store } from './store.ts';
import type { Key, Range } from './table.ts';

export interface Swept<Parts extends unknown[], Value> {
  readonly name: string;
  range(): Range<Parts, Value>;
  key(...parts: Parts): Key<Value>;
}

/** Visits each row of a table that `picks`. It is read again first, since the host has gone on meanwhile. */
export async function sweep<Parts extends unknown[], Value>(
  store: Store,
  table: Swept<Parts, Value>,
  picks: (value: Value, parts: Parts) => boolean,
  remove: (key: Key<Value>, value: Value) => void = (key) => store.delete(key),
): Promise<{ picked: number; rows: number }> {
  const count = { picked: 0, rows: 0 };
  for await (const page of store.scan(table.range())) {
    const { picked } = count;
    count.rows += page.length;
    for (const [parts, scanned] of page) {
      if (!picks(scanned, parts)) continue;
      const key = table.key(...parts);
      const value = store.get(key);
      if (value === undefined || !picks(value, parts)) continue;
      remove(key, value);
      count.picked++;
    }
    if (count.picked > picked) await store.committed();
  }
  return count;
}
