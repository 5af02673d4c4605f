import { chmod, mkdir, readdir } from 'node:fs/promises';
import type { AbstractLevel } from 'abstract-level';
import { messageOf, StoreError } from '../protocol/errors.ts';

/** Any abstract-level database with `getSync`, such as `level` or `memory-level`, with string keys and values. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any -- implementations differ in their storage format
export type Database = AbstractLevel<any, string, string>;

/** The files that LevelDB makes first. */
const LEVEL_FILES = ['CURRENT', 'LOCK', 'LOG'];

/** Opens the LevelDB in `folder`, which is made if need be and is private to its owner. */
export async function openLevel(folder: string): Promise<Database> {
  try {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    const files = (await readdir(folder)).filter((file) => !file.startsWith('.') && file !== 'lost+found');
    if (files.length > 0 && !files.some((file) => LEVEL_FILES.includes(file))) {
      throw new StoreError('foreign', `${folder} holds other files. Give the store a folder of its own.`);
    }
    await chmod(folder, 0o700);
    const { Level } = await import('level');
    const db = new Level(folder);
    await db.open();
    return db;
  } catch (error) {
    if (error instanceof StoreError) throw error;
    const cause = (error as { cause?: { code?: string } }).cause ?? error;
    if ((cause as { code?: string }).code === 'LEVEL_LOCKED') {
      throw new StoreError('in-use', `The store ${folder} is in use by another Sayso process. Only one can hold it.`);
    }
    throw new StoreError('unavailable', `The store ${folder} cannot be opened: ${messageOf(cause)}`);
  }
}
