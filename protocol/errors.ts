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
    readonly code: 'in-use' | 'missing' | 'newer' | 'foreign' | 'damaged' | 'unavailable',
    message: string,
  ) {
    super(message);
  }
}

/** Another conversation addressed the agent during an `ask`, so some of its text, maybe the answer, is in drafts. */
export class TurnHeld extends Error {
  override name = 'TurnHeld';

  constructor(
    /** What it had said on the surface before that. */
    readonly said: string,
    readonly draftIds: string[],
  ) {
    super(
      `Another conversation addressed the agent in the same turn, so its text was kept as a draft: ${draftIds.join(', ')}.`,
    );
  }
}

/** The agent was asked twice for an answer that fits an `output` schema, and gave none. */
export class UnfitAnswer extends Error {
  override name = 'UnfitAnswer';

  constructor(
    readonly said: string,
    problem: string,
  ) {
    super(`The answer does not fit the output schema. ${problem}`);
  }
}

export const messageOf = (error: unknown): string =>
  typeof (error as Partial<Error> | null)?.message === 'string' ? (error as Error).message : String(error);

/** For a bug, where the place matters. */
export const stackOf = (error: unknown): string => (error as Partial<Error> | null)?.stack ?? messageOf(error);

/** For a `catch` that takes a refusal as "there is none". */
export function unlessRefused(error: unknown): undefined {
  if (!(error instanceof Refused)) throw error;
}
