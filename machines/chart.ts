import { enqueueActions, type ActionFunction, type EventObject, type MachineContext } from 'xstate';
import type { Effect } from '../protocol/effects.ts';
import type { Signal } from './signals.ts';

/** What one action does: a change of context, effects and signals for the outbox, and events for its own chart. */
export interface Change<Context, Event> {
  set?: Partial<Context>;
  out?: (Effect | Signal)[];
  raise?: Event[];
}

/** The one thing that a chart emits. */
export interface Outbox {
  type: 'outbox';
  out: (Effect | Signal)[];
}

type Action<Context extends MachineContext, On extends EventObject, Event extends EventObject> = ActionFunction<
  Context,
  On,
  Event,
  undefined,
  never,
  never,
  never,
  never,
  Outbox
>;

export type Decide = (context: MachineContext, event: EventObject) => Change<MachineContext, EventObject>;

/** Turns a pure function of context and event into an xstate action, which keeps that function as `decide`. */
export function toAction(decide: Decide) {
  type On = EventObject;
  const action = enqueueActions<MachineContext, On, undefined, On, never, never, never, never, Outbox>(
    ({ context, event, enqueue }) => {
      const { set, out, raise = [] } = decide(context, event);
      if (set) enqueue.assign(() => set);
      if (out?.length) enqueue.emit({ type: 'outbox', out });
      for (const raised of raise) enqueue.raise(raised);
    },
  );
  return Object.assign(action, { decide });
}

/** `toAction`, typed for one chart. It is the only kind of action that a chart may have. */
export const actionsFor = <Context extends MachineContext, Event extends EventObject>() =>
  toAction as unknown as <On extends Event>(
    decide: (context: Context, event: On) => Change<Context, Event>,
  ) => Action<Context, On, Event>;
