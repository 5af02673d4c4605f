// Search and the conversations view, on a store of standard turns: 8 events each, 100 turns to a conversation.
import assert from 'node:assert/strict';
import { SearchIndex } from '../../dist/store/search/search-index.js';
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

/** Adds up the time that commits spend on the index. LevelDB's own work on those rows is not in it. */
function timeIndexing() {
  const spent = { ms: 0 };
  const { add } = SearchIndex.prototype;
  const watched = new WeakSet();
  SearchIndex.prototype.add = function (...args) {
    if (!watched.has(this)) {
      watched.add(this);
      const { store } = this;
      const beforeCommit = (stage) =>
        store.beforeCommit(() => {
          const began = performance.now();
          stage();
          spent.ms += performance.now() - began;
        });
      this.store = new Proxy(store, {
        get: (_, key) => (key === 'beforeCommit' ? beforeCommit : store[key].bind(store)),
      });
    }
    add.apply(this, args);
  };
  return spent;
}

export async function search({ dir, events }) {
  const channels = events / 8 / TURNS;
  const indexing = timeIndexing();
  const { host, connector, stop } = await startHost(dir, { channels, agent: { forks: true }, unloadAfterMs: 1000 });
  await inParallel(channels, 100, (channel) =>
    inParallel(TURNS, 1, (turn) =>
      connector.ask(
        `c${channel}`,
        channel + turn === 0 ? 'The invoice?' : `Weather ${chatter(channel * TURNS + turn)}`,
      ),
    ),
  );
  while (connector.completes < channels * TURNS) await host.status();
  const indexingMsPerTurn = indexing.ms / (channels * TURNS);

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
  return { indexingMsPerTurn, library, commandOnHostMs, commandOnStoreMs };
}
