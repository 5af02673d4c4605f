/** Jitter only shortens a delay, so that a stated delay is a bound. */
export const jittered = (ms: number, jitter: number): number => Math.round(ms * (1 - jitter / 4));
