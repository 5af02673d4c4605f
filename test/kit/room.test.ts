import { once } from 'node:events';
import { WebSocket } from 'ws';
import { Room, rpcError } from '../../testing/room.ts';

/** The least that a host can do: it shakes hands, accepts everything, and remembers what it was sent. */
async function join(room, { answers = true } = {}) {
  const pending = new Map();
  const host = { heard: [], closed: [] };
  const listener = {
    closed: (reason) => host.closed.push(reason),
    message({ id, method, params, ...response }) {
      if (!method) return pending.get(id)(response.result ?? response);
      host.heard.push({ method, params });
      const results = params.messages?.map(({ messageId }) => ({ messageId, accepted: true }));
      if (answers && id) host.link.send({ jsonrpc: '2.0', id, result: results ? { results } : { accepted: true } });
    },
  };
  host.link = await room.connect(listener, new AbortController().signal);
  host.ask = (method, params) =>
    new Promise((resolve) => {
      pending.set(pending.size, resolve);
      host.link.send({ jsonrpc: '2.0', id: pending.size - 1, method, params });
    });
  host.publish = (channelId, threadId) =>
    host.ask('channels/publish', { channelId, threadId, content: [{ type: 'text', text: 'Hi.' }] });
  host.greeting = await host.ask('initialize', { protocolVersion: '2024-11-05' });
  await host.ask(host.greeting.capabilities.experimental ? 'featureSets/update' : 'tools/list', {});
  return host;
}

async function joined(options) {
  const room = new Room(options);
  const host = await join(room);
  await room.ready();
  return { room, host };
}

test('the channels are registered after the policy exchange, before anything that people said meanwhile', async () => {
  const room = new Room({ channels: [{ id: 'a' }, { id: 'b', target: 'none', label: 'Old', rawId: '42' }] });
  const joining = join(room);
  expect(await room.mention('#a', 'Hello', { thread: 't1', author: 'Sam' })).toEqual({
    accepted: true,
    messageId: 'm1',
  });
  const [register, incoming] = (await joining).heard;
  expect(register.params.channels).toMatchObject([
    { id: 'a', label: '#a', capabilities: { publish: { target: 'exact' } } },
    { id: 'b', label: 'Old', address: { channelId: '42' } },
  ]);
  expect(register.params.channels[1].capabilities).not.toHaveProperty('publish');
  expect(incoming.params.messages).toMatchObject([
    { channelId: 'a', threadId: 't1', author: { name: 'Sam' }, tags: ['chat:mention', 'chat:from-human'] },
  ]);
});

test('a batch is one request, and a direct message is always addressed', async () => {
  const { room, host } = await joined();
  expect(await room.batch(room.message('ops', 'a'), room.message('dm-noor', 'b'))).toHaveLength(2);
  expect(host.heard[1].params.messages.map(({ tags }) => tags[0])).toEqual(['chat:ambient', 'chat:dm']);
});

test('a closed channel pushes mentions and keeps chatter for the history, until it is opened', async () => {
  const { room, host } = await joined();
  await host.ask('channels/close', { channelId: 'general' });
  expect(await room.say('general', 'Chatter')).toMatchObject({ accepted: false });
  expect(await room.mention('general', 'Hey', { thread: 't1' })).toEqual({ accepted: true, messageId: 'm2' });
  const { history } = await host.ask('channels/open', {
    channelId: 'general',
    history: { limit: 5, beforeMessageId: 'm2' },
  });
  await room.say('general', 'More');
  expect(history).toMatchObject([{ messageId: 'm1', content: [{ text: 'Chatter' }] }]);
  expect(host.heard.slice(1)).toMatchObject([
    { method: 'push/event', params: { origin: { mcplChannelId: 'general', threadId: 't1', messageId: 'm2' } } },
    { method: 'channels/incoming' },
  ]);
});

test('a silent heartbeat has no content', async () => {
  const { room, host } = await joined();
  await room.heartbeat({ silent: true });
  expect(host.heard[1].params).toMatchObject({
    origin: { source: 'heartbeat', silent: true },
    payload: { content: [] },
  });
});

test('a publish goes just where it says, or nowhere', async () => {
  const { room, host } = await joined();
  const entries = [];
  await room.say('ops', 'First');
  room.transcript$.subscribe(({ from, text }) => entries.push(`${from}: ${text}`));
  const posted = room.until(() => room.posts[0]);
  expect(await host.publish('general', 't1')).toEqual({ delivered: true, messageId: 'p1', threadId: 't1' });
  expect(await host.publish('ops', null)).toEqual({ delivered: true, messageId: 'p2', threadId: null });
  expect(await host.publish('ops', 't1')).toEqual({ delivered: false, reason: '#ops has no threads.' });
  expect((await host.publish('nowhere', null)).error.code).toBe(-32023);
  expect(await posted).toEqual({ channelId: 'general', threadId: 't1', text: 'Hi.', messageId: 'p1' });
  expect(room.lines).toEqual(['general/t1: Hi.', 'ops: Hi.']);
  expect(entries).toEqual(['person: First', 'agent: Hi.', 'agent: Hi.']);
  expect(room.sent('channels/publish')).toHaveLength(4);
});

test.each([
  ['refuse', 0, { delivered: false, reason: expect.any(String) }],
  ['error', 0, { jsonrpc: '2.0', error: { code: -32603, message: expect.any(String) } }],
  ['no-echo', 1, { delivered: true, messageId: 'p1' }],
  ['wrong-echo', 1, { delivered: true, messageId: 'p1', threadId: 'not-t1' }],
  ['partial', 1, expect.objectContaining({ partial: true })],
  ['lose-receipt', 1, undefined],
])('the fault %s spoils one publish, which makes %d posts', async (fault, posts, expected) => {
  const { room, host } = await joined();
  let answer;
  room.failNextPublish(fault);
  host.publish('general', 't1').then((value) => (answer = value));
  expect(await host.publish('ops', null)).toMatchObject({ delivered: true, threadId: null });
  await new Promise(setImmediate);
  expect([answer, room.posts.length - 1]).toEqual([expected, posts]);
});

test('a held publish waits for its release, which can post it and drop the connection', async () => {
  const { room, host } = await joined();
  const held = room.holdNextPublish();
  host.publish('ops', null);
  expect(await held.reached).toMatchObject({ channelId: 'ops' });
  await host.ask('ping');
  expect(room.posts).toEqual([]);
  held.release('disconnect');
  await room.until(() => !room.isReady);
  expect([room.lines, host.closed.length]).toEqual([['ops: Hi.'], 1]);
});

test('tools run, are recorded, and report what they throw', async () => {
  const { room, host } = await joined({ tools: { read: ({ page }) => `Page ${page}` } });
  const run = (name, input) => host.ask('tools/call', { name, arguments: input });
  expect(await run('read', { page: 2 })).toEqual({ content: [{ type: 'text', text: 'Page 2' }] });
  await run('send_message', { channelId: 'raw-ops', content: 'Sent.' });
  expect(await run('send_message', { channelId: 'nowhere', content: 'Lost.' })).toMatchObject({ isError: true });
  expect([room.lines, room.calls[0]]).toEqual([['ops: Sent.'], { name: 'read', input: { page: 2 } }]);
  room.setTool('send_message', null);
  expect((await host.ask('tools/list')).tools.map(({ name }) => name)).toEqual(['read']);
  expect(host.heard.at(-1).method).toBe('notifications/tools/list_changed');
});

test('a handler can replace or adjust any method, until it is removed', async () => {
  const { room, host } = await joined();
  room.on('ping', () => Promise.reject(rpcError(-32017, 'No.')));
  const undo = room.on('channels/publish', async (_, usual) => ({ ...(await usual()), messageId: 'mine' }));
  expect((await host.ask('ping')).error).toEqual({ code: -32017, message: 'No.' });
  expect((await host.publish('ops', null)).messageId).toBe('mine');
  undo();
  expect((await host.publish('ops', null)).messageId).toBe('p2');
});

test('channel changes reach the host, and a mistyped channel names the real ones', async () => {
  const { room, host } = await joined();
  await room.setChannel({ id: 'new' });
  await room.setChannel({ id: 'ops', label: '#war-room' });
  await room.removeChannel('general');
  expect(host.heard.slice(1).map(({ params }) => params)).toMatchObject([
    { added: [{ id: 'new' }] },
    { updated: [{ label: '#war-room', capabilities: { publish: { target: 'root' } } }] },
    { removed: ['general'] },
  ]);
  await expect(room.say('general', 'Hi')).rejects.toThrow('It has: ops, dm-noor, new.');
});

test('nothing hangs when the connection drops, and a host can come back once the room is online', async () => {
  const room = new Room();
  const host = await join(room, { answers: false });
  const waiting = [room.mention('ops'), room.request('model/info')];
  room.offline();
  for (const answer of [...waiting, room.heartbeat()]) expect((await answer).error.message).toMatch(/no connection/);
  await expect(join(room)).rejects.toThrow('offline');
  room.online();
  const again = await join(room);
  await room.ready();
  await again.link.close();
  expect([host.closed.length, again.closed.length, room.connections]).toEqual([1, 1, 2]);
});

test('a plain MCP room has tools and no MCPL', async () => {
  const { host } = await joined({ manifest: false });
  expect(host.greeting.capabilities).not.toHaveProperty('experimental');
  expect([(await host.publish('ops', null)).error.code, host.heard]).toEqual([-32601, []]);
});

test('the WebSocket serves the same room, only with its token and while it is online', async () => {
  const room = new Room();
  const url = await room.listen();
  const refusal = async (url) => (await once(new WebSocket(url), 'error'))[0].message;
  try {
    expect(await refusal(url.replace(/\?.*/, ''))).toMatch('401');
    const socket = new WebSocket(url);
    await once(socket, 'open');
    socket.send(JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'channels/list' }));
    expect(JSON.parse((await once(socket, 'message'))[0]).result.channels).toHaveLength(3);
    room.offline();
    await once(socket, 'close');
    expect(await refusal(url)).toMatch('503');
  } finally {
    await room.close();
  }
});
