import type { Arrived } from '../../protocol/records.ts';
import type { OnDamage, Store } from '../../store/store.ts';
import type { Range } from '../../store/table.ts';
import { MAX_INTAKE_CHARS, sizeOf } from '../servers/admission/intake.ts';

const MAX_ROWS = 1000;

/** What waits for agents that had a fault, in pages of bounded size. Each is committed before the next is read. */
export async function* undeliveredPages<Parts, Value extends { arrived: Arrived }>(
  store: Store,
  range: Range<Parts, Value>,
  onDamage?: OnDamage<Parts>,
) {
  let page: [Parts, Value][] = [];
  let chars = 0;
  for await (const [row] of store.scan(range, 1, onDamage)) {
    if (!row) continue;
    page.push(row);
    chars += sizeOf(row[1].arrived);
    if (chars < MAX_INTAKE_CHARS && page.length < MAX_ROWS) continue;
    yield page;
    [page, chars] = [[], 0];
    await store.committed();
  }
  if (page.length > 0) yield page;
}
