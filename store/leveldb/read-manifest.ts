import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Fields } from './bytes.ts';
import { readLog } from './read-log.ts';

/** Which files a database is made of. */
export interface Manifest {
  /** The size of each table, by its number. */
  tables: Map<number, number>;
  /** The logs from this number on have writes that are in no table yet. */
  firstLog: number;
  lastSequence: number;
}

/** Gives what is wrong instead, if the manifest cannot be trusted. */
export async function readManifest(folder: string): Promise<Manifest | string> {
  const read = (name: string) =>
    readFile(join(folder, name)).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'ENOENT') throw error;
    });
  const current = await read('CURRENT');
  const [, name] = /^(MANIFEST-\d+)\n$/.exec(current?.toString() ?? '') ?? [];
  if (!name) return `the file CURRENT is ${current ? 'not as it was written' : 'missing'}`;
  const bytes = await read(name);
  // Each opening puts a new manifest in the place of the last.
  if (!bytes)
    return String(await read('CURRENT')) === String(current) ? `the file ${name} is missing` : readManifest(folder);

  const manifest: Manifest = { tables: new Map(), firstLog: NaN, lastSequence: NaN };
  for (const { record, afterDamage } of readLog(bytes)) {
    if (afterDamage) return `the file ${name} is not as it was written`;
    for (const edit = new Fields(record); !edit.isDone;) apply(edit, manifest);
  }
  return Number.isNaN(manifest.firstLog + manifest.lastSequence) ? `the file ${name} is cut short` : manifest;
}

const [COMPARATOR, LOG_NUMBER, LAST_SEQUENCE, COMPACT_POINTER, DELETED_FILE, NEW_FILE] = [1, 2, 4, 5, 6, 7];

function apply(edit: Fields, manifest: Manifest): void {
  const tag = edit.varint();
  if (tag === COMPARATOR) return void edit.take();
  // For a file or a pointer it is the level, which does not matter here.
  const number = edit.varint();
  if (tag === LOG_NUMBER) manifest.firstLog = number;
  if (tag === LAST_SEQUENCE) manifest.lastSequence = number;
  if (tag === COMPACT_POINTER) edit.take();
  if (tag === DELETED_FILE) manifest.tables.delete(edit.varint());
  if (tag !== NEW_FILE) return;
  manifest.tables.set(edit.varint(), edit.varint());
  // Its smallest key, and its largest.
  edit.take();
  edit.take();
}
