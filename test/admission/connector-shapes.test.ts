/** Whole hosts against the forms that deployed connectors send. docs/connectors.md has their settings. */
import { call, rpcError, Room } from '../../testing/index.ts';
import { decisions, start } from './start.ts';

const text = (words) => [{ type: 'text', text: words }];
const fixes = async ({ host }) => (await host.findings()).map(({ fix }) => fix);

describe('an MCPL 0.4 chat connector whose channels start closed and declare nothing', () => {
  const uses = ['tools', 'pushEvents', 'channels.incoming', 'channels.publish'];
  const room = {
    manifest: { version: '0.4', featureSets: [{ name: 'chat.messaging', uses }] },
    channels: [{ id: 'guild:7', rawId: '7', label: '#garden (Allotment)', target: 'none', initiallyOpen: false }],
  };
  const legacy = () => start({ room, server: { legacyPublish: true } });

  async function answer(t, arrive) {
    t.model.script('Here.');
    await arrive;
    await t.idle();
  }

  test('its replies are drafts, and the findings give the line that mends that', async () => {
    const t = await start({ room });
    await answer(t, t.room.mention('guild:7'));
    expect(await t.host.drafts()).toMatchObject([{ text: 'Here.', reason: 'no-destination' }]);
    expect(await fixes(t)).toEqual([expect.stringContaining('mcpServers.chat: "legacyPublish": true')]);
  });

  test('with legacyPublish a mention is answered with no threadId, and the receipt needs no echo', async () => {
    const t = await legacy();
    await answer(t, t.room.mention('guild:7'));
    expect(t.room.sent('channels/publish')).toEqual([
      { conversationId: 'ada', channelId: 'guild:7', content: text('Here.') },
    ]);
    expect([await t.host.drafts(), await fixes(t)]).toEqual([[], []]);
  });

  test('a DM that is announced just before its first message is answered', async () => {
    const t = await legacy();
    void t.room.setChannel({ id: 'dm:9', target: 'none', dm: true, initiallyOpen: false });
    await answer(t, t.room.say('dm:9', 'Psst.'));
    expect(t.room.lines).toEqual(['dm:9: Here.']);
  });

  test('a catch-up push with only a raw id and a flag is answered in its channel', async () => {
    const t = await legacy();
    await answer(t, t.room.push('While you were away…', { origin: { channelId: '7', isMention: true } }));
    expect(t.room.lines).toEqual(['guild:7: Here.']);
  });

  test('edits and reactions with only a raw id wake nobody', async () => {
    const t = await legacy();
    await t.room.push('Changed.', { origin: { channelId: '7' } });
    await t.room.push('🌱', { origin: { channelId: '7', messageId: 'p1' }, tags: ['chat:reaction'] });
    expect(decisions(t)).toEqual(['store', 'store']);
  });

  test('a mention in an unregistered thread leaves a draft, and the model is told of the send tool', async () => {
    const t = await legacy();
    const origin = { mcplChannelId: 'guild:8', channelId: '8', messageId: 'm1', authorId: 'noor' };
    await answer(t, t.room.push('In here?', { origin, tags: ['chat:mention'] }));
    expect(t.model.requests[0].tail).toMatch(/^\[routing\].*chat--send_message/m);
    expect(await t.host.drafts()).toMatchObject([{ text: 'Here.', reason: 'no-destination' }]);
    expect([t.room.sent('channels/open'), t.room.sent('channels/publish')]).toEqual([[], []]);
  });
});

describe('an MCPL 0.4 timer that rejects the policy request and does not declare its pushes', () => {
  async function withTimer(settings) {
    const timer = new Room({
      channels: [],
      manifest: { version: '0.4', channels: false, featureSets: [{ name: 'heartbeat', uses: ['tools'] }] },
      tools: { fire: () => timer.heartbeat().then(() => 'Fired.') },
    });
    timer.on('featureSets/update', () => Promise.reject(rpcError(-32601, 'Unknown.')));
    return { timer, t: await start({ mcpServers: { timer: { connect: timer.connect, ...settings } } }) };
  }

  test('its ticks are refused, and the findings give the line that mends that', async () => {
    const { timer, t } = await withTimer({});
    expect((await timer.heartbeat()).error.code).toBe(-32002);
    expect(await fixes(t)).toContainEqual(expect.stringContaining('"legacyPolicy": true'));
  });

  test('with legacyPolicy a tick speaks where someone last did', async () => {
    const { timer, t } = await withTimer({ legacyPolicy: true });
    t.model.script('Morning.');
    await t.room.say('ops', 'Chatter.');
    await timer.heartbeat();
    await t.idle();
    expect([t.room.lines, await fixes(t)]).toEqual([['ops: Morning.'], []]);
  });

  test("a tick that comes before its own tool's result is shown with that result", async () => {
    const { t } = await withTimer({ legacyPolicy: true });
    t.model.script(call('timer--fire'));
    await t.host.ask('ada', 'Try it.');
    await t.idle();
    expect(t.model.requests.map(({ tail }) => /Fired\.[^]*check-in/.test(tail))).toEqual([false, true]);
  });
});

test('a connector that sends notifications, flags for tags and a dummy result for open is answered', async () => {
  const t = await start({ room: { channels: [{ id: 'tg:1', target: 'root', initiallyOpen: false }] } });
  t.room.on('channels/open', () => ({ channel: { id: 'none', label: 'dummy' } }));
  t.model.script('Here.');
  const message = { channelId: 'tg:1', messageId: 5, threadId: null, timestamp: '', metadata: { isPrivate: true } };
  t.room.notify('channels/incoming', { messages: [{ ...message, content: text('Psst.') }] });
  await t.model.requested();
  await t.idle();
  expect(t.room.lines).toEqual(['tg:1: Here.']);
});

test('legacyPublish never puts the answer to a thread at the top level', async () => {
  const t = await start({ room: { channels: [{ id: 'stream', target: 'none' }] }, server: { legacyPublish: true } });
  t.model.script('Here.');
  await t.room.mention('stream', 'Hello?', { thread: 'a topic' });
  await t.idle();
  expect([t.room.lines, await t.host.drafts()]).toMatchObject([[], [{ text: 'Here.' }]]);
});
