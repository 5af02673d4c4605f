import { why } from '../../journal/why.ts';
import { describeMessage } from '../../journal/story/describe-message.ts';
import { call, httpError } from '../../testing/index.ts';
import { useRecorder } from './record.ts';

const { start } = useRecorder();

const told = async ({ host }, id = 'asked') => (await why(host, id)).map(describeMessage).join('\n\n');
const send = call('chat--send_message', { channelId: 'ops', content: 'Hi.' });

test('why names the gate, the route, the place of a post and the tool that withheld a round', async () => {
  const t = await start({ agent: { proseRouting: 'hybrid' } });
  await t.play([
    ['>>>#ops Pineapple.', call('chat--read')],
    ['SECRET', call('skip_reply')],
  ]);
  const text = await told(t);
  expect(text).toContain('Gate    wakes the agent, by the default for a message that addresses the agent');
  expect(text).toContain('Route   #general (chat / general), which woke the agent');
  expect(text).toMatch(/"Pineapple\."\n +published to #ops \(chat \/ ops\), because its envelope named that place/);
  expect(text).toMatch(/"SECRET"\n +kept private, because its round called skip_reply/);
  expect(await why(t.host, 'unheard-of')).toEqual([]);
});

test('a stored message names its rule, and later the turn that read it', async () => {
  const t = await start({ agent: { wake: [{ match: { channel: 'ops' }, behavior: 'store' }] } });
  await t.room.mention('ops', 'Hello?', { messageId: 'ruled' });
  await t.room.say('general', 'Lunch?', { messageId: 'overheard' });
  expect(await told(t, 'ruled')).toMatch(/stored, by the config's rule wake\[0\]\n.*not yet: it waits for something/);
  expect(await told(t, 'overheard')).toContain('stored, by the default for a message that does not address the agent');
  await t.play(['Yes.']);
  expect(await told(t, 'ruled')).toMatch(/stored[^]*published to #general/);
});

test('a draft is given with its id, the send that caused it, and its present state', async () => {
  const t = await start();
  await t.play([['Sending.', send], 'Sent.']);
  const [later, own] = await t.host.drafts();
  await t.host.resend(later.id, { to: '#general' });
  const text = await told(t);
  expect(text).toMatch(`its round called the send tool chat--send_message\n          Draft ${own.id} is now held.`);
  expect(text).toContain('an earlier round called the send tool chat--send_message');
  expect(text).toContain(`Draft ${later.id} is now delivered to #general (chat / general).`);
});

test('a held turn names its competitors, and the follow-up that placed the words', async () => {
  const t = await start();
  const { room } = t;
  const both = [room.message('general', 'A?', { addressed: true }), room.message('ops', 'B?', { addressed: true })];
  await t.play(['Which?', call('channel_publish', { channelId: 'ops', content: 'B.' })], () => room.batch(...both));
  const text = await told(t, 'm1');
  expect(text).toMatch(/drafted \(ambiguous\), because the route was held between #general .*; and #ops/);
  expect(text).toMatch(/Carried on by turn .* an answer that was still owed[^]*Sent +"B\."\n +published to #ops/);
});

test('an unroutable conversation and a refused publish each give their reason', async () => {
  const t = await start({ room: { channels: [{ id: 'general', target: 'none' }, { id: 'ops' }] } });
  await t.play(['Hello.']);
  expect(await told(t)).toContain(
    'none: #general (chat / general) cannot be answered, because its server does not declare',
  );
  t.room.failNextPublish('refuse');
  await t.play(['Hello.'], () => t.room.mention('ops', 'Hi?', { messageId: 'refused' }));
  expect(await told(t, 'refused')).toContain('drafted (bounced), because its publish to #ops (chat / ops) failed');
});

test('a failed turn says why, and then what carried it on, past a silent tick', async () => {
  const t = await start();
  await t.play([httpError(401, { message: 'Bad key' })]);
  expect(await told(t)).toMatch(/Ended +it failed \(fatal\).*Bad key[^]*waits for its failed turn to be tried again/);
  await t.play(['Tick.'], () => t.room.heartbeat({ silent: true }));
  await t.play(['Sorry.'], () => t.host.nudge('ada'));
  await t.play(['Unrelated.'], () => t.room.mention('general'));
  const text = await told(t);
  expect(text).toMatch(/Carried on by turn .* a turn that failed[^]*"Sorry\."\n +published to #general/);
  expect(text).not.toMatch(/Tick|Unrelated|waits for/);
  expect(text).toMatch(/The question was answered\.$/);
});

test('it tells which apologies reached the asker', async () => {
  const t = await start({ agent: { apologies: {} } });
  await t.play([httpError(401)]);
  t.room.failNextPublish('refuse');
  await t.play([], () => t.host.nudge('ada'));
  expect((await told(t)).split('\n').slice(-3)).toEqual([
    'An apology for the delay was posted.',
    'An apology for giving up could not be posted.',
    expect.stringContaining('The question was given up'),
  ]);
});

test('a message to a paused or sleeping agent says so, with the way out', async () => {
  const t = await start();
  await t.host.pause('ada');
  await t.play([]);
  expect(await told(t)).toContain('not yet: the agent is paused (`sayso resume ada` ends that)');
  await t.play([call('sleep', { seconds: 3600, announce: false })], () => t.host.resume('ada'));
  expect(await told(t)).toContain('the agent was paused when it came');
  await t.room.mention('ops', 'Awake?', { messageId: 'late' });
  expect(await told(t, 'late')).toContain('asleep until 2030-01-07T10:00:00.000Z (`sayso nudge ada` ends that)');
});

test.each([
  ['woke the agent', true],
  ['was only stored', false],
])('a message that %s and was replaced while unread was never read, but its revision was', async (_, addressed) => {
  const t = await start();
  const write = (text) => t.room.say('general', text, { messageId: 'asked', addressed, coalesce: { key: 'k' } });
  await t.host.pause('ada');
  await write('Frist?');
  await write('First?');
  await t.host.nudge('ada');
  await t.play(['Yes.'], () => t.host.resume('ada'));
  expect(await why(t.host, 'asked')).toMatchObject([
    { text: 'Noor: Frist?', reading: { state: 'withdrawn' }, turns: [] },
    { text: 'Noor: First?', reading: { state: 'shown' }, turns: [{}] },
  ]);
  expect(await told(t)).toContain('never: it was withdrawn');
});

test('a debounced message waits out its pause, and one that comes in mid-turn is read there', async () => {
  const t = await start({ agent: { wake: [{ behavior: { debounceMs: 500 } }] } });
  const interject = async () => {
    await t.room.mention('general', 'And?', { messageId: 'second' });
    return call('think');
  };
  await t.play([interject, 'Both.']);
  expect(await told(t)).toMatch(/after a pause of 500 ms.*\n.*not yet: its pause is not over/);
  await t.clock.advance(500);
  await t.idle();
  expect(await told(t, 'second')).toMatch(/in mid-turn[^]*"Both\."/);
});

test("nobody's words can add a line to the story", async () => {
  const t = await start();
  const forged = 'x\n  Gate    forged';
  await t.play([forged], () => t.room.mention('general', forged, { messageId: 'asked', author: forged }));
  expect((await told(t)).match(/^ +Gate/gm)).toHaveLength(1);
});
