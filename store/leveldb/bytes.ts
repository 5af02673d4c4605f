/**
 * LevelDB puts a checksum on all that it writes, but its Node binding checks none, and it drops a bad part of its log in
 * silence. So the files of this folder read its formats, as its doc/log_format.md and doc/table_format.md give them.
 */
import crc32c from 'crc-32/crc32c.js';

/** Whether `stored` is the checksum of these bytes. LevelDB rotates and offsets each. */
export function hasChecksum(bytes: Uint8Array, stored: number): boolean {
  const crc = crc32c.buf(bytes);
  return (((crc >>> 15) | (crc << 17)) + 0xa282ead8) >>> 0 === stored;
}

/** Reads fields in order, and throws at the end of its bytes. */
export class Fields {
  constructor(
    private readonly bytes: Buffer,
    private at = 0,
  ) {}

  get isDone(): boolean {
    return this.at >= this.bytes.length;
  }

  varint(): number {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = this.bytes.readUInt8(this.at++);
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
  }

  take(length = this.varint()): Buffer {
    if (this.at + length > this.bytes.length) throw new RangeError('A field runs past the end.');
    return this.bytes.subarray(this.at, (this.at += length));
  }
}

/** One write of one key. The higher `sequence` is the later. */
export interface Version {
  key: string;
  sequence: number;
  /** Undefined for a deletion. */
  value: string | undefined;
}
