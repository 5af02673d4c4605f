/** One line about anything thrown. Node's network errors keep what matters in `cause` or `code`. */
export function describeError(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const own = error.message || (error as NodeJS.ErrnoException).code || error.name;
  return error.cause instanceof Error ? `${own}: ${describeError(error.cause)}` : own;
}
