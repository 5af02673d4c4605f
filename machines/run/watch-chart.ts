import { createMachine, type AnyStateMachine, type AnyStateNode } from 'xstate';
import type { EventObject, MachineContext } from 'xstate';
import { toAction, type Decide } from '../chart.ts';

export type Guard = (args: { context: MachineContext; event: EventObject }) => boolean;

export interface Watcher {
  guard(guard: Guard): Guard;
  decide(decide: Decide): Decide;
}

type Config = Record<string, unknown>;

/** With anything else, such as `after` or `invoke`, a chart would do more than call its guards and actions. */
const STATE_KEYS = ['id', 'type', 'initial', 'context', 'schemas', 'entry', 'exit', 'always', 'on', 'states'];

const listOf = <Entry>(value: unknown) => (value === undefined ? [] : [value].flat()) as Entry[];
const mapValues = (record: unknown, map: (value: never) => unknown) =>
  Object.fromEntries(Object.entries(record ?? {}).map(([name, value]) => [name, map(value as never)]));

const actsUnasked = (state: AnyStateNode): boolean =>
  state.always?.some(({ actions }) => actions.length > 0) === true || Object.values(state.states).some(actsUnasked);

/** What would make xstate's course depend on more than the state's value and the outcomes of its calls. */
function flawOf(state: AnyStateNode): string | undefined {
  const children = Object.values(state.states);
  const unknown = Object.keys(state.config).find((key) => !STATE_KEYS.includes(key));
  if (unknown || state.type === 'history') return `\`${unknown ?? state.type}\``;
  if (typeof state.config.initial === 'object') return 'an initial transition';
  // xstate repeats it for as long as it changes the context.
  if (state.always?.some(({ target }) => !target)) return 'an eventless transition with no target';
  // xstate takes them in the order in which their states were entered, which a resumed chart does not know.
  if (state.type === 'parallel' && children.filter(actsUnasked).length > 1)
    return 'actions on the eventless transitions of two regions';
  return children.map(flawOf).find(Boolean);
}

/** A copy of the chart, with each of its guards and actions passed through `watcher`. */
export function watchChart(chart: AnyStateMachine, watcher: Watcher): AnyStateMachine {
  const refuse = (flaw: string) => new Error(`The chart ${chart.id} cannot have ${flaw}.`);
  const flaw = flawOf(chart.root);
  if (flaw) throw refuse(flaw);

  /** `stateIn` is settled by the path so far. `and`, `or` and `not` keep their parts in `guards`. */
  function guardOf(guard: Guard & { stateValue?: unknown; guards?: Guard[] }): unknown {
    if (guard.stateValue) return guard;
    return guard.guards
      ? Object.assign(() => false, guard, { guards: guard.guards.map(guardOf) })
      : watcher.guard(guard);
  }

  const actionsOf = (actions: unknown) =>
    listOf<{ decide?: Decide }>(actions).map(({ decide }) => {
      if (!decide) throw refuse('an action that `act` did not make');
      return toAction(watcher.decide(decide));
    });

  const transitionsOf = (transitions: unknown) =>
    listOf<string | Config>(transitions).map((transition) =>
      typeof transition === 'string'
        ? transition
        : {
            ...transition,
            guard: transition.guard && guardOf(transition.guard as Guard),
            actions: actionsOf(transition.actions),
          },
    );

  const stateOf = (state: Config): Config => ({
    ...state,
    entry: actionsOf(state.entry),
    exit: actionsOf(state.exit),
    always: state.always && transitionsOf(state.always),
    on: mapValues(state.on, transitionsOf),
    states: state.states && mapValues(state.states, stateOf),
  });

  return createMachine(stateOf(chart.config as Config) as never);
}
