import { LogError } from '../journal/lines.ts';
import { DivergenceError, replay, type Replayed, type ReplayOptions } from '../journal/replay.ts';
import type { Log } from '../journal/source.ts';

export type ReplayResult<Source extends Log = Log> = { log: Source } & (
  ({ ok: true; error?: undefined } & Replayed) | { ok: false; error: DivergenceError | LogError }
);

/**
 * Runs a log through today's charts, with no model, connector or store. Throws a `DivergenceError` at the first step
 * that they decide otherwise, and a `LogError` for a log that is cut short, damaged or too new.
 */
export const assertReplays = (log: Log, options?: ReplayOptions): Promise<Replayed> => replay(log, options);

/** Replays logs one after another, and yields a result for each, whatever became of the ones before. */
export async function* replayLogs<Source extends Log>(
  logs: Iterable<Source> | AsyncIterable<Source>,
  options?: ReplayOptions,
): AsyncGenerator<ReplayResult<Source>> {
  if (typeof logs === 'string') throw new TypeError('replayLogs takes a list of logs. For one, use assertReplays.');
  for await (const log of logs) {
    yield await replay(log, options).then(
      (replayed): ReplayResult<Source> => ({ log, ok: true, ...replayed }),
      (error: unknown) => {
        if (error instanceof DivergenceError || error instanceof LogError) return { log, ok: false, error };
        throw error;
      },
    );
  }
}
