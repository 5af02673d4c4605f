import { chmodSync, existsSync, readdirSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Level } from 'level';
import { openStore } from '../../index.ts';
import { FORMAT_KEY, STORE_FORMAT } from '../../store/format.ts';
import { ScriptedModel } from '../../testing/index.ts';
import { newFolder, spawnHost, startHost } from './folders.ts';

const agents = { ada: { model: new ScriptedModel() } };
const modeOf = (path) => statSync(path).mode & 0o777;

async function withLevel(folder, use) {
  const db = new Level(folder);
  return use(db).finally(() => db.close());
}

test('a store that another process holds is refused, and is free once that has been killed', async () => {
  const store = newFolder();
  const other = spawnHost(store);
  expect(await other.said()).toBe('started');
  await expect(startHost({ store })).rejects.toMatchObject({ code: 'in-use', message: expect.stringContaining(store) });
  expect(existsSync(join(store, 'control.sock'))).toBe(true);
  await other.kill();
  await startHost({ store, agents });
  expect(await openStore({ store })).toMatchObject({ running: true });
});

test('a refused second host in the same process does not unlock the store for other processes', async () => {
  const store = newFolder();
  await startHost({ store });
  await expect(startHost({ store })).rejects.toMatchObject({ code: 'in-use' });
  expect(await spawnHost(store).said()).toBe('in-use');
});

test('a store is in use under each of its names', async () => {
  const store = newFolder();
  const alias = join(newFolder(), 'alias');
  symlinkSync(store, alias);
  await startHost({ store });
  await expect(startHost({ store: alias })).rejects.toMatchObject({ code: 'in-use' });
});

test.each([
  ['newer', FORMAT_KEY, JSON.stringify({ format: STORE_FORMAT + 1 }), /newer release of Sayso.*Upgrade/],
  ['foreign', 'user:1', 'Noor', /not from Sayso/],
])('a %s database is refused, let go and left as it was', async (code, key, value, message) => {
  const store = newFolder();
  await withLevel(store, (db) => db.put(key, value));
  await expect(startHost({ store })).rejects.toMatchObject({ code, message: expect.stringMatching(message) });
  expect(await withLevel(store, (db) => db.iterator().all())).toEqual([[key, value]]);
});

test('a folder of other files is refused and left as it was', async () => {
  const store = newFolder();
  chmodSync(store, 0o755);
  writeFileSync(join(store, 'notes.txt'), 'Mine.');
  await expect(startHost({ store })).rejects.toMatchObject({ code: 'foreign' });
  expect([readdirSync(store), modeOf(store)]).toEqual([['notes.txt'], 0o755]);
});

test('a file where the folder should be is named in the error', async () => {
  const store = join(newFolder(), 'data');
  writeFileSync(store, '');
  await expect(startHost({ store })).rejects.toMatchObject({
    code: 'unavailable',
    message: expect.stringContaining(store),
  });
});

test("the store's folder is its owner's alone, new or not, and the control socket lives inside it", async () => {
  const old = newFolder();
  chmodSync(old, 0o777);
  for (const store of [old, join(newFolder(), 'new', 'data')]) {
    const host = await startHost({ store });
    expect(modeOf(store)).toBe(0o700);
    expect(statSync(join(store, 'control.sock')).isSocket()).toBe(true);
    await host.stop();
    expect(existsSync(join(store, 'control.sock'))).toBe(false);
  }
});

test("a host in a folder too deep for a socket's path can still be steered", async () => {
  const parent = newFolder();
  const store = join(parent, 'deep'.repeat(40), 'data');
  const host = await startHost({ store, agents });
  const { running, operator } = await openStore({ store, agents });
  await operator.pause('ada');
  await expect(operator.pause('bo')).rejects.toMatchObject({ name: 'Refused' });
  expect(running).toBe(true);
  expect((await host.status()).agents).toMatchObject([{ state: 'paused' }]);
  expect(statSync(join(store, 'control.sock')).isSocket()).toBe(true);
  expect(readdirSync(parent)).toHaveLength(1);
});
