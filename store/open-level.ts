import type { AbstractLevel } from 'abstract-level';
import { chmod, mkdir, readdir, realpath } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, StoreError } from '../protocol/errors.ts';

/** Any abstract-level database with `getSync`, such as `level` or `memory-level`, with string keys and values. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any -- implementations differ in their storage format
export type Database = AbstractLevel<any, string, string>;

/**
 * Each new message's dedupe lookup misses, and LevelDB answers a few hundred misses by merging its newest file into the
 * next level, of up to 100 MB. A larger buffer makes new files rarer, and costs memory and start-up time after a crash.
 */
const TUNING = { writeBufferSize: 64 * 2 ** 20, maxFileSize: 16 * 2 ** 20, blockSize: 16 * 2 ** 10 };

/** The files that LevelDB makes first. */
const LEVEL_FILES = ['CURRENT', 'LOCK', 'LOG'];

/**
 * The folders that this process holds. LevelDB must not be asked: it knows a folder by its spelling, and in refusing a
 * second open it closes the lock file, which by POSIX rules gives up the first one's lock.
 */
const held = new Set<string>();

const inUse = (folder: string) =>
  new StoreError('in-use', `The store ${folder} is in use by another Sayso host. Only one can hold it.`);

const causeOf = (error: unknown) => (error as { cause?: unknown }).cause ?? error;
const isLocked = (error: unknown) => (causeOf(error) as { code?: string }).code === 'LEVEL_LOCKED';

/** A command holds a stopped store only for a moment, which must not keep a host from starting. */
async function whenUnlocked(db: Database, tries = 10): Promise<void> {
  try {
    await db.open();
  } catch (error) {
    if (!isLocked(error) || tries === 0) throw error;
    await sleep(100);
    await whenUnlocked(db, tries - 1);
  }
}

export interface Opened {
  db: Database;
  /** Call it once the database is closed for good. */
  release: () => void;
}

/** Opens the LevelDB in `folder`, which is made if need be and is private to its owner. */
export async function openLevel(folder: string): Promise<Opened> {
  let release = () => {};
  try {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    const path = await realpath(folder);
    if (held.has(path)) throw inUse(folder);
    held.add(path);
    release = () => void held.delete(path);

    const files = (await readdir(path)).filter((file) => !file.startsWith('.') && file !== 'lost+found');
    if (files.length > 0 && !files.some((file) => LEVEL_FILES.includes(file))) {
      throw new StoreError('foreign', `${folder} holds other files. Give the store a folder of its own.`);
    }
    await chmod(path, 0o700);
    const { Level } = await import('level');
    const db = new Level(path, TUNING);
    await whenUnlocked(db);
    return { db, release };
  } catch (error) {
    release();
    if (error instanceof StoreError) throw error;
    if (isLocked(error)) throw inUse(folder);
    throw new StoreError('unavailable', `The store ${folder} cannot be opened: ${messageOf(causeOf(error))}`);
  }
}

export const SYNC: object = { sync: true };

/** Does nothing in a database that has no files. */
export async function compactRange(db: Database, start: string, end: string): Promise<void> {
  await (db as { compactRange?: (start: string, end: string) => Promise<void> }).compactRange?.(start, end);
}
