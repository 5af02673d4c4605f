import { createActor, type Actor, type ActorOptions, type AnyActorLogic, type AnyStateMachine } from 'xstate';
import { withKnownPaths, type Start } from './known-paths.ts';

export type Inspect = ActorOptions<AnyActorLogic>['inspect'];

const logics = new WeakMap<AnyStateMachine, AnyActorLogic>();

/** Of its snapshots, read only `status`, `value` and `context`. An inspector is owed every microstep, so it gets no short cut. */
export function createChart<Chart extends AnyStateMachine>(chart: Chart, start: Start, inspect: Inspect): Actor<Chart> {
  const { id } = chart;
  if (inspect) {
    const { value, context } = start;
    const snapshot = value === undefined ? undefined : (chart.resolveState({ value, context }) as never);
    return createActor<AnyStateMachine>(chart, { id, inspect, input: context, snapshot }) as Actor<Chart>;
  }
  if (!logics.has(chart)) logics.set(chart, withKnownPaths(chart));
  return createActor(logics.get(chart)!, { id, input: start }) as Actor<Chart>;
}
