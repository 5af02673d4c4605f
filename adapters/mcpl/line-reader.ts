import { EDGE_BYTES } from './frames.ts';

const NEWLINE = 0x0a;

/** Splits bytes at "\n" in linear time. Of a line that is over the limit, only the two ends are kept. */
export class LineReader {
  private pieces: Buffer[] = [];
  private length = 0;
  /** Set once the present line is over the limit. */
  private head?: Buffer;

  constructor(
    private readonly limit: number,
    private readonly line: (bytes: Buffer) => void,
    private readonly overlong: (head: Buffer, tail: Buffer) => void,
  ) {}

  push(chunk: Buffer): void {
    let start = 0;
    for (let end; (end = chunk.indexOf(NEWLINE, start)) !== -1; start = end + 1) {
      this.keep(chunk.subarray(start, end));
      this.flush();
    }
    if (start < chunk.length) this.keep(chunk.subarray(start));
  }

  /** Ends the present line, as the end of the input does. */
  flush(): void {
    const { head, length } = this;
    const bytes = Buffer.concat(this.pieces);
    this.pieces = [];
    this.length = 0;
    this.head = undefined;
    if (head) this.overlong(head, bytes);
    else if (length > 0) this.line(bytes);
  }

  private keep(piece: Buffer): void {
    this.pieces.push(piece);
    this.length += piece.length;
    if (this.length <= this.limit) return;
    const bytes = Buffer.concat(this.pieces);
    this.head ??= Buffer.from(bytes.subarray(0, EDGE_BYTES));
    this.pieces = [bytes.subarray(-EDGE_BYTES)];
  }
}
