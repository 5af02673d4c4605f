// Times a message in to its post out, through each built-in connector: npm run build && npx tsx bench/wide/connectors/main.ts
// The fakes run in this process, so their work is counted too. Round trips are counted in a run of their own, over a slow link.
import { EventEmitter, once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createHost } from '../../../dist/index.js';
import { modelOf } from '../../kit/host.mjs';
import { median, percentile } from '../../kit/measure.mjs';
import { CHANNELS, PLATFORMS } from './platforms.ts';
import { slowLink } from './slow-link.ts';

const SAMPLES = 200;
/** Discord allows a bot 50 requests a second, and a turn makes two. */
const PERIOD_MS = { slack: 10, discord: 42, telegram: 10, matrix: 10 };
/** Far above all else that takes time, so that a latency divided by it counts the round trips in series. */
const ROUND_TRIP_MS = 200;
const PATIENCE_MS = 30_000;

/** Gives `use` a function that has one question asked, and resolves to the milliseconds until its answer. */
async function withHost(name, roundTripMs, use) {
  const events = new EventEmitter();
  let link;
  let askedAt = 0;
  const { server, listening, asks, close } = await PLATFORMS[name]({
    route: async (url) => (roundTripMs ? (link = await slowLink(url, roundTripMs)).url : url),
    said: (isPost) => (isPost ? events.emit('post', performance.now() - askedAt) : (askedAt = performance.now())),
  });
  const answered = async (kind, channel) => {
    const posted = once(events, 'post', { signal: AbortSignal.timeout(PATIENCE_MS) });
    return (await Promise.all([posted, asks[kind](channel)]))[0][0];
  };
  const store = await mkdtemp(join(tmpdir(), 'sayso-bench-'));
  const host = createHost({
    store,
    mcpServers: { [name]: server },
    agents: { ada: { model: modelOf(() => ['Hi.']) } },
  });
  try {
    await host.start();
    await listening();
    return await use(answered, Object.keys(asks));
  } finally {
    await host.stop();
    link?.close();
    await Promise.all([close(), rm(store, { recursive: true })]);
  }
}

/** One question at a time. The first in each channel only warms up. */
const latencies = (name) =>
  withHost(name, 0, async (answered) => {
    const times = [];
    while (times.length < CHANNELS + SAMPLES)
      times.push((await Promise.all([answered('mention', times.length % CHANNELS), sleep(PERIOD_MS[name])]))[0]);
    return times.slice(CHANNELS);
  });

/** The event's way down and the post's way up add up to one, so that is the least. */
const roundTrips = (name) =>
  withHost(name, ROUND_TRIP_MS, async (answered, kinds) => {
    const count = async (kind, channel) => {
      // A long poll has to be under way again.
      await sleep(1.5 * ROUND_TRIP_MS);
      return Math.floor((await answered(kind, channel)) / ROUND_TRIP_MS + 0.05);
    };
    const counts = [];
    for (const kind of kinds) counts.push(`${kind} ${Math.min(await count(kind, 0), await count(kind, 1))}`);
    return counts.join(', ');
  });

const names = Object.keys(PLATFORMS);
const counted = await Promise.all(names.map(roundTrips));
for (const [index, name] of names.entries()) {
  const times = await latencies(name);
  const [middle, p99] = [median(times), percentile(times, 0.99)].map((ms) => ms.toFixed(1));
  console.log(`${name}: median ${middle} ms, p99 ${p99} ms; round trips in series: ${counted[index]}`);
}
