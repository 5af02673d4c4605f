import { collectDrafts } from '../../cli/collect-drafts.ts';

const stored = Array.from({ length: 1234 }, (_, index) => ({ id: String(index) }));

/** Gives fewer than it is asked for, as a store with a limit of its own would. */
const operator = {
  async drafts({ before = -1, limit }) {
    return stored.slice(Number(before) + 1).slice(0, Math.min(limit, 300));
  },
};

test('every draft is fetched once, in order, however the pages fall', async () => {
  expect(await collectDrafts(operator, {}, Infinity)).toEqual(stored);
});

test('a limit and a starting point hold across pages', async () => {
  expect(await collectDrafts(operator, { before: '9' }, 700)).toEqual(stored.slice(10, 710));
});
