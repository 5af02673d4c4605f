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

export const classes = (names: Record<string, unknown>): string =>
  Object.keys(names)
    .filter((name) => names[name])
    .join(' ');
