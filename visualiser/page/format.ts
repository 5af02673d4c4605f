// A formatter is slow to make, and the timeline calls these for every row. Swedish writes `2030-01-07 09:00:00`.
const NUMBER = new Intl.NumberFormat('en');
const DATE_TIME = new Intl.DateTimeFormat('sv', { dateStyle: 'short', timeStyle: 'medium' });

export const count = (number: number): string => NUMBER.format(number);

export const dateTime = (at: number): string => DATE_TIME.format(at);

export const timeOfDay = (at: number): string => dateTime(at).slice(-8);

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
