// What bounds the standard turn from below, with nothing of Sayso's but its LevelDB settings.
import { openLevel } from '../../dist/store/open-level.js';
import { timed } from '../kit/measure.mjs';

const COMMITS_IN_A_TURN = 4;
const COMMITS = 8000;

/** Synced LevelDB writes in a row, each of about the size of one of a turn's commits. */
export async function commit({ dir }) {
  const { db } = await openLevel(dir);
  const value = 'x'.repeat(700);
  let ms = 0;
  for (let count = 0; count < COMMITS; count++) {
    const batch = db.batch();
    for (const key of 'abcde') batch.put(key + count, value);
    ms += await timed(() => batch.write({ sync: true }));
  }
  await db.close();
  return { syncedMs: ms / COMMITS, turnsPerSecond: (1000 * COMMITS) / COMMITS_IN_A_TURN / ms };
}
