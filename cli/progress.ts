import { systemClock } from '../adapters/clock.ts';

const CLEAR_LINE = '\r\x1b[K';

/** Runs `work`, and shows on stderr what it reports: one changing line on a terminal, else a line now and then. */
export async function withProgress<T>(work: (report: (text: string) => void) => Promise<T>): Promise<T> {
  const { stderr } = process;
  const interval = stderr.isTTY ? 250 : 5000;
  let due = systemClock.now() + 1000;
  let shown = false;
  try {
    return await work((text) => {
      if (systemClock.now() < due) return;
      due = systemClock.now() + interval;
      shown = true;
      stderr.write(stderr.isTTY ? `${CLEAR_LINE}${text}` : `${text}\n`);
    });
  } finally {
    if (shown && stderr.isTTY) stderr.write(CLEAR_LINE);
  }
}

export const percent = (part: number, whole: number): string => `${Math.floor((100 * part) / whole)}%`;
