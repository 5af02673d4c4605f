import { DM, GENERAL, MODES, OPS, otherServer, ROUTED, saying, stage, WAKE_ON_ALL } from './stage.ts';

const push = (t, origin, tags = ['chat:mention']) => t.room.push('Hello?', { tags, origin });

describe.each(ROUTED)('the route of a turn in %s mode', (proseRouting) => {
  test('is the one conversation that woke it, thread and all', async () => {
    const t = await stage({ proseRouting });
    await t.play(['In the thread.'], t.mentions('general/t1'));
    await t.play(['At the top.'], t.mentions('general'));
    expect(t.room.lines).toEqual(['general/t1: In the thread.', 'general: At the top.']);
    expect(t.room.sent('channels/publish').map(({ threadId }) => threadId)).toEqual(['t1', null]);
  });

  test('leaves out ambient wakes if any was addressed, and answers the newest addressed message', async () => {
    const t = await stage({ proseRouting, ...WAKE_ON_ALL });
    const { room } = t;
    const addressed = () => room.message('general', 'You?', { addressed: true });
    await t.play(['Yes.'], () =>
      room.batch(addressed(), addressed(), room.message('general', 'Hm'), room.message('ops', 'Lunch?')),
    );
    expect(room.lines).toEqual(['general: Yes.']);
    expect(t.edges()).toEqual(['m2']);
  });

  test('counts ambient wakes when none was addressed', async () => {
    const t = await stage({ proseRouting, ...WAKE_ON_ALL });
    const chatter =
      (...channels) =>
      () =>
        t.room.batch(...channels.map((channel) => t.room.message(channel, 'Hm')));
    await t.play(['One place.'], chatter('ops', 'ops'));
    await t.play(['Two places.'], chatter('ops', 'general'));
    expect(t.room.lines).toEqual(['ops: One place.']);
    expect(t.edges()[0]).toBe('m2');
    expect(await t.drafts()).toEqual(['ambiguous held: Two places.']);
  });

  test.each([
    ['two channels', ['general', 'ops']],
    ['a thread and its root', ['general', 'general/t1']],
    ['two threads', ['general/t1', 'general/t2']],
    ['a channel and an unroutable one', ['general', 'legacy']],
  ])('is held between %s', async (_, places) => {
    const t = await stage({ proseRouting });
    await t.play(['For whom?'], t.mentions(...places));
    expect(t.room.lines).toEqual([]);
    expect(await t.drafts()).toEqual(['ambiguous held: For whom?']);
  });

  test("is held between two servers' channels of one id, and otherwise keeps to its server", async () => {
    const { other, mcpServers } = otherServer();
    const t = await stage({ proseRouting }, { mcpServers });
    await t.play(['Over here.'], () => other.mention('general'));
    await t.host.pause('ada');
    await Promise.all([t.room.mention('general'), other.mention('general')]);
    await t.play(['For whom?'], () => t.host.resume('ada'));
    expect([t.room.lines, other.lines]).toEqual([[], ['general: Over here.']]);
    expect(await t.drafts()).toEqual(['ambiguous held: For whom?']);
  });
});

test('a fork speaks at home', async () => {
  const t = await stage({ forks: true });
  t.model.otherwise = ({ text }) => (text.includes('thread t1') ? 'Thread.' : 'Ops.');
  await t.play([], t.mentions('general/t1', 'ops'));
  expect(t.room.lines.sort()).toEqual(['general/t1: Thread.', 'ops: Ops.']);
  expect(t.traced('turn:route').map(({ state }) => state)).toEqual(['deliberate', 'deliberate']);
});

describe('an unroutable conversation', () => {
  const UNROUTABLE = [
    ['an undeclared channel', (t) => t.room.mention('legacy'), 'does not declare'],
    ['a thread of a channel that has none', (t) => t.mentions('ops/t1')(), 'cannot post into a thread'],
    ['an inbound channel', (t) => t.room.mention('news'), 'only receives'],
    ['an unregistered channel', (t) => push(t, { mcplChannelId: 'gone' }), 'has not registered'],
    ['a push that names only an author', (t) => push(t, { authorId: 'u1' }), 'no registered channel'],
    ['a push that names only a thread', (t) => push(t, { threadId: 't1' }), 'no registered channel'],
    ['a push that names only a raw id', (t) => push(t, { channelId: 'raw-ops' }), 'no registered channel'],
  ];

  test.each(UNROUTABLE)('is no route, and the model is told why and what sends there: %s', async (_, wake, why) => {
    const t = await stage();
    await t.room.say('general', 'This is the fallback.');
    await t.play(['Kept.'], () => wake(t));
    expect(t.room.sent('channels/publish')).toEqual([]);
    expect(await t.drafts()).toEqual(['no-destination held: Kept.']);
    expect(t.told('routing')).toEqual([saying(why, 'chat--send_message')]);
  });

  test.each(UNROUTABLE)('still competes: %s', async (_, wake) => {
    const t = await stage();
    await t.host.pause('ada');
    await wake(t);
    await t.room.mention('general');
    await t.play(['Kept.'], () => t.host.resume('ada'));
    expect(await t.drafts()).toEqual(['ambiguous held: Kept.']);
  });
});

test("a server's last registration stands while it is away, across a restart too", async () => {
  const t = await stage();
  await t.room.say('ops', 'Hm');
  t.room.offline();
  await t.restart();
  await t.begin(['Back yet?'], () => t.host.nudge('ada'));
  expect(t.told('routing')).toEqual([saying('fallback', OPS)]);
  t.room.online();
  await t.settle(10_000);
  expect(t.room.lines).toEqual(['ops: Back yet?']);
});

describe('with legacyPublish', () => {
  const legacy = () => stage({}, { server: { legacyPublish: true } });

  test("an undeclared channel's root is sent no threadId and needs no echo, and a declared one is as before", async () => {
    const t = await legacy();
    await t.play(['Old.'], t.mentions('legacy'));
    await t.play(['New.'], t.mentions('ops'));
    for (const method of ['channels/publish', 'channels/outgoing/chunk', 'channels/outgoing/complete'])
      expect(t.room.sent(method).map(({ threadId }) => threadId)).toEqual([undefined, null]);
    expect(await t.drafts()).toEqual([]);
  });

  test('a thread is still never answered at the root', async () => {
    const t = await legacy();
    await t.play(['Kept.'], t.mentions('legacy/t1'));
    expect(await t.drafts()).toEqual(['no-destination held: Kept.']);
  });

  test('a raw id is matched only while one channel has that address', async () => {
    const t = await legacy();
    await t.play(['Matched.'], () => push(t, { channelId: 'raw-legacy' }));
    await t.room.setChannel({ id: 'twin', rawId: 'raw-legacy', target: 'none' });
    await t.play(['Kept.'], () => push(t, { channelId: 'raw-legacy' }));
    expect(t.room.lines).toEqual(['legacy: Matched.']);
    expect(await t.drafts()).toEqual(['no-destination held: Kept.']);
  });
});

describe('the fallback', () => {
  test.each([
    ['a heartbeat', (t) => t.heartbeat()],
    ['a nudge', (t) => t.host.nudge('ada')],
  ])('takes %s to the last conversational message, with no reply edge', async (_, wake) => {
    const t = await stage();
    await t.room.say('ops', 'Older');
    await t.room.say('general', 'Newer', { thread: 't1' });
    await t.restart();
    await t.play(['Reminder.'], () => wake(t));
    expect(t.room.lines).toEqual(['general/t1: Reminder.']);
    expect(t.edges()).toEqual([null]);
    expect(t.told('routing')).toEqual([saying('fallback', '#general (chat / general, thread t1)')]);
  });

  test('is not moved by a reaction, an edit, a deletion, a system marker, an echo or a repeat', async () => {
    const t = await stage();
    await t.room.say('ops', 'Older', { messageId: 'once' });
    await t.room.say('general', 'Newer');
    for (const kind of ['reaction', 'edited', 'deleted', 'system', 'from-self'])
      await t.room.say('ops', kind, { tags: [`chat:${kind}`] });
    await t.room.say('ops', 'Older', { messageId: 'once' });
    await t.play(['Reminder.'], t.heartbeat);
    expect(t.room.lines).toEqual(['general: Reminder.']);
  });

  test.each([
    ['there has been no message', {}, []],
    ['it is turned off', { fallback: 'none' }, ['general']],
    ['the last message is unroutable', {}, ['general', 'legacy']],
  ])('gives no route when %s', async (_, agent, channels) => {
    const t = await stage(agent);
    for (const channel of channels) await t.room.say(channel, 'Hm');
    await t.play(['Kept.'], t.heartbeat);
    expect(await t.drafts()).toEqual(['no-destination held: Kept.']);
    expect(t.turns()).toEqual(['message']);
  });

  test('is not used for a reaction, which names a conversation but is no candidate', async () => {
    const t = await stage({ wake: [{ match: { tagsAny: ['chat:reaction'] }, behavior: 'wake' }] });
    await t.room.say('general', 'Hm');
    await t.play(['Kept.'], () => t.room.say('general', '+1', { tags: ['chat:reaction', 'chat:mention'] }));
    expect(await t.drafts()).toEqual(['no-destination held: Kept.']);
    expect(t.told('routing')).toEqual([saying('no conversation')]);
  });

  test('does not compete with a message that wakes the same turn', async () => {
    const t = await stage();
    await t.host.pause('ada');
    await t.room.mention('dm');
    await t.room.say('general', 'Hm');
    await t.heartbeat();
    await t.play(['Hello.'], () => t.host.resume('ada'));
    expect(t.room.lines).toEqual(['dm: Hello.']);
    expect(t.told('routing')).toEqual([`Your plain text goes to ${DM}.`]);
  });
});

describe('a local surface', () => {
  test.each(MODES)('is answered there in %s mode, and nothing is published', async (proseRouting) => {
    const t = await stage({ proseRouting });
    await t.room.say('general', 'Hm');
    t.model.script('Only you.');
    expect(await t.host.ask('ada', 'Hello?')).toBe('Only you.');
    expect([t.room.lines, t.chunks(), await t.drafts()]).toEqual([[], [], []]);
  });

  test('competes with a channel that addresses the same turn', async () => {
    const t = await stage();
    await t.host.pause('ada');
    await t.host.send('ada', 'Hello?');
    await t.room.mention('general');
    await t.play(['For whom?'], () => t.host.resume('ada'));
    expect(await t.drafts()).toEqual(['ambiguous held: For whom?']);
    expect(t.told('routing', 1)).toEqual([saying('the local api', GENERAL)]);
  });
});
