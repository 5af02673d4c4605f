import { randomUUID } from 'node:crypto';
import { open, realpath, rename, rm, stat, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { messageOf, Refused } from '../protocol/errors.ts';

/** Writes a file that only its owner can read. It appears whole or not at all, and a failure keeps the old one. */
export async function writeWhole(
  path: string,
  content: AsyncIterable<string | Buffer>,
  signal?: AbortSignal,
): Promise<void> {
  const existing = await stat(path).catch(() => undefined);
  if (existing && !existing.isFile()) throw new Refused(`Cannot write ${path}: it is not a regular file.`);
  const target = existing ? await realpath(path) : path;
  const partial = join(dirname(target), `.sayso-${randomUUID()}.partial`);
  try {
    const file = await open(partial, 'wx', 0o600);
    try {
      await writeFile(file, content, { signal });
      await file.sync();
    } finally {
      await file.close();
    }
    await rename(partial, target);
  } catch (error) {
    await rm(partial, { force: true }).catch(() => undefined);
    signal?.throwIfAborted();
    if (!('syscall' in Object(error))) throw error;
    // The rest of the message names the temporary file, which the user never asked for.
    throw new Refused(`Cannot write ${path}: ${messageOf(error).split(', ')[0]}.`);
  }
}
