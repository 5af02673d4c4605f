import type { Cancel, Clock } from '../adapters/clock.ts';
import type { Dial, Link } from '../protocol/link.ts';
import { VirtualClock } from './virtual-clock.ts';

/** One host's ties to the test's clock and rooms. Once they are cut, nothing that it does can be seen. */
export class Lifeline implements Clock {
  readonly #timers = new Set<Cancel>();
  readonly #links = new Set<Link>();
  #isCut = false;

  /** `clock` is the test's until the cut, and then the host's own, on which it can be wound down. */
  constructor(public clock: VirtualClock) {}

  now(): number {
    return this.clock.now();
  }

  at(time: number, callback: () => void): Cancel {
    const cancel = this.clock.at(time, () => {
      this.#timers.delete(cancel);
      callback();
    });
    this.#timers.add(cancel);
    return () => {
      this.#timers.delete(cancel);
      cancel();
    };
  }

  tie(dial: Dial): Dial {
    return async (listener, signal) => {
      if (this.#isCut) throw new Error('The host has crashed.');
      const link = await dial(listener, signal);
      this.#links.add(link);
      return {
        send: (message) => void (this.#isCut || link.send(message)),
        close: () => link.close(),
        read: (on) => link.read?.(on),
      };
    };
  }

  cut(): void {
    this.#isCut = true;
    for (const cancel of this.#timers) cancel();
    for (const link of this.#links) void link.close();
    this.clock = new VirtualClock(this.now());
  }
}
