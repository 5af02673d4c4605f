// What bounds the standard turn from below, with nothing of Sayso's around it.
import { Level } from 'level';
import { medianMs } from '../kit/host.mjs';

/** One synced LevelDB write of 3 KB, which is about the size of one of a turn's commits. */
export async function commit({ dir }) {
  const db = new Level(dir);
  const value = 'x'.repeat(1000);
  const write = (run) =>
    db.batch(
      ['a', 'b', 'c'].map((key) => ({ type: 'put', key: key + run, value })),
      { sync: true },
    );
  const syncedMs = await medianMs(3000, write);
  await db.close();
  return { syncedMs };
}
