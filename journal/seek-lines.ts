import { createReadStream } from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import { contentOf } from './lines.ts';

const NEWLINE = 0x0a;
const FIRST_READ = 4096;
const LARGEST_READ = 1 << 20;

export interface Line {
  text: string;
  /** The offset of its first byte. */
  start: number;
}

/** The lines that start at or after `offset`, without comments and blank ones. */
export async function* linesFrom(file: FileHandle, offset: number): AsyncGenerator<Line, undefined> {
  // Starting a byte early makes the first piece the end of the line before, even when `offset` starts a line.
  let start = Math.max(offset - 1, 0);
  let rest = Buffer.alloc(0);
  for (let size = FIRST_READ, atEnd = false; !atEnd; size = Math.min(size * 2, LARGEST_READ)) {
    const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(size), 0, size, start + rest.length);
    atEnd = bytesRead === 0;
    rest = Buffer.concat([rest, atEnd ? Buffer.of(NEWLINE) : buffer.subarray(0, bytesRead)]);
    for (let end; (end = rest.indexOf(NEWLINE)) >= 0; start += end + 1, rest = rest.subarray(end + 1)) {
      const text = start < offset ? '' : contentOf(rest.toString('utf8', 0, end));
      if (text) yield { text, start };
    }
  }
}

/** The lines that hold `text`. No other line is decoded, so this runs at the speed of the disk. */
export async function* linesWith(path: string, text: string): AsyncGenerator<string> {
  let rest = Buffer.alloc(0);
  for await (const chunk of createReadStream(path, { highWaterMark: LARGEST_READ })) {
    const bytes = Buffer.concat([rest, chunk as Buffer]);
    const whole = bytes.subarray(0, bytes.lastIndexOf(NEWLINE) + 1);
    for (let at, end = 0; (at = whole.indexOf(text, end)) >= 0;) {
      end = whole.indexOf(NEWLINE, at);
      yield contentOf(whole.toString('utf8', whole.lastIndexOf(NEWLINE, at) + 1, end));
    }
    rest = bytes.subarray(whole.length);
  }
  if (rest.includes(text)) yield contentOf(rest.toString());
}

export const lineFrom = async (file: FileHandle, offset: number): Promise<Line | undefined> =>
  (await linesFrom(file, offset).next()).value;

export async function lastLine(file: FileHandle, size: number): Promise<Line | undefined> {
  for (let tail = FIRST_READ; ; tail *= 4) {
    let last;
    for await (const line of linesFrom(file, Math.max(size - tail, 0))) last = line;
    if (last || tail >= size) return last;
  }
}

/**
 * An offset at most one read before the first line that is not `isBefore`. All lines that are must come first. A line
 * for which it gives no answer is passed over.
 */
export async function bisect(
  file: FileHandle,
  [low, high]: [number, number],
  isBefore: (line: Line) => boolean | undefined,
): Promise<number> {
  while (high - low > FIRST_READ) {
    const middle = Math.floor((low + high) / 2);
    let before: Line | undefined;
    for await (const line of linesFrom(file, middle)) {
      const answer = isBefore(line);
      if (answer) before = line;
      if (answer !== undefined) break;
    }
    if (before) low = before.start + 1;
    else high = middle;
  }
  return low;
}
