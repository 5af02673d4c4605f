import fc from 'fast-check';
import { ListPager } from '../../store/list-pager.ts';
import { start } from '../start.ts';

function shelf() {
  const pages = new Map();
  let ids = 0;
  const ports = {
    newId: () => `p${++ids}`,
    get: (id) => JSON.parse(pages.get(id)),
    put: (id, page) => (page ? pages.set(id, JSON.stringify(page)) : pages.delete(id)),
  };
  return { pages, pager: () => new ListPager(ports) };
}

test('a record reads back as it was, however its lists change, and leaves no page behind', () => {
  const change = fc.record({ at: fc.nat(120), remove: fc.nat(40), add: fc.nat(60), reload: fc.boolean() });
  const property = fc.property(fc.array(change, { maxLength: 20 }), (changes) => {
    const { pages, pager } = shelf();
    let [writer, record, serial] = [pager(), { deep: [{ jobs: [] }], ids: [] }, 0];
    for (const { at, remove, add, reload } of changes) {
      const jobs = record.deep[0].jobs.toSpliced(at, remove, ...Array.from({ length: add }, () => ({ n: serial++ })));
      record = { deep: [{ jobs }], ids: jobs.map(({ n }) => `d${n % 50}`) };
      const stored = JSON.stringify(writer.pack(record));
      expect(pager().unpack(JSON.parse(stored))).toEqual(record);
      if (reload) record = (writer = pager()).unpack(JSON.parse(stored));
    }
    writer.pack({});
    expect(pages.size).toBe(0);
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

async function bytesForEachPost(posts) {
  const t = await start({ agent: { proseRouting: 'hybrid' } });
  let bytes = 0;
  t.db.on('write', (operations) => operations.forEach(({ value = '' }) => (bytes += value.length)));
  t.model.script(Array.from({ length: posts }, (_, n) => `>>>#general Line ${n}.`).join('\n'));
  await t.room.mention('general');
  await t.idle();
  expect(t.room.posts).toHaveLength(posts);
  return bytes / posts;
}

test('what is written for a post does not grow with the queue behind it', async () => {
  expect(await bytesForEachPost(600)).toBeLessThan(await bytesForEachPost(60));
});

test('a long queue survives a crash in order', async () => {
  const t = await start({ agent: { proseRouting: 'hybrid' } });
  const lines = Array.from({ length: 100 }, (_, n) => `general: Line ${n}.`);
  t.model.script(lines.map((line) => line.replace('general:', '>>>#general')).join('\n'));
  const undo = t.room.on('channels/publish', (_, usual) =>
    t.room.posts.length < 40 ? usual() : new Promise(() => {}),
  );
  await t.room.mention('general');
  await t.room.until(() => t.room.sent('channels/publish').length > 40);
  await t.crash();
  undo();
  await t.restart();
  await t.idle();
  expect(t.room.lines).toEqual(lines.toSpliced(40, 1));
  expect(await t.host.drafts()).toMatchObject([{ text: 'Line 40.', state: 'unconfirmed' }]);
});
