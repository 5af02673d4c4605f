import { constants } from 'node:os';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Resolves at the first signal to stop, or when stdout has lost its reader. A second signal exits at once. */
export function untilStopped(): Promise<void> {
  return new Promise((resolve) => {
    let signalled = false;
    for (const signal of SIGNALS) {
      process.on(signal, () => {
        if (signalled) process.exit(128 + constants.signals[signal]);
        signalled = true;
        resolve();
      });
    }
    process.stdout.once('error', () => resolve());
  });
}
