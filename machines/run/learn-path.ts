/** Watches xstate take one event through a chart, and notes each guard and action that it calls. */
import type { AnyStateMachine, EventObject, MachineContext, StateValue } from 'xstate';
import type { Change, Decide } from '../chart.ts';
import { inActor } from './in-actor.ts';
import { watchChart, type Guard } from './watch-chart.ts';

/** All that xstate's next move depends on: a guard's answer, or the types of the events that an action raised. */
export type Outcome = boolean | string;

export type Call = ({ kind: 'guard'; run: Guard } | { kind: 'action'; run: Decide }) & {
  /** 0 is the event that was sent, and the raised ones follow in order. One that xstate made up stands for itself. */
  event: number | EventObject;
};

export interface Path {
  calls: [Call, Outcome][];
  value: StateValue;
  done: boolean;
}

/** Without a `value`, the chart starts, and the event is `START`. */
export type Learn = (value: StateValue | undefined, context: MachineContext, event: EventObject) => Path;

export const START = { type: 'xstate.init' };

export const outcomeOf = ({ raise }: Change<MachineContext, EventObject>): Outcome =>
  raise ? raise.map(({ type }) => type).join() : '';

export function learnerOf(chart: AnyStateMachine): Learn {
  let calls: Path['calls'] = [];
  const positions = new Map<EventObject, number>();
  const positionOf = (event: EventObject) => (event.type === START.type ? 0 : (positions.get(event) ?? event));

  const watched = watchChart(chart, {
    guard: (run) => (args) => {
      const passed = run(args);
      calls.push([{ kind: 'guard', run, event: positionOf(args.event) }, passed]);
      return passed;
    },
    decide: (run) => (context, event) => {
      const change = run(context, event);
      calls.push([{ kind: 'action', run, event: positionOf(event) }, outcomeOf(change)]);
      // Copies, so that an event which is raised twice has two positions.
      const raise = change.raise?.map((raised) => ({ ...raised })) ?? [];
      for (const raised of raise) positions.set(raised, positions.size);
      return { set: change.set, raise };
    },
  });

  return (value, context, event) => {
    calls = [];
    positions.clear();
    positions.set(event, 0);
    const running = inActor(watched, { value, context, collect() {} });
    if (value !== undefined) running.send(event);
    return { calls, value: running.value, done: running.done };
  };
}
