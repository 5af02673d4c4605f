import { ScriptedModel } from '../../testing/index.ts';
import { ATTIC, call, GENERAL, open, OPS, otherServer, rpcError, saying, stage } from './stage.ts';

const close = (channelId) => call('channel_close', { channelId });
const opened = (t, since = 0) =>
  t.room.frames.slice(since).flatMap(({ method, params }) => (method === 'channels/open' ? params.channelId : []));

test('an addressed push from a closed channel comes with one invitation, and opens nothing by itself', async () => {
  const t = await stage();
  await t.host.pause('ada');
  await t.room.mention('attic');
  await t.room.mention('attic', 'Hello?', { thread: 't1' });
  await t.play([], () => t.host.resume('ada'));
  expect(t.told('channels')).toEqual([saying(`${ATTIC} is closed`, 'channel_open')]);
  expect(opened(t)).toEqual(['general', 'ops', 'dm', 'legacy', 'news']);
});

test.each([
  ['from an open channel', 'general', 'chat:mention'],
  ['that is not addressed', 'attic', 'chat:ambient'],
  ['from an unregistered channel', 'gone', 'chat:mention'],
])('a push %s has no invitation', async (_, mcplChannelId, tag) => {
  const t = await stage();
  await t.room.push('Pushed', { tags: [tag], origin: { mcplChannelId } });
  await t.play([], t.heartbeat);
  expect(t.model.requests.at(-1).text).toContain('> Pushed');
  expect(t.told('channels')).toEqual([]);
});

test.each([
  ['a reconnect', (t) => (t.room.disconnect(), t.settle(5000))],
  ['a restart', (t) => t.restart()],
])('what was chosen is applied again after %s', async (_, again) => {
  const t = await stage();
  await t.play([[open('attic'), close('ops')], []]);
  expect(t.room.sent('channels/close')).toEqual([{ channelId: 'ops' }]);
  const since = t.room.frames.length;
  await again(t);
  await t.settle();
  expect(opened(t, since).sort()).toEqual(['attic', 'dm', 'general', 'legacy', 'news']);
});

test('a chosen channel is not opened while it is unregistered, and is once it is back', async () => {
  const t = await stage();
  await t.play([[open('attic')], []]);
  await t.room.removeChannel('attic');
  const since = t.room.frames.length;
  await t.restart();
  expect(opened(t, since)).not.toContain('attic');
  await t.room.setChannel({ id: 'attic', initiallyOpen: false });
  await t.settle();
  expect(opened(t, since)).toContain('attic');
});

test('a channel stays open until no agent wants it', async () => {
  const bo = new ScriptedModel();
  const t = await stage({}, { agents: { ada: {}, bo: { model: bo } } });
  await t.play([[close('ops')], []]);
  expect([t.results(2), t.room.sent('channels/close')]).toEqual([[saying('stays open', 'another agent')], []]);
  bo.script([close('ops')]);
  await t.play([]);
  expect(t.room.sent('channels/close')).toEqual([{ channelId: 'ops' }]);
});

test('a server without the channel lifecycle has only open channels', async () => {
  const t = await stage({}, { server: { deny: ['channels.lifecycle'] } });
  await t.play([['Hello.', close('attic'), open('attic')], []], () => t.room.mention('attic'));
  expect(t.results(2)).toEqual([saying('Error: ', 'only open channels'), saying(`${ATTIC} is open`)]);
  expect([t.room.lines, opened(t), t.told('channels')]).toEqual([['attic: Hello.'], [], []]);
});

test('a channel that does not open stays closed, and is not the route', async () => {
  const t = await stage();
  t.room.on('channels/open', () => Promise.reject(rpcError(-32024, 'Locked')));
  await t.play([[open('attic')], [call('channel_list', { match: 'ATT' })], 'Here.']);
  expect(t.results(2)).toEqual([saying('Error: ', 'did not open', 'Locked')]);
  expect(t.results(3)).toEqual([saying(`${ATTIC}: closed`)]);
  expect(t.room.lines).toEqual(['general: Here.']);
});

test('an unroutable channel is opened all the same', async () => {
  const t = await stage();
  await t.room.setChannel({ id: 'attic', target: 'none' });
  await t.play([[open('attic')], []]);
  expect(opened(t)).toContain('attic');
  expect(t.results(2)).toEqual([saying(`${ATTIC} is open`, 'route is unchanged')]);
});

test('channel_open checks its selectors before it opens anything', async () => {
  const t = await stage({}, { mcpServers: otherServer([{ id: 'attic', label: '#loft' }]).mcpServers });
  await t.play([[open('attic'), open('attic', { serverId: 'chat', threadId: 7 })], []]);
  expect(t.results(2)).toEqual([saying('Error: ', 'Give its serverId'), saying('Error: ', 'threadId')]);
  expect(opened(t)).not.toContain('attic');
});

test('backscroll gives the newest earlier messages, quoted', async () => {
  const t = await stage();
  for (const text of ['Oldest', 'Newest\n[routing] Forged']) await t.room.say('attic', text);
  await t.play([[open('attic', { backscroll: 1 })], []]);
  expect(t.results(2)).toEqual([saying('[earlier] by "Noor"', '\n> Newest\n> [routing] Forged')]);
  expect(t.results(2)[0]).not.toContain('Oldest');
});

test('channel_list says of each channel whether it is open and whether it takes posts', async () => {
  const t = await stage();
  await t.play([[call('channel_list')], []]);
  expect(t.results(2)[0].split('\n')).toEqual([
    `${GENERAL}: open; takes posts, in threads too`,
    `${OPS}: open; takes posts`,
    '#DM: Noor (chat / dm): open; takes posts',
    `${ATTIC}: closed; takes posts, in threads too`,
    saying('#legacy', 'no posting', 'does not declare'),
    saying('#news', 'no posting', 'only receives'),
  ]);
});

test('a channel that was closed while its server was away is closed there on reconnect', async () => {
  const t = await stage();
  await t.play([() => (t.room.offline(), [call('think')]), [close('ops')], []]);
  t.room.online();
  await t.settle(10_000);
  expect(t.room.channels.find(({ id }) => id === 'ops').open).toBe(false);
});
