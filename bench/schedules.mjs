// What many schedules cost a start. After `npm run build`: node bench/schedules.mjs [COUNT]
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createHost } from '../dist/index.js';
import { ScriptedModel } from '../dist/testing/index.js';

const STARTS = 9;
const BATCH = 1000;

async function measure(count) {
  const store = await mkdtemp(join(tmpdir(), 'sayso-schedules-'));
  const open = () => createHost({ store, agents: { ada: { model: new ScriptedModel() } } });
  const filler = open();
  await filler.start();
  const add = (n) => filler.addSchedule('ada', { surface: `s${n}`, inSeconds: 3600 + n, note: `Reminder ${n}.` });
  for (let done = 0; done < count; done += BATCH)
    await Promise.all(Array.from({ length: Math.min(BATCH, count - done) }, (_, n) => add(done + n)));
  await filler.stop();

  const times = [];
  let loaded = 0;
  for (let run = 0; run < STARTS; run++) {
    const host = open();
    const began = performance.now();
    await host.start();
    times.push(performance.now() - began);
    loaded += (await host.status()).agents.filter(({ name }) => name !== 'ada').length;
    await host.stop();
  }
  await rm(store, { recursive: true });
  const median = times.sort((a, b) => a - b)[(STARTS - 1) / 2];
  console.log(`${count} schedules: median start ${median.toFixed(1)} ms, ${loaded} forks loaded`);
}

await measure(0);
await measure(Number(process.argv[2] ?? 100_000));
