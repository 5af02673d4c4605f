import {
  call,
  cutOff,
  DM,
  during,
  GENERAL,
  open,
  OPS,
  publish,
  read,
  ROUTED,
  saying,
  send,
  skip,
  stage,
} from './stage.ts';

describe.each(ROUTED)('what arrives during a turn in %s mode', (proseRouting) => {
  test.each([
    ['another channel', (t) => t.room.mention('dm')],
    ['a thread of the route', (t) => t.mentions('general/t1')()],
    ['an unroutable channel', (t) => t.room.mention('legacy')],
    ['a local surface', (t) => t.host.send('ada', 'Psst')],
  ])('holds later words to the end of the turn when it is addressed from %s', async (_, arrive) => {
    const t = await stage({ proseRouting });
    await t.play([during(() => arrive(t), 'Before.'), during(() => t.room.mention('general'), 'Second.'), 'Third.']);
    expect(t.room.lines).toEqual(['general: Before.']);
    expect(await t.drafts()).toEqual(['ambiguous held: Second.', 'ambiguous held: Third.']);
    expect(t.turns()).toEqual(['message', 'follow-up']);
  });

  test.each([
    ['chatter elsewhere', (t) => t.room.say('ops', 'News')],
    ['more from the route', (t) => t.room.mention('general', 'News')],
    ['a reaction that addresses it', (t) => t.room.say('ops', 'News', { tags: ['chat:reaction', 'chat:mention'] })],
    ['a push that names no conversation', (t) => t.room.push('News', { tags: ['chat:mention'] })],
  ])('is shown, wakes nobody again and changes nothing when it is %s', async (_, arrive) => {
    const t = await stage({ proseRouting });
    await t.play([during(() => arrive(t)), 'Done.']);
    expect(t.model.requests[1].tail).toContain('> News');
    expect(t.room.lines).toEqual(['general: Done.']);
    expect(t.turns()).toEqual(['message']);
  });

  test('gets its own turn if no request has included it', async () => {
    const t = await stage({ proseRouting });
    await t.play([async () => (await t.room.mention('ops'), 'For general.'), 'For ops.']);
    expect(t.room.lines).toEqual(['general: For general.', 'ops: For ops.']);
  });

  test('holds a fallback too', async () => {
    const t = await stage({ proseRouting });
    await t.room.say('general', 'Hm');
    await t.play([during(() => t.room.mention('dm')), 'Kept.'], t.heartbeat);
    expect(await t.drafts()).toEqual(['ambiguous held: Kept.']);
    expect(t.told('routing', 2)).toEqual([saying(GENERAL, 'the last message', DM, 'addressed')]);
  });

  test('gives no route to a turn that had none, but gives one to its follow-up', async () => {
    const t = await stage({ proseRouting });
    await t.play([during(() => t.room.mention('dm')), 'Kept.', 'For Noor.'], t.heartbeat);
    expect(await t.drafts()).toEqual(['no-destination held: Kept.']);
    expect(t.told('routing', 3)).toEqual([`Your plain text goes to ${DM}.`]);
    expect(t.room.lines).toEqual(['dm: For Noor.']);
  });
});

describe('an engaged conversation', () => {
  const inThread = publish('Sent.', { channelId: 'general', threadId: 't1' });
  const byTool = (channelId) => call('chat--send_message', { channelId, content: 'Sent.' });

  test.each([
    ['a publish holds the route when answered in its thread', inThread, undefined, 't1', 'ambiguous'],
    ['a publish does not engage the root', inThread, undefined, undefined, 'explicit-send'],
    ['a publish does not engage another thread', inThread, undefined, 't2', 'explicit-send'],
    ['a publish in doubt engages', inThread, 'no-echo', 't1', 'ambiguous'],
    ["a server's send engages every thread", byTool('general'), undefined, 't2', 'ambiguous'],
    ["a server's send engages by raw id", byTool('raw-general'), undefined, undefined, 'ambiguous'],
    ["a server's send engages no other channel", byTool('ops'), undefined, undefined, 'explicit-send'],
  ])('%s', async (_, sending, fault, thread, reason) => {
    const t = await stage();
    if (fault) t.room.failNextPublish(fault);
    await t.play([[sending], during(() => t.room.say('general', 'Hm', { thread })), 'Later.'], t.mentions('dm'));
    expect((await t.drafts()).at(-1)).toBe(`${reason} held: Later.`);
  });

  test('a resend engages its conversation', async () => {
    const t = await stage();
    await t.play([['Kept.', send], [skip]]);
    await t.play([t.onDrafts('resend', [1], { destination: '#ops' }), during(() => t.room.say('ops', 'Hm')), 'Later.']);
    expect((await t.drafts()).at(-1)).toBe('ambiguous held: Later.');
    expect(t.told('routing', 5)).toEqual([saying(OPS, 'someone wrote there after you did')]);
  });

  test.each([
    ['a publish that failed', inThread],
    ["a server's send that failed", call('chat--send_message', { channelId: 'general', content: '' })],
    ['a tool that is no send', call('chat--read', { channelId: 'general' })],
  ])('%s engages nothing', async (_, sending) => {
    const t = await stage();
    if (sending === inThread) t.room.failNextPublish('refuse');
    await t.play([[sending], during(() => t.room.say('general', 'Hm', { thread: 't1' })), 'Later.'], t.mentions('dm'));
    expect(t.room.lines).toEqual(['dm: Later.']);
  });

  test('lasts only for its turn', async () => {
    const t = await stage();
    await t.play([[send], []]);
    await t.play([during(() => t.room.say('ops', 'Hm')), 'Later.']);
    expect(t.room.lines).toEqual(['ops: Sent.', 'general: Later.']);
  });
});

describe.each(ROUTED)('channel_open in %s mode', (proseRouting) => {
  test('moves only later words, wherever in its round it stands, and only for its turn', async () => {
    const t = await stage({ proseRouting });
    await t.play([['One.', open('ops'), 'Two.'], 'Three.']);
    await t.play(['Four.']);
    expect(t.room.lines).toEqual(['general: One.', 'general: Two.', 'ops: Three.', 'general: Four.']);
    expect(t.told('routing', 2)).toEqual([`Your plain text goes to ${OPS}.`]);
  });

  test('ends a hold, and no arrival suspends its place', async () => {
    const t = await stage({ proseRouting });
    await t.play([[open('ops')], during(() => t.room.mention('dm')), 'Chosen.'], t.mentions('general', 'general/t1'));
    expect(t.room.lines).toEqual(['ops: Chosen.']);
  });

  test('selects the top level unless it names a thread, and each call overrides the last', async () => {
    const t = await stage({ proseRouting });
    const rounds = [[open('general')], ['Top.', open('general', { threadId: 't2' })], 'Thread.'];
    await t.play(rounds, t.mentions('general/t1'));
    expect(t.room.lines).toEqual(['general: Top.', 'general/t2: Thread.']);
  });

  test('gives a route to a turn that had none', async () => {
    const t = await stage({ proseRouting });
    await t.play([[open('ops')], 'Here.'], t.mentions('legacy'));
    expect(t.room.lines).toEqual(['ops: Here.']);
  });

  test.each([
    ['skip_reply', call('skip_reply')],
    ['sleep', call('sleep', { seconds: 1, announce: false })],
  ])('beside %s is what the turn ends with', async (_, ending) => {
    const t = await stage({ proseRouting });
    await t.begin([[open('attic'), ending], 'There.']);
    await t.settle(1000);
    await t.play([], () => t.host.unstick('ada'));
    expect(t.room.lines).toEqual(['attic: There.']);
  });

  test('written last in its round wins, though its result comes first', async () => {
    const t = await stage({ proseRouting });
    t.room.on('channels/open', async (_, usual) => (await t.until(() => t.traced('tool:completed').length), usual()));
    await t.play([[open('attic'), open('ops')], 'Here.']);
    expect(t.room.lines).toEqual(['ops: Here.']);
  });

  test.each([
    ['setSpeechTarget is false', open('attic', { setSpeechTarget: false }), 'is open.'],
    ['the channel is unroutable', open('legacy'), 'does not declare'],
    ['the thread is unroutable', open('ops', { threadId: 't1' }), 'cannot post into a thread'],
    ['the channel is unknown', open('gone'), 'Error: No channel has the id "gone"'],
    ['a selector is blank', open('ops', { threadId: ' ' }), 'threadId: Must not be blank'],
  ])('sets nothing when %s', async (_, opening, result) => {
    const t = await stage({ proseRouting });
    await t.play([[opening], 'Here.']);
    expect(t.room.lines).toEqual(['general: Here.']);
    expect(t.results(2)).toEqual([saying(result)]);
  });
});

test('a channel_open whose result comes after its turn has ended does not move the next turn', async () => {
  const t = await stage();
  t.room.on('channels/open', async (_, usual) => (await t.model.requested(2), usual()));
  await t.begin([[open('attic')]]);
  await t.host.abort('ada');
  await t.play([during(() => t.until(() => t.traced('tool:dropped').length)), 'Here.']);
  expect(t.room.lines).toEqual(['general: Here.']);
});

test('words that wait in the queue are moved by no later hold or channel_open', async () => {
  const t = await stage();
  const first = t.room.holdNextPublish();
  await t.begin([['One.', read], during(() => t.room.mention('dm'), 'Two.'), [open('ops')], 'Three.']);
  first.release();
  await t.settle();
  expect(t.room.lines).toEqual(['general: One.', 'general: Two.', 'ops: Three.']);
});

describe.each([
  ['a retry', (t, before, after) => t.play([...before, cutOff('Lost.'), ...after])],
  ['a restart', (t, before, after) => interrupted(t, before, after, false)],
  ['a crash', (t, before, after) => interrupted(t, before, after, true)],
])('after %s, the turn keeps', (_, across) => {
  test('its chosen route and its receipt so far', async () => {
    const t = await stage();
    await across(t, [['One.', open('ops')]], ['Two.']);
    await t.play([]);
    expect(t.room.lines).toEqual(['general: One.', 'ops: Two.']);
    expect(t.told('delivered')).toEqual([`Your earlier text: posted to ${GENERAL}; posted to ${OPS}.`]);
  });

  test('its hold', async () => {
    const t = await stage();
    await across(t, [during(() => t.room.mention('dm'))], ['Kept.']);
    expect(await t.drafts()).toEqual(['ambiguous held: Kept.']);
  });

  test.each([
    ['pin', '>>>#ops', ['ops: Later.'], []],
    ['privacy', '>>>skip_reply', [], []],
    ['bad target', '>>>#gone', [], ['no-destination held: Later.']],
  ])('its %s', async (_, envelope, lines, drafts) => {
    const t = await stage({ proseRouting: 'hybrid' });
    await across(t, [[envelope, read]], ['Later.']);
    expect([t.room.lines, await t.drafts()]).toEqual([lines, drafts]);
  });

  test('its silence and what it has engaged', async () => {
    const t = await stage();
    await across(t, [[send]], [during(() => t.room.say('ops', 'Hm'), 'Silenced.'), 'Held.']);
    expect(await t.drafts()).toEqual(['explicit-send held: Silenced.', 'ambiguous held: Held.']);
  });
});

async function interrupted(t, before, after, crashes) {
  await t.begin([...before, () => new Promise(() => {}), ...after]);
  if (crashes) await t.crash();
  await t.restart();
  await t.settle();
}

test('a silent tick gets no route from channel_open, and no further turn from a !', async () => {
  const t = await stage({ proseRouting: 'hybrid' });
  await t.play([['>>>#ops ! Private.', open('ops')], [publish('No.')], []], () => t.room.heartbeat({ silent: true }));
  expect([t.room.lines, t.turns()]).toEqual([[], ['tick']]);
  expect(t.results(3)).toEqual([saying('Error: ', 'no route')]);
});

test('a turn with no route gives channel_publish no default, though its channel has become routable', async () => {
  const t = await stage();
  const changes = () => Promise.all([t.room.mention('dm'), t.room.setChannel({ id: 'legacy', target: 'root' })]);
  await t.play([during(changes), [publish('For whom?')], []], t.mentions('legacy'));
  expect([t.room.lines, t.results(3)]).toEqual([[], [saying('Error: ')]]);
});

test("a publish to a channel's root does not narrow what a server's send engages there", async () => {
  const t = await stage();
  const byTool = call('chat--send_message', { channelId: 'general', content: 'Sent.' });
  const reply = during(() => t.room.say('general', 'Hm', { thread: 't1' }));
  await t.play([[send], [publish('Sent.', { channelId: 'general' })], [byTool], reply, 'Later.'], t.mentions('dm'));
  expect(await t.drafts()).toEqual(['ambiguous held: Later.']);
});

test('prose engages nothing', async () => {
  const t = await stage({ proseRouting: 'hybrid' });
  await t.play([['>>>#ops Said.', read], during(() => t.room.say('ops', 'Hm')), [skip]]);
  expect(t.traced('turn:route').map(({ state }) => state)).toEqual(['inferred']);
});
