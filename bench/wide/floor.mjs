// What bounds the standard turn from below, with nothing of Sayso's around it.
import { setTimeout as sleep } from 'node:timers/promises';
import { Level } from 'level';
import { percentile, timed } from '../kit/measure.mjs';

const COMMITS_IN_A_TURN = 4;

/** The time of each of `count` synced LevelDB writes, of about the size of one of a turn's commits. */
async function timeCommits(dir, count, pauseMs) {
  const db = new Level(dir, { writeBufferSize: 32 * 2 ** 20 });
  await db.open();
  const value = 'x'.repeat(700);
  const times = [];
  while (times.length < count) {
    if (pauseMs) await sleep(pauseMs);
    const batch = db.batch();
    for (const key of 'abcde') batch.put(key + times.length, value);
    times.push(await timed(() => batch.write({ sync: true })));
  }
  await db.close();
  return times;
}

/** One after another, as for one conversation. */
export async function commit({ dir }) {
  const times = await timeCommits(dir, 8000);
  const syncedMs = times.reduce((sum, ms) => sum + ms) / times.length;
  return { syncedMs, turnsPerSecond: 1000 / COMMITS_IN_A_TURN / syncedMs };
}

/** About as far apart as those of `publishLatency`. */
export async function pacedCommit({ dir }) {
  const times = await timeCommits(dir, 2500, 4);
  return { p50Ms: percentile(times, 0.5), p99Ms: percentile(times, 0.99) };
}
