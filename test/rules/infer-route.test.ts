import fc from 'fast-check';
import { inferRoute } from '../../machines/rules/infer-route.ts';

const place = (channelId, threadId = null, serverId = 'chat') => ({
  kind: 'channel',
  serverId,
  channelId,
  threadId,
  label: channelId,
});
const [A, B, C] = ['a', 'b', 'c'].map((id) => place(id));
const slot = (item) => (item ? { item, messageId: `m${item}` } : null);

/** The wakes of one conversation: its newest message, and its newest addressed one. A reaction has neither. */
const woke = (conversation, latest = 0, addressed = 0) => ({
  conversation,
  conversational: Number(latest > 0),
  addressed: Number(addressed > 0),
  latest: slot(latest),
  latestAddressed: slot(addressed),
});
const candidate = (conversation, item, cause, addressed = false) => ({
  conversation,
  addressed,
  item,
  messageId: slot(item)?.messageId ?? null,
  cause,
});
const after = (...inherited) => ({ inherited });
const NUDGE = { inherited: null };
const HEARTBEAT = woke(null);

const infer = (wakes) => inferRoute({ waiting: [], continuations: [], fallback: C, home: null, ...wakes });

test.each([
  ['one ambient conversation is answered at its newest message', [woke(A, 2)], [candidate(A, 2, 'woke')]],
  ['ambient conversations compete', [woke(A, 1), woke(B, 2)], [candidate(A, 1, 'woke'), candidate(B, 2, 'woke')]],
  ['an addressed one beats newer chatter, there too', [woke(A, 2, 1), woke(B, 3)], [candidate(A, 1, 'woke', true)]],
  ['a reaction or a heartbeat is no competitor', [woke(B), HEARTBEAT, woke(A, 1)], [candidate(A, 1, 'woke')]],
  ['a heartbeat takes the fallback, with no reply edge', [HEARTBEAT], [candidate(C, 0, 'fallback')]],
  ['a reaction takes no fallback, even beside a heartbeat', [HEARTBEAT, woke(A)], []],
])('%s', (_, waiting, candidates) => {
  expect(infer({ waiting })).toEqual(candidates);
});

test('a thread, its root and the same id on another server all count apart', () => {
  const places = [A, place('a', 't1'), place('a', 't2'), place('a', null, 'other')];
  const waiting = places.map((conversation, index) => woke(conversation, index + 1, index + 1));
  expect(infer({ waiting }).map(({ conversation }) => conversation)).toEqual(places);
});

test('a conversation whose newest message was withdrawn still counts, with no reply edge', () => {
  expect(infer({ waiting: [{ ...woke(A, 1), latest: null }] })).toEqual([candidate(A, 0, 'woke')]);
});

test('a nudge takes the fallback, if there is one', () => {
  expect(infer({ continuations: [NUDGE] })).toEqual([candidate(C, 0, 'fallback')]);
  expect(infer({ continuations: [NUDGE], fallback: null })).toEqual([]);
});

describe('a continuation', () => {
  const earlier = candidate(A, 5, 'woke');
  const inherited = candidate(A, 5, 'inherited', true);
  const fellBack = candidate(B, 0, 'fallback');

  test.each([
    ['names its conversation as addressed, and keeps the edge', [after(earlier), NUDGE], [], [inherited]],
    ['beats chatter elsewhere', [after(earlier)], [woke(B, 6)], [inherited]],
    [
      'competes with an addressed message',
      [after(earlier)],
      [woke(B, 6, 6)],
      [inherited, candidate(B, 6, 'woke', true)],
    ],
    ['gives the edge to a newer message there', [after(earlier)], [woke(A, 6)], [candidate(A, 6, 'woke')]],
    ['keeps the edge from one that is not newer', [after(earlier)], [woke(A, 5)], [inherited]],
    [
      'gives way in only one of its conversations',
      [after(fellBack, earlier)],
      [woke(A, 6)],
      [candidate(B, 0, 'inherited', true), candidate(A, 6, 'woke')],
    ],
    [
      'counts once beside another of its conversation',
      [after(candidate(A, 4, 'woke')), after(earlier)],
      [],
      [inherited],
    ],
    ['of a turn with no place has none', [after(), NUDGE], [], []],
    ['of a turn with no place does not hold a message', [after()], [woke(B, 6)], [candidate(B, 6, 'woke')]],
    ['of a fallback turn keeps that fallback', [after(fellBack), after(fellBack), NUDGE], [HEARTBEAT], [fellBack]],
    ['of a fallback turn gives way to any message', [after(fellBack)], [woke(A, 6)], [candidate(A, 6, 'woke')]],
    ['of a fallback turn does not answer a reaction', [after(fellBack)], [woke(A)], []],
  ])('%s', (_, continuations, waiting, candidates) => {
    expect(infer({ continuations, waiting })).toEqual(candidates);
  });
});

test('a fork speaks at home whatever woke it, and keeps a reply edge only from there', () => {
  expect(infer({ home: A, waiting: [woke(B, 1, 1), woke(A, 2, 2)] })).toEqual([candidate(A, 2, 'home', true)]);
  expect(infer({ home: A, waiting: [woke(B, 1, 1)] })).toEqual([candidate(A, 0, 'home')]);
  expect(infer({ home: A, waiting: [HEARTBEAT] })).toEqual([candidate(A, 0, 'home')]);
});

describe('for any wakes', () => {
  const PLACES = [A, B, place('a', 't1'), place('a', null, 'other')];
  const KINDS = {
    absent: () => [],
    reaction: (conversation) => [woke(conversation)],
    ambient: (conversation, item) => [woke(conversation, item)],
    addressed: (conversation, item) => [woke(conversation, item + 1, item)],
  };
  const waiting = fc
    .tuple(...PLACES.map(() => fc.constantFrom(...Object.keys(KINDS))))
    .map((kinds) => kinds.flatMap((kind, index) => KINDS[kind](PLACES[index], 100 + 2 * index)));
  const continuation = fc.oneof(
    fc.constant(NUDGE),
    fc.constantFrom(...PLACES).map((conversation) => after(candidate(conversation, 0, 'fallback'))),
    fc
      .tuple(fc.subarray(PLACES), fc.integer({ min: 1, max: 99 }))
      .map(([places, item]) => after(...places.map((each) => candidate(each, item, 'woke')))),
  );
  const wakes = fc.record({ waiting, continuations: fc.array(continuation, { maxLength: 3 }) });
  const shuffled = (list) => fc.shuffledSubarray(list, { minLength: list.length });

  test('the candidates do not depend on their order, and none is there twice', () => {
    const reordered = wakes.chain((given) =>
      fc.tuple(
        fc.constant(given),
        fc.record({ waiting: shuffled(given.waiting), continuations: shuffled(given.continuations) }),
      ),
    );
    fc.assert(
      fc.property(reordered, ([given, other]) => {
        const candidates = infer(given);
        expect(new Set(infer(other))).toEqual(new Set(candidates));
        expect(new Set(candidates.map(({ conversation }) => conversation)).size).toBe(candidates.length);
      }),
      { seed: 1, numRuns: 500 },
    );
  });

  test('chatter elsewhere changes nothing once the agent has been addressed', () => {
    fc.assert(
      fc.property(wakes, ({ waiting, continuations }) => {
        const addressed = [...waiting, woke(C, 200, 200)];
        const withChatter = [woke(place('elsewhere'), 300), ...addressed];
        expect(infer({ waiting: withChatter, continuations })).toEqual(infer({ waiting: addressed, continuations }));
      }),
      { seed: 2, numRuns: 200 },
    );
  });
});
