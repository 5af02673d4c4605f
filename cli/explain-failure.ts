import { CommanderError } from 'commander';
import { ConfigError, messageOf, Refused, StoreError } from '../protocol/errors.ts';
import { warn } from './output.ts';

/** Tells the user why a command failed, and returns the exit status. Only a bug gets a stack trace. */
export function explainFailure(error: unknown): number {
  // Commander has printed its own message, which is the help or the version when the code is 0.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  const expected = error instanceof ConfigError || error instanceof Refused || error instanceof StoreError;
  const isBug = !expected && error instanceof Error && !('syscall' in error);
  warn((isBug && error.stack) || messageOf(error));
  return error instanceof ConfigError ? 2 : 1;
}
