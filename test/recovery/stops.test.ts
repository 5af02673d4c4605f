import { createHost, tool } from '../../index.ts';
import { MemoryLevel } from 'memory-level';
import { z } from 'zod';
import { call, Room, ScriptedModel, stalled, VirtualClock } from '../../testing/index.ts';
import { start } from '../admission/start.ts';

const never = () => new Promise(() => {});
const STOP_MS = 4000;

/** Stops the host, moving the clock whenever nothing else moves, and resolves to the time that it took. */
async function timeStop({ host, clock }) {
  const began = clock.now();
  let stopped = false;
  const stopping = host.stop().then(() => (stopped = true));
  while (!stopped && clock.now() - began <= STOP_MS) {
    await clock.advance(0);
    if (!stopped) await clock.advance(100);
  }
  expect(stopped).toBe(true);
  await stopping;
  return clock.now() - began;
}

const stuckAt = {
  'a model request': (t) => t.model.script(stalled('Half')),
  'a model that ignores its signal': (t) => t.model.script(never),
  'a hook': (t) => t.room.on('context/beforeInference', never),
  'a tool': (t) => t.model.script(call('chat--slow')),
};

test.each(Object.keys(stuckAt))(
  'a stop does not wait for %s, and the turn goes on at the next start',
  async (stage) => {
    const room = { tools: { slow: never }, manifest: { contextHooks: { beforeInference: true } } };
    const t = await start({ stopTimeoutMs: STOP_MS, room });
    stuckAt[stage](t);
    await t.room.mention('general', 'Hello?', { thread: 't1' });
    await t.clock.advance(0);
    expect(await timeStop(t)).toBe(0);
    expect([t.db.status, t.clock.pending, t.room.lines]).toEqual(['closed', 0, []]);

    t.room.on('context/beforeInference', () => ({}));
    t.model.script('Here.');
    await t.restart();
    await t.idle();
    expect(t.room.lines).toEqual(['general/t1: Here.']);
    expect(t.traced('turn:started')).toHaveLength(1);
  },
);

test('a stop refuses new input, lets queued speech settle, and completes the stream before it hangs up', async () => {
  const t = await start();
  const held = t.room.holdNextPublish();
  t.model.script(['One.', call('think')], ['Two.', call('think')], stalled());
  await t.room.mention('ops');
  await t.model.requested(3);
  const stopping = t.host.stop();
  for (const late of [await t.room.mention('ops'), await t.room.heartbeat()]) {
    expect(late.error).toMatchObject({ code: -32030, data: { refusal: 'unavailable', retryable: true } });
  }
  await expect(t.host.send('ada', 'Late.')).rejects.toThrow('stopping');
  held.release();
  await stopping;
  expect(t.room.lines).toEqual(['ops: One.', 'ops: Two.']);
  expect(t.room.sent('channels/outgoing/complete')).toMatchObject([{ content: [{ text: 'One.\n\nTwo.' }] }]);
  expect(t.room.sent('inference/lifecycle').map(({ phase }) => phase)).toEqual(['started', 'aborted']);
  expect(t.room.sent('channels/typing').at(-1).op).toBe('stop');
});

test('a receipt that never comes leaves a doubt, and the prose behind it goes at the next start', async () => {
  const t = await start({ stopTimeoutMs: STOP_MS });
  t.room.failNextPublish('lose-receipt');
  t.model.script(['One.', call('think')], 'Two.');
  await t.room.mention('ops');
  await t.clock.advance(0);
  expect(await timeStop(t)).toBeLessThanOrEqual(STOP_MS);
  expect([t.room.lines, t.clock.pending]).toEqual([['ops: One.'], 0]);

  await t.restart();
  await t.idle();
  expect(t.room.lines).toEqual(['ops: One.', 'ops: Two.']);
  expect(await t.host.drafts()).toMatchObject([{ text: 'One.', state: 'unconfirmed' }]);
  expect(t.model.requests).toHaveLength(2);
});

test('prose that waits for an absent server outlives the stop', async () => {
  const t = await start({ stopTimeoutMs: STOP_MS });
  t.model.script(() => (t.room.offline(), 'Here.'));
  await t.room.mention('ops');
  await t.clock.advance(0);
  expect(await timeStop(t)).toBeLessThanOrEqual(STOP_MS);
  t.room.online();
  await t.restart();
  await t.idle();
  expect([t.room.lines, await t.host.drafts()]).toEqual([['ops: Here.'], []]);
});

test('a message that is being written as the stop begins is acknowledged, and answered at the next start', async () => {
  const t = await start();
  const write = t.db._batch.bind(t.db);
  let stopping;
  t.db._batch = (...args) => ((stopping ??= t.host.stop()), write(...args));
  t.model.script('Here.');
  expect(await t.room.mention('ops')).toMatchObject({ accepted: true });
  await stopping;
  await t.restart();
  await t.idle();
  expect(t.room.lines).toEqual(['ops: Here.']);
});

test('a result that comes after the stop began is dropped with a trace', async () => {
  const run = (_, { signal }) => new Promise((resolve) => signal.addEventListener('abort', () => resolve('Too late.')));
  const t = await start({ agent: { tools: [tool({ name: 'slow', description: 'Slow.', input: z.object({}), run })] } });
  t.model.script(call('slow'));
  await t.room.mention('ops');
  await t.until(() => t.traced('tool:started').length);
  await t.restart();
  await t.idle();
  expect(t.traced('tool:dropped')).toMatchObject([{ tool: 'slow' }]);
  expect(t.model.requests[1].results[0].text).toContain('interrupted, outcome unknown');
});

test.each([
  ['throws', () => Promise.reject(new Error('Stuck.'))],
  ['hangs', never],
])('a connection whose closing %s does not keep the store open', async (_, close) => {
  const other = new Room();
  const clock = new VirtualClock();
  const store = new MemoryLevel();
  const connect = async (...args) => ({ ...(await other.connect(...args)), close });
  const host = createHost({ store, clock, stopTimeoutMs: STOP_MS, mcpServers: { other: { connect } } });
  await host.start();
  expect(await timeStop({ host, clock })).toBeLessThanOrEqual(STOP_MS);
  expect(store.status).toBe('closed');
});

test('a disk that hangs does not hold up the stop', async () => {
  const clock = new VirtualClock();
  const store = new MemoryLevel();
  const host = createHost({ store, clock, stopTimeoutMs: STOP_MS, agents: { ada: { model: new ScriptedModel() } } });
  await host.start();
  // LevelDB closes only once its writes have returned.
  Object.assign(store, { _batch: never, _close: never });
  const refused = expect(host.send('ada', 'Hello?')).rejects.toThrow();
  expect(await timeStop({ host, clock })).toBeLessThanOrEqual(STOP_MS + 100);
  await refused;
});

test('a stop ends a start that is waiting for a handshake', async () => {
  const room = new Room();
  const clock = new VirtualClock();
  room.on('initialize', never);
  const host = createHost({ store: new MemoryLevel(), clock, mcpServers: { chat: { connect: room.connect } } });
  const starting = host.start();
  await room.until(() => room.frames.length);
  expect(await timeStop({ host, clock })).toBe(0);
  await starting;
  expect(clock.pending).toBe(0);
});

test("a stop during a turn's last commit still reports its stream as completed", async () => {
  const t = await start();
  const write = t.db._batch.bind(t.db);
  let stopping;
  t.db._batch = (operations, options) => {
    if (operations.some(({ value }) => value?.includes('stream-drained'))) stopping ??= t.host.stop();
    return write(operations, options);
  };
  t.model.script('Done.');
  await t.room.mention('general');
  await t.until(() => t.traced('host:stopped').length);
  expect(t.room.sent('inference/lifecycle').map(({ phase }) => phase)).toEqual(['started', 'completed']);
});
