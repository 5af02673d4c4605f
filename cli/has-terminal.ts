import { closeSync, constants, openSync } from 'node:fs';
import { isatty } from 'node:tty';

/** Whether a terminal could hang up on this process. One whose streams are all redirected still has its own. */
export function hasTerminal(): boolean {
  if (process.platform === 'win32' || [0, 1, 2].some(isatty)) return true;
  try {
    closeSync(openSync('/dev/tty', constants.O_RDONLY | constants.O_NONBLOCK));
    return true;
  } catch {
    return false;
  }
}
