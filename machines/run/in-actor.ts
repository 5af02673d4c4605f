import { createActor, type AnyMachineSnapshot, type AnyStateMachine, type EventObject } from 'xstate';
import type { MachineContext, StateValue } from 'xstate';
import type { Outbox } from '../chart.ts';
import type { Inspect, Start } from './running.ts';

/** Runs a chart in an xstate actor. */
export function inActor(chart: AnyStateMachine, { value, context, collect }: Start, inspect?: Inspect) {
  const snapshot = value === undefined ? undefined : (chart.resolveState({ value, context }) as never);
  const actor = createActor(chart, { id: chart.id, inspect, input: context, snapshot });
  const current = (): AnyMachineSnapshot => {
    const now = actor.getSnapshot();
    if (now.status === 'error') throw now.error;
    return now;
  };
  actor.on('outbox', ({ out }: Outbox) => collect(out));
  // Without a subscriber, xstate would also throw the error from a timer.
  actor.subscribe({ error() {} });
  actor.start();
  current();
  return {
    get value() {
      return current().value as StateValue;
    },
    get context() {
      return current().context as MachineContext;
    },
    get done() {
      return current().status === 'done';
    },
    send(event: EventObject) {
      actor.send(event);
      current();
    },
  };
}
