import { z } from 'zod';
import { cronMistake, momentOf, nextRun } from '../../adapters/cron.ts';
import { Refused } from '../../protocol/errors.ts';
import type { When } from '../../protocol/schedule.ts';

const MAX_AHEAD_MS = 100 * 365 * 86_400_000;

const isoTime = z.iso.datetime({ local: true, offset: true });

function read({ inSeconds, at, cron }: When, timeZone: string | undefined, now: number): number {
  if (cron !== undefined) {
    const mistake = cronMistake(cron);
    if (mistake) throw new Refused(`cron: ${mistake}.`);
    return nextRun(cron, timeZone, now)!;
  }
  if (at === undefined) return Math.ceil(now + inSeconds! * 1000);
  // Seconds may be left out, and the date may be followed by a space.
  const time = at
    .trim()
    .replace(
      /^(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d)(:\d\d)?/,
      (_, date, clock, seconds = ':00') => `${date}T${clock}${seconds}`,
    );
  if (!isoTime.safeParse(time).success)
    throw new Refused('at: expected a date and a time, such as "2030-01-31T09:00".');
  return momentOf(time, timeZone);
}

/** When a new schedule first falls due. Throws a `Refused` that says what to mend. */
export function firstTime(when: When, timeZone: string | undefined, now: number): number {
  if ([when.inSeconds, when.at, when.cron].filter((given) => given !== undefined).length !== 1)
    throw new Refused('Give exactly one of a number of seconds, at and cron.');
  const dueAt = read(when, timeZone, now);
  if (!(dueAt > now))
    throw new Refused(`That time has passed: it is ${new Date(now).toISOString()}. Give a later one.`);
  if (dueAt - now > MAX_AHEAD_MS) throw new Refused('That is over 100 years away. Give an earlier time.');
  return dueAt;
}
