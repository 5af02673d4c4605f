import type { AbstractLevel } from 'abstract-level';
import { chmod, mkdir, readdir, realpath } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, StoreError } from '../protocol/errors.ts';
import { survey } from './leveldb/survey.ts';
import { WITNESS } from './leveldb/witness.ts';
import { hold, isHeld } from './lock.ts';

/** Any abstract-level database with `getSync`, such as `level` or `memory-level`, with string keys and values. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any -- implementations differ in their storage format
export type Database = AbstractLevel<any, string, string>;

/**
 * Each new message's dedupe lookup misses, and LevelDB answers a few hundred misses by merging its newest file into the
 * next level, of up to 100 MB. A larger buffer makes new files rarer, and costs memory and start-up time after a crash.
 */
export const TUNING = { writeBufferSize: 64 * 2 ** 20, maxFileSize: 16 * 2 ** 20, blockSize: 16 * 2 ** 10 };

/** What a crash may leave of a database that was being made, and so holds nothing. */
const BEFORE_DATA = /^(LOCK|LOG(\.old)?|MANIFEST-000001|000001\.dbtmp|\w+\.sock)$/;
const DATA = new RegExp(`^(CURRENT|${WITNESS}|MANIFEST-\\d+|\\d{6,}\\.(ldb|log))$`);
/** Where a restore or a repair works, inside the folder that it fills. */
export const UNFINISHED = '.unfinished';
const PROBLEMS_SHOWN = 3;
const RETRY_MS = 100;

/**
 * The folders that this process holds. LevelDB must not be asked: it knows a folder by its spelling, and in refusing a
 * second open it closes the lock file, which by POSIX rules gives up the first one's lock.
 */
const held = new Set<string>();

export const inUse = (folder: string) =>
  new StoreError('in-use', `The store ${folder} is in use by another Sayso host or command. Only one can hold it.`);

export function damaged(folder: string, problems: string[]): StoreError {
  const more = problems.length > PROBLEMS_SHOWN ? `; and ${problems.length - PROBLEMS_SHOWN} more` : '';
  const remedy = 'Restore a backup, or run "sayso verify --repair" to save what is sound.';
  return new StoreError(
    'damaged',
    `The store ${folder} is damaged: ${problems.slice(0, PROBLEMS_SHOWN).join('; ')}${more}. ${remedy}`,
  );
}

const causeOf = (error: unknown) => (error as { cause?: unknown }).cause ?? error;
const codeOf = (error: unknown) => (causeOf(error) as { code?: string }).code;

/** The names in a folder, less those that an operating system adds. */
export const filesIn = async (folder: string): Promise<string[]> =>
  (await readdir(folder)).filter((file) => file === UNFINISHED || (!file.startsWith('.') && file !== 'lost+found'));

export const holdsData = (files: string[]): boolean => files.some((file) => DATA.test(file) && !BEFORE_DATA.test(file));

export interface Opened {
  db: Database;
  folder: string;
  /** LevelDB's number for its last write. */
  lastSequence: number;
  /** Call it just before the database is closed for good. */
  unlock: () => void;
  /** Call it once it has been. */
  release: () => void;
}

/** Undefined if another process holds the database, or has opened it meanwhile: files that change may look damaged. */
export async function surveyAtRest(path: string): Promise<Awaited<ReturnType<typeof survey>> | undefined> {
  const files = await filesIn(path);
  if (await isHeld(path)) return undefined;
  const [found] = await Promise.allSettled([survey(path)]);
  if (found.status === 'fulfilled' && found.value.damage.length === 0) return found.value;
  await sleep(RETRY_MS);
  if ((await isHeld(path)) || String(await filesIn(path)) !== String(files)) return undefined;
  if (found.status === 'rejected') throw found.reason;
  return found.value;
}

/** Damage is looked for first, because to open a damaged database destroys what could have been saved. */
async function openSound(folder: string, path: string): Promise<Pick<Opened, 'db' | 'lastSequence'>> {
  if (await isHeld(path)) throw inUse(folder);
  const files = await filesIn(path);
  if (files.includes(UNFINISHED))
    throw new StoreError(
      'unavailable',
      `A restore or a repair into ${folder} has not finished. If it was cut off, run it again.`,
    );
  const isNew = !holdsData(files);
  if (isNew && !files.every((file) => BEFORE_DATA.test(file)))
    throw new StoreError('foreign', `${folder} holds other files. Give the store a folder of its own.`);
  const found = isNew ? { damage: [], lastSequence: 0 } : await surveyAtRest(path);
  if (!found) throw inUse(folder);
  if (found.damage.length > 0) throw damaged(folder, found.damage);
  await chmod(path, 0o700);
  const { Level } = await import('level');
  const db = new Level(path, { ...TUNING, createIfMissing: isNew });
  await db.open();
  return { db, lastSequence: found.lastSequence };
}

/** A command holds a stopped store only for a moment, which must not keep a host from starting. */
async function whenFree(folder: string, path: string, tries = 10): ReturnType<typeof openSound> {
  try {
    return await openSound(folder, path);
  } catch (error) {
    const isBusy = ['in-use', 'LEVEL_LOCKED'].includes(codeOf(error) ?? '');
    if (!isBusy || tries === 0) throw error;
    await sleep(RETRY_MS);
    return whenFree(folder, path, tries - 1);
  }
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
    return { ...(await whenFree(folder, path)), folder: path, unlock: await hold(path), release };
  } catch (error) {
    release();
    if (error instanceof StoreError) throw error;
    if (codeOf(error) === 'LEVEL_LOCKED') throw inUse(folder);
    if (codeOf(error) === 'LEVEL_CORRUPTION') throw damaged(folder, [messageOf(causeOf(error))]);
    throw new StoreError('unavailable', `The store ${folder} cannot be opened: ${messageOf(causeOf(error))}`);
  }
}

export const SYNC: object = { sync: true };

/** Does nothing in a database that has no files. */
export async function compactRange(db: Database, start: string, end: string): Promise<void> {
  await (db as { compactRange?: (start: string, end: string) => Promise<void> }).compactRange?.(start, end);
}
