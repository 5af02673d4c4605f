import { randomBytes } from 'node:crypto';
import { chmod, mkdir, open, readdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { Refused } from '../protocol/errors.ts';
import { seal, unseal } from './checksum.ts';
import { hold, isHeld } from './lock.ts';
import { compactRange, filesIn, TUNING, UNFINISHED, type Database } from './open-level.ts';
import { identity } from './tables/identity.ts';
import { restoration } from './tables/restoration.ts';

/** The store that it comes from may have gone on, and its ids must not be given out again. */
const IDS_PASSED_OVER = 100_000_000;

export async function newDatabase(folder: string): Promise<Database> {
  const { Level } = await import('level');
  const db = new Level(folder, TUNING);
  await db.open();
  return db;
}

export async function putAll(db: Database, rows: Iterable<[key: string, value: string]>): Promise<void> {
  const batch = db.batch();
  for (const [key, value] of rows) batch.put(key, value);
  await batch.write();
}

/**
 * Makes a store of these rows in a folder that is empty or absent, whole or not at all. `rows` is given a folder to work
 * in, and `finish` the store before it is put in place.
 */
export async function fill(
  folder: string,
  rows: (scratch: string) => AsyncIterable<[key: string, sealed: string][]>,
  finish?: (store: string) => Promise<void>,
): Promise<void> {
  const made = await mkdir(folder, { recursive: true, mode: 0o700 });
  if ((await filesIn(folder)).some((file) => file !== UNFINISHED))
    throw new Refused(`${folder} is not empty, and is left as it is. Move it away first.`);
  const work = join(folder, UNFINISHED);
  const store = join(work, 'store');
  if (await isHeld(work)) throw new Refused(`Another restore or repair is filling ${folder}.`);
  await chmod(folder, 0o700);
  await rm(work, { recursive: true, force: true });
  await mkdir(work, { mode: 0o700 });
  const unlock = await hold(work);
  try {
    const db = await newDatabase(store);
    try {
      for await (const page of rows(join(work, 'scratch'))) await putAll(db, page);
      await putAll(db, await marks(db));
      // Only a table is synced.
      await compactRange(db, '', '\0');
    } finally {
      await db.close();
    }
    await finish?.(store);
  } catch (error) {
    await rm(made ?? work, { recursive: true, force: true });
    throw error;
  } finally {
    unlock();
  }
  for (const file of await readdir(store)) await rename(join(store, file), join(folder, file));
  await rm(work, { recursive: true });
  const entries = await open(folder);
  await entries.sync().finally(() => entries.close());
}

async function marks(db: Database): Promise<[string, string][]> {
  const key = identity.key();
  const sealed = await db.get(key);
  const { name, freeId } = sealed
    ? identity.schema.parse(unseal(key, sealed))
    : { name: randomBytes(4).toString('hex'), freeId: 10 * IDS_PASSED_OVER };
  return [
    [key, seal(key, { name, freeId: freeId + IDS_PASSED_OVER })],
    [restoration.key(), seal(restoration.key(), Date.now())],
  ];
}
