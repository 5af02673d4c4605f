/**
 * Format 1's keys begin with a small letter, and no later one's do. So its rows are copied beside themselves, one synced
 * write turns the store to the new format, and only then are they deleted. Until that write the old release can open it.
 */
import { readdir, stat, statfs } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, StoreError } from '../../protocol/errors.ts';
import { seal } from '../checksum.ts';
import { compactRange, SYNC, type Database } from '../open-level.ts';
import { Format1Rows } from './format-1-rows.ts';

type Put = { type: 'put'; key: string; value: string };

const NEW_KEYS = { lt: 'a' };
/** All but the row that names the format. */
const OLD_KEYS = [
  { gte: 'a', lt: 'meta\x1f' },
  { gt: 'meta\x1f', lt: '~' },
];
const MIB = 2 ** 20;
const BATCH_CHARS = 4 * MIB;
/** LevelDB's log holds the newest writes uncompressed, and a merge writes its files before it frees any. */
const SPARE_BYTES = 256 * MIB;

const unchanged = (why: string) =>
  new StoreError('unavailable', `The store could not be upgraded, and still holds all that it did: ${why}`);

async function checkSpace(folder: string): Promise<void> {
  const sizes = await Promise.all(
    (await readdir(folder)).map((file) => stat(join(folder, file)).catch(() => undefined)),
  );
  const size = sizes.reduce((sum, file) => sum + (file?.size ?? 0), 0);
  const needed = size + Math.min(4 * size + MIB, SPARE_BYTES);
  const { bavail, bsize } = await statfs(folder);
  const inMib = (bytes: number) => `${Math.ceil(bytes / MIB).toLocaleString('en')} MiB`;
  if (bavail * bsize < needed)
    throw unchanged(`that needs ${inMib(needed)} of free disk space, and there is ${inMib(bavail * bsize)}.`);
}

export async function copyFormat1(db: Database, folder: string | undefined, stamp: Put): Promise<void> {
  // An earlier attempt may have been followed by the old release, so nothing of it is kept.
  const discardCopy = () => db.clear(NEW_KEYS).then(() => compactRange(db, '', NEW_KEYS.lt));
  let batch: Put[] = [];
  let chars = 0;
  const rows = new Format1Rows(db, (key, value) => {
    batch.push({ type: 'put', key, value: seal(key, value) });
    chars += batch.at(-1)!.value.length;
  });
  try {
    if ((await db.keys({ ...NEW_KEYS, limit: 1 }).all()).length > 0) await discardCopy();
    if (folder !== undefined) await checkSpace(folder);
    for await (const [key, text] of db.iterator({ gte: 'a' })) {
      await rows.convert(key, text);
      if (chars < BATCH_CHARS) continue;
      await db.batch(batch, SYNC);
      [batch, chars] = [[], 0];
    }
    await db.batch([...batch, stamp], SYNC);
  } catch (error) {
    throw error instanceof StoreError ? error : unchanged(messageOf(error));
  }
}

export async function removeFormat1(db: Database, stamp: Put): Promise<void> {
  try {
    for (const range of OLD_KEYS) await db.clear(range);
    await compactRange(db, 'a', '~');
    await db.batch([stamp], SYNC);
  } catch (error) {
    throw new StoreError(
      'unavailable',
      `The store is upgraded, but its old rows could not be deleted: ${messageOf(error)}`,
    );
  }
}
