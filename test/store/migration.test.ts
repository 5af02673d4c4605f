import { cpSync } from 'node:fs';
import * as files from 'node:fs/promises';
import { Level } from 'level';
import { MemoryLevel } from 'memory-level';
import { FORMAT_KEY } from '../../store/format.ts';
import { Store } from '../../store/store.ts';
import { newFolder } from './folders.ts';
import { expectSoundRows } from './rows.ts';

jest.mock('node:fs/promises', () => {
  const real = jest.requireActual('node:fs/promises');
  return { ...real, statfs: jest.fn(real.statfs) };
});

const open = (location) => Store.open(location, { failed() {}, threw() {} });

function copyOf(fixture) {
  const folder = newFolder();
  cpSync(`test/fixtures/format-1/${fixture}`, folder, { recursive: true });
  return folder;
}

async function rowsIn(folder) {
  const db = new Level(folder);
  return db
    .iterator()
    .all()
    .finally(() => db.close());
}

async function databaseOf(rows) {
  const db = new MemoryLevel({ storeEncoding: 'utf8' });
  await db.batch(rows.map(([key, value]) => ({ type: 'put', key, value })));
  return db;
}

async function migrated(rows) {
  const db = await databaseOf(rows);
  await open(db);
  return db.iterator().all();
}

/** Enough rows that the copy takes several writes. */
const BULK = Array.from({ length: 10 }, (_, n) => [`summary\x1fbulk\x1f00000000000${n}`, `"${'x'.repeat(2 ** 20)}"`]);
const keysOf = (rows) => rows.map(([key, value]) => `${key} ${value.slice(0, 8)}`);

describe.each(['store', 'mid-turn/store', 'at-rest/store'])('the released fixture %s', (fixture) => {
  test('becomes rows that each fit their table, and nothing else', async () => {
    expectSoundRows(await migrated(await rowsIn(copyOf(fixture))));
  });

  test('ends the same after a crash at any write, landed or not', async () => {
    const old = [...(await rowsIn(copyOf(fixture))), ...BULK];
    const expected = keysOf(await migrated(old));
    const db = await databaseOf(old);
    const moments = [];
    for (const method of ['_batch', '_clear']) {
      const write = db[method].bind(db);
      db[method] = async (...args) => {
        // A range is deleted a part at a time.
        if (method === '_clear')
          await write({ ...args[0], limit: 3 }).then(async () => moments.push(await db.iterator().all()));
        await write(...args);
        moments.push(await db.iterator().all());
      };
    }
    await open(db);
    expect(moments.length).toBeGreaterThan(6);
    for (const rows of moments) expect(keysOf(await migrated(rows))).toEqual(expected);
  });
});

test('a write that fails leaves every old row, and the old release may go on before the next try', async () => {
  const old = [...(await rowsIn(copyOf('store'))), ...BULK];
  const db = await databaseOf(old);
  const write = db._batch.bind(db);
  let writes = 0;
  db._batch = (...args) => (++writes === 2 ? Promise.reject(new Error('No space left on device')) : write(...args));
  await expect(open(db)).rejects.toThrow('could not be upgraded, and still holds all that it did: No space left');
  await db.open();
  expect(keysOf(await db.iterator({ gte: 'a' }).all()).sort()).toEqual(keysOf(old).sort());
  await db.del(BULK[0][0]);
  await open(db);
  expect(keysOf(await db.iterator().all())).toEqual(keysOf(await migrated(old.filter((row) => row !== BULK[0]))));
});

test('without the disk space for it, the upgrade is refused before anything is written', async () => {
  const folder = copyOf('store');
  const before = await rowsIn(folder);
  files.statfs.mockResolvedValueOnce({ bavail: 1, bsize: 4096 });
  await expect(open(folder)).rejects.toThrow(/needs 2 MiB of free disk space, and there is 1 MiB/);
  expect(await rowsIn(folder)).toEqual(before);
  await (await open(folder)).close();
  expect(new Map(await rowsIn(folder)).get(FORMAT_KEY)).toBe('{"format":2}');
});
