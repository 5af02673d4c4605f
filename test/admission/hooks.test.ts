import { call, httpError, Room, stalled } from '../../testing/index.ts';
import { start, whilePaused } from './start.ts';

const HOOK = 'context/beforeInference';
const manifest = { contextHooks: { beforeInference: true } };
const places = (room) => room.sent(HOOK).map(({ channels }) => channels);
const typing = ({ room }) => room.sent('channels/typing').map(({ op, channelId }) => `${op} ${channelId}`);
const inject = (room) =>
  room.on(HOOK, () => ({
    contextInjections: ['system', 'beforeUser', 'afterUser'].map((position) => ({
      namespace: 'notes',
      position,
      content: `At ${position}.`,
    })),
  }));

test('the hook names the place that the publish will have, and the message that is being answered', async () => {
  const t = await start({ room: { manifest } });
  for (const thread of ['t1', undefined]) {
    await t.room.mention('general', 'Hello?', { thread });
    await t.idle();
  }
  await t.room.heartbeat();
  await t.idle();
  const at = (threadId) => ({ channelId: 'general', threadId });
  expect(places(t.room)).toEqual([
    { defaultOutgoing: at('t1'), incoming: { ...at('t1'), messageId: 'm1' } },
    { defaultOutgoing: at(null), incoming: { channelId: 'general', messageId: 'm2' } },
    { defaultOutgoing: at(null) },
  ]);
  expect(t.room.sent(HOOK).map(({ turnIndex }) => turnIndex)).toEqual([0, 1, 2]);
});

test('a legacy channel is named without a thread, as its publish is', async () => {
  const t = await start({
    room: { manifest, channels: [{ id: 'a', target: 'none' }] },
    server: { legacyPublish: true },
  });
  await t.room.mention('a');
  await t.idle();
  expect(places(t.room)[0].defaultOutgoing).toEqual({ channelId: 'a' });
});

test.each([
  ['a held turn', {}, async ({ room }) => [await room.mention('general'), await room.mention('ops')]],
  ['an unroutable thread', {}, ({ room }) => room.mention('ops', 'Hello?', { thread: 't1' })],
  ['explicit mode', { proseRouting: 'explicit' }, ({ room }) => room.mention('ops')],
  ['a silent tick', {}, async ({ room }) => [await room.say('ops', 'Hm.'), await room.heartbeat({ silent: true })]],
  ['a local surface', {}, ({ host }) => host.send('ada', 'Hello?')],
])('%s has no place in the hook, and shows no typing', async (_, agent, arrive) => {
  const t = await start({ room: { manifest }, agent });
  await whilePaused(t, () => arrive(t));
  expect(places(t.room)).toEqual([undefined]);
  expect(typing(t)).toEqual([]);
});

test("a server is not told of a place on another server's side", async () => {
  const other = new Room({ manifest });
  const t = await start({ mcpServers: { other: { connect: other.connect } } });
  await t.room.mention('general');
  await t.idle();
  expect(places(other)).toEqual([undefined]);
  expect(typing({ room: other })).toEqual([]);
});

test('the hook of a later stream names the place that an envelope has pinned', async () => {
  const t = await start({ room: { manifest }, agent: { proseRouting: 'hybrid' } });
  t.model.script(['>>>ops One.', call('think')], httpError(503), 'Two.');
  await t.room.mention('general');
  await t.clock.advance(2000);
  await t.idle();
  expect(t.room.lines).toEqual(['ops: One.', 'ops: Two.']);
  expect(places(t.room)[1]).toEqual({ defaultOutgoing: { channelId: 'ops', threadId: null } });
});

test('injections are denied by default, and the message is withheld from a server that may not observe', async () => {
  const t = await start({ room: { manifest } });
  inject(t.room);
  await t.room.mention('ops', 'Marzipan?');
  await t.idle();
  expect(JSON.stringify(t.model.requests[0].prompt)).not.toMatch(/At (system|beforeUser|afterUser)/);

  await t.restart({
    server: { deny: ['contextHooks.beforeInference.observe'], allow: ['contextHooks.beforeInference.inject.*'] },
  });
  await t.room.mention('ops', 'Nougat?');
  await t.idle();
  expect(t.room.sent(HOOK).map(({ userMessage }) => userMessage)).toEqual([expect.stringContaining('Marzipan?'), null]);
});

test('allowed injections stand around the message for one stream, and never enter the history', async () => {
  const t = await start({ room: { manifest }, server: { allow: ['contextHooks.beforeInference.inject.*'] } });
  const undo = inject(t.room);
  t.model.script(call('think'));
  await t.room.mention('ops', 'Hello?');
  await t.idle();
  undo();
  await t.room.mention('ops', 'Again?');
  await t.idle();
  const around = ['> At beforeUser.', '> Hello?', '> At afterUser.'];
  expect(t.model.requests.map(({ text }) => text.match(/^> .*/gm))).toEqual([around, around, ['> Hello?', '> Again?']]);
  expect(t.model.requests.map(({ system }) => system.endsWith('At system.'))).toEqual([true, true, false]);
  expect(t.room.sent(HOOK)).toHaveLength(2);
});

test('a hook that never answers costs a turn 5 s', async () => {
  const t = await start({ room: { manifest } });
  t.room.on(HOOK, () => new Promise(() => {}));
  await t.room.mention('ops');
  await t.clock.advance(4999);
  expect(t.model.requests).toHaveLength(0);
  await t.clock.advance(1);
  expect(t.model.requests).toHaveLength(1);
});

test('typing is repeated every 7 s, and stops with the turn', async () => {
  const t = await start();
  t.model.script(stalled());
  await t.room.mention('ops');
  await t.clock.advance(13_999);
  await t.host.abort('ada');
  await t.clock.advance(60_000);
  expect(typing(t)).toEqual(['start ops', 'start ops', 'stop ops']);
});

test('typing follows the route, and ends when that is held', async () => {
  const t = await start();
  t.model.script(call('channel_open', { channelId: 'ops' }));
  await t.room.mention('general');
  await t.idle();
  expect(typing(t)).toEqual(['start general', 'stop general', 'start ops', 'stop ops']);

  t.model.script(() => t.room.mention('ops').then(() => call('think')), stalled());
  await t.room.mention('general');
  await t.clock.advance(10_000);
  expect(typing(t).slice(4)).toEqual(['start general', 'stop general']);
});

test('a server that is denied typing is sent none', async () => {
  const t = await start({ server: { deny: ['channels.typing'] } });
  t.model.script('Here.');
  await t.room.mention('ops');
  await t.idle();
  expect([t.room.lines, typing(t)]).toEqual([['ops: Here.'], []]);
});
