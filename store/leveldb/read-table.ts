import snappy from 'snappyjs';
import { Fields, hasChecksum, type Version } from './bytes.ts';

const FOOTER = 48;
const MAGIC = 0xdb4775248b80fb57n;
/** After each key: its sequence number, and whether it is a put. */
const TAG = 8;

/** Finds the block that a handle names. It is undefined if damaged, and has its last byte, which says how it is packed. */
function blockAt(file: Buffer, handle: Fields): Buffer | undefined {
  const [start, size] = [handle.varint(), handle.varint()];
  const block = file.subarray(start, start + size + 1);
  return start + size + 5 <= file.length && hasChecksum(block, file.readUInt32LE(start + size + 1)) ? block : undefined;
}

function* entriesOf(block: Buffer): Generator<[key: Buffer, value: Buffer]> {
  const bytes = block.at(-1) === 0 ? block.subarray(0, -1) : snappy.uncompress(block.subarray(0, -1));
  const fields = new Fields(bytes.subarray(0, -4 * (bytes.readUInt32LE(bytes.length - 4) + 1)));
  for (let key = Buffer.alloc(0); !fields.isDone;) {
    const [shared, unshared, valueLength] = [fields.varint(), fields.varint(), fields.varint()];
    key = Buffer.concat([key.subarray(0, shared), fields.take(unshared)]);
    yield [key, fields.take(valueLength)];
  }
}

function indexesOf(file: Buffer): { meta?: Buffer; index?: Buffer } {
  try {
    const footer = new Fields(file.subarray(-FOOTER));
    const [meta, index] = [blockAt(file, footer), blockAt(file, footer)];
    return { meta: file.readBigUInt64LE(file.length - 8) === MAGIC ? meta : undefined, index };
  } catch {
    return {};
  }
}

export interface Table {
  /** Its filter and its footer are sound. Neither holds any row. */
  hasSoundFrame: boolean;
  /** Undefined if its index is damaged. The keys of each block are at most its `upTo`, and above that of the one before. */
  blocks: { upTo: string; block: Buffer | undefined }[] | undefined;
}

export function readTable(file: Buffer): Table {
  const { meta, index } = indexesOf(file);
  const listedIn = (list: Buffer) =>
    Array.from(entriesOf(list), ([key, handle]) => ({
      upTo: key.subarray(0, -TAG).toString(),
      block: blockAt(file, new Fields(handle)),
    }));
  return {
    hasSoundFrame: meta !== undefined && listedIn(meta).every(({ block }) => block),
    blocks: index && listedIn(index),
  };
}

export function* versionsIn(block: Buffer): Generator<Version> {
  for (const [key, value] of entriesOf(block)) {
    const tag = key.length - TAG;
    const sequence = Number(key.readBigUInt64LE(tag) >> 8n);
    yield { key: key.toString('utf8', 0, tag), sequence, value: key[tag] === 1 ? value.toString() : undefined };
  }
}
