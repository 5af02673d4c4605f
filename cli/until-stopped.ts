import { constants } from 'node:os';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Under `npx` or `npm start` one Ctrl-C arrives twice: from the terminal, and again as npm passes it on. */
const ECHO_MS = 200;

/**
 * Resolves at the first signal to stop, or when stdout has lost its reader. A second signal exits at once. With
 * `onHangUp`, SIGHUP calls that and is no signal to stop.
 */
export function untilStopped(onHangUp?: () => void): Promise<void> {
  // Listening for a signal does not keep a process alive.
  const keepAlive = setInterval(() => {}, 2 ** 30);
  return new Promise<void>((resolve) => {
    let first: number | undefined;
    for (const signal of SIGNALS) {
      process.on(signal, () => {
        if (signal === 'SIGHUP' && onHangUp) return onHangUp();
        first ??= performance.now();
        if (performance.now() - first > ECHO_MS) process.exit(128 + constants.signals[signal]);
        resolve();
      });
    }
    process.stdout.once('error', () => resolve());
  }).finally(() => clearInterval(keepAlive));
}
