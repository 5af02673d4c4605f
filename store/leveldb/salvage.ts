import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Version } from './bytes.ts';
import { readLog, versionsOf } from './read-log.ts';
import { readManifest } from './read-manifest.ts';
import { readTable, versionsIn } from './read-table.ts';
import { fileName, numbersOf } from './survey.ts';

/** Every write that has a sound checksum in a database's files, some at a time and in no order. */
export async function* salvage(folder: string): AsyncGenerator<Version[]> {
  const [manifest, files] = await Promise.all([readManifest(folder), readdir(folder)]);
  const listed = typeof manifest === 'string' ? undefined : [...manifest.tables.keys()];
  const newest = listed?.reduce((a, b) => Math.max(a, b), 0) ?? 0;
  // An older table that is not listed has been merged away. A newer one may be in a part of the manifest that is lost.
  for (const number of numbersOf(files, 'ldb').filter((each) => each > newest || listed?.includes(each))) {
    const { blocks = [] } = readTable(await readFile(join(folder, fileName(number, 'ldb'))));
    for (const { block } of blocks) if (block) yield [...versionsIn(block)];
  }
  for (const number of numbersOf(files, 'log'))
    for (const { record } of readLog(await readFile(join(folder, fileName(number, 'log')))))
      yield [...versionsOf(record)];
}
