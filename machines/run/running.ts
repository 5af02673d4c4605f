import type { ActorOptions, AnyActorLogic, AnyStateMachine, ContextFrom, EventFrom } from 'xstate';
import type { MachineContext, SnapshotFrom, StateValue } from 'xstate';
import type { Outbox } from '../chart.ts';

export type Inspect = ActorOptions<AnyActorLogic>['inspect'];

/** One live instance of a chart. What a guard or an action throws comes out of `send`. */
export interface Running<Chart extends AnyStateMachine> {
  readonly value: SnapshotFrom<Chart>['value'];
  readonly context: ContextFrom<Chart>;
  /** It has reached its final state, and takes no more events. */
  readonly done: boolean;
  send(event: EventFrom<Chart>): void;
}

export interface Start {
  context: MachineContext;
  /** The chart resumes there, and runs no entry action. */
  value: StateValue | undefined;
  collect: (out: Outbox['out']) => void;
}
