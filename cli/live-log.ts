import type { Writable } from 'node:stream';
import { terminalSafe } from './output.ts';

/** How many characters may wait for a reader. */
const BACKLOG = 1_000_000;

/** The output of a running host, which cannot wait for its reader. Lines that the reader has no room for are dropped. */
export class LiveLog {
  #waiting: string[] = [];
  #characters = 0;
  #dropped = 0;
  #caughtUp?: () => void;

  constructor(
    private readonly out: Writable,
    private readonly errors: Writable,
  ) {}

  /** Anyone's words are safe in it. */
  print(text: string): void {
    // Dropping goes on until the reader has caught up, so that one count tells of one gap.
    if (this.#dropped > 0 || this.#characters >= BACKLOG) this.#dropped++;
    else {
      const line = `${terminalSafe(text)}\n`;
      this.#waiting.push(line);
      this.#characters += line.length;
    }
    this.#write();
  }

  /** Waits for the reader until `outOfTime`, and drops what it has not taken by then. */
  async close(outOfTime: Promise<unknown>): Promise<void> {
    if (this.#isBusy()) await Promise.race([outOfTime, new Promise<void>((resolve) => (this.#caughtUp = resolve))]);
    this.#dropped += this.#waiting.splice(0).length + (this.#isBusy() ? 1 : 0);
    this.#reportGap();
  }

  #isBusy(): boolean {
    return this.out.writableLength > 0;
  }

  /** One line at a time: a stream would join those that wait, and an exit could then cut any of them in two. */
  readonly #write = (): void => {
    while (!this.#isBusy()) {
      const line = this.#waiting.shift();
      if (line === undefined) {
        this.#reportGap();
        return this.#caughtUp?.();
      }
      this.#characters -= line.length;
      this.out.write(line, this.#write);
    }
  };

  #reportGap(): void {
    if (this.#dropped === 0) return;
    const lines = this.#dropped === 1 ? '1 line' : `${this.#dropped} lines`;
    this.#dropped = 0;
    // The reader of stderr may have stalled too.
    if (this.errors.writableLength < BACKLOG)
      this.errors.write(`Dropped ${lines} that stdout's reader did not take.\n`);
  }
}
