import { createActor } from 'xstate';
import { deliveryChart } from '../../machines/delivery.ts';
import { deliveryStates, streamStates, turnStates } from '../../machines/stored-states.ts';
import { BLANK_TURN } from '../../protocol/blanks.ts';

const job = (segment, source = 'prose') => ({ segment, source, streamId: source === 'prose' ? 'old' : null });
const [a, b] = [job('a'), job('b')];
const restored = { type: 'restored', streamId: 'new' };
const WAITS = [
  ['channel-closed', 'opening', 'open-channel'],
  ['server-away', 'awaitingServer', 'await-server'],
];

/** Sends events to a queue. Returns its state, what is left in it, and the output of the last event. */
function run(queue, ...events) {
  const actor = createActor(deliveryChart, { input: { queue: queue.slice(0, 1) } });
  let out = [];
  actor.on('outbox', (outbox) => out.push(...outbox.out));
  actor.start();
  for (const job of queue.slice(1)) actor.send({ type: 'enqueue', job });
  for (const event of events) {
    out = [];
    actor.send(typeof event === 'string' ? { type: event, segment: 'a', detail: 'why' } : event);
  }
  const { value, context } = actor.getSnapshot();
  return { state: value, queue: context.queue, out };
}

const settled = (job, outcome, more = {}) => [
  { type: 'settled', job, ...outcome },
  { signal: 'publish-settled', settled: { job, ...outcome, ...more } },
];
const lost = { outcome: 'unknown', detail: 'the host stopped before the receipt came' };

test('only the first job is attempted, and a new one goes to the back', () => {
  expect(run([a, b]).out).toEqual([{ type: 'publish', job: a }]);
  expect(run([a], { type: 'enqueue', job: b })).toEqual({ state: 'attempting', queue: [a, b], out: [] });
});

test.each([
  ['publish-confirmed', { outcome: 'delivered', messageId: 'p1' }, { chunks: 'named' }],
  ['publish-failed', { outcome: 'failed', detail: 'why' }, { away: true }],
  ['publish-unknown', { outcome: 'unknown', detail: 'why' }, {}],
])('%s settles a job, and the next one goes', (type, outcome, more) => {
  const event = { type, segment: 'a', ...outcome, ...more };
  expect(run([a, b], event).out).toEqual([...settled(a, outcome, more), { type: 'publish', job: b }]);
  expect(run([a], event).state).toBe('settled');
});

test.each(['publish-confirmed', 'publish-failed', 'publish-unknown', 'channel-closed', 'server-away'])(
  '%s about another job is ignored',
  (type) => expect(run([a, b], { type, segment: 'b' })).toEqual({ state: 'attempting', queue: [a, b], out: [] }),
);

describe.each(WAITS)('after %s', (event, state, ask) => {
  test('the job waits until its own channel is ready, or it fails', () => {
    expect(run([a, b], event)).toEqual({ state, queue: [a, b], out: [{ type: ask, job: a }] });
    expect(run([a, b], event, { type: 'channel-ready', segment: 'b' }).state).toBe(state);
    expect(run([a, b], event, 'channel-ready').out).toEqual([{ type: 'publish', job: a }]);
    expect(run([a], event, 'publish-failed').out).toEqual(settled(a, { outcome: 'failed', detail: 'why' }));
  });

  test('a stop or a crash leaves no doubt, since nothing had left', () => {
    expect(run([a], event, 'halt')).toEqual({ state: 'halted', queue: [a], out: [] });
    expect(run([a], event, restored).out).toEqual([{ type: 'publish', job: { ...a, streamId: 'new' } }]);
  });
});

test('a stop puts the attempt in doubt, and keeps the rest for the next start', () => {
  expect(run([a, b], 'halt')).toEqual({ state: 'halted', queue: [b], out: settled(a, lost) });
  expect(run([a], 'halt').state).toBe('settled');
  expect(run([a, b], 'halt', restored).out).toEqual([{ type: 'publish', job: { ...b, streamId: 'new' } }]);
});

test("after a crash the attempt is in doubt, speech goes on, and a tool's publish or a resend fails", () => {
  const [tool, resend, announcement] = ['tool', 'resend', 'announcement'].map((source) => job(source, source));
  const unsent = { outcome: 'failed', detail: 'the host stopped before it was sent' };
  expect(run([a, tool, announcement, resend, b], restored)).toEqual({
    state: 'attempting',
    queue: [announcement, { ...b, streamId: 'new' }],
    out: [
      ...settled(a, lost),
      ...settled(tool, unsent),
      ...settled(resend, unsent),
      { type: 'publish', job: announcement },
    ],
  });
});

describe('stored states', () => {
  const regions = { route: 'held', envelope: 'private' };

  test.each([
    ['attempting', 'attempted'],
    ['opening', 'opening'],
    ['awaitingServer', 'waiting'],
    ['halted', 'queued'],
  ])('a delivery that is %s is stored as %s, and comes back', (state, stage) => {
    expect([deliveryStates.store(state), deliveryStates.revive(stage)]).toEqual([stage, state]);
  });

  test.each([
    ['runningTools', 'working', 'inferring'],
    ['retrying', 'working', 'inferring'],
    ['suspended', 'suspended', 'suspended'],
    ['settling', 'settling', 'settling'],
  ])(
    'a turn that is %s is stored as %s without its settings or blank fields, and comes back %s',
    (phase, stored, revived) => {
      const turn = turnStates.store({ phase, ...regions }, { ...BLANK_TURN, id: 't', pending: [], settings: {} });
      expect(turn).toStrictEqual({ id: 't', phase: stored, ...regions });
      expect(turnStates.revive(turn, turn, {})).toEqual({ phase: revived, ...regions, silence: 'open' });
    },
  );

  test.each([
    [true, 'disabled', 1, 'silentTick'],
    [false, 'disabled', 1, 'disabled'],
    [false, 'locus', 1, 'silenced'],
    [false, 'locus', 0, 'open'],
  ])('with silent %s, mode %s and %i sends, the silence is %s', (silent, proseRouting, sends, silence) => {
    expect(turnStates.revive(regions, { silent, sends }, { proseRouting }).silence).toBe(silence);
  });

  test('a stream that had ended comes back draining', () => {
    expect([null, 'aborted'].map((phase) => streamStates.revive({ phase }))).toEqual(['open', 'draining']);
  });
});
