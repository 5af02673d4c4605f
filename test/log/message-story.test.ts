import { describeMessage } from '../../journal/story/describe-message.ts';
import { describeVerdict, verdictOnFate, verdictOnReceipt, verdictOnRequest } from '../../journal/story/verdict.ts';
import { message, place } from '../charts/drive.ts';

const ops = place('ops');
const OPS = '#ops (chat / ops)';
const step = (seq) => ({ seq, at: seq * 1000 });
const at = (seq) => `at 1970-01-01T00:00:0${seq}.000Z (step ${seq})`;

const lines = (changes) =>
  describeMessage({
    agent: 'ada',
    messageId: 'm1',
    facts: message(1, 'ops'),
    arrived: { ...step(1), agentState: 'starting' },
    decision: 'wake',
    reading: { state: 'shown', ...step(2) },
    turns: [],
    ...changes,
  }).split('\n');
const rows = (label, changes) =>
  lines(changes).flatMap((line) => (line.startsWith(`  ${label} `) ? line.slice(10) : []));

const turn = (changes) => ({
  turnId: 't1',
  causes: ['message'],
  started: step(2),
  routes: [],
  rounds: [],
  segments: [],
  incidents: [],
  usage: { inputTokens: 1200, outputTokens: 30 },
  ...changes,
});
const ended = (kind) => ({ ...step(9), ending: { kind }, text: kind });
const segment = (changes) => ({ id: 'd1', source: 'prose', written: step(3), cause: 'of this', ...changes });
const drafted = (unconfirmed = false) => ({ fate: 'drafted', draft: { reason: 'bounced', unconfirmed } });

test('a story tells what happened in the order of its steps', () => {
  const calls = [
    { name: 'think', called: step(3), result: { outcome: 'ok' } },
    { name: 'chat--ban', called: step(6), refusal: 'not-allowed' },
    { name: 'chat--read', called: step(6) },
  ];
  const told = turn({
    routes: [{ ...step(5), text: 'elsewhere' }],
    incidents: [{ ...step(4), text: 'a stop' }],
    segments: [segment({ text: 'Hi.', fate: 'published', place: ops, messageId: 'p1' })],
    rounds: [{ calls }],
    ended: ended('finished'),
  });
  expect(lines({ text: 'Hello?', turns: [told] })).toEqual([
    `Message m1 reached ada in ${OPS}`,
    '  Said    "Hello?"',
    `  Came    ${at(1)}`,
    "  Gate    wakes the agent, by the config's rule wake[0]",
    `  Read    ${at(2)}`,
    '',
    'Turn t1 (step 2), woken by a message',
    '  Wrote   "Hi."',
    `          published to ${OPS}, because of this`,
    '          It is message p1.',
    '  Call    think succeeded',
    '  Then    a stop',
    '  Route   elsewhere',
    '  Call    chat--ban was refused (not-allowed)',
    '  Call    chat--read has no result',
    '  Ended   the model finished (7000 ms, 1 request, 1,200 tokens in and 30 out)',
  ]);
});

test('a redacted story of a running turn claims neither words nor an end', () => {
  expect(lines({ facts: message(1, null, { revision: true }), decision: 'braked', turns: [turn({})] })).toEqual([
    'A revision of message m1 reached ada',
    `  Came    ${at(1)}`,
    '  Gate    stored by the loop brake: only bots had been speaking there, turn after turn',
    `  Read    ${at(2)}`,
    '',
    'Turn t1 (step 2), woken by a message',
    '  Ended   not yet (so far 0 requests, 1,200 tokens in and 30 out)',
  ]);
  expect(rows('Wrote', { turns: [turn({ segments: [segment({ fate: 'private' })] })] })).toEqual(['d1']);
  expect(rows('Wrote', { turns: [turn({ ended: ended('finished') })] })).toEqual(['no prose']);
});

test.each([
  ['own', "the default for the agent's own messages"],
  ['unscoped', 'the default for an event that names no conversation'],
  ['fork-home', 'the rule that its conversation belongs to a fork'],
])('the gate names the default %s', (rule, words) => {
  expect(rows('Gate', { decision: 'store', facts: { gate: { rule } } })).toEqual([`stored, by ${words}`]);
});

test.each([
  ['braked', { agentState: 'idle' }, 'it waits for something else to wake the agent'],
  ['wake', { agentState: 'inTurn' }, 'the agent is in a turn, and will see it at a tool boundary or after'],
  ['wake', { agentState: 'starting', running: false }, 'its turn has not started; the host is not running'],
  [
    'wake',
    { agentState: 'coolingDown' },
    "the agent is cooling down at the provider's request (`sayso nudge ada` ends that)",
  ],
])('an unread message (%s, %j) says what it waits for', (decision, now, words) => {
  expect(rows('Read', { decision, reading: { state: 'unread', ...now } })).toEqual([`not yet: ${words}`]);
});

test('a message that was only counted does not pass for read', () => {
  expect(rows('Read', { reading: { state: 'counted', ...step(2) } })).toEqual([
    `only counted, ${at(2)}: more was unread than a request shows`,
  ]);
});

test.each([
  [drafted(), undefined, 'Draft d1 began as held.'],
  [drafted(true), undefined, 'Draft d1 began as unconfirmed.'],
  [drafted(), [{ id: 'd1', state: 'held', place: ops }], 'Draft d1 is now held.'],
  [
    drafted(),
    [{ id: 'd2' }],
    'There is no draft d1 now: it has expired, or an earlier draft already held these words.',
  ],
])('a draft is told as far as it is known (%#)', (verdict, drafts, words) => {
  expect(lines({ drafts, turns: [turn({ segments: [segment(verdict)] })] }).at(-2)).toBe(`          ${words}`);
});

test('a resend that bounced is told as sent, and makes no second draft', () => {
  const turns = [turn({ segments: [segment({ source: 'resend', ...drafted() })] })];
  expect(lines({ turns }).slice(-3, -1)).toEqual(['  Sent    d1', '          drafted (bounced), because of this']);
});

test('a story ends by saying whether anything has carried it on', () => {
  const turns = [turn({ ended: ended('finished') }), turn({ ended: ended('refused') })];
  expect(lines({ turns }).slice(-2)).toEqual(['', expect.stringContaining('No turn has carried it on yet')]);
  expect(lines({ turns, more: true }).slice(-2)).toEqual(['', 'Later turns carried it on further.']);
});

describe('a verdict', () => {
  const on = (fate, via = 'route', story = {}) => describeVerdict(verdictOnFate({ fate, via }, turn(story)));

  test.each([
    ['private', 'think', 'kept private, because its round called think, and sameRoundThinkTextPolicy is "private"'],
    ['private', 'envelope', 'kept private, because an envelope addressed it to skip_reply'],
    ['private', 'silent-tick', 'kept private, because the turn was a silent tick'],
    ['private', 'disabled', 'kept private, because proseRouting is "disabled"'],
    ['withheld', 'interrupted', 'withheld, because the turn was interrupted before its round could release it'],
    [
      'withheld',
      'tool-wrapper',
      'withheld, because its round had a tool call written as text, and toolWrapperProseGuard is on',
    ],
  ])('explains prose that is %s for %s', (kind, cause, words) => {
    expect(on({ kind, cause })).toBe(words);
  });

  test('calls a post published only on a local surface, where it needs no receipt', () => {
    expect(on({ kind: 'post', place: ops }, 'pin')).toBe(
      `on its way to ${OPS}, because an earlier envelope had pinned that place`,
    );
    expect(on({ kind: 'post', place: { kind: 'surface', channelId: 'console' } })).toBe(
      "published to the local console, because that was the turn's route",
    );
    expect(describeVerdict({ fate: 'pending', cause: 'of this' })).toBe('undecided, because of this');
  });

  test('blames a bounce on its own envelope, or on the one before', () => {
    const bounced = { kind: 'draft', reason: 'bounced' };
    expect(on(bounced, 'envelope')).toMatch("because its envelope's target was missing");
    expect(on(bounced, 'pin')).toMatch('because the envelope before it had failed');
    expect(verdictOnFate({ fate: bounced, via: 'pin', segment: 'd2', draftId: 'd1' }, turn({})).draft).toEqual({
      ...drafted().draft,
      id: 'd1',
      cause: 'the envelope before it had failed',
    });
  });

  test('blames the latest send that was allowed and did not fail', () => {
    const send = (name, more = {}) => ({ name, isSend: true, ...more });
    const blamed = (...rounds) =>
      on({ kind: 'draft', reason: 'explicit-send' }, 'route', { rounds: rounds.map((calls) => ({ calls })) });
    const failed = send('c', { result: { outcome: 'failed' } });
    const idle = [{ name: 'think' }, send('d', { refusal: 'not-allowed' })];
    expect(blamed([send('a')], [send('b'), failed], idle)).toMatch(/an earlier round called the send tool b$/);
    expect(blamed([send('a')], [failed])).toMatch(/its round called the send tool c$/);
    expect(blamed([])).toMatch(/an earlier round called a send tool$/);
  });

  test.each([
    ['tool', 'failed', 'failed', undefined],
    ['resend', 'failed', 'failed', undefined],
    ['tool', 'unknown', 'drafted', drafted(true).draft],
    ['prose', 'failed', 'drafted', drafted().draft],
  ])('on a publish of %s whose outcome is %s is %s', (source, outcome, fate, draft) => {
    const verdict = verdictOnReceipt({ job: { segment: 'd1', source, place: ops }, outcome, detail: 'why' }, '');
    expect([verdict.fate, verdict.draft]).toEqual([fate, draft && { ...draft, id: 'd1', cause: verdict.cause }]);
    expect(describeVerdict(verdict)).toMatch(draft ? 'drafted (bounced), because' : 'not sent, because');
  });

  test("on a tool's promised post that failed names its draft", () => {
    const job = { segment: 'd1', source: 'tool', place: ops, promised: true };
    expect(verdictOnReceipt({ job, outcome: 'failed', detail: 'why' }, '').draft.id).toBe('d1');
  });

  test('says who asked for a publish', () => {
    expect(verdictOnRequest({ source: 'resend' }).cause).toBe('the agent resent a draft');
    expect(verdictOnRequest({ source: 'tool' }).cause).toBe('the agent called channel_publish');
  });
});
