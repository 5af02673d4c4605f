import { withdrawsItem } from '../../journal/story/message.ts';
import { agree } from '../../journal/story/replayer.ts';
import { readTurn, TurnReader } from '../../journal/story/turn-reader.ts';
import { calling, place, prose, usage } from '../charts/drive.ts';

const infer = { type: 'infer', streamId: 't1.1' };
const stream = (type, more = {}) => ({ type, streamId: 't1.1', ...more });
const ended = { type: 'turn-ended', ending: { kind: 'finished' } };
const posted = { type: 'fate', segment: 'd1', via: 'route', fate: { kind: 'post', place: place('ops') } };
const job = (turnId = 't1') => ({ segment: 'd1', place: place('ops'), source: 'resend', turnId });
const settled = (turnId?) => ({ type: 'settled', job: job(turnId), outcome: 'delivered', messageId: 'p1' });
const round = (...parts) => ({ type: 'round-ended', roundId: 1, parts, usage });
const later = { type: 'deadline' };

/** A reader in a turn's first request. `step` takes an event and its effects. */
function reading() {
  let seq = 1;
  const effects = [{ type: 'turn-started', turnId: 't1', causes: [] }, stream('stream-started'), infer];
  const reader = new TurnReader({ seq, at: 0, event: { type: 'turn-start' }, effects });
  const step = (event, ...effects) => (reader.read({ seq: ++seq, at: 0, event, effects }), reader.finished);
  return { story: reader.story, step };
}

test('steps that do not begin with the start of a turn are refused', () => {
  expect(() => readTurn([])).toThrow('A turn has at least one step.');
  expect(() => readTurn([{ agent: 'ada', seq: 4, effects: [infer] }])).toThrow('Step 4 of ada does not start a turn.');
});

test('a turn is finished only when it has ended, its speech has settled and every stream has drained', () => {
  const parts = [[ended], [settled()], [stream('stream-drained')]];
  for (const last of parts) {
    const { step } = reading();
    step(round(prose()), posted, stream('stream-started', { streamId: 't1.2' }));
    step(later, stream('stream-drained', { streamId: 't1.2' }));
    expect(step(later, ...parts.filter((part) => part !== last).flat())).toBe(false);
    expect(step(later, ...last)).toBe(true);
  }
});

test('refusals, failures and their remedies are told as incidents', () => {
  const { story, step } = reading();
  step({ type: 'round-refused', usage: { ...usage, inputTokens: 5 } }, { type: 'rewind' }, infer);
  step({ type: 'round-failed', failure: { kind: 'rejected', detail: 'no' } }, { type: 'mask', what: 'results' });
  step({ type: 'compacted' }, infer);
  expect(story.rounds.at(-1).outcome).toBe('running');
  step({ type: 'stop' }, { type: 'interrupt' });
  expect(story.rounds.map(({ outcome }) => outcome)).toEqual(['refused', 'failed', 'interrupted']);
  expect(story.usage).toEqual({ ...usage, inputTokens: 5 });
  expect(story.incidents.map(({ seq, text }) => `${seq} ${text}`)).toEqual([
    '2 The provider refused the request',
    '2 Hide the newest exchange from the model',
    '3 The model request failed (rejected): no',
    '3 Replace the newest tool results with placeholders',
    '4 The oldest history was summarised',
    '5 The host began to stop',
  ]);
});

test("a script's calls join its round, each with its own result, and a background script's do not", () => {
  const { story, step } = reading();
  const refuse = (roundId, callId) => ({ type: 'run-tool', roundId, callId, refusal: 'prose-gone' });
  step(round(calling('run_script')));
  step({ type: 'tool-called', roundId: 1, call: { callId: 1, tool: 'channel_publish', parent: 0 } }, refuse(1, 1));
  step({ type: 'tool-called', roundId: null, call: { callId: 0, tool: 'think' } }, refuse(null, 0));
  step({ type: 'tool-result', roundId: 1, callId: 1, outcome: 'failed' });
  step({ type: 'tool-result', roundId: 9, callId: 0, outcome: 'ok' }, { type: 'interrupt' });
  expect(story.rounds[0].outcome).toBe('ended');
  expect(story.rounds[0].calls).toEqual([
    {
      callId: 0,
      name: 'run_script',
      isSend: false,
      called: { seq: 2, at: 0 },
      cutOff: { seq: 6, at: 0, by: 'round-end' },
    },
    expect.objectContaining({
      isSend: true,
      parent: 0,
      refusal: 'prose-gone',
      result: { seq: 5, at: 0, outcome: 'failed' },
    }),
  ]);
});

test('an empty envelope and a refused sleep write nothing, and a segment is settled only by its final fate', () => {
  const { story, step } = reading();
  const sleeps = [
    calling('sleep', { announcement: 'd2' }),
    calling('sleep', { announcement: 'd3', refusal: 'invalid' }),
  ];
  step(round({ type: 'envelope', segment: null }, prose(), ...sleeps), posted, { ...posted, segment: 'unknown' });
  expect(story.segments).toMatchObject([
    { id: 'd1', source: 'prose', fate: 'pending', place: place('ops') },
    { id: 'd2', source: 'announcement', fate: 'pending', cause: "its round's calls have not all returned" },
  ]);
  expect(story.segments[0].settled).toBeUndefined();
  step(later, { ...posted, segment: 'd2', fate: { kind: 'private', cause: 'disabled' } });
  step(later, settled());
  expect(story.segments.map(({ settled }) => settled.seq)).toEqual([4, 3]);
});

test('a draft that is resent in its own turn stands twice, and resends from outside are left out', () => {
  const { story, step } = reading();
  step(round(prose()), { ...posted, fate: { kind: 'draft', reason: 'bounced' } });
  step({ type: 'publish-requested', job: job(null) }, settled());
  step({ type: 'publish-requested', job: job() }, settled(null));
  expect(story.segments.map(({ fate }) => fate)).toEqual(['drafted', 'pending']);
  step(later, settled());
  expect(story.segments.map(({ fate }) => fate)).toEqual(['drafted', 'published']);
});

test('a restart gives a turn the stream for queued prose only when some of that prose is its own', () => {
  const restored = { type: 'restored', streamId: 'r.1' };
  const started = ['r.1', 't1.2'].map((streamId) => stream('stream-started', { streamId }));
  const { story, step } = reading();
  step(restored, ...started);
  step(round(prose()), posted, ended);
  step(restored, ...started);
  expect(story.streams.map(({ id, started }) => `${id} ${started.seq}`)).toEqual(['t1.1 1', 't1.2 2', 'r.1 4']);
  expect(story.incidents).toHaveLength(1);
});

test('only the removal of an item withdraws it', () => {
  const withdraws = (removed) => withdrawsItem({ event: { type: 'admitted', removed } }, 1);
  expect([[1], [2], undefined].map(withdraws)).toEqual([true, false, false]);
});

test.each([
  [{ a: 1 }, { a: 1, b: undefined }, true],
  [{ detail: 'x' }, { detail: 'y' }, true],
  [{}, { detail: 'y' }, true],
  [{}, { a: 1 }, false],
  [{}, null, false],
  [1, {}, false],
])('whether %j and %j are one decision: %s', (a, b, same) => {
  expect([agree(a, b), agree(b, a)]).toEqual([same, same]);
});
