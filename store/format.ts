import { randomBytes } from 'node:crypto';
import { StoreError } from '../protocol/errors.ts';
import { seal } from './checksum.ts';
import { copyFormat1, removeFormat1 } from './migrations/from-format-1.ts';
import { SYNC, type Database } from './open-level.ts';
import { identity } from './tables/identity.ts';

/** The version of the store's layout. An exported log has its own. */
export const STORE_FORMAT = 2;

/** Its value is plain JSON in every format, so that every release can tell a store that is too new for it. */
export const FORMAT_KEY = 'meta\x1f';

/** `leftovers`: the rows of the format before have yet to be deleted. */
interface Stamp {
  format: number;
  leftovers?: true;
}

const stamp = (value: Stamp) => ({ type: 'put' as const, key: FORMAT_KEY, value: JSON.stringify(value) });

function readStamp(text: string): Stamp {
  try {
    const found = JSON.parse(text) as Stamp;
    if (Number.isInteger(found.format) && found.format > 0) return found;
  } catch {
    // Reported below.
  }
  throw new StoreError('damaged', 'The store is damaged: the row that names its format cannot be read.');
}

/** Begins an empty database, or brings an older one to this format. A crash at any write leaves one that opens whole. */
export async function prepareFormat(db: Database, folder: string | undefined): Promise<void> {
  const text = await db.get(FORMAT_KEY);
  if (text === undefined) {
    if ((await db.get(identity.key())) !== undefined)
      throw new StoreError('damaged', 'The store is damaged: the row that names its format is missing.');
    const [other] = await db.keys({ limit: 1 }).all();
    if (other !== undefined) throw new StoreError('foreign', 'The store holds a database that is not from Sayso.');
    const key = identity.key();
    const value = seal(key, { name: randomBytes(4).toString('hex'), freeId: 1 });
    return db.batch([stamp({ format: STORE_FORMAT }), { type: 'put', key, value }], SYNC);
  }
  const { format, leftovers } = readStamp(text);
  if (format > STORE_FORMAT) {
    const versions = `format ${format}; this one reads up to ${STORE_FORMAT}`;
    throw new StoreError('newer', `The store was written by a newer release of Sayso (${versions}). Upgrade Sayso.`);
  }
  if (format === 1) await copyFormat1(db, folder, stamp({ format: STORE_FORMAT, leftovers: true }));
  if (format === 1 || leftovers) await removeFormat1(db, stamp({ format: STORE_FORMAT }));
}
