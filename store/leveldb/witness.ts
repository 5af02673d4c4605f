import { closeSync, constants, openSync, utimesSync, writeSync } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { seal, unseal } from '../checksum.ts';

export const WITNESS = 'COMMITTED';
const DIGITS = 16;

/**
 * How many writes have been committed, kept outside the database, so that a log that has lost its end is told from one
 * that a crash cut short. It is written after each commit and is never synced, so it can lag, but never lead.
 */
export class Witness {
  readonly #path: string;
  readonly #file: number;

  constructor(
    folder: string,
    private sequence: number,
  ) {
    this.#path = join(folder, WITNESS);
    this.#file = openSync(this.#path, constants.O_WRONLY | constants.O_CREAT, 0o600);
    this.add(0);
  }

  add(writes: number): void {
    this.sequence += writes;
    writeSync(this.#file, seal(WITNESS, String(this.sequence).padStart(DIGITS, '0')), 0);
  }

  /** Has the next opening check every table, since each is then newer than this file. */
  distrust(): void {
    utimesSync(this.#path, 0, 0);
  }

  close(): void {
    closeSync(this.#file);
  }
}

/** Undefined if there is none that can be read, as in a store of format 1. */
export async function readWitness(folder: string): Promise<{ sequence: number; writtenAt: number } | undefined> {
  const path = join(folder, WITNESS);
  try {
    return { sequence: Number(unseal(WITNESS, await readFile(path, 'utf8'))), writtenAt: (await stat(path)).mtimeMs };
  } catch {
    return undefined;
  }
}
