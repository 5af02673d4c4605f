import { raise, type ActionFunction, type AnyActorScope, type AnyMachineSnapshot } from 'xstate';
import type { EventObject, MachineContext } from 'xstate';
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

/**
 * Returns a chart's `act`, which turns a pure function of context and event into an xstate action.
 *
 * It does what `enqueueActions` with `assign`, `emit` and `raise` would, in the form of xstate's built-in actions.
 * `assign` works out the whole state value again, which took a third of a turn's time in the charts. That form is not
 * public, so xstate's version is pinned, and a test compares the two.
 */
export function actionsFor<Context extends MachineContext, Event extends EventObject>() {
  return <On extends Event>(
    decide: (context: Context, event: On) => Change<Context, Event>,
  ): Action<Context, On, Event> => {
    function resolve(
      scope: AnyActorScope,
      snapshot: AnyMachineSnapshot,
      { context, event }: { context: Context; event: On },
    ) {
      const change = decide(context, event);
      const next = change.set ? { ...snapshot, context: { ...context, ...change.set } } : snapshot;
      const { out } = change;
      if (out?.length) scope.defer(() => scope.emit({ type: 'outbox', out }));
      return [next, undefined, change.raise?.map((raised) => raise(raised))];
    }
    return Object.assign(() => undefined, { type: 'sayso.act', resolve });
  };
}
