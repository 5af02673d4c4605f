import type { Clock } from '../../../index.ts';

/** One host's time between its start and its end, and everything that it holds meanwhile. */
export class Life implements Clock {
  /** After a crash nothing that the host does may be seen, and nothing reaches it. */
  over = false;
  readonly #held = new Set<{ what: string; drop?: () => void }>();

  constructor(private readonly clock: Clock) {}

  get held(): string[] {
    return Array.from(this.#held, ({ what }) => what);
  }

  /** Notes something that the host must let go of. A crash calls `drop`. Returns what releases it. */
  hold(what: string, drop?: () => void): () => void {
    const entry = { what, drop };
    this.#held.add(entry);
    return () => void this.#held.delete(entry);
  }

  now(): number {
    return this.clock.now();
  }

  at(time: number, callback: () => void): () => void {
    if (this.over) return () => {};
    const cancel = this.clock.at(time, () => {
      release();
      callback();
    });
    const release = this.hold('a timer', cancel);
    return () => {
      release();
      cancel();
    };
  }

  end(): void {
    this.over = true;
    for (const { drop } of this.#held) drop?.();
  }
}
