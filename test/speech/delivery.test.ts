import { ScriptedModel } from '../../testing/index.ts';
import {
  ATTIC,
  call,
  during,
  GENERAL,
  NOW_SILENT,
  OPS,
  otherServer,
  publish,
  read,
  rpcError,
  saying,
  send,
  stage,
  WAKE_ON_ALL,
} from './stage.ts';

test('prose, a publish, a resend and an announcement each name their place', async () => {
  const t = await stage();
  await t.play(
    [['Prose.', read], ['Kept.', publish('Tool.', { channelId: 'ops' })], t.onDrafts('resend', [1]), []],
    t.mentions('general/t1'),
  );
  await t.play([[call('sleep', { seconds: 1, message: 'Away.' })]]);
  expect(
    t.room.sent('channels/publish').map(({ channelId, threadId, content }) => [channelId, threadId, content]),
  ).toEqual([
    ['general', 't1', [{ type: 'text', text: 'Prose.' }]],
    ['ops', null, [{ type: 'text', text: 'Tool.' }]],
    ['general', 't1', [{ type: 'text', text: 'Kept.' }]],
    ['general', null, [{ type: 'text', text: 'Away.' }]],
  ]);
});

describe.each([
  ['locus', ''],
  ['hybrid', '>>>#general '],
  ['explicit', '>>#general '],
])('prose in %s mode', (proseRouting, to) => {
  test('that the server refuses is a held draft, and is told with its place in one follow-up', async () => {
    const t = await stage({ proseRouting });
    t.room.failNextPublish('refuse');
    await t.play([`${to}Hello.`]);
    expect([await t.drafts(), t.turns(), t.chunks()]).toEqual([['bounced held: Hello.'], ['message', 'follow-up'], []]);
    expect(t.traced('mcpl:speech-route-failed')).toMatchObject([{ channelId: 'general', outcome: 'failed' }]);
    expect(t.told('send-failed', 2)).toEqual([saying('not posted', GENERAL, 'The room refused it', 'draft D1')]);
  });

  test.each(['error', 'lose-receipt', 'disconnect', 'no-echo', 'wrong-echo', 'partial'])(
    'that meets "%s" is unconfirmed, is never sent again, and is never called unsent',
    async (fault) => {
      const t = await stage({ proseRouting });
      t.room.failNextPublish(fault);
      await t.begin([`${to}Hello.`]);
      await t.settle(60_000);
      await t.restart();
      expect([await t.drafts(), t.turns(), t.chunks()]).toEqual([['bounced unconfirmed: Hello.'], ['message'], []]);
      await t.play([]);
      expect(t.room.sent('channels/publish')).toHaveLength(1);
      expect(t.told('send-failed')).toEqual([saying(GENERAL, 'may have been posted', 'D1')]);
      expect(t.model.requests[1].tail).not.toMatch(/not posted|not sent|unsent/);
    },
  );
});

test.each([
  [undefined, 'delivered', 'was posted'],
  ['refuse', 'held', 'failed'],
  ['no-echo', 'unconfirmed', undefined],
])('a late receipt with the fault "%s" leaves its draft %s', async (fault, state, notice) => {
  const t = await stage();
  const held = t.room.holdNextPublish();
  await t.begin(['Hello.']);
  await t.settle(60_000);
  held.release(fault);
  await t.settle();
  expect([await t.drafts(), t.chunks()]).toEqual([[`bounced ${state}: Hello.`], []]);
  await t.play([]);
  expect(t.told('drafts')).toEqual(notice ? [saying('late receipt', 'D1', notice)] : []);
});

describe('channel_publish', () => {
  test.each([
    [{ channelId: 'legacy' }, 'does not declare'],
    [{ channelId: 'news' }, 'only receives'],
    [{ channelId: 'ops', threadId: 't1' }, 'cannot post into a thread'],
    [{ channelId: 'opz' }, `"opz". Nearest: ${OPS}`],
    [{ channelId: 'general' }, `${GENERAL}, #lobby (other / general). Give its serverId`],
    [{ channelId: 'ops', serverId: 'gone' }, '"gone". Known: chat, other'],
    [{ channelId: 'ops', serverId: 'other' }, 'No channel has the id "ops"'],
    [{ channelId: ' ' }, 'channelId: Must not be blank'],
    [{ channelId: 'ops', serverId: '' }, 'serverId: Must not be blank'],
    [{ channelId: 'ops', threadId: '' }, 'threadId: Must not be blank'],
    [{ channelId: 7 }, 'channelId: '],
    [{ serverId: 'chat' }, 'need a channelId'],
    [{ threadId: 't1' }, 'need a channelId'],
    [{ content: ' ' }, 'content: Must not be blank'],
  ])('with %j is refused before anything is sent', async (selectors, why) => {
    const { other, mcpServers } = otherServer();
    const t = await stage({}, { mcpServers });
    await t.play([[publish('No.', selectors)], []]);
    expect(t.results(2)).toEqual([saying('Error: ', why)]);
    expect([t.room.sent('channels/publish'), other.sent('channels/publish'), await t.drafts()]).toEqual([[], [], []]);
  });

  test('takes null as not given, uses the route with its thread, and reports the place', async () => {
    const t = await stage();
    const nulls = { channelId: null, serverId: null, threadId: null };
    await t.play(
      [[publish('Routed.', nulls), publish('Named.', { channelId: 'general' })], []],
      t.mentions('general/t1'),
    );
    expect(t.room.lines).toEqual(['general/t1: Routed.', 'general: Named.']);
    expect(t.results(2)).toEqual([
      `Delivered to #general (chat / general, thread t1) as message p1.${NOW_SILENT}`,
      `Delivered to ${GENERAL} as message p2.${NOW_SILENT}`,
    ]);
  });

  test.each([
    ['is held', (t) => t.mentions('general', 'ops')(), 'Several conversations'],
    ['is unroutable', (t) => t.room.mention('legacy'), 'does not declare'],
    ['has no conversation', (t) => t.heartbeat(), 'no route'],
    ['answers a surface', (t) => t.host.send('ada', 'Hello?'), 'the local api'],
  ])('with no channel is refused with the reason when the turn %s', async (_, wake, why) => {
    const t = await stage();
    await t.play([[publish('No.')], []], () => wake(t));
    expect([t.results(2), t.room.lines]).toEqual([[saying('Error: ', why)], []]);
  });

  test('that fails says so, and leaves no draft and no second notice', async () => {
    const t = await stage();
    t.room.failNextPublish('refuse');
    await t.play([[publish('No.')], []]);
    expect(t.results(2)).toEqual([saying('Error: ', 'not posted', GENERAL)]);
    expect([await t.drafts(), t.told('send-failed')]).toEqual([[], []]);
  });

  test('in doubt leaves a draft, which bars only that text in that place, and only while it stands', async () => {
    const t = await stage();
    t.room.failNextPublish('error');
    const again = publish('Maybe.');
    const others = [publish('Other.'), publish('Maybe.', { channelId: 'general', threadId: 't1' })];
    await t.play([[again], [again, ...others], t.onDrafts('dismiss', [1]), [again], []]);
    expect(t.results(2)).toEqual([saying('Error: ', GENERAL, 'may have been posted', 'D1')]);
    expect(t.results(3)[0]).toEqual(saying('Error: ', 'D1', 'confirmDuplicate'));
    expect(t.room.lines).toEqual(['general: Other.', 'general/t1: Maybe.', 'general: Maybe.']);
    expect(await t.drafts()).toEqual(['bounced dismissed: Maybe.']);
  });
});

test('nothing is sent, and nothing opened, without the grant to publish', async () => {
  const t = await stage({}, { server: { deny: ['channels.publish'] } });
  await t.play(['Kept.'], () => t.room.mention('attic'));
  expect([t.room.sent('channels/publish'), await t.drafts()]).toEqual([[], ['bounced held: Kept.']]);
  expect(t.room.sent('channels/open').map(({ channelId }) => channelId)).not.toContain('attic');
});

describe('speaking into a closed channel', () => {
  const fromAttic = (t) => () => t.room.mention('attic');

  test('opens it for good, with a notice', async () => {
    const t = await stage();
    await t.play(['Hello.'], fromAttic(t));
    await t.play([[call('channel_list', { match: 'attic' })], []]);
    expect(t.room.lines).toEqual(['attic: Hello.']);
    expect(t.told('channels', 2)).toEqual([saying(ATTIC, 'has opened it')]);
    expect(t.results(3)).toEqual([saying(`${ATTIC}: open`)]);
  });

  test.each([
    ['it does not open', () => Promise.reject(rpcError(-32024, 'Locked'))],
    [
      'it is undeclared once open',
      async (room, usual) => (await room.setChannel({ id: 'attic', target: 'none' }), usual()),
    ],
  ])('sends nothing when %s', async (_, answer) => {
    const t = await stage();
    t.room.on('channels/open', (_, usual) => answer(t.room, usual));
    await t.play(['Kept.'], fromAttic(t));
    expect([t.room.sent('channels/publish'), await t.drafts()]).toEqual([[], ['bounced held: Kept.']]);
  });
});

describe('while a publish is unanswered', () => {
  test('tools, later rounds and later turns go on, and their publishes follow one at a time, in order', async () => {
    const t = await stage();
    const first = t.room.holdNextPublish();
    await t.begin([['One.', read], 'Two.']);
    await t.begin([[publish('Three.')], []], t.mentions('ops'));
    await t.clock.advance(2000);
    expect([t.room.sent('channels/publish').length, t.model.requests.length]).toEqual([1, 3]);
    first.release();
    await t.settle();
    expect(t.room.lines).toEqual(['general: One.', 'general: Two.', 'ops: Three.']);
  });

  test('another server does not wait', async () => {
    const { other, mcpServers } = otherServer();
    const t = await stage({ proseRouting: 'hybrid' }, { mcpServers });
    t.room.holdNextPublish();
    await t.begin(['Stuck.\n>>>#lobby Through.']);
    expect([t.room.lines, other.lines]).toEqual([[], ['general: Through.']]);
  });

  test('another agent does not wait', async () => {
    const bo = new ScriptedModel().script(async () => (await stuck.reached, 'Through.'));
    const t = await stage({}, { agents: { ada: {}, bo: { model: bo } } });
    const stuck = t.room.holdNextPublish();
    await t.begin(['Stuck.']);
    expect(t.room.lines).toEqual(['general: Through.']);
  });

  test('a crash leaves the attempt in doubt, and what was queued behind it is sent once', async () => {
    const t = await stage();
    t.room.holdNextPublish();
    await t.begin([['One.', read], 'Two.']);
    await t.crash();
    await t.restart();
    await t.settle();
    expect([t.room.lines, await t.drafts()]).toEqual([['general: Two.'], ['bounced unconfirmed: One.']]);
  });

  test('a place that is removed meanwhile is not sent what was queued for it', async () => {
    const t = await stage({ proseRouting: 'hybrid' });
    const first = t.room.holdNextPublish();
    await t.begin(['One.\n>>>#ops Two.']);
    await t.room.removeChannel('ops');
    first.release();
    await t.settle();
    expect([t.room.sent('channels/publish').length, await t.drafts()]).toEqual([1, ['bounced held: Two.']]);
  });
});

describe('while its server is away', () => {
  const lost =
    (t, ...blocks) =>
    () => (t.room.offline(), blocks);

  test('prose waits, and is posted when the channel is registered again', async () => {
    const t = await stage();
    await t.begin([lost(t, 'Hello.')]);
    await t.clock.advance(3000);
    t.room.online();
    await t.settle(26_000);
    expect([t.room.lines, await t.drafts(), t.turns()]).toEqual([['general: Hello.'], [], ['message']]);
  });

  test('prose fails 30 s after the loss, and earns one continuation there when the server is back', async () => {
    const t = await stage();
    await t.begin(
      [lost(t, 'One.', call('think'), 'Two.'), [], t.onDrafts('resend', [1, 2]), []],
      t.mentions('general/t1'),
    );
    await t.clock.advance(29_999);
    expect(await t.drafts()).toEqual([]);
    await t.settle(1);
    expect([await t.drafts(), t.turns()]).toEqual([['bounced held: One.', 'bounced held: Two.'], ['message']]);
    t.room.online();
    await t.settle(120_000);
    expect(t.turns()).toEqual(['message', 'reconnect']);
    expect(t.room.lines).toEqual(['general/t1: One.', 'general/t1: Two.']);
  });

  test.each([
    ['earns a continuation if a person waits', 'mention', ['message', 'reconnect'], ['general: Now.']],
    ['earns none if nobody does', 'say', ['message'], []],
  ])("a tool's publish fails too, and %s", async (_, arrive, turns, lines) => {
    const t = await stage(WAKE_ON_ALL);
    await t.begin([lost(t, publish('No.')), [], 'Now.'], () => t.room[arrive]('general', 'Hm'));
    await t.settle(30_000);
    expect([t.results(2), t.turns()]).toEqual([[saying('Error: ', 'away')], ['message']]);
    t.room.online();
    await t.settle(120_000);
    expect([t.turns(), t.room.lines]).toEqual([turns, lines]);
    expect(t.told('wake')).toEqual(lines.map(() => saying('Send what could not be posted')));
  });

  test("a tool's publish that failed is followed up, though the server was back before the turn ended", async () => {
    const t = await stage();
    let finish;
    await t.begin([lost(t, publish('No.')), () => new Promise((resolve) => (finish = resolve)), 'Now.']);
    await t.clock.advance(30_000);
    t.room.online();
    await t.clock.advance(120_000);
    finish([]);
    await t.settle(120_000);
    expect(t.room.lines).toEqual(['general: Now.']);
  });

  test("the server's own send is known to have failed, so it silences only its round", async () => {
    const t = await stage();
    await t.begin([during(() => t.room.offline()), [send], 'That failed.']);
    t.room.online();
    await t.settle(29_000);
    expect(t.room.lines).toEqual(['general: That failed.']);
  });
});
