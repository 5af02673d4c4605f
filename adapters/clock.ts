/** The host's only source of time, so that tests can supply a virtual one. */
export interface Clock {
  /** Milliseconds since the epoch. */
  now(): number;
  /** Calls `callback` once, never synchronously, when `now()` has reached `time`. Returns a function that cancels it. */
  at(time: number, callback: () => void): Cancel;
  /** The clock for timeouts, which is never set forward or back. The default is this one. */
  monotonic?: Clock;
}

export type Cancel = () => void;

const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;

const clockOf = (now: () => number): Clock => ({
  now,
  at(time, callback) {
    // A timeout can fire early, and cannot hold more than 24 days, so each one checks the time and may re-arm.
    const arm = () => setTimeout(check, Math.min(Math.max(time - now(), 0), LONGEST_TIMEOUT_MS));
    const check = () => {
      if (now() >= time) callback();
      else timeout = arm();
    };
    let timeout = arm();
    return () => clearTimeout(timeout);
  },
});

export const systemClock: Clock = { ...clockOf(() => Date.now()), monotonic: clockOf(() => performance.now()) };

export const monotonic = (clock: Clock): Clock => clock.monotonic ?? clock;

export const after = (clock: Clock, ms: number, callback: () => void): Cancel =>
  monotonic(clock).at(monotonic(clock).now() + ms, callback);

/** Waits for `promise`, but no longer than `ms` or than `signal` allows. Resolves to `undefined` when it gives up. */
export function within<T>(clock: Clock, ms: number, promise: Promise<T>, signal?: AbortSignal): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const release = () => {
      cancel();
      signal?.removeEventListener('abort', giveUp);
    };
    const giveUp = () => {
      release();
      resolve(undefined);
    };
    const cancel = after(clock, ms, giveUp);
    signal?.addEventListener('abort', giveUp);
    if (signal?.aborted) giveUp();
    promise.finally(release).then(resolve, reject);
  });
}

/** Resolves after `ms`, or rejects with the signal's reason as soon as that aborts. */
export async function delay(clock: Clock, ms: number, signal: AbortSignal): Promise<void> {
  await within(clock, ms, new Promise(() => {}), signal);
  signal.throwIfAborted();
}
