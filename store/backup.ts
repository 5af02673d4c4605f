/** A backup is gzip. Its first line is a header in JSON, and each other is a row: its key, a tab and its sealed value. */
import { createReadStream } from 'node:fs';
import { pipeline, Readable } from 'node:stream';
import { constants, createGunzip, createGzip } from 'node:zlib';
import { messageOf, Refused } from '../protocol/errors.ts';
import { isSound } from './checksum.ts';
import { FORMAT_KEY, STORE_FORMAT } from './format.ts';

export type Row = [key: string, sealed: string];

const HEADER = /^\{"backup":"sayso","format":(\d+)/;
const CHUNK = { chunkSize: 2 ** 18 };

/** The format's own row has no checksum, and is checked as the store opens. */
export const isSoundRow = ([key, sealed]: Row): boolean => key === FORMAT_KEY || isSound(key, sealed);

export async function* rowsIn(text: AsyncIterable<string>): AsyncGenerator<Row[]> {
  let rest = '';
  for await (const chunk of text) {
    const lines = chunk.split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop()!;
    yield lines.map((line) => {
      const tab = line.indexOf('\t');
      return [line.slice(0, Math.max(tab, 0)), line.slice(tab + 1)];
    });
  }
}

export function writeBackup(pages: AsyncIterable<Row[]>): AsyncIterable<Buffer> {
  async function* lines() {
    yield `${JSON.stringify({ backup: 'sayso', format: STORE_FORMAT, at: new Date() })}\n`;
    for await (const rows of pages) yield rows.map(([key, sealed]) => `${key}\t${sealed}\n`).join('');
  }
  const text = Readable.from(lines(), { objectMode: false });
  // An error reaches whoever reads the last stream.
  return pipeline(text, createGzip({ level: constants.Z_BEST_SPEED, ...CHUNK }), () => undefined);
}

export async function* readBackup(path: string, progress: (bytes: number) => void): AsyncGenerator<Row[]> {
  const file = createReadStream(path, { highWaterMark: CHUNK.chunkSize });
  let hasHeader = false;
  try {
    for await (const rows of rowsIn(pipeline(file, createGunzip(CHUNK), () => undefined).setEncoding('utf8'))) {
      if (!hasHeader && rows.length > 0) {
        const format = Number(HEADER.exec(rows.shift()![1])?.[1]);
        if (format > STORE_FORMAT) throw new Refused(`${path} was written by a newer release of Sayso. Upgrade Sayso.`);
        if (!(hasHeader = format > 0)) break;
      }
      if (!rows.every(isSoundRow)) throw new Refused(`${path} is damaged: a row is not as it was written.`);
      progress(file.bytesRead);
      yield rows;
    }
  } catch (error) {
    if (!(error as NodeJS.ErrnoException).code?.startsWith('Z_')) throw error;
    if (!/header check/.test(messageOf(error)))
      throw new Refused(`${path} is damaged or cut short: ${messageOf(error)}.`);
  }
  if (!hasHeader) throw new Refused(`${path} is not a backup. "sayso backup" writes one.`);
}
