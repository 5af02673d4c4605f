import type { TimeWriter } from '../journal/story/phrases.ts';

/** Writes `2030-01-07 09:00:00`, as Swedish does. The page and its server both use it, with the browser's zone. */
export function timeWriter(timeZone: string | undefined): TimeWriter {
  // A formatter is slow to make, and the timeline writes a time for every row.
  const format = new Intl.DateTimeFormat('sv', { dateStyle: 'short', timeStyle: 'medium', timeZone });
  return (at) => (Number.isNaN(new Date(at).getTime()) ? String(at) : format.format(at));
}
