import { identity } from '../../store/tables/identity.ts';
import { items } from '../../store/tables/items.ts';
import { summaries } from '../../store/tables/summaries.ts';
import { MemoryLevel } from 'memory-level';
import { Channels } from '../../actors/servers/channels.ts';
import { FORMAT_KEY } from '../../store/format.ts';
import { Store } from '../../store/store.ts';

async function open(db = new MemoryLevel({ storeEncoding: 'utf8' })) {
  const reported = [];
  const report = ({ message }) => reported.push(message);
  return { db, reported, store: await Store.open(db, { failed: report, threw: report }) };
}

test('what is staged together is read at once, lands in one write, and only then lets its actions run', async () => {
  const { db, store } = await open();
  const order = [];
  db.on('write', (operations) => order.push(operations.map(({ type, key }) => `${type} ${key}`)));
  store.put('a', 1);
  store.after(() => order.push('first'));
  store.put('b', 2);
  store.delete('a');
  store.after(() => order.push('second'));
  expect([store.get('a'), store.get('b'), db.getSync('b')]).toEqual([undefined, 2, undefined]);
  await store.committed();
  expect(order).toEqual([['del a', 'put b'], 'first', 'second']);
});

test('a write is synced even if nothing waits for it, and a wait alone writes nothing', async () => {
  const { db, store } = await open();
  const synced = [];
  const write = db._batch.bind(db);
  db._batch = (operations, options) => (synced.push(options.sync === true), write(operations, options));
  store.put('a', 1);
  await new Promise((resolve) => db.once('write', resolve));
  await store.committed();
  await store.committed();
  expect(synced).toEqual([true]);
});

test('an action that throws skips no other', async () => {
  const { store, reported } = await open();
  store.after(() => JSON.parse('{'));
  await store.committed();
  expect(reported).toEqual([expect.stringContaining('JSON')]);
});

test('a failed write drops its actions and all that was staged behind it, until the store recovers', async () => {
  const { db, store, reported } = await open();
  const ran = [];
  db._batch = async () => {
    store.put('behind', 1);
    store.after(() => ran.push('behind'));
    throw new Error('disk full');
  };
  store.put('a', 1);
  store.after(() => ran.push('a'));
  await expect(store.committed()).rejects.toMatchObject({ code: 'unavailable' });
  store.put('meanwhile', 1);
  delete db._batch;
  await store.recover();
  store.put('after', 1);
  await store.committed();
  expect([ran, reported]).toEqual([[], ['The store cannot be written: disk full']]);
  expect(await db.keys().all()).toEqual([identity.key(), 'after', FORMAT_KEY]);
});

test('ids rise, across restarts too', async () => {
  const { db, store } = await open();
  const ids = Array.from({ length: 1001 }, () => store.nextId());
  await store.committed();
  ids.push((await open(db)).store.nextId());
  expect([...new Set(ids)].sort()).toEqual(ids);
});

test('a scan gives each entry of its range once, over several pages', async () => {
  const { store } = await open();
  for (let n = 0; n < 2001; n++) store.put(summaries.key('in', n), n);
  store.put(summaries.key('in0', 0), -1);
  await store.committed();
  const values = [];
  for await (const page of store.scan(summaries.range('in'))) values.push(...page.map(([, value]) => value));
  expect(values.sort((a, b) => a - b)).toEqual([...Array(2001).keys()]);
});

test("an agent's keys take in its forks', and not those of an agent whose name begins alike", () => {
  const isAdas = (agent) =>
    items.ofFamily('ada').some(({ gte, lt }) => items.key(agent, 1) >= gte && items.key(agent, 1) < lt);
  expect(['ada', 'ada/chat/ops', 'adam', 'ada 2', 'ada.b', 'ada0'].filter(isAdas)).toEqual(['ada', 'ada/chat/ops']);
});

test('a server may register 100,000 channels, and can still update them', async () => {
  const { store } = await open();
  const channels = new Channels('chat', store, false);
  const upserted = Array.from({ length: 100_001 }, (_, n) => ({ id: `${n}`, label: 'a' }));
  const refused = channels.change({ upserted: [...upserted, { id: '0', label: 'b' }], removed: [], whole: true });
  await store.close();
  expect([...refused]).toEqual([['100000', 'a server may register at most 100,000 channels']]);
  expect(channels.get('0').label).toBe('b');
});

test('a key gives back its parts, whatever is in them', () => {
  for (const text of ['', 'a\x1fb', '"\\', '\ud800', '日本'])
    expect(items.parts(items.key(text, 12))).toEqual([text, 12]);
});

test('work that throws leaves none of its writes or actions, and those before it stand', async () => {
  const { store } = await open();
  const ran = [];
  store.put('a', 1);
  store.after(() => ran.push('before'));
  const work = () => {
    store.put('a', 2);
    store.put('b', 2);
    store.after(() => ran.push('inside'));
    store.put('c', { count: 1n });
  };
  expect(() => store.atomically(work)).toThrow('BigInt');
  await store.committed();
  expect([store.get('a'), store.get('b'), ran]).toEqual([1, undefined, ['before']]);
});

test.each([
  ['has changed', (sealed) => sealed.replace('1834', '9834')],
  ['is cut short', (sealed) => sealed.slice(0, -3)],
  ["is another key's", (_, other) => other],
])('a value that %s is never read as good', async (_, damage) => {
  const { db, store } = await open();
  const [key, other] = [summaries.key('ada', 1), summaries.key('ada', 2)];
  for (const each of [key, other]) store.put(each, 'Pay EUR1834');
  await store.committed();
  await db.put(key, damage(await db.get(key), await db.get(other)));
  expect(() => store.get(key)).toThrow('The store is damaged: Summary ada 000000000001 is not as it was written.');
  await expect(store.page(summaries.range(), 10)).rejects.toMatchObject({ code: 'damaged' });
});
