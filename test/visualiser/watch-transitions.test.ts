import { assign, createActor, raise, setup } from 'xstate';
import { tally } from '../../visualiser/page/format.ts';
import { watchTransitions } from '../../visualiser/watch-transitions.ts';

const chart = setup({ guards: { isReady: ({ context }) => context.count > 0 } }).createMachine({
  id: 'm',
  context: ({ input }) => input,
  initial: 'deciding',
  states: {
    deciding: { always: [{ guard: 'isReady', target: 'working' }, { target: 'waiting' }] },
    waiting: {
      on: {
        add: { actions: [assign({ count: 1 }), raise({ type: 'check' })] },
        check: { guard: { type: 'isReady' }, target: 'working' },
      },
    },
    working: { initial: 'a', states: { a: { on: { end: 'b' } }, b: { type: 'final' } }, onDone: 'over' },
    over: { type: 'final' },
  },
});

function watch() {
  const taken = [];
  const inspect = watchTransitions(() => taken);
  return {
    start: (options) => createActor(chart, { inspect, ...options }).start(),
    taken: () => taken.splice(0).map(({ id }) => id),
  };
}

test('eventless, targetless and raised transitions are told once each, in order, and a refused one is not', () => {
  const { start, taken } = watch();
  const actor = start({ input: { count: 0 } });
  expect(taken()).toEqual(['m.deciding always else']);
  actor.send({ type: 'check' });
  expect(taken()).toEqual([]);
  actor.send({ type: 'add' });
  expect(taken()).toEqual(['m.waiting add', 'm.waiting check isReady']);
  actor.send({ type: 'end' });
  expect(taken()).toEqual(['m.working.a end', 'm.working xstate.done.state.m.working']);
});

test('each instance of a chart is followed from its own state, and one that resumes takes no transition', () => {
  const { start, taken } = watch();
  const context = { count: 1 };
  const actors = [start({ input: context }), start({ snapshot: chart.resolveState({ value: 'waiting', context }) })];
  expect(taken()).toEqual(['m.deciding always isReady']);
  for (const actor of actors) actor.send({ type: 'check' });
  expect(taken()).toEqual(['m.waiting check isReady']);
});

test('instances that stand in one state are counted', () => {
  expect(tally(['held', 'delivered', 'held'])).toBe('held ×2, delivered');
});
