import { call, cutOff, during, MODES, publish, read, refusal, ROUTED, rpcError, saying, send } from './stage.ts';
import { skip, stage, stalled, thought, truncated } from './stage.ts';

const think = call('think');

describe.each([
  ['locus', ''],
  ['hybrid', ''],
  ['hybrid', '>>>#general '],
  ['explicit', '>>#general '],
])('in %s mode, prose that begins "%s"', (proseRouting, to) => {
  test('is private anywhere beside skip_reply, which ends the turn and leaves earlier rounds published', async () => {
    const t = await stage({ proseRouting });
    await t.play([[`${to}Public.`, read], [`${to}Before.`, read, skip, `${to}After.`], 'Never.']);
    expect([t.room.lines, t.chunks(), await t.drafts()]).toEqual([['general: Public.'], ['general: Public.'], []]);
    expect(t.model.remaining).toBe(1);
  });

  test('is private beside both skip_reply and a send, and the send goes', async () => {
    const t = await stage({ proseRouting });
    await t.play([[`${to}Private.`, send, skip]]);
    expect([t.room.lines, await t.drafts()]).toEqual([['ops: Sent.'], []]);
  });

  test.each([
    ['public', ['general: Beside.', 'general: Next.']],
    ['private', ['general: Next.']],
  ])('follows the %s policy beside think, for that round only', async (sameRoundThinkTextPolicy, lines) => {
    const t = await stage({ proseRouting, sameRoundThinkTextPolicy });
    await t.play([[`${to}Beside.`, think], `${to}Next.`]);
    expect([t.room.lines, await t.drafts()]).toEqual([lines, []]);
  });

  test.each([
    ['is not allowed', { allowedTools: ['think'] }, [skip]],
    ['asks to wake too soon', {}, [call('skip_reply', { wake_in_seconds: 0 })]],
    ['asks to wake too late', {}, [call('skip_reply', { wake_in_seconds: 3601 })]],
    ['has arguments that do not parse', {}, [call('skip_reply', '{"reason":')]],
  ])('is private beside a skip_reply that %s, and the turn goes on', async (_, agent, calls) => {
    const t = await stage({ proseRouting, ...agent });
    await t.play([[`${to}Private.`, ...calls], `${to}Next.`]);
    expect([t.room.lines, await t.drafts()]).toEqual([['general: Next.'], []]);
    expect(t.results(2)).toEqual([saying('Error: skip_reply was not run')]);
  });

  test('goes out beside a send that is not allowed', async () => {
    const t = await stage({ proseRouting, allowedTools: ['think'] });
    await t.play([[`${to}Beside.`, send, publish('No.')], `${to}Next.`]);
    expect(t.room.lines).toEqual(['general: Beside.', 'general: Next.']);
    expect(t.results(2)).toEqual([saying('Error: ', 'not allowed'), saying('Error: ', 'not allowed')]);
  });

  test('leaves when its round ends, without waiting for the tools', async () => {
    const slow = async () => (await t.room.until(() => t.room.posts.length), 'Done.');
    const t = await stage({ proseRouting }, { room: { tools: { slow } } });
    await t.play([[`${to}Looking.`, call('chat--slow')], []]);
    expect([t.room.lines, t.results(2)]).toEqual([['general: Looking.'], ['Done.']]);
  });

  test.each([
    ['a broken stream', cutOff],
    ["a provider's refusal", refusal],
    ['an abort', stalled],
  ])('is neither posted nor drafted from a round ended by %s, whose calls do not run', async (_, ending) => {
    const t = await stage({ proseRouting });
    await t.begin([ending(`${to}Lost.`, send)]);
    await t.host.abort('ada');
    await t.settle();
    expect(t.traced('inference:tokens')).not.toEqual([]);
    expect([t.room.lines, t.chunks(), await t.drafts()]).toEqual([[], [], []]);
  });

  test('is private beside a skip_reply that the token limit cut off', async () => {
    const t = await stage({ proseRouting });
    await t.play([truncated(`${to}Private.`, call('skip_reply', { reason: 'nothing to add' })), []]);
    expect([t.room.lines, await t.drafts()]).toEqual([[], []]);
    expect(t.results(2)).toEqual([saying('Error: ', 'cut off')]);
  });
});

test('each run of prose between calls is one post, trimmed; blank runs and reasoning are none', async () => {
  const t = await stage();
  await t.play([[thought('Secret.'), '  One.\n', read, ' \n ', read, 'Two,\n\n  still two. '], []]);
  expect(t.room.lines).toEqual(['general: One.', 'general: Two,\n\n  still two.']);
});

test('reasoning in the middle of a run of prose does not split it', async () => {
  const t = await stage({ proseRouting: 'hybrid' });
  await t.play([['Try:\n```\n', thought('Secret.'), '>>>#ops is a target\n```']]);
  expect(t.room.lines).toEqual(['general: Try:\n```\n>>>#ops is a target\n```']);
});

describe.each(ROUTED)('a send in %s mode', (proseRouting) => {
  const SENDS = ['send_message', 'reply_message', 'send_dm', 'say', 'whisper', 'toot'];
  const tools = Object.fromEntries(SENDS.map((name) => [name, () => 'Done.']));

  test.each([...SENDS.map((name) => `chat--${name}`), 'channel_publish'])(
    'by %s drafts the prose of its round and of later ones, until the turn ends',
    async (name) => {
      const t = await stage({ proseRouting }, { room: { tools }, server: { sendTools: ['toot'] } });
      await t.play([['Earlier.', read], ['Beside.', call(name, { content: 'Sent.', channelId: 'ops' })], 'Later.']);
      await t.play(['Next turn.'], t.heartbeat);
      expect(t.chunks()).toEqual(['general: Earlier.', 'general: Next turn.']);
      expect(await t.drafts()).toEqual(['explicit-send held: Beside.', 'explicit-send held: Later.']);
    },
  );

  test('is a drafts resend, but no other action on drafts', async () => {
    const t = await stage({ proseRouting });
    await t.play([['Kept.', send], []]);
    await t.play([t.onDrafts('read', [1], {}, 'Reading.'), t.onDrafts('resend', [1]), 'Later.']);
    expect(t.room.lines).toEqual(['ops: Sent.', 'general: Reading.', 'general: Kept.']);
    expect((await t.drafts()).at(-1)).toBe('explicit-send held: Later.');
  });

  test.each([
    ['an addressed message from the route', (room) => room.mention('general'), undefined],
    ['chatter from the route', (room) => room.say('general', 'Hm'), undefined],
    ['an addressed message from elsewhere', (room) => room.mention('dm'), 'ambiguous'],
    ['chatter from where it sent', (room) => room.say('ops', 'Hm'), 'ambiguous'],
  ])('stops silencing once the model is shown %s', async (_, arrive, reason) => {
    const t = await stage({ proseRouting });
    await t.play([[send], during(() => arrive(t.room), 'Unseen.'), 'Seen.']);
    expect(await t.drafts()).toEqual(['explicit-send held: Unseen.', ...(reason ? [`${reason} held: Seen.`] : [])]);
    expect(t.chunks()).toEqual(reason ? [] : ['general: Seen.']);
  });

  test.each([
    ['chatter elsewhere', (room) => room.say('legacy', 'Hm')],
    ['chatter in a thread of the route', (room) => room.say('general', 'Hm', { thread: 't1' })],
    ['a reaction on the route', (room) => room.say('general', '+1', { tags: ['chat:reaction', 'chat:mention'] })],
    ['its own echo', (room) => room.say('ops', 'Sent.', { tags: ['chat:from-self'] })],
    ['a heartbeat', (room) => room.heartbeat()],
  ])('goes on silencing after %s', async (_, arrive) => {
    const t = await stage({ proseRouting });
    await t.play([[send], during(() => arrive(t.room)), 'Later.']);
    expect(await t.drafts()).toEqual(['explicit-send held: Later.']);
  });

  test('silences again after the silence has lifted', async () => {
    const t = await stage({ proseRouting });
    await t.play([during(() => t.room.mention('general'), send), ['Open.', read], [send], 'Later.']);
    expect([t.chunks(), await t.drafts()]).toEqual([['general: Open.'], ['explicit-send held: Later.']]);
  });

  test.each(
    [
      ['the host refuses its place', [publish('No.', { channelId: 'news' })]],
      ['its arguments are invalid', [call('channel_publish')]],
      ['the server has no such tool', [call('chat--say')]],
      ['the server refuses the publish', [publish('No.')], (room) => room.failNextPublish('refuse')],
      ["the server's result is an error", [call('chat--send_message', { channelId: 'gone' })]],
      ['the draft is unknown', [call('drafts', { action: 'resend', draftIds: ['d0'] })]],
    ].map(([name, calls, spoil]) => [name, calls, spoil ?? (() => undefined)]),
  )('drafts only its own round when %s', async (_, calls, spoil) => {
    const t = await stage({ proseRouting });
    spoil(t.room);
    await t.play([['Beside.', ...calls], 'That failed.']);
    expect([t.room.lines, await t.drafts()]).toEqual([['general: That failed.'], ['explicit-send held: Beside.']]);
  });

  test('that the token limit cut off is not run, and drafts its own round', async () => {
    const t = await stage({ proseRouting });
    await t.play([truncated('Beside.', send), 'That failed.']);
    expect([t.room.lines, await t.drafts()]).toEqual([['general: That failed.'], ['explicit-send held: Beside.']]);
  });

  test('that failed does not take back the silence of one that went', async () => {
    const t = await stage({ proseRouting });
    await t.play([[send], [publish('No.', { channelId: 'news' })], 'Later.']);
    expect(await t.drafts()).toEqual(['explicit-send held: Later.']);
  });

  test.each([
    ['an error response', () => Promise.reject(rpcError(-32603, 'Oops')), () => undefined],
    ['a timeout', () => new Promise(() => {}), (t) => t.clock.advance(60_000)],
    ['a lost connection', () => new Promise(() => {}), (t) => t.room.disconnect()],
    ['a restart', () => new Promise(() => {}), (t) => t.restart()],
  ])('left in doubt by %s keeps the silence', async (_, answer, then) => {
    const t = await stage({ proseRouting });
    t.room.on('tools/call', answer);
    await t.begin([[send], 'Later.']);
    await then(t);
    await t.settle();
    expect(await t.drafts()).toEqual(['explicit-send held: Later.']);
  });

  test('whose publish has an unknown outcome keeps the silence', async () => {
    const t = await stage({ proseRouting });
    t.room.failNextPublish('error');
    await t.play([[publish('Maybe.')], 'Later.']);
    expect(await t.drafts()).toEqual(['bounced unconfirmed: Maybe.', 'explicit-send held: Later.']);
  });
});

test('in explicit mode a send silences nothing', async () => {
  const t = await stage({ proseRouting: 'explicit' });
  await t.play([['>>#general Beside.', send], 'Later.']);
  expect([t.chunks(), await t.drafts()]).toEqual([['general: Beside.', 'general: \n\nLater.'], []]);
});

test.each(MODES)(
  'in %s mode a send does not silence the answer to a surface, and skip_reply does',
  async (proseRouting) => {
    const t = await stage({ proseRouting });
    t.model.script(['Sending.', send], ['Sent it.', read], ['Private.', skip]);
    expect(await t.host.ask('ada', 'Tell ops.')).toBe('Sending.\n\nSent it.');
    expect(await t.drafts()).toEqual([]);
  },
);
