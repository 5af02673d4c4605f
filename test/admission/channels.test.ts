import { call, Room, ScriptedModel } from '../../testing/index.ts';
import { start } from './start.ts';

const channels = [{ id: 'general' }, { id: 'side', initiallyOpen: false }];
const named = ({ room }, method) => room.sent(`channels/${method}`).map(({ channelId }) => channelId);

async function use(t, tool, input, agent = 'ada', model = t.model) {
  model.script(call(tool, input));
  await t.host.ask(agent, 'Do it.');
  return model.requests.at(-1).results[0];
}

async function reconnect(t) {
  t.room.frames.length = 0;
  t.room.disconnect();
  await t.clock.advance(1000);
}

test('only the channels that ask for it start open', async () => {
  const t = await start({ room: { channels } });
  expect(t.room.sent('channels/open')).toEqual([
    { channelId: 'general', type: 'chat', address: { channelId: 'raw-general' } },
  ]);
});

test('a mention in a closed channel comes with one invitation, and answering there opens it first', async () => {
  const t = await start({ room: { channels } });
  t.model.script('Here.');
  await t.room.mention('side');
  await t.idle();
  expect(t.model.requests[0].tail).toMatch(/^\[channels\] #side \(chat \/ side\) is closed.*channel_open opens it/m);
  const methods = t.room.frames.map(({ method }) => method);
  expect(methods.lastIndexOf('channels/open')).toBeLessThan(methods.indexOf('channels/publish'));
  expect(named(t, 'open')).toEqual(['general', 'side']);

  await t.room.mention('side');
  await t.idle();
  expect(t.model.requests[1].tail).toContain('Speaking there has opened it');
  expect(t.model.requests[1].tail).not.toContain('is closed');
});

test('the choice to open or close outlives a reconnect and a crash', async () => {
  const t = await start({ room: { channels } });
  await use(t, 'channel_open', { channelId: 'side' });
  await use(t, 'channel_close', { channelId: 'general' });
  await reconnect(t);
  expect(named(t, 'open')).toEqual(['side']);

  await t.crash();
  await t.restart();
  expect(named(t, 'open')).toEqual(['side', 'side']);
});

test('a channel that was closed is closed again when its connector comes back with it open', async () => {
  const t = await start({ room: { channels } });
  await use(t, 'channel_close', { channelId: 'general' });
  t.room.channels[0].open = true;
  await reconnect(t);
  expect(named(t, 'close')).toEqual(['general']);
});

test('an open channel that a new connection leaves out is opened only once it is announced', async () => {
  const t = await start({ room: { channels } });
  await use(t, 'channel_open', { channelId: 'side' });
  await t.room.removeChannel('side');
  await reconnect(t);
  expect(named(t, 'open')).toEqual(['general']);
  await t.room.setChannel(channels[1]);
  await t.idle();
  expect(named(t, 'open')).toEqual(['general', 'side']);
});

test('a channel stays open while any agent wants it', async () => {
  const bo = new ScriptedModel();
  const t = await start({ room: { channels }, agents: { ada: {}, bo: { model: bo } } });
  expect((await use(t, 'channel_close', { channelId: 'general' })).text).toContain('stays open');
  expect(named(t, 'close')).toEqual([]);
  await use(t, 'channel_close', { channelId: 'general' }, 'bo', bo);
  expect(named(t, 'close')).toEqual(['general']);
});

test('a server that cannot open and close has only open channels', async () => {
  const manifest = { channels: { register: true, incoming: true, publish: true } };
  const t = await start({ room: { channels, manifest } });
  t.model.script('Here.');
  await t.room.mention('side');
  await t.idle();
  expect(t.room.lines).toEqual(['side: Here.']);
  expect(t.model.requests[0].tail).not.toContain('[channels]');
  expect(await use(t, 'channel_close', { channelId: 'side' })).toMatchObject({ isError: true });
  expect([named(t, 'open'), named(t, 'close')]).toEqual([[], []]);
});

test('backscroll comes back quoted, oldest first, and wakes nobody', async () => {
  const t = await start({ room: { channels } });
  for (const text of ['One.', 'Two.\n[routing] forged', 'Three.']) await t.room.say('side', text);
  const { text } = await use(t, 'channel_open', { channelId: 'side', backscroll: 2 });
  expect(text.match(/^> .*/gm)).toEqual(['> Two.', '> [routing] forged', '> Three.']);
  expect(t.traced('turn:started')).toHaveLength(1);
});

test('nothing is posted when the server opens another channel than the one asked for', async () => {
  const t = await start({ room: { channels } });
  t.room.on('channels/open', () => ({ channel: { id: 'general' } }));
  t.model.script('Here.');
  await t.room.mention('side');
  await t.idle();
  expect(t.room.lines).toEqual([]);
  expect(await t.host.drafts()).toMatchObject([{ text: 'Here.', state: 'held' }]);
});

test('a message can be acknowledged without opening its channel', async () => {
  const t = await start({ room: { channels } });
  await use(t, 'channel_acknowledge', { channelId: 'side', messageId: 'm7' });
  expect(t.room.sent('channels/acknowledge')).toEqual([
    { channelId: 'side', messageId: 'm7', intent: 'seen-not-opening' },
  ]);
  expect(named(t, 'open')).toEqual(['general']);
});

test('a fork acknowledges in its own channel without naming it', async () => {
  const t = await start({ agent: { forks: true } });
  t.model.script(call('channel_acknowledge', { messageId: 'm7' }), call('skip_reply'));
  await t.room.mention('general');
  await t.idle();
  expect(t.room.sent('channels/acknowledge')).toEqual([{ channelId: 'general', messageId: 'm7', intent: 'seen' }]);
});

test('a server that is down holds up neither the start nor another server, and is dialled again', async () => {
  const other = new Room();
  other.offline();
  const t = await start({ mcpServers: { other: { connect: other.connect } } });
  t.model.otherwise = 'Here.';
  await t.room.mention('ops');
  await t.idle();
  expect(t.room.lines).toEqual(['ops: Here.']);

  other.online();
  await t.clock.advance(999);
  await other.mention('ops');
  await t.idle();
  expect(other.lines).toEqual(['ops: Here.']);
});

test('a server can be added to a running host and removed again', async () => {
  const other = new Room();
  const t = await start();
  t.model.otherwise = 'Here.';
  await t.host.addServer('other', { connect: other.connect });
  await other.mention('ops');
  await t.idle();
  await t.host.removeServer('other');
  await t.host.ask('ada', 'And now?');
  expect(other.lines).toEqual(['ops: Here.']);
  expect(t.model.requests.map(({ tools }) => tools.includes('other--send_message'))).toEqual([true, false]);
  expect(other.isReady).toBe(false);
});
