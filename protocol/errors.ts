/** A request that cannot be done as asked. The message names the cause, and nothing was changed. */
export class Refused extends Error {
  override name = 'Refused';
}

/** A mistake in the config or the options. Each line of the message starts with the path of one. */
export class ConfigError extends Error {
  override name = 'ConfigError';
}

/** The store cannot be opened or written. */
export class StoreError extends Error {
  override name = 'StoreError';

  constructor(
    readonly code: 'in-use' | 'newer' | 'foreign' | 'unavailable',
    message: string,
  ) {
    super(message);
  }
}

export const messageOf = (error: unknown): string =>
  typeof (error as Partial<Error> | null)?.message === 'string' ? (error as Error).message : String(error);
