/** Backup, restore, verify and repair. Each takes a store's folder, streams, and works in constant memory. */
import { stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { writeWhole } from '../../journal/write-whole.ts';
import { Refused, StoreError } from '../../protocol/errors.ts';
import type { Operator } from '../../protocol/operator.ts';
import { isSoundRow, readBackup, rowsIn, writeBackup, type Row } from '../../store/backup.ts';
import { describeKey } from '../../store/checksum.ts';
import { fill } from '../../store/fill.ts';
import { scrub } from '../../store/leveldb/survey.ts';
import { isHeld } from '../../store/lock.ts';
import { damaged, filesIn, holdsData, surveyAtRest } from '../../store/open-level.ts';
import { repair } from '../../store/repair.ts';
import { openStore } from './open-store.ts';

export interface Progress {
  /** Told how many bytes have been read, and of how many where that is known. */
  onProgress?: (bytes: number, total?: number) => void;
  /** Ends the work, which then leaves nothing behind. */
  signal?: AbortSignal;
}

function counter({ onProgress, signal }: Progress): (bytes: number) => void {
  let read = 0;
  return (bytes) => {
    signal?.throwIfAborted();
    onProgress?.((read += bytes));
  };
}

async function assertExists(store: string): Promise<void> {
  const files = await filesIn(store).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOENT') throw error;
    return [];
  });
  if (!holdsData(files)) throw new Refused(`There is no store in ${store}.`);
}

/** LevelDB must not open damaged files, or it may merge them into new ones that look sound. */
async function damagedFiles(store: string, count: (bytes: number) => void): Promise<string[]> {
  await assertExists(store);
  const ofClosed = (await surveyAtRest(store))?.damage ?? [];
  return [...new Set([...ofClosed, ...(await scrub(store, count))])];
}

async function withOperator<Result>(store: string, use: (operator: Operator) => Promise<Result>): Promise<Result> {
  const opened = await openStore({ store });
  return use(opened.operator).finally(() => opened.close());
}

async function* rowsOf(
  operator: Operator,
  count: (bytes: number) => void,
  unsound: (problem: string) => void,
): AsyncGenerator<Row[]> {
  for await (const rows of rowsIn(operator.rows())) {
    for (const row of rows) if (!isSoundRow(row)) unsound(`the row "${describeKey(row[0])}" is not as it was written`);
    count(rows.reduce((sum, [, sealed]) => sum + sealed.length, 0));
    yield rows;
  }
}

/** Writes a store, as one commit left it, to one file that only its owner can read. Its host may be running. */
export async function backupStore(store: string, file: string, options: Progress = {}): Promise<void> {
  const count = counter(options);
  const damage = await damagedFiles(store, count);
  if (damage.length > 0) throw damaged(store, damage);
  const refuse = (problem: string) => {
    throw damaged(store, [problem]);
  };
  await withOperator(store, (operator) => {
    async function* bytes() {
      yield* writeBackup(rowsOf(operator, count, refuse));
    }
    return writeWhole(file, bytes(), options.signal);
  });
}

/** Makes a store from a backup, in a folder that is empty or absent. */
export async function restoreStore(store: string, file: string, { onProgress, signal }: Progress = {}): Promise<void> {
  const found = await stat(file).catch(() => undefined);
  if (!found?.isFile()) throw new Refused(`There is no file ${file}.`);
  await fill(store, () =>
    readBackup(file, (bytes) => {
      signal?.throwIfAborted();
      onProgress?.(bytes, found.size);
    }),
  );
}

/** Reads a whole store, and resolves to what is damaged. Its host may be running. */
export async function verifyStore(store: string, options: Progress = {}): Promise<string[]> {
  const count = counter(options);
  const damage = await damagedFiles(store, count);
  if (damage.length > 0) return damage;
  try {
    await withOperator(store, async (operator) => {
      const pages = rowsOf(operator, count, (problem) => damage.push(problem));
      while (!(await pages.next()).done);
      let after: string | undefined;
      do {
        const page = await operator.brokenReferences(after);
        damage.push(...page.problems);
        after = page.last;
        count(0);
      } while (after !== undefined);
    });
  } catch (error) {
    if (!(error instanceof StoreError) || (error.code !== 'damaged' && damage.length === 0)) throw error;
    if (damage.length === 0) damage.push(error.message);
  }
  return damage;
}

/** Writes what is sound in a stopped store to a new one in `target`, and resolves to what was lost. */
export async function repairStore(store: string, target: string, options: Progress = {}): Promise<string[]> {
  await assertExists(store);
  if (await isHeld(store)) throw new Refused(`The host of ${store} is running. Stop it first.`);
  if (`${resolve(target)}/`.startsWith(`${resolve(store)}/`))
    throw new Refused(`The new store must be outside ${store}.`);
  return repair(store, target, counter(options));
}
