import { createMachine, getInitialMicrosteps, getMicrosteps } from 'xstate';
import { getAdjacencyMap, getStateNodes } from 'xstate/graph';
import { agentChart } from '../../machines/agent/agent.ts';
import { BLANK_AGENT } from '../../protocol/blanks.ts';
import { isDue, nextDeadline } from '../../machines/agent/wakes.ts';
import { callChart } from '../../machines/call.ts';
import { draftChart } from '../../machines/draft.ts';
import { deliveryChart } from '../../machines/delivery.ts';
import { newStream, outgoingStreamChart } from '../../machines/outgoing-stream.ts';
import { newQuestion, questionChart } from '../../machines/question.ts';
import { scriptRoundChart } from '../../machines/script-round.ts';
import { newTurn, turnChart } from '../../machines/turn/turn.ts';
import { calling, message, NOTHING_NEW, place, prose, SETTINGS, usage } from './drive.ts';

const pathsOf = (value) =>
  typeof value === 'string'
    ? [value]
    : Object.entries(value).flatMap(([key, inner]) => [key, ...pathsOf(inner).map((path) => `${key}.${path}`)]);

/**
 * Sends every event in every state that can be reached from each input. States are told apart by their value and by
 * what `aspects` picks from the context. One is stuck when `exits` alone never lead from it to one that `rests`.
 */
function walk(chart, { inputs, events, aspects = () => null, exits, rests = ({ status }) => status === 'done' }) {
  const serializeState = ({ value, context }) => JSON.stringify([value, aspects(context)]);
  const visited = new Set();
  const stuck = new Set();
  const snapshots = [];
  // A state that only decides is left within the step that enters it.
  const visit = (microsteps) =>
    microsteps.forEach(([{ value }]) => pathsOf(value).forEach((path) => visited.add(path)));

  for (const input of inputs) {
    visit(getInitialMicrosteps(chart, input));
    const eventsOf = ({ status, value }) => (status === 'done' || value.phase === 'done' ? [] : events);
    const map = getAdjacencyMap(chart, { input, events: eventsOf, serializeState });
    const escapes = (key, seen = new Set()) =>
      rests(map[key].state) ||
      (!seen.has(key) &&
        Object.values(map[key].transitions).some(
          ({ event, state }) => exits.includes(event.type) && escapes(serializeState(state), seen.add(key)),
        ));
    for (const [key, { state, transitions }] of Object.entries(map)) {
      snapshots.push(state);
      if (!escapes(key)) stuck.add(state.value.phase ?? state.value);
      for (const { event, state: next } of Object.values(transitions))
        if (next !== state) visit(getMicrosteps(chart, state, event));
    }
  }
  const all = getStateNodes(chart).map(({ path }) => path.join('.'));
  return { snapshots, faults: { unreachable: all.filter((path) => !visited.has(path)), stuck: [...stuck] } };
}

const SOUND = { unreachable: [], stuck: [] };
const at = 1000;
const bare = (...types) => types.map((type) => ({ type, at }));
const DEADLINE = { type: 'deadline', at: Number.MAX_SAFE_INTEGER };
const TRANSIENT = { kind: 'transient', detail: '', retryAfterMs: 5 };
const job = { segment: 'd1', place: place('general'), source: 'prose', turnId: 't', streamId: 't.1' };
const statesOf = (snapshots) => [...new Set(snapshots.map(({ value }) => value.phase ?? value))].sort();

const over = (ending, coolUntil = 0) => ({ type: 'turn-over', at, ending, coolUntil, endedWith: [], bounces: [] });
const AGENT = {
  inputs: [{ ...BLANK_AGENT, settings: SETTINGS }],
  events: [
    { type: 'admitted', items: [message(1, 'general')], at },
    { type: 'turn-start', turnId: 't', unroutable: [], ...NOTHING_NEW, at },
    over({ kind: 'finished' }),
    over({ kind: 'asleep', until: 5000 }),
    over({ kind: 'failed', failure: TRANSIENT }, 5000),
    DEADLINE,
    ...bare('nudge', 'pause', 'resume', 'stop', 'restored'),
  ],
  aspects: ({ paused, parked, waiting, continuations }) => [
    paused,
    parked?.why,
    [...waiting, ...continuations].some(isDue),
  ],
  // The host answers `start-turn`, and the turn chart's own walk shows that a turn can always be ended.
  exits: ['deadline', 'resume', 'turn-start', 'turn-over'],
  rests: ({ value }) => value === 'idle' || value === 'stopped',
};

const candidate = (channelId, cause) => ({ conversation: place(channelId), addressed: true, item: 1, cause });
const turnOf = (candidates, { silent = false, ...settings } = {}) => ({
  ...newTurn({ id: 't', at, silent, unsticking: false, candidates, unroutable: null }),
  settings: { ...SETTINGS, retry: { ...SETTINGS.retry, attempts: 1 }, ...settings },
});
const round = (...parts) => ({ type: 'round-ended', roundId: 1, parts, usage, at });
const envelope = (target) => ({ type: 'envelope', segment: null, target });
const TURN_EVENTS = [
  { type: 'boundary', arrivals: [], ...NOTHING_NEW },
  { type: 'boundary', arrivals: [], ...NOTHING_NEW, overBudget: true },
  round(prose()),
  round(calling('channel_publish')),
  { type: 'tool-result', roundId: 1, callId: 0, outcome: 'ok', at },
  { type: 'round-failed', failure: TRANSIENT, compactable: false, at },
  DEADLINE,
  ...bare('compacted', 'abort', 'stop', 'restored'),
];
const TURN = {
  inputs: [
    turnOf([candidate('general', 'woke')], { proseRouting: 'hybrid' }),
    turnOf([candidate('general', 'fallback')]),
    turnOf([candidate('general', 'home')], { proseRouting: 'disabled' }),
    turnOf([candidate('general', 'woke'), candidate('ops', 'woke')]),
    turnOf([], { silent: true }),
  ],
  events: [
    ...TURN_EVENTS,
    ...[{ kind: 'place', place: place('ops') }, { kind: 'private' }, { kind: 'failed' }].map((to) =>
      round(envelope(to)),
    ),
  ],
  aspects: ({ ending, dueAt }) => [ending?.kind, dueAt !== null],
  exits: ['abort'],
  rests: ({ value }) => value.phase === 'done',
};

const SCRIPT_ROUND = {
  inputs: [{ roundId: 1, scripts: [0] }],
  events: [{ type: 'script-settled', roundId: 1, callId: 0 }, ...bare('abandon')],
  exits: ['abandon'],
};

const STREAM = {
  inputs: [newStream('t.1')],
  events: [
    { type: 'complete', phase: 'completed', owed: ['d1'] },
    { type: 'publish-landed', job },
    { type: 'publish-missed', job },
    ...bare('abandon'),
  ],
  exits: ['abandon'],
};

const DRAFT = {
  inputs: [{ id: 'd1', doubts: 0, claims: [], bounce: false }],
  events: [
    ...['claim', 'unclaim'].map((type) => ({ type, by: 'r1' })),
    { type: 'missed', outcome: 'unknown' },
    ...bare('posted', 'doubt-disproved', 'dismiss'),
  ],
  aspects: ({ doubts }) => doubts > 0,
  exits: ['unclaim', 'dismiss'],
  rests: ({ value }) => value === 'delivered' || value === 'dismissed',
};

const CALL = {
  inputs: [
    { roundId: 1, callId: 0 },
    { roundId: 1, callId: 0, refusal: 'invalid' },
    { roundId: null, callId: 0, approval: 'a1' },
  ],
  events: [
    { type: 'tool-result', outcome: 'ok' },
    ...[true, false].map((approved) => ({ type: 'approval-answered', approved })),
    ...bare('abandon', 'expire', 'approval-ready'),
  ],
  // None of these needs a person.
  exits: ['abandon', 'expire', 'approval-ready'],
};

const REPORTS = ['publish-confirmed', 'publish-failed', 'channel-closed', 'server-away', 'channel-ready'];
const DELIVERY = {
  inputs: [{ queue: [{ ...job, carries: { draftId: 'd0', whole: true } }] }, { queue: [job] }],
  events: [
    ...bare('drafts-checked'),
    { type: 'enqueue', job },
    ...REPORTS.map((type) => ({ type, segment: 'd1' })),
    { type: 'publish-deferred', segment: 'd1', retryAfterMs: 1000, at },
    { type: 'deadline', at: at + 1000 },
    ...bare('halt', 'restored'),
  ],
  aspects: ({ queue }) => queue.length > 0,
  rests: ({ value }) => value === 'settled',
  // Every request has a deadline, which the publisher reports as an outcome. A halted queue goes on at the next start.
  exits: ['publish-failed', 'deadline', 'restored'],
};

const asked = (item) => ({ item, messageId: `m${item}`, person: 'chat/noor', at });
const QUESTION = {
  inputs: [{ ...newQuestion(place('general'), asked(1), 0), apologises: true }],
  events: [
    { type: 'asked', asked: asked(2), pauseMs: 0 },
    { type: 'shown', items: [1, 2] },
    { type: 'turn-started', followsUp: true },
    ...['finished', 'silence', 'failed', 'exhausted', 'continued'].map((after) => ({ type: 'turn-over', at, after })),
    { type: 'post-decided', segment: 'd1' },
    ...[true, false].map((away) => ({ type: 'post-failed', segment: 'd1', away, detail: '' })),
    ...bare('post-landed', 'nothing-due', 'a-day-passed', 'nudge'),
  ],
  aspects: ({ unread, posts, after, away, followedUp }) => [
    unread.length > 0,
    posts.length > 0,
    after,
    away,
    followedUp,
  ],
  // None of these needs a person, an operator or a post that lands.
  exits: ['shown', 'turn-started', 'turn-over', 'post-failed', 'a-day-passed'],
  rests: ({ status, value }) => status === 'done' || value === 'givenUp',
};

test.each([
  ['agent', agentChart, AGENT],
  ['turn', turnChart, TURN],
  ['script round', scriptRoundChart, SCRIPT_ROUND],
  ['outgoing stream', outgoingStreamChart, STREAM],
  ['delivery', deliveryChart, DELIVERY],
  ['draft', draftChart, DRAFT],
  ['call', callChart, CALL],
  ['question', questionChart, QUESTION],
])('every state of the %s chart can be reached, and left', (_, chart, plan) => {
  expect(walk(chart, plan).faults).toEqual(SOUND);
});

test('an agent that is asleep or cooling down always has a deadline, which alone releases it', () => {
  const isParked = ({ value }) => value === 'asleep' || value === 'coolingDown';
  const { snapshots, faults } = walk(agentChart, { ...AGENT, exits: ['deadline'], rests: (each) => !isParked(each) });
  const parked = snapshots.filter(isParked);
  expect([statesOf(parked), faults.stuck]).toEqual([['asleep', 'coolingDown'], []]);
  expect(parked.filter(({ context }) => nextDeadline(context) === Infinity)).toEqual([]);
});

test('a turn that is retrying or settling always has a deadline, which alone releases it', () => {
  const isTimed = ({ value }) => value.phase === 'retrying' || value.phase === 'settling';
  const plan = { ...TURN, inputs: TURN.inputs.slice(0, 1), events: TURN_EVENTS };
  const { snapshots, faults } = walk(turnChart, { ...plan, exits: ['deadline'], rests: (each) => !isTimed(each) });
  const timed = snapshots.filter(isTimed);
  expect([statesOf(timed), faults.stuck]).toEqual([['retrying', 'settling'], []]);
  expect(timed.filter(({ context }) => context.dueAt === null)).toEqual([]);
});

describe('the walk can fail', () => {
  test('on a state behind a guard that never holds, and on a loop with no way out', () => {
    const chart = createMachine({
      initial: 'open',
      states: {
        open: { on: { go: [{ guard: () => false, target: 'orphan' }, { target: 'ping' }], exit: 'done' } },
        orphan: { on: { exit: 'done' } },
        ping: { on: { exit: 'pong' } },
        pong: { on: { exit: 'ping' } },
        done: { type: 'final' },
      },
    });
    const { faults } = walk(chart, { inputs: [undefined], events: bare('go', 'exit'), exits: ['exit'] });
    expect(faults).toEqual({ unreachable: ['orphan'], stuck: ['ping', 'pong'] });
  });

  test('on the real charts, when an event is taken away', () => {
    expect(walk(deliveryChart, { ...DELIVERY, exits: ['publish-failed', 'deadline'] }).faults.stuck).toEqual([
      'halted',
    ]);
    const exits = QUESTION.exits.filter((type) => type !== 'shown');
    expect(walk(questionChart, { ...QUESTION, exits }).faults.stuck).toContain('unread');
    const events = AGENT.events.filter(({ type }) => type !== 'pause');
    expect(walk(agentChart, { ...AGENT, events }).faults.unreachable).toEqual(['paused']);
  });
});
