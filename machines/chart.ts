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

/** Makes a chart's actions from pure functions of its context and an event. */
export const actionsFor =
  <Context extends MachineContext, Event extends EventObject>() =>
  <On extends Event>(decide: (context: Context, event: On) => Change<Context, Event>): Action<Context, On, Event> =>
    enqueueActions<Context, On, undefined, Event, never, never, never, never, Outbox>(({ context, event, enqueue }) => {
      const { set, out, raise = [] } = decide(context, event);
      if (set) enqueue.assign(() => set);
      if (out?.length) enqueue.emit({ type: 'outbox', out });
      for (const raised of raise) enqueue.raise(raised);
    });
