/**
 * xstate's public API tells which actions ran, but not which transitions were taken. So each event that an actor gets
 * is also put, by xstate's pure `transition`, to a copy of its chart in which every transition has a telltale action.
 */
import { createMachine, initialTransition, isMachineSnapshot, transition } from 'xstate';
import type { AnyStateMachine, AnyStateNode, AnyTransitionDefinition, InspectionEvent, StateValue } from 'xstate';
import { describeTransition, type Transition } from './transitions.ts';

const TELLTALE = 'visualiser.taken';

const mark = (definition: AnyTransitionDefinition) => ({
  guard: definition.guard,
  target: definition.target?.map(({ id }) => `#${id}`),
  reenter: definition.reenter,
  actions: [{ type: TELLTALE, params: describeTransition(definition) }, ...definition.actions],
});

const markedConfig = (state: AnyStateNode): object => ({
  ...state.config,
  states: Object.fromEntries(Object.entries(state.states).map(([key, child]) => [key, markedConfig(child)])),
  always: state.always?.map(mark),
  on: Object.fromEntries([...state.transitions].map(([event, definitions]) => [event, definitions.map(mark)])),
  // These are among `transitions`, under the events that xstate raises for them.
  after: undefined,
  onDone: undefined,
});

const copies = new WeakMap<AnyStateMachine, AnyStateMachine>();

function markedCopy(chart: AnyStateMachine): AnyStateMachine {
  if (!copies.has(chart)) copies.set(chart, createMachine(markedConfig(chart.root), chart.implementations));
  return copies.get(chart)!;
}

const told = (actions: { type: string; params?: unknown }[]) =>
  actions.filter(({ type }) => type === TELLTALE).map(({ params }) => params as Transition);

/** An inspector that adds each transition taken to the list that `into` gives. While that gives none, it does no work. */
export function watchTransitions(into: () => Transition[] | undefined): (inspected: InspectionEvent) => void {
  /** One that has not moved when it starts either resumes a snapshot, or has no transition to take. */
  const moved = new WeakSet<object>();
  return (inspected) => {
    const taken = into();
    if (!taken) return;
    if (inspected.type === '@xstate.microstep') moved.add(inspected.actorRef);
    if (inspected.type !== '@xstate.event') return;

    const { actorRef, event } = inspected;
    const before: unknown = actorRef.getSnapshot();
    if (!isMachineSnapshot(before)) return;
    const copy = markedCopy(before.machine);
    if (event.type === 'xstate.init') {
      if (moved.has(actorRef)) taken.push(...told(initialTransition(copy, event.input)[1]));
    } else if (before.status === 'active') {
      const snapshot = copy.resolveState({ value: before.value as StateValue, context: before.context as unknown });
      taken.push(...told(transition(copy, snapshot, event)[1]));
    }
  };
}
