import { join } from 'node:path';
import { createHost } from '../../dist/index.js';
import { inParallel } from '../kit/host.mjs';
import { median, timed } from '../kit/measure.mjs';
import { instantModel } from '../kit/model.mjs';

const STARTS = 9;

/** What `count` schedules cost a start. */
export async function schedules({ dir, count }) {
  const open = () => createHost({ store: join(dir, 'data'), agents: { ada: { model: instantModel() } } });
  const filler = open();
  await filler.start();
  await inParallel(count, 1000, (n) =>
    filler.addSchedule('ada', { surface: `s${n}`, inSeconds: 3600 + n, note: `Reminder ${n}.` }),
  );
  await filler.stop();

  const times = [];
  let forksLoaded = 0;
  while (times.length < STARTS) {
    const host = open();
    times.push(await timed(() => host.start()));
    forksLoaded += (await host.status()).agents.filter(({ name }) => name !== 'ada').length;
    await host.stop();
  }
  return { startMs: median(times), forksLoaded };
}
