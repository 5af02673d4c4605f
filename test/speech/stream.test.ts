import { call, cutOff, during, httpError, otherServer, publish, read, stage, stalled } from './stage.ts';

const hybrid = { proseRouting: 'hybrid' };
const phases = (t) => t.room.sent('inference/lifecycle').map(({ phase }) => phase);

test('a chunk follows its receipt, and the complete follows the last publish of a stream that has ended', async () => {
  const t = await stage();
  const [first, second] = [t.room.holdNextPublish(), t.room.holdNextPublish()];
  await t.begin([[' One. ', read], 'Two.']);
  await t.clock.advance(2000);
  expect([t.chunks(), t.completes(), t.traced('turn:ended').length]).toEqual([[], [], 1]);
  first.release();
  await t.clock.advance(0);
  expect([t.chunks(), t.completes()]).toEqual([['general: One.'], []]);
  second.release('refuse');
  await t.settle();
  expect([t.chunks(), t.completes()]).toEqual([['general: One.'], ['general: One.']]);
});

test('one index rises across channels, and each channel gets one complete of its deltas joined', async () => {
  const t = await stage(hybrid);
  await t.play([['One.\n>>>#ops Two.', read], '>>>#general Three.']);
  const [{ inferenceId }] = t.traced('inference:started');
  const at = (channelId) => ({ inferenceId, conversationId: 'ada', channelId, threadId: null });
  expect(t.room.sent('channels/outgoing/chunk')).toEqual([
    { ...at('general'), index: 0, delta: 'One.' },
    { ...at('ops'), index: 1, delta: 'Two.' },
    { ...at('general'), index: 2, delta: '\n\nThree.' },
  ]);
  expect(t.room.sent('channels/outgoing/complete')).toEqual([
    { ...at('general'), content: [{ type: 'text', text: 'One.\n\nThree.' }] },
    { ...at('ops'), content: [{ type: 'text', text: 'Two.' }] },
  ]);
  expect(t.room.sent('inference/lifecycle')).toMatchObject([
    { inferenceId, phase: 'started' },
    { inferenceId, phase: 'completed' },
  ]);
});

test('a message that follows a failed one starts its channel with no blank line', async () => {
  const t = await stage();
  t.room.failNextPublish('refuse');
  await t.play([['One.', read], 'Two.']);
  expect([t.chunks(), t.completes()]).toEqual([['general: Two.'], ['general: Two.']]);
});

test('only the server that took the publish hears it', async () => {
  const { other, mcpServers } = otherServer();
  const t = await stage({}, { mcpServers });
  await t.play(['Hello.'], () => other.mention('general'));
  expect([t.chunks(), t.completes()]).toEqual([[], []]);
  expect(other.sent('channels/outgoing/chunk')).toMatchObject([{ delta: 'Hello.' }]);
});

test.each([
  ['a thread', 't1', {}],
  ['a server that does not stream', null, { deny: ['channels.streaming'] }],
])('prose for %s is not streamed, and the traces report it all the same', async (_, threadId, server) => {
  const t = await stage({}, { server });
  await t.play([['One.', read], 'Two.'], () => t.room.mention('general', 'Hello?', { thread: threadId ?? undefined }));
  const place = { agentName: 'ada', serverId: 'chat', channelId: 'general', threadId };
  expect([t.chunks(), t.completes()]).toEqual([[], []]);
  expect(t.traced('inference:published')).toMatchObject([
    { ...place, index: 0, text: 'One.', messageId: 'p1' },
    { ...place, index: 1, text: '\n\nTwo.', messageId: 'p2' },
  ]);
  expect(t.traced('inference:published_complete')).toMatchObject([{ ...place, text: 'One.\n\nTwo.' }]);
  expect(t.traced('mcpl:speech-routed')).toMatchObject([place, place]);
});

test('a publish, a resend and an announcement are not streamed, and only the announcement is routed speech', async () => {
  const t = await stage();
  await t.play([['Kept.', publish('Tool.')], t.onDrafts('resend', [1]), []]);
  await t.play([[call('sleep', { seconds: 1, message: 'Away.' })]]);
  expect(t.room.lines).toEqual(['general: Tool.', 'general: Kept.', 'general: Away.']);
  expect([t.chunks(), t.completes(), t.traced('inference:published')]).toEqual([[], [], []]);
  expect(t.traced('mcpl:speech-routed')).toMatchObject([{ messageId: 'p3' }]);
});

test('the tokens are the text as written, private words and markers included', async () => {
  const t = await stage(hybrid);
  await t.play(['>>>skip_reply Not for voicing.']);
  expect(
    t
      .traced('inference:tokens')
      .map(({ text }) => text)
      .join(''),
  ).toBe('>>>skip_reply Not for voicing.');
  expect(t.traced('inference:published')).toEqual([]);
});

test.each([
  ['an abort', stalled(), (t) => t.host.abort('ada'), 'aborted'],
  ['an error', httpError(401), () => undefined, 'failed'],
  ['a stop', stalled(), (t) => t.stop(), 'aborted'],
])('%s completes the stream once, after the publish that was under way', async (_, round, end, phase) => {
  const t = await stage();
  const held = t.room.holdNextPublish();
  await t.begin([['One.', read], round]);
  const ended = end(t);
  await t.until(() => t.traced(`inference:${phase}`).length);
  expect(t.completes()).toEqual([]);
  held.release();
  await ended;
  await t.settle();
  expect([t.chunks(), t.completes(), phases(t)]).toEqual([['general: One.'], ['general: One.'], ['started', phase]]);
});

test('a retry completes the old stream and begins another, whose index and text start afresh', async () => {
  const t = await stage();
  await t.play([['One.', read], cutOff('Lost.'), 'Two.']);
  const [first, second] = t.traced('inference:started').map(({ inferenceId }) => inferenceId);
  expect(first).not.toBe(second);
  expect(t.room.sent('channels/outgoing/chunk')).toMatchObject([
    { inferenceId: first, index: 0, delta: 'One.' },
    { inferenceId: second, index: 0, delta: 'Two.' },
  ]);
  expect(t.completes()).toEqual(['general: One.', 'general: Two.']);
  const lifeOf = (id) =>
    t.room.sent('inference/lifecycle').flatMap(({ inferenceId, phase }) => (inferenceId === id ? phase : []));
  expect([lifeOf(first), lifeOf(second)]).toEqual([
    ['started', 'failed'],
    ['started', 'completed'],
  ]);
});

test.each([
  ['undeclared', (room) => room.setChannel({ id: 'general', target: 'none' })],
  ['removed', (room) => room.removeChannel('general')],
])('a stream ends in its channel though that has since been %s', async (_, change) => {
  const t = await stage();
  await t.play([
    ['One.', read],
    during(() => t.room.until(() => t.chunks().length).then(() => change(t.room))),
    'Two.',
  ]);
  expect(t.room.sent('channels/outgoing/complete')).toMatchObject([
    { channelId: 'general', threadId: null, content: [{ text: 'One.' }] },
  ]);
  expect(await t.drafts()).toEqual(['bounced held: Two.']);
});

test('the complete that a crash left owed is sent on reconnect, and not again after that', async () => {
  const t = await stage();
  await t.begin([['One.', read], stalled()]);
  await t.crash();
  expect(t.completes()).toEqual([]);
  await t.restart();
  await t.settle();
  await t.restart();
  const [{ inferenceId }] = t.room.sent('channels/outgoing/chunk');
  expect(t.room.sent('channels/outgoing/complete')).toMatchObject([{ inferenceId, content: [{ text: 'One.' }] }]);
});

test('a complete waits for a server that is away', async () => {
  const t = await stage();
  await t.play([['One.', read], async () => (await t.room.until(() => t.chunks().length), t.room.offline(), [])]);
  t.room.online();
  await t.settle(10_000);
  expect(t.completes()).toEqual(['general: One.']);
});

test('a stream keeps naming its channel as it began to, whatever has been declared since', async () => {
  const t = await stage({}, { server: { legacyPublish: true } });
  const declare = () =>
    t.room.until(() => t.chunks().length).then(() => t.room.setChannel({ id: 'legacy', target: 'root' }));
  await t.play([['One.', read], during(declare), 'Two.'], t.mentions('legacy'));
  expect(t.room.sent('channels/outgoing/chunk').map(({ threadId }) => threadId)).toEqual([undefined, undefined]);
  expect(t.completes()).toEqual(['legacy: One.\n\nTwo.']);
});

test("a later stream's complete waits neither for an earlier stream's publish nor for an announcement", async () => {
  const { other, mcpServers } = otherServer();
  const t = await stage(hybrid, { mcpServers });
  other.holdNextPublish();
  const sleep = call('sleep', { seconds: 1 });
  await t.begin([['>>>#lobby Stuck.', read], cutOff(), ['>>>#general Two.\n>>>#lobby', sleep]]);
  await t.clock.advance(1);
  expect([other.lines, t.completes()]).toEqual([[], ['general: Two.']]);
});
