import { runInThisContext } from 'node:vm';
import { build } from 'esbuild';
import fc from 'fast-check';
import { and, assign, createMachine, not, or, stateIn } from 'xstate';
import { actionsFor } from '../../machines/chart.ts';
import { runChart } from '../../machines/run/run-chart.ts';

const act = actionsFor();
const say = (word) => act(({ count }, event) => ({ out: [`${word} at ${count} on ${event.type} ${event.by}`] }));
const isOdd = ({ context }) => context.count % 2 === 1;
const isBig = ({ event }) => event.by > 2;
const twice = { type: 'add', by: 1 };

const counter = () =>
  createMachine({
    type: 'parallel',
    context: ({ input }) => input,
    states: {
      size: {
        initial: 'low',
        on: {
          add: { actions: [act(({ count }, { by }) => ({ set: { count: count + by } })), say('added')] },
          many: { actions: act((_, { list }) => ({ raise: list })) },
          twice: { actions: act(() => ({ raise: [twice, twice] })) },
        },
        states: {
          low: {
            entry: say('low'),
            exit: say('not low'),
            always: { guard: ({ context }) => context.count > 9, target: 'high' },
          },
          high: { on: { reset: { target: 'low', actions: act(() => ({ set: { count: 0 } })) }, end: 'over' } },
          over: { type: 'final' },
        },
      },
      parity: {
        initial: 'even',
        on: { add: { guard: and([stateIn({ size: 'high' }), or([isBig, isOdd])]), actions: say('both') } },
        states: {
          even: { always: { guard: isOdd, target: 'odd', actions: say('odd') }, on: { end: 'over' } },
          odd: { always: { guard: not(isOdd), target: 'even' } },
          over: { type: 'final', entry: say('over') },
        },
      },
    },
  });

/** An inspector makes xstate take every step itself. */
const ALONE = () => {};

function run(chart, start, events, inspect?) {
  const seen = [];
  try {
    const running = runChart(chart, { collect: (out) => seen.push(...out), ...start }, inspect);
    for (const event of events) {
      running.send(event);
      seen.push({ done: running.done, value: running.value, context: running.context });
    }
  } catch (error) {
    seen.push(error.message);
  }
  return seen;
}

const start = (chart) => runChart(chart, { context: {}, value: undefined, collect() {} }, undefined);

test('A chart on its known paths does what xstate does, from its start or resumed', () => {
  const chart = counter();
  const add = fc.record({ type: fc.constant('add'), by: fc.nat(4) });
  const simple = fc.oneof(add, add, fc.record({ type: fc.constantFrom('twice', 'reset', 'end', 'unheard') }));
  const event = fc.oneof(simple, fc.record({ type: fc.constant('many'), list: fc.array(simple, { maxLength: 4 }) }));
  const value = fc.constantFrom(undefined, { size: 'high', parity: 'even' }, { size: 'low', parity: 'odd' });
  fc.assert(
    fc.property(value, fc.nat(12), fc.array(event), (value, count, events) => {
      const from = { value, context: Object.freeze({ count }) };
      expect(run(chart, from, events)).toEqual(run(chart, from, events, ALONE));
    }),
    { seed: 9, numRuns: 500 },
  );
});

/** How often a guard runs for each event: xstate's call comes on top while the path is being learnt. */
function guardCalls(events) {
  const guard = jest.fn(({ event }) => event.length > 0);
  const raiseMany = act((_, { length }) => ({ raise: Array.from({ length }, () => ({ type: 'tick' })) }));
  const chart = createMachine({
    context: ({ input }) => input,
    on: { go: { guard, actions: raiseMany }, tick: { actions: act(() => ({})) } },
  });
  const running = start(chart);
  return events.map((length) => (guard.mockClear(), running.send({ type: 'go', length }), guard.mock.calls.length));
}

test('On a known path each guard still runs, once', () => {
  expect(guardCalls([1, 1, 0, 0, 1])).toEqual([2, 1, 3, 1, 1]);
});

test('Paths are forgotten when there are too many, and learnt again', () => {
  expect(guardCalls([1, 20_001, 1, 2, 1, 1])).toEqual([2, 3, 1, 3, 3, 1]);
});

test('An action that throws throws out of `send`, on a new path or a known one', () => {
  const fail = act((_, { bad }) => (bad ? JSON.parse('{') : { out: ['fine'] }));
  const chart = createMachine({ context: ({ input }) => input, on: { go: { actions: fail } } });
  const events = (...list) => list.map((bad) => ({ type: 'go', bad }));
  for (const sent of [events(true), events(false, true)]) {
    const seen = run(chart, { context: {} }, sent);
    expect(seen).toEqual(run(chart, { context: {} }, sent, ALONE));
    expect(seen.at(-1)).toMatch(/JSON/);
  }
});

test('A guard that is not pure is named as the cause', () => {
  let calls = 0;
  const chart = createMachine({ context: ({ input }) => input, on: { go: { guard: () => ++calls > 1 } } });
  expect(() => start(chart).send({ type: 'go' })).toThrow('on go is not pure');
});

const ACTS_UNASKED = { initial: 'a', states: { a: { always: { target: 'b', actions: say('b') } }, b: {} } };

test('The charts run in a minified bundle', async () => {
  const { outputFiles } = await build({
    entryPoints: ['test/charts/drive.ts'],
    bundle: true,
    minify: true,
    globalName: 'drive',
    write: false,
  });
  const { inferring, prose, effect } = runInThisContext(`(() => {${outputFiles[0].text}; return drive})()`);
  expect(effect(inferring().round(prose()), 'publish').job.place.channelId).toBe('general');
});

test.each([
  ['an action that `act` did not make', { entry: assign({}) }],
  ['`after`', { after: { 10: {} } }],
  ['`invoke`', { invoke: { src: 'child' } }],
  ['an initial transition', { initial: { target: 'a' }, states: { a: {} } }],
  ['no target', { always: { guard: isOdd, actions: say('again') } }],
  ['two regions', { type: 'parallel', states: { one: ACTS_UNASKED, two: ACTS_UNASKED } }],
  ['`history`', { initial: 'a', states: { a: {}, back: { type: 'history' } } }],
])('A chart with %s is refused', (name, config) => {
  expect(() => start(createMachine(config))).toThrow(name);
});
