import { createActor, createMachine, enqueueActions, initialTransition, transition } from 'xstate';
import { actionsFor } from '../../machines/chart.ts';

/** `act`, written with xstate's public actions. */
const reference = (decide) =>
  enqueueActions(({ context, event, enqueue }) => {
    const { set, out, raise = [] } = decide(context, event);
    if (set) enqueue.assign(() => set);
    if (out?.length) enqueue.emit({ type: 'outbox', out });
    for (const raised of raise) enqueue.raise(raised);
  });

const chartWith = (act) =>
  createMachine({
    context: { count: 0, kept: 'yes' },
    initial: 'low',
    states: {
      low: {
        entry: act(() => ({ out: ['entered'] })),
        always: { guard: ({ context }) => context.count > 10, target: 'high' },
        on: {
          add: {
            actions: [
              act(({ count }, { by }) => ({ set: { count: count + by }, raise: [{ type: 'double' }] })),
              act(({ count }) => ({ out: [`added to ${count}`] })),
              act(() => ({ out: [] })),
            ],
          },
          double: { actions: act(({ count }) => ({ set: { count: count * 2 }, out: ['doubled'] })) },
        },
      },
      high: { type: 'final', entry: act(({ count }) => ({ out: [`ended at ${count}`] })) },
    },
  });

function run(act) {
  const actor = createActor(chartWith(act));
  const emitted = [];
  actor.on('outbox', ({ out }) => emitted.push(out));
  const snapshots = [actor.start().getSnapshot()];
  for (const by of [2, 3]) snapshots.push((actor.send({ type: 'add', by }), actor.getSnapshot()));
  return { emitted, snapshots: snapshots.map(({ value, context, status }) => ({ value, context, status })) };
}

test('an action made by act does what assign, emit and raise do, and changes no earlier snapshot', () => {
  const ran = run(actionsFor());
  expect(ran).toEqual(run(reference));
  expect(ran.emitted.flat()).toEqual(['entered', 'added to 2', 'doubled', 'added to 7', 'doubled', 'ended at 14']);
});

test("it works in xstate's pure transition too", () => {
  const chart = chartWith(actionsFor());
  const [first] = initialTransition(chart);
  const [next] = transition(chart, first, { type: 'add', by: 2 });
  expect([first.context.count, next.context]).toEqual([0, { count: 4, kept: 'yes' }]);
});
