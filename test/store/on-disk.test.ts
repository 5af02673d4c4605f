import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { Store } from '../../store/store.ts';
import { litter } from '../../store/tables/litter.ts';
import { newFolder } from './folders.ts';

const open = (folder) => Store.open(folder, { failed() {}, threw() {} });

test.each(['', 'a', 'ab'])('a long key of many-byte characters is found again, after the prefix "%s"', async (pad) => {
  const store = await open(newFolder());
  const key = pad + '日本語'.repeat(20);
  expect(store.get('x')).toBeUndefined();
  store.put(key, 1);
  await store.committed();
  expect(store.get(key)).toBe(1);
  await store.close();
});

test('a store whose folder has gone does not recover as an empty one', async () => {
  const folder = join(newFolder(), 'data');
  const store = await open(folder);
  rmSync(folder, { recursive: true });
  store.fail(new Error('The volume is gone.'));
  await expect(store.recover()).rejects.toThrow();
  expect(store.failure.message).toContain('The volume is gone.');
  await store.close();
});

test('a large commit runs all its actions in order, before any of a later one', async () => {
  const store = await open(newFolder());
  const ran = [];
  store.put('a', 1);
  store.after(() => store.after(() => ran.push('later')));
  for (let index = 0; index < 5000; index++) store.after(() => ran.push(index));
  await store.committed();
  await store.committed();
  expect(ran).toEqual([...Array(5000).keys(), 'later']);
  await store.close();
});

test('a huge limit gives every row', async () => {
  const store = await open(newFolder());
  for (const name of ['a', 'b']) store.put(litter.key(name), 1);
  await store.committed();
  expect(await store.page(litter.range(), 2 ** 32 + 1)).toHaveLength(2);
  await store.close();
});
