import { CHART_VERSION } from '../../machines/charts.ts';
import { describeDivergence } from '../../journal/story/describe-divergence.ts';
import { describeEffect } from '../../journal/story/describe-effect.ts';
import { describeEvent } from '../../journal/story/describe-event.ts';
import { describeCauses, describeEnding, describeRoute, describeTime } from '../../journal/story/phrases.ts';
import { calling, message, place, prose, TICK } from '../charts/drive.ts';

const ops = place('ops');
const OPS = '#ops (chat / ops)';
const EPOCH = '1970-01-01T00:00:01.000Z';
const job = { segment: 'd1', place: ops, source: 'prose' };
const ids = { turnId: 't1', streamId: 't1.1', segment: 'd1', serverId: 'chat', scriptId: 's1', callId: 2 };
const failure = { kind: 'fatal', detail: 'no\nkey' };
const one = (changes) => ({ items: [message(1, 'ops', changes)] });

test.each([
  ['admitted', { items: [TICK] }, 'A silent tick arrived'],
  ['admitted', one({}), `An addressed message (m1) arrived in ${OPS}`],
  ['admitted', one({ addressed: false, messageId: null }), `A message arrived in ${OPS}`],
  ['admitted', one({ conversational: false, conversation: null }), 'An event (m1) arrived'],
  [
    'admitted',
    { ...one({ revision: true }), removed: [0] },
    `A revision (m1) arrived in ${OPS}, in place of 1 unread item`,
  ],
  ['admitted', { items: [TICK, TICK] }, '2 items arrived'],
  ['admitted', { items: [], removed: [1, 2] }, 'The connector withdrew 2 unread items'],
  ['turn-start', {}, 'Turn t1 began'],
  ['caller-told', {}, 'The program that asked was told of the failure, so it is not tried again'],
  ['bounces-settled', {}, 'Every bounced draft was settled, so none needs a wake'],
  ['boundary', { arrivals: [] }, 'The next request was put together, with 0 new messages'],
  ['round-ended', { parts: [] }, 'The model wrote nothing'],
  ['round-ended', { parts: [prose()], truncated: true }, 'The model wrote 1 segment, and hit its token limit'],
  ['round-ended', { parts: [calling('think'), calling('sleep')] }, 'The model called think, sleep'],
  ['round-refused', {}, 'The provider refused the request'],
  ['round-failed', { failure }, 'The model request failed (fatal): no key'],
  ['compacted', {}, 'The oldest history was summarised'],
  ['tool-called', { roundId: 1, call: { tool: 'think' } }, 'A script called think'],
  ['tool-called', { roundId: null, call: { serverId: 'chat', tool: 'say' } }, 'A background script called chat--say'],
  ['tool-result', { outcome: 'ok', chosen: ops }, `Call 2 succeeded, and chose ${OPS}`],
  ['tool-result', { outcome: 'failed' }, 'Call 2 failed'],
  ['tool-result', { outcome: 'doubt' }, 'Call 2 may or may not have taken effect'],
  ['script-settled', {}, 'The script of call 2 returned'],
  ['script-started', {}, 'Background script s1 started'],
  ['script-woke', {}, 'Background script s1 woke the agent'],
  ['script-ended', { wakes: false }, 'Background script s1 ended'],
  ['script-ended', { wakes: true }, 'Background script s1 ended, and woke the agent'],
  ['publish-requested', { job }, `A publish to ${OPS} was asked for`],
  ['publish-requested', { job: { ...job, source: 'resend' } }, `A resend to ${OPS} was asked for`],
  ['publish-confirmed', {}, 'chat confirmed the publish of d1'],
  ['publish-failed', { detail: 'too\nlong' }, 'The publish of d1 failed: too long'],
  ['publish-unknown', { detail: 'no\nreply' }, 'The publish of d1 may or may not have posted: no reply'],
  ['channel-closed', {}, 'The channel for d1 is closed'],
  ['server-away', {}, 'chat is away, so d1 cannot leave'],
  ['channel-ready', {}, 'The channel for d1 is ready'],
  ['server-back', {}, 'chat came back'],
  ['receipt-late', { outcome: 'failed' }, 'A late receipt says that d1 failed'],
  ['receipt-late', { outcome: 'delivered' }, 'A late receipt says that d1 was delivered'],
  ['deadline', {}, 'A timer fell due'],
  ['nudge', {}, 'The operator nudged the agent'],
  ['abort', {}, 'The turn was aborted'],
  ['pause', {}, 'The operator paused the agent'],
  ['resume', {}, 'The operator resumed the agent'],
  ['unstick', {}, 'The operator asked to unstick the agent'],
  ['checkout', { turnId: 't7' }, 'The operator moved the history to the end of turn t7'],
  ['checkout', { turnId: null }, 'The operator moved the history to before its first recorded turn'],
  ['stop', {}, 'The host began to stop'],
  ['halt', {}, "The stop's time ran out"],
  ['restored', { crashed: false }, 'The agent was restored after a stop'],
])('the event %s is put in words (%#)', (type, fields, words) => {
  expect(describeEvent({ event: { type, ...ids, ...fields } })).toBe(words);
});

test.each([
  ['gated', { decisions: [] }, 'Gate: nothing to decide'],
  ['gated', { decisions: ['store', 'braked', 'store'] }, 'Gate: stored, stored by the loop brake'],
  ['start-turn', {}, 'Start a turn'],
  ['turn-started', { causes: ['message', 'nudge'] }, 'Turn t1 was woken by a message and a nudge'],
  [
    'route',
    { route: { state: 'none', candidates: [], why: 'silent-tick' } },
    'Route: none, because a silent tick has none',
  ],
  ['prepare', {}, 'Put the next request together'],
  ['show', { items: true }, 'Show the model its notices and unread items'],
  ['show', { items: false }, 'Show the model its notices, but no items'],
  ['infer', { holdTokens: false }, 'Ask the model, in stream t1.1'],
  ['infer', { holdTokens: true }, 'Ask the model, in stream t1.1, holding its tokens back'],
  ['compact', {}, 'Summarise the oldest history'],
  ['mask', { what: 'newest' }, 'Replace the newest items and tool results with placeholders'],
  ['mask', { what: 'results' }, 'Replace the newest tool results with placeholders'],
  ['move-head', {}, 'Give the model the history that it had then, and tell it what it has sent since'],
  ['rewind', {}, 'Hide the newest exchange from the model'],
  ['interrupt', {}, 'Abandon the model request and the running tools'],
  ['run-tool', {}, 'Run call 2'],
  ['run-tool', { refusal: 'invalid' }, 'Refuse call 2 (invalid)'],
  ['fate', { fate: { kind: 'withheld', cause: 'interrupted' } }, 'Segment d1 is withheld (interrupted)'],
  ['fate', { fate: { kind: 'post', place: ops }, announcement: true }, `Announcement d1 is posted to ${OPS}`],
  ['publish', { job }, `Publish d1 to ${OPS}`],
  ['open-channel', { job }, `Open ${OPS}`],
  ['promise-post', { job }, `Keep d1 queued for ${OPS}, and let its tool go on`],
  ['await-server', { job }, 'Wait for chat to come back'],
  ['settled', { job, outcome: 'delivered', messageId: null }, `The publish of d1 to ${OPS} was delivered`],
  [
    'settled',
    { job, outcome: 'delivered', messageId: 'p1' },
    `The publish of d1 to ${OPS} was delivered as message p1`,
  ],
  [
    'settled',
    { job, outcome: 'unknown', detail: 'late' },
    `The publish of d1 to ${OPS} may or may not have posted: late`,
  ],
  ['stream-started', {}, 'Stream t1.1 started'],
  ['stream-ended', { phase: 'completed' }, 'Stream t1.1 completed'],
  ['stream-ended', { phase: 'failed', detail: 'no\nkey' }, 'Stream t1.1 failed: no key'],
  ['chunk', { index: 0, place: ops }, `Chunk 0 carries d1 to ${OPS}`],
  ['complete', { place: ops, segments: ['d1', 'd2'] }, `Complete the stream in ${OPS}, with 2 segments`],
  ['stream-drained', {}, 'Stream t1.1 owes nothing more'],
  ['turn-ended', { ending: { kind: 'finished' } }, 'Turn t1 ended: the model finished'],
  ['deadline', { at: null }, 'Clear the timer'],
  ['deadline', { at: 1000 }, `Set the timer for ${EPOCH}`],
  ['idle', {}, 'The agent is idle'],
])('the effect %s is put in words (%#)', (type, fields, words) => {
  expect(describeEffect({ type, ...ids, ...fields })).toBe(words);
});

test.each([
  [{ kind: 'round-limit' }, 'it reached the limit on rounds'],
  [{ kind: 'tool-wrapper' }, 'the model wrote a tool call as text'],
  [{ kind: 'refused' }, 'the provider refused the request'],
  [{ kind: 'aborted' }, 'it was aborted'],
  [{ kind: 'skipped', wakeAt: null }, 'the model called skip_reply'],
  [{ kind: 'skipped', wakeAt: 1000 }, `the model called skip_reply, to wake at ${EPOCH}`],
  [{ kind: 'asleep', until: 1000 }, `the model called sleep, until ${EPOCH}`],
])('the ending %j is put in words', (ending, words) => {
  expect(describeEnding(ending)).toBe(words);
});

test.each([
  ['tick', 'a silent tick'],
  ['bounce', 'prose that bounced'],
  ['again', 'its own "!"'],
  ['unstick', 'an unstick'],
  ['self-wake', 'its own timer'],
  ['script', 'a background script'],
  ['reconnect', 'a server that came back'],
])('a wake by %s is put down to %s', (cause, words) => {
  expect(describeCauses([cause])).toBe(words);
});

test.each([
  ['inherited', 'passed on by an earlier turn'],
  ['fallback', 'the fallback, where the latest message was'],
  ['home', "the fork's home"],
  ['chosen', 'chosen with channel_open'],
  ['addressed', 'where the agent was addressed in mid-turn'],
  ['engaged', 'where someone answered what the agent had just sent'],
])('a route says that its conversation was %s', (cause, words) => {
  expect(describeRoute({ state: 'inferred', candidates: [{ conversation: ops, cause }] })).toBe(`${OPS}, ${words}`);
});

test('a missing route blames a conversation only when that cannot be answered', () => {
  expect(describeRoute({ state: 'none', candidates: [] })).toBe(
    'none, because nothing that woke the agent named a conversation to answer',
  );
  expect(describeRoute({ state: 'none', candidates: [{ conversation: ops }], why: 'explicit-mode' })).toBe(
    'none, because explicit mode posts only envelopes',
  );
});

test('a time too far off for a date is written as its number', () => {
  expect(describeTime(9e15)).toBe('9000000000000000');
});

describe('a divergence', () => {
  const step = { agent: 'ada', seq: 7, event: { type: 'deadline' } };
  const lines = (how, where?) => describeDivergence({ step, chartVersion: CHART_VERSION, ...how }, where).split('\n');

  test('names its step, its place in the file and what the charts threw', () => {
    expect(lines({ kind: 'fault', fault: 'no\nround' }, 'log.jsonl:8')).toEqual([
      'Replay diverged at step 7 of ada (log.jsonl:8).',
      'Event deadline: A timer fell due.',
      'The charts threw: no round',
    ]);
  });

  test('lines up both states, and marks the fields that differ', () => {
    const recorded = { agent: 'inTurn', turn: ['runningTools'], streams: [] };
    expect(lines({ kind: 'states', recorded, replayed: { agent: 'inTurn', turn: ['done', 'held'] } })).toEqual([
      'Replay diverged at step 7 of ada.',
      'Event deadline: A timer fell due.',
      'The effects agree, but the states differ.',
      '',
      '             recorded        replayed',
      '    agent    "inTurn"        "inTurn"',
      '  ≠ turn.0   "runningTools"  "done"',
      '  ≠ streams  []              -',
      '  ≠ turn.1   -               "held"',
    ]);
  });

  test('counts effects from one, and says when one side has no more', () => {
    expect(lines({ kind: 'effect', index: 0, replayed: { type: 'deadline', at: null } }).slice(2)).toEqual([
      'Effect 1 differs.',
      '  recorded: nothing more',
      '  replayed: Clear the timer',
      '',
      '          recorded  replayed',
      '  ≠ type  -         "deadline"',
      '  ≠ at    -         null',
    ]);
  });
});
