import { timeWriter } from '../time.ts';

const NUMBER = new Intl.NumberFormat('en');

/** Every time in the page is in this zone, the browser's. */
export const ZONE = new Intl.DateTimeFormat().resolvedOptions().timeZone;

export const count = (number: number): string => NUMBER.format(number);

export const dateTime = timeWriter(undefined);

export const duration = (ms: number): string => (ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);

/** `outgoingStream` as "outgoing stream", and `turn.route` as "route". */
export const regionName = (id: string): string =>
  id.replace(/.*\./, '').replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);

/** As `held ×12, delivered`, since a chart can have many live instances. */
export function tally(states: string[]): string {
  const counts = new Map<string, number>();
  for (const state of states) counts.set(state, (counts.get(state) ?? 0) + 1);
  return [...counts].map(([state, times]) => (times > 1 ? `${state} ×${count(times)}` : state)).join(', ');
}

export const classes = (names: Record<string, unknown>): string =>
  Object.keys(names)
    .filter((name) => names[name])
    .join(' ');

const DAY = new Intl.DateTimeFormat('en', { weekday: 'long' });
const RELATIVE = new Intl.RelativeTimeFormat('en');
const UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const;

export const dayOf = (at: number): string => dateTime(at).slice(0, 10);

export const minuteOf = (at: number): string => dateTime(at).replace(/:\d\d$/, '');

/** As `Monday 2030-01-07`, with `Today` or `Yesterday` for those. */
export function dayName(at: number): string {
  const day = dayOf(at);
  const back = [0, 1].findIndex((days) => dayOf(new Date().setDate(new Date().getDate() - days)) === day);
  return `${['Today', 'Yesterday'][back] ?? DAY.format(at)} ${day}`;
}

/** As `3 hours ago` or `in 2 days`. */
export function fromNow(at: number): string {
  const ms = at - Date.now();
  const unit = UNITS.find(([, length]) => Math.abs(ms) >= length);
  if (!unit) return ms > 0 ? 'within a minute' : 'just now';
  return RELATIVE.format(Math.round(ms / unit[1]), unit[0]);
}
