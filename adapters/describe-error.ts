import { types } from 'node:util';

/** One line about anything thrown. Node's network errors keep what matters in `cause` or `code`. */
export function describeError(error: unknown): string {
  if (!types.isNativeError(error)) return String(error);
  const own = error.message || (error as NodeJS.ErrnoException).code || error.name;
  return error.cause === undefined ? own : `${own}: ${describeError(error.cause)}`;
}
