import type { Cron } from 'croner';
import { createRequire } from 'node:module';
import { messageOf } from '../protocol/errors.ts';

/** Loaded at its first use, and at once, since a config is checked synchronously. */
function parse(pattern: string, timezone: string | undefined): Cron {
  const croner = createRequire(import.meta.url)('croner') as { Cron: typeof Cron };
  // With no field for seconds, two runs are a minute apart at least.
  return new croner.Cron(pattern, { timezone, mode: '5-part', fixedTimeRule: 'no-wildcard' });
}

/** The first time after `after` that a cron names, in a zone or else in the machine's. */
export const nextRun = (cron: string, timeZone: string | undefined, after: number): number | undefined =>
  parse(cron, timeZone).nextRun(new Date(after))?.getTime();

/** The moment of an ISO 8601 time. One with no offset is read in the zone. */
export const momentOf = (time: string, timeZone: string | undefined): number =>
  /(Z|[+-]\d\d:\d\d)$/.test(time) ? Date.parse(time) : parse(time, timeZone).getOnce()!.getTime();

const EXPECTED = 'expected five fields (minute, hour, day, month, weekday), such as "0 9 * * 1-5"';

/** What keeps a text from being a cron. */
export function cronMistake(cron: string): string | undefined {
  // The library would take it for a date.
  if (cron.includes(':')) return EXPECTED;
  try {
    return nextRun(cron, 'UTC', 0) === undefined ? 'no date matches it' : undefined;
  } catch (error) {
    return `${EXPECTED}: ${messageOf(error).replace(/^CronPattern: /, '')}`;
  }
}
