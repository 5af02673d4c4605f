import { isDamage } from '../checksum.ts';
import type { Key, Rows } from '../table.ts';
import { steps } from '../tables/journal.ts';
import type { Run } from '../tables/search.ts';
import { inFull, LineReader, type Line } from './line-reader.ts';

function isGone(store: Rows, key: Key<unknown>): boolean {
  try {
    return store.get(key) === undefined;
  } catch (error) {
    if (!isDamage(error)) throw error;
    return false;
  }
}

/** The lines of a run as the journal has them now. A damaged step is passed over: `verify` tells of it. */
export async function readRun(
  store: Rows,
  { chapter, lead, from, to }: Omit<Run, 'agent' | 'to'> & { to?: number },
): Promise<Line[]> {
  // A scan of a deleted chapter would step over every deleted row after it, which a read by key does not.
  if (isGone(store, steps.key(chapter, from))) return [];
  const range = { ...steps.range(chapter), gte: steps.key(chapter, lead) };
  if (to !== undefined) range.lt = steps.key(chapter, to + 1);
  const reader = new LineReader();
  const lines: Line[] = [];
  for await (const page of store.scan(range, undefined, () => undefined))
    for (const [, step] of page)
      for (const line of reader.read(step)) if (line.seq >= from) lines.push(inFull(store, line));
  return lines;
}
