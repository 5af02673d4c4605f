import { BLANK_AGENT } from '../../protocol/blanks.ts';
import { admit, markDue, nextDeadline, takeWakes } from '../../machines/agent/wakes.ts';

const place = (channelId) => ({ kind: 'channel', serverId: 'chat', channelId, threadId: null, label: channelId });
const [a, b] = [place('a'), place('b')];
const agent = (more = {}) => ({ ...BLANK_AGENT, settings: { fallback: 'last-message', home: null }, ...more });
const item = (n, more = {}) => ({
  item: n,
  messageId: `m${n}`,
  conversation: a,
  conversational: true,
  addressed: false,
  sender: 'person',
  gate: { behavior: 'wake' },
  ...more,
});
const slot = (n) => ({ item: n, messageId: `m${n}` });
const tick = item(0, { conversation: null, conversational: false, tick: true });
const debounce = { gate: { behavior: 'debounce', debounceMs: 100, maxWaitMs: 250 } };
const store = { gate: { behavior: 'store' } };
const bot = { sender: 'bot' };
const wake = (cause, dueAt, more = {}) => ({ cause, inherited: null, dueAt, ...more });

function after(before, items, { at = 1000, withdrawn = undefined } = {}) {
  const { set, out } = admit(before, { items, withdrawn, at });
  return { ...before, ...set, decisions: out[0].decisions };
}

function turnOf(before, unroutable = []) {
  const { set, out } = takeWakes(before, {
    turnId: 't',
    unroutable,
    through: 7,
    left: [6],
    overBudget: false,
    at: 5,
  });
  return { ...before, ...set, out, causes: out[0].causes, ...out.at(-1) };
}

describe('waiting', () => {
  const items = [item(1, { addressed: true }), item(2), item(3, { conversational: false, addressed: true })];

  test('a conversation keeps its latest message and its latest addressed one, and counts the rest', () => {
    expect(after(agent(), items).waiting).toMatchObject([
      {
        conversation: a,
        items: 3,
        conversational: 2,
        addressed: 1,
        latest: slot(2),
        latestAddressed: slot(1),
        dueAt: 0,
      },
    ]);
    expect(after(agent(), [items[2]]).waiting).toMatchObject([{ latest: null, latestAddressed: null }]);
  });

  test('conversations, ticks and events that name nothing each wait apart', () => {
    const nowhere = item(3, { conversation: null });
    const { waiting } = after(agent(), [item(1), item(2, { conversation: b }), tick, nowhere, tick, item(4)]);
    expect(waiting.map(({ tick, items }) => [tick, items])).toEqual([
      [false, 2],
      [false, 1],
      [true, 2],
      [false, 1],
    ]);
  });

  test.each([
    [0, { conversational: 1, addressed: 0, latest: slot(2), latestAddressed: null }],
    [1, { conversational: 1, addressed: 1, latest: null, latestAddressed: slot(1) }],
    [2, { conversational: 2, addressed: 1, latest: slot(2), latestAddressed: slot(1) }],
  ])('a withdrawn item (%i) takes only its own share', (index, left) => {
    const { waiting } = after(after(agent(), items), [], { withdrawn: [items[index]] });
    expect(waiting).toMatchObject([{ items: 2, ...left }]);
  });

  test('a wake goes with its last item, and withdrawing what never waited changes nothing', () => {
    const waiting = after(agent(), items);
    expect(after(waiting, [], { withdrawn: items }).waiting).toEqual([]);
    expect(after(waiting, [], { withdrawn: [item(9, { conversation: b })] }).waiting).toEqual(waiting.waiting);
  });

  test('the fallback is where someone last spoke, stored or not, and no revision or reaction moves it', () => {
    const elsewhere = [
      item(2, { conversation: b, revision: true }),
      item(3, { conversation: b, conversational: false }),
    ];
    expect(after(agent(), [item(1, store), ...elsewhere]).fallback).toEqual(a);
  });

  test('only a message that wakes resets the count of bounces', () => {
    const bouncesAfter = (more) => after(agent({ bounceWakes: 2 }), [item(1, more)]).bounceWakes;
    expect([{}, store, { conversational: false }].map(bouncesAfter)).toEqual([0, 2, 2]);
  });

  test('each message moves a debounced wake, up to its cap, and none takes back a wake that is due', () => {
    let state = agent();
    const dueAfter = ([at, more]) => (state = after(state, [item(1, more)], { at })).waiting[0].dueAt;
    const script = [
      [1000, debounce],
      [1090, debounce],
      [1180, debounce],
      [1190, {}],
      [1200, debounce],
    ];
    expect(script.map(dueAfter)).toEqual([1100, 1190, 1250, 0, 0]);
  });
});

test.each([
  ['brake', 'braked'],
  ['ambient', 'store'],
])('what the rule %s has stored is gated as %s, and wakes nobody', (rule, decision) => {
  const next = after(agent(), [item(1, { ...bot, gate: { behavior: 'store', rule } })]);
  expect([next.decisions, next.waiting]).toEqual([[decision], []]);
});

describe('a turn', () => {
  const later = [wake('self-wake', 9000), wake('re-arm', 9000), wake('reconnect', null)];

  test('takes every item, due or not, and a failed turn; it cancels a self-wake, and leaves what waits for a server', () => {
    const turn = turnOf(
      after(agent({ continuations: later }), [item(1), item(2, { ...debounce, conversation: b }), tick]),
    );
    expect(turn).toMatchObject({ causes: ['message', 'tick', 're-arm'], waiting: [], continuations: [later[2]] });
    expect(turn.turn).toMatchObject({ id: 't', at: 5, silent: false, unsticking: false, unroutable: null });
    expect(turn.boundary).toEqual({
      type: 'boundary',
      arrivals: [],
      through: 7,
      left: [6],
      overBudget: false,
      opens: true,
    });
    expect(turn.out.map(({ type, signal }) => type ?? signal)).toEqual(['turn-started', 'begin-turn']);
  });

  test('that is silent takes only what is silent, and has no place', () => {
    const continuations = [...later, wake('re-arm', 9000, { silent: true })];
    const turn = turnOf(after(agent({ continuations }), [item(1, debounce), tick]));
    expect(turn).toMatchObject({
      causes: ['tick', 're-arm'],
      waiting: [{ conversation: a }],
      continuations: later.slice(1),
    });
    expect(turn.turn).toMatchObject({ silent: true, candidates: [] });
  });

  test('is silent only if every wake that is due is', () => {
    const silentRearm = wake('re-arm', 0, { silent: true, inherited: [] });
    const begun = (...continuations) => turnOf(agent({ continuations, fallback: b })).turn;
    expect(begun(silentRearm).silent).toBe(true);
    expect(begun(silentRearm, wake('nudge', 0))).toMatchObject({ silent: false, candidates: [{ conversation: b }] });
  });

  test('has no fallback where that is turned off', () => {
    const settings = { fallback: 'none', home: null };
    expect(turnOf(agent({ continuations: [wake('nudge', 0)], fallback: b, settings })).turn.candidates).toEqual([]);
  });

  test('learns why its own conversation is unroutable', () => {
    const unroutable = [
      { conversation: b, why: 'inbound' },
      { conversation: a, why: 'undeclared' },
    ];
    expect(turnOf(after(agent(), [item(1)]), unroutable).turn.unroutable).toBe('undeclared');
    expect(turnOf(after(agent(), [tick]), unroutable).turn.unroutable).toBe(null);
  });

  test('that unsticks begins with a rewind', () => {
    const { out, turn } = turnOf(agent({ continuations: [wake('unstick', 0)] }));
    expect([out[1], turn.unsticking]).toEqual([{ type: 'rewind' }, true]);
  });
});

test('a deadline ripens what is due at that very time, and nothing later', () => {
  const times = [100, 101, null];
  const before = agent({
    waiting: times.slice(0, 2).map((dueAt) => ({ dueAt })),
    continuations: times.map((dueAt) => ({ dueAt })),
    parked: { until: 101 },
  });
  expect(markDue(before, { at: 100 }).set).toEqual({
    waiting: [{ dueAt: 0 }, { dueAt: 101 }],
    continuations: [{ dueAt: 0 }, { dueAt: 101 }, { dueAt: null }],
    parked: { until: 101 },
  });
  expect(markDue(before, { at: 101 }).set.parked).toBe(null);
});

test.each([
  [{}, Infinity],
  [{ waiting: [{ dueAt: 0 }], continuations: [{ dueAt: 0 }, { dueAt: null }] }, Infinity],
  [{ waiting: [{ dueAt: 1 }], continuations: [{ dueAt: 2 }], parked: { until: 3 } }, 1],
  [{ waiting: [{ dueAt: 3 }], continuations: [{ dueAt: 2 }] }, 2],
  [{ waiting: [{ dueAt: 4 }], parked: { until: 3 } }, 3],
])('the next deadline of %j is %d', (more, expected) => {
  expect(nextDeadline(agent(more))).toBe(expected);
});
