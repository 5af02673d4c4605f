import { Fields, hasChecksum, type Version } from './bytes.ts';

const BLOCK = 32_768;
const HEADER = 7;
const [FULL, FIRST, LAST] = [1, 2, 4];

/** The sound records of a log or a manifest. `afterDamage`: bytes before this one had to be passed over. */
export function* readLog(bytes: Buffer): Generator<{ record: Buffer; afterDamage: boolean }> {
  let pieces: Buffer[] | undefined;
  let afterDamage = false;
  for (let at = 0; at + HEADER <= bytes.length;) {
    const room = BLOCK - (at % BLOCK);
    if (room < HEADER) {
      at += room;
      continue;
    }
    const [end, type] = [at + HEADER + bytes.readUInt16LE(at + 4), bytes[at + 6]!];
    const fits = type >= FULL && type <= LAST && end <= Math.min(at + room, bytes.length);
    if (!fits || !hasChecksum(bytes.subarray(at + 6, end), bytes.readUInt32LE(at))) {
      [pieces, afterDamage] = [undefined, true];
      at++;
      continue;
    }
    if (type === FULL || type === FIRST) pieces = [];
    pieces?.push(bytes.subarray(at + HEADER, end));
    at = end;
    if (!pieces || (type !== FULL && type !== LAST)) continue;
    yield { record: pieces.length === 1 ? pieces[0]! : Buffer.concat(pieces), afterDamage };
    [pieces, afterDamage] = [undefined, false];
  }
}

/** A record of a log is one batch, whose writes are numbered in a row. */
export function spanOf(batch: Buffer): { first: number; last: number } {
  const first = Number(batch.readBigUInt64LE(0));
  return { first, last: first + batch.readUInt32LE(8) - 1 };
}

export function* versionsOf(batch: Buffer): Generator<Version> {
  const fields = new Fields(batch, 12);
  for (let { first: sequence } = spanOf(batch); !fields.isDone; sequence++) {
    const isPut = fields.varint() === 1;
    yield { sequence, key: fields.take().toString(), value: isPut ? fields.take().toString() : undefined };
  }
}
