import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { heapMb, inParallel, startHost } from '../kit/host.mjs';
import { timed } from '../kit/measure.mjs';
import { PUBLISHED, QUESTION } from '../standard/turn.mjs';

const WARM = 1000;
const turn = async (connector, channel) => assert.deepEqual(await connector.ask(`c${channel}`, QUESTION), PUBLISHED);

/** A fork that is in memory after one turn, with that turn's history. */
export async function idleAgent({ dir, agents = 400 }) {
  const { host, connector, stop } = await startHost(dir, { channels: 1 + agents, agent: { forks: true } });
  await inParallel(WARM, 1, () => turn(connector, 0));
  const before = heapMb();
  await inParallel(agents, 100, (channel) => turn(connector, 1 + channel));
  assert.equal((await host.status()).agents.length, 2 + agents);
  const kbEach = ((heapMb() - before) * 1024) / agents;
  await stop();
  return { kbEach };
}

export async function forks({ dir, count = 10_000 }) {
  const unloadAfterMs = 2000;
  const { connector, stop } = await startHost(dir, { channels: WARM + count, agent: { forks: true }, unloadAfterMs });
  const heapAfter = async (first, more) => {
    await inParallel(more, 100, (channel) => turn(connector, first + channel));
    await sleep(unloadAfterMs * 1.5);
    return heapMb();
  };
  const result = { heapBeforeMb: await heapAfter(0, WARM), heapAfterMb: await heapAfter(WARM, count) };
  await stop();
  return result;
}

/** One agent at the default budget, compacting with its own model as it goes. */
export async function longLife({ dir, turns = 20_000 }) {
  const { host, connector, stop } = await startHost(dir);
  let compactions = 0;
  host.traces$.subscribe(({ type }) => (compactions += Number(type === 'context:compacted')));
  const tenths = [];
  while (tenths.length < 10) {
    const ms = await timed(() => inParallel(turns / 10, 1, () => turn(connector, 0)));
    tenths.push({ ms: ms / (turns / 10), heap: heapMb() });
  }
  await stop();
  const [, early] = tenths;
  return {
    compactions,
    earlyTurnMs: early.ms,
    lateTurnMs: tenths[9].ms,
    earlyHeapMb: early.heap,
    lateHeapMb: tenths[9].heap,
  };
}
