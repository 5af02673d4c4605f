export interface Timer {
  readonly time: number;
  /** Breaks ties, so that timers for one instant fire in the order set. */
  readonly serial: number;
  readonly callback: () => void;
  /** Its place in the heap, or -1 once it has left. */
  index: number;
}

const before = (a: Timer, b: Timer) => (a.time === b.time ? a.serial < b.serial : a.time < b.time);

/** A binary heap whose timers know their place, so that a cancelled one leaves at once. */
export class TimerHeap {
  readonly #timers: Timer[] = [];
  #serial = 0;

  get size(): number {
    return this.#timers.length;
  }

  get first(): Timer | undefined {
    return this.#timers[0];
  }

  add(time: number, callback: () => void): Timer {
    const timer = { time, serial: this.#serial++, callback, index: this.size };
    this.#timers.push(timer);
    this.#sift(timer);
    return timer;
  }

  remove(timer: Timer): void {
    if (timer.index < 0) return;
    const last = this.#timers.at(-1)!;
    this.#swap(timer, last);
    this.#timers.pop();
    timer.index = -1;
    if (last !== timer) this.#sift(last);
  }

  #sift(timer: Timer): void {
    for (;;) {
      const parent = timer.index > 0 ? this.#timers[(timer.index - 1) >> 1] : undefined;
      const left = this.#timers[2 * timer.index + 1];
      const right = this.#timers[2 * timer.index + 2];
      const child = left && right && before(right, left) ? right : left;
      if (parent && before(timer, parent)) this.#swap(timer, parent);
      else if (child && before(child, timer)) this.#swap(timer, child);
      else return;
    }
  }

  #swap(a: Timer, b: Timer): void {
    [a.index, b.index] = [b.index, a.index];
    this.#timers[a.index] = a;
    this.#timers[b.index] = b;
  }
}
