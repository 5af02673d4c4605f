import { MemoryLevel } from 'memory-level';
import { filter, map } from 'rxjs';
import { z } from 'zod';
import { createHost, tool } from '../../index.ts';
import { agents } from '../../store/tables/agents.ts';
import { history } from '../../store/tables/history.ts';
import { call, createTestHost, httpError, Room, ScriptedModel, VirtualClock } from '../../testing/index.ts';
import { start } from '../start.ts';

const OPS = 'ada/chat/ops';
const errors = (t) => t.traced('host:error').map(({ reason }) => reason.split(/: |\n/)[0]);

/** Forks, of which the one in #general is in the middle of a tool call until `finish`. */
async function withBystander(tools = []) {
  let finish, signal;
  const slow = tool({
    name: 'slow',
    description: 'Takes its time.',
    input: z.object({}),
    run: (_, context) => new Promise((resolve) => ([finish, signal] = [resolve, context.signal])),
  });
  const t = await createTestHost({ agent: { forks: true, tools: [slow, ...tools] }, unloadAfterMs: 1000 });
  t.model.script(call('slow'), 'Hello.');
  await t.room.mention('general');
  await t.clock.advance(0);
  await t.room.mention('ops');
  await t.clock.advance(5000);
  const expectBystanderUnharmed = async () => {
    expect(signal.aborted).toBe(false);
    t.model.script(({ results }) => results[0].text);
    finish('Done.');
    await t.room.until(() => t.room.lines.includes('general: Done.'));
    await t.host.stop();
  };
  return Object.assign(t, { expectBystanderUnharmed });
}

test.each([
  ['in its value', { count: 1n }],
  ['beside an image', { content: [{ type: 'image', mimeType: 'image/png', data: 'AAAA', count: 1n }] }],
])("a tool's BigInt %s harms neither its agent nor another", async (_, value) => {
  const t = await withBystander([tool({ name: 'odd', description: 'Odd.', input: z.object({}), run: () => value })]);
  t.model.script(call('odd'), 'Fine.');
  await t.room.mention('ops');
  await t.room.until(() => t.room.lines.includes('ops: Fine.'));
  expect(errors(t)).toEqual([]);
  await t.expectBystanderUnharmed();
});

test('an exception in a step restarts that agent alone, from its last good step', async () => {
  const t = await withBystander();
  const { getSync } = t.db;
  t.db.getSync = function (key, ...rest) {
    if (!key.startsWith(history.range(OPS).gte)) return getSync.call(this, key, ...rest);
    delete t.db.getSync;
    throw new Error('a passing fault');
  };
  t.model.script('Again.');
  await t.room.mention('ops');
  await t.room.until(() => t.room.lines.includes('ops: Again.'));
  expect([errors(t), t.traced('store:failed'), await t.host.findings()]).toEqual([[`${OPS} is restarted`], [], []]);
  await t.expectBystanderUnharmed();
});

test.each([
  ['record', agents.key(OPS)],
  ['history', history.key(OPS, 1)],
])('an agent whose %s is damaged is set aside after three faults, and loses no message', async (_, key) => {
  const t = await withBystander();
  const sound = await t.db.get(key);
  await t.db.put(key, sound.replace(/.$/, ' '));
  for (const text of ['First?', 'Second?']) {
    expect(await t.room.mention('ops', text)).toMatchObject({ accepted: true });
    await t.until(() => errors(t).length === 3);
  }
  expect(errors(t)).toEqual([`${OPS} is restarted`, `${OPS} is restarted`, `${OPS} is set aside`]);
  expect(await t.host.findings()).toMatchObject([{ problem: expect.stringMatching(/ops is set aside.*damaged/) }]);
  expect((await t.host.status()).agents.at(-1)).toMatchObject({ name: OPS, state: 'setAside' });

  await t.db.put(key, sound);
  t.model.otherwise = ({ tail }) => tail.match(/(First|Second)\?/g)?.join(' ') ?? [];
  await t.host.nudge('ada');
  await t.room.until(() => t.room.lines.join().includes('Second?'));
  expect(t.room.lines.join().match(/\w+\?/g)).toEqual(['First?', 'Second?']);
  expect(await t.host.findings()).toEqual([]);
  await t.clock.advance(0);
  await t.expectBystanderUnharmed();
});

test('a subscriber that throws or rejects harms nobody, and is reported once', async () => {
  const warn = jest.spyOn(process, 'emitWarning').mockImplementation(() => {});
  const t = await createTestHost();
  const fail = (what) => JSON.parse(what);
  t.host.traces$.subscribe(() => fail('traces'));
  t.host.steps$.pipe(filter(Boolean)).subscribe({ next: async () => fail('steps') });
  t.host.transitions$.pipe(map(() => fail('transitions'))).subscribe();
  t.model.script('Hello.');
  await t.room.mention('general');
  await t.idle();
  expect(t.room.lines).toEqual(['general: Hello.']);
  expect(
    t
      .traced('host:error')
      .map(({ reason }) => /"(\w+)"/.exec(reason)[1])
      .sort(),
  ).toEqual(['steps', 'traces', 'transitions']);
  await t.host.stop();
  expect(warn).toHaveBeenCalledTimes(3);
  warn.mockRestore();
});

test("a retry's delay and a stop keep their length when the time of day is set back", async () => {
  const monotonic = new VirtualClock();
  let offset = 0;
  const clock = {
    monotonic,
    now: () => monotonic.now() + offset,
    at: (time, then) => monotonic.at(time - offset, then),
  };
  const [room, model] = [new Room(), new ScriptedModel().script(httpError(503), 'Back.')];
  const store = new MemoryLevel({ storeEncoding: 'utf8' });
  const host = createHost({
    store,
    clock,
    mcpServers: { chat: { connect: room.connect } },
    agents: { ada: { model } },
  });
  await host.start();
  room.failNextPublish('lose-receipt');
  await room.mention('general');
  await monotonic.advance(100);
  offset -= 3_600_000;
  await monotonic.advance(2000);
  expect(room.lines).toEqual(['general: Back.']);
  let stopped = false;
  void host.stop().then(() => (stopped = true));
  offset -= 3_600_000;
  await monotonic.advance(10_000);
  expect(stopped).toBe(true);
});

test('an agent that is loaded again for its timer is not called restored, and a stop is not called a crash', async () => {
  const t = await start({ agent: { forks: false } });
  t.model.script(call('skip_reply', { wake_in_seconds: 600 }), () => new Promise(() => {}));
  await t.room.mention('general');
  await t.clock.advance(600_000);
  const restores = () => t.steps.flatMap(({ event }) => (event.type === 'restored' ? [event.crashed] : []));
  expect([t.model.requests.length, t.steps.filter(({ checkpoint }) => checkpoint).length, restores()]).toEqual([
    2,
    2,
    [],
  ]);
  t.model.script(() => new Promise(() => {}));
  await t.restart();
  await t.crash();
  await t.restart();
  expect(restores()).toEqual([false, true]);
});
