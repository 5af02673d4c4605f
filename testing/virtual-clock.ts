import { setImmediate as nextLoopTurn } from 'node:timers/promises';
import type { Cancel, Clock } from '../adapters/clock.ts';
import { TimerHeap } from './timer-heap.ts';

const START = Date.UTC(2030, 0, 7, 9);

/** How long a chain of `setImmediate` callbacks can be and still finish between two timers. */
const LOOP_TURNS = 8;

async function letWorkRun(): Promise<void> {
  for (let turn = 0; turn < LOOP_TURNS; turn++) await nextLoopTurn();
}

/**
 * A clock that moves only when told to. Between two timers it lets promises and `setImmediate` callbacks run, but it
 * does not wait for disk or sockets: before advancing, wait for an event which shows that your timer has been set.
 */
export class VirtualClock implements Clock {
  readonly #timers = new TimerHeap();
  #now: number;
  #catchingUp = false;

  /** The default start is 09:00 UTC on Monday 7 January 2030. */
  constructor(start: number | Date = START) {
    this.#now = Number(start);
  }

  /** How many timers have neither fired nor been cancelled. */
  get pending(): number {
    return this.#timers.size;
  }

  now(): number {
    return this.#now;
  }

  at(time: number, callback: () => void): Cancel {
    if (Number.isNaN(time)) throw new RangeError('A timer needs a time, but got NaN.');
    const timer = this.#timers.add(time, callback);
    if (time <= this.#now) void this.#catchUp();
    return () => this.#timers.remove(timer);
  }

  /** Moves `ms` ahead, firing each timer on the way at its own time, including those set meanwhile. */
  async advance(ms: number): Promise<void> {
    if (!Number.isFinite(ms) || ms < 0) throw new RangeError(`Time only moves forward, by a finite amount, not ${ms}.`);
    const target = this.#now + ms;
    await letWorkRun();
    await this.#runUntil(target);
  }

  /** Jumps to the next timer and fires all that are due then. Resolves to false when there is none. */
  async next(): Promise<boolean> {
    await letWorkRun();
    const timer = this.#timers.first;
    if (timer) await this.#runUntil(timer.time);
    return timer !== undefined;
  }

  async #runUntil(time: number): Promise<void> {
    while (this.#fireOne(time)) await letWorkRun();
    this.#now = Math.max(this.#now, time);
  }

  /** Fires what is already due, as the system clock would. */
  async #catchUp(): Promise<void> {
    if (this.#catchingUp) return;
    this.#catchingUp = true;
    try {
      do await nextLoopTurn();
      while (this.#fireOne(this.#now));
    } finally {
      this.#catchingUp = false;
    }
  }

  #fireOne(limit: number): boolean {
    const timer = this.#timers.first;
    if (!timer || timer.time > limit) return false;
    this.#timers.remove(timer);
    this.#now = Math.max(this.#now, timer.time);
    timer.callback();
    return true;
  }
}
