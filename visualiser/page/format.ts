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
