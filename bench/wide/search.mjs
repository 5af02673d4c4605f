// Search and the conversations view, on a store of standard turns: 8 events each, 100 turns to a conversation.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { LineReader } from '../../dist/store/search/line-reader.js';
import { Store } from '../../dist/store/store.js';
import { inParallel, medianMs, sayso, startHost } from '../kit/host.mjs';
import { timed } from '../kit/measure.mjs';

const TURNS = 100;
const VOCABULARY = 50_000;

/** Twenty words, whose frequencies fall off as in real text. */
function chatter(turn) {
  let seed = turn + 1;
  const random = () => (seed = (Math.imul(seed, 1_664_525) + 1_013_904_223) >>> 0) / 2 ** 32;
  return Array.from({ length: 20 }, () => `w${Math.floor(VOCABULARY ** random()).toString(36)}z`).join(' ');
}

export async function talk(dir, channels, watch) {
  const started = await startHost(dir, { channels, agent: { forks: true }, unloadAfterMs: 1000 });
  const { host, connector } = started;
  if (watch) host.steps$.subscribe(watch);
  const textOf = (turn) => (turn === 0 ? 'The invoice?' : `Weather ${chatter(turn)}`);
  await inParallel(channels, 100, (channel) =>
    inParallel(TURNS, 1, (turn) => connector.ask(`c${channel}`, textOf(channel * TURNS + turn))),
  );
  while (connector.completes < channels * TURNS) await host.status();
  return started;
}

/** The CPU that the index adds to a turn, LevelDB's included: a host's steps are given to the index of an empty store. */
export async function indexing({ dir, channels = 100 }) {
  const steps = [];
  await (await talk(dir, channels, (step) => steps.push(step))).stop();
  const store = await Store.open(join(dir, 'index'), { failed: assert.fail, threw: assert.fail });
  const writers = new Map();
  globalThis.gc();
  const before = process.cpuUsage();
  for (const [count, step] of steps.entries()) {
    if (step.checkpoint) writers.set(step.agent, { chapter: store.nextId(), lines: new LineReader() });
    const { chapter, lines } = writers.get(step.agent);
    store.index.add(chapter, lines.read(step));
    if (count % 400 === 0) await store.committed();
  }
  await store.committed();
  const { user, system } = process.cpuUsage(before);
  await store.close();
  return { cpuMsPerTurn: (user + system) / 1000 / (channels * TURNS) };
}

export async function search({ dir, events }) {
  const { host, stop } = await talk(dir, events / 8 / TURNS);

  /** Until the first match, or until it is known that there is none. */
  const firstMs = (query, finds = true) =>
    medianMs(3, async () => {
      let page = {};
      do page = await host.search(query, { cursor: page.next, limit: 20 });
      while (page.items.length === 0 && page.next);
      assert.equal(page.items.length > 0, finds);
    });
  const coldMs = await timed(() => host.search('invoice'));
  const [{ conversation }] = (await host.chats()).items;
  const library = {
    coldMs,
    rareMs: await firstMs('invoice'),
    noneMs: await firstMs('zebra', false),
    commonMs: await firstMs('weather'),
    filteredMs: await firstMs('weather from:noor in:c7 since:yesterday'),
    chatsMs: await medianMs(3, () => host.chats()),
    chatMs: await medianMs(3, () => host.chat(conversation)),
  };
  const commandOnHostMs = await medianMs(3, () => sayso(dir, 'why', 'invoice'));
  await stop();
  const commandOnStoreMs = await medianMs(3, () => sayso(dir, 'why', 'invoice'));
  return { library, commandOnHostMs, commandOnStoreMs };
}
