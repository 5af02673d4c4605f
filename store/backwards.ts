import type { Range, Rows } from './table.ts';

const ROWS_AT_ONCE = 64;

/** The rows of a range from its last to its first, for a reader that may stop early. */
export async function* backwards<Parts extends unknown[], Value>(
  store: Pick<Rows, 'page'>,
  table: { key(...parts: Parts): string },
  range: Range<Parts, Value>,
): AsyncGenerator<[Parts, Value]> {
  for (let page; (page = await store.page(range, ROWS_AT_ONCE, true)).length > 0;) {
    yield* page;
    range = { ...range, lt: table.key(...page.at(-1)![0]) };
  }
}
