export const count = (number: number): string => number.toLocaleString('en');

/** As `2030-01-07 09:00:00`, in local time. */
export const dateTime = (at: number): string => new Date(at).toLocaleString('sv');

export const timeOfDay = (at: number): string => new Date(at).toLocaleTimeString('sv');

export const duration = (ms: number): string => (ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);

/** `outgoingStream` as "outgoing stream", and `turn.route` as "route". */
export const regionName = (id: string): string =>
  id.replace(/.*\./, '').replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);

export const classes = (names: Record<string, unknown>): string =>
  Object.keys(names)
    .filter((name) => names[name])
    .join(' ');
