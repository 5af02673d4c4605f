/** Finds damage in a database's files, and changes none of them. */
import { readdir, readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { describeKey } from '../checksum.ts';
import { readLog, spanOf } from './read-log.ts';
import { readManifest, type Manifest } from './read-manifest.ts';
import { readTable, type Table } from './read-table.ts';
import { readWitness } from './witness.ts';

/** An opening checks this much of the newest tables, so that its time does not grow with the store. */
const CHECKED_AT_OPENING = 32 * 2 ** 20;

export const fileName = (number: number, type: 'ldb' | 'log'): string => `${String(number).padStart(6, '0')}.${type}`;

/** Oldest first. */
export const numbersOf = (files: string[], type: 'ldb' | 'log'): number[] =>
  files
    .filter((name) => /^\d+\.\w+$/.test(name) && name.endsWith(type))
    .map((name) => parseInt(name))
    .sort((a, b) => a - b);

function damageIn(name: string, { hasSoundFrame, blocks }: Table): string[] {
  if (!blocks) return [`the file ${name} has lost its index`];
  const lost = blocks.flatMap(({ upTo, block }, at) =>
    block
      ? []
      : `the file ${name} is not as it was written, among the rows ${at > 0 ? `from "${describeKey(blocks[at - 1]!.upTo)}" ` : ''}up to "${describeKey(upTo)}"`,
  );
  return hasSoundFrame || lost.length > 0 ? lost : [`the file ${name} is not as it was written, outside its rows`];
}

const unlessGone = (error: NodeJS.ErrnoException) => {
  if (error.code !== 'ENOENT') throw error;
  return undefined;
};

/** Checks every table of a database that may be open. One that a compaction removes meanwhile is passed over. */
export async function scrub(folder: string, progress?: (bytes: number) => void): Promise<string[]> {
  // The first may have been read while an entry was being added.
  let manifest = await readManifest(folder);
  if (typeof manifest === 'string') manifest = await readManifest(folder);
  if (typeof manifest === 'string') return [manifest];
  const damage: string[] = [];
  const gone: number[] = [];
  for (const [number, size] of manifest.tables) {
    const name = fileName(number, 'ldb');
    const file = await readFile(join(folder, name)).catch(unlessGone);
    if (file) damage.push(...damageIn(name, readTable(file)));
    else gone.push(number);
    progress?.(size);
  }
  const now = gone.length > 0 ? await readManifest(folder) : manifest;
  const missing = gone.filter((number) => typeof now !== 'string' && now.tables.has(number));
  return [...damage, ...missing.map((number) => `the file ${fileName(number, 'ldb')} is missing`)];
}

/** Checks a closed database: its manifest, its logs, and of its tables `all`, or the newest and those that have changed. */
export async function survey(folder: string, all = false): Promise<{ damage: string[]; lastSequence: number }> {
  const [manifest, witness, files] = await Promise.all([readManifest(folder), readWitness(folder), readdir(folder)]);
  if (typeof manifest === 'string') return { damage: [manifest], lastSequence: 0 };
  const logs = numbersOf(files, 'log').filter((number) => number >= manifest.firstLog);
  const { damage, lastSequence } = await surveyLogs(folder, logs, manifest);
  const lost = (witness?.sequence ?? 0) - lastSequence;
  if (lost > 0) damage.push(`its last ${lost} writes are gone from its log`);
  // A clean stop leaves an empty log, which nobody misses.
  if (manifest.firstLog > 0 && logs[0] !== manifest.firstLog && (lost > 0 || !witness))
    damage.push(`the file ${fileName(manifest.firstLog, 'log')} is missing`);

  let room = all ? Infinity : CHECKED_AT_OPENING;
  for (const [number, size] of [...manifest.tables].sort(([a], [b]) => b - a)) {
    const name = fileName(number, 'ldb');
    const found = await stat(join(folder, name)).catch(unlessGone);
    const isChecked = (room -= size) >= 0 || (found?.mtimeMs ?? 0) > (witness?.writtenAt ?? 0);
    if (found?.size !== size)
      damage.push(`the file ${name} ${found ? `has ${found.size} of its ${size} bytes` : 'is missing'}`);
    else if (isChecked) damage.push(...damageIn(name, readTable(await readFile(join(folder, name)))));
  }
  return { damage, lastSequence };
}

/** A crash may leave half a record at the end. Anything else that is missing leaves a gap in the numbers. */
async function surveyLogs(folder: string, logs: number[], manifest: Manifest) {
  const damage: string[] = [];
  let last: number | undefined;
  for (const name of logs.map((number) => fileName(number, 'log'))) {
    for (const { record, afterDamage } of readLog(await readFile(join(folder, name)))) {
      const span = spanOf(record);
      const lost = span.first - (last ?? manifest.lastSequence) - 1;
      if (lost > 0 || afterDamage)
        damage.push(`the file ${name} is not as it was written${lost > 0 ? `, and has lost ${lost} writes` : ''}`);
      last = span.last;
    }
  }
  return { damage, lastSequence: Math.max(last ?? 0, manifest.lastSequence) };
}
