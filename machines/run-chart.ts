import { createActor, type ActorOptions, type AnyActorLogic, type AnyMachineSnapshot } from 'xstate';
import type {
  AnyStateMachine,
  ContextFrom,
  EventFrom,
  EventObject,
  MachineContext,
  SnapshotFrom,
  StateValue,
} from 'xstate';
import type { Outbox } from './chart.ts';

export type Inspect = ActorOptions<AnyActorLogic>['inspect'];

export interface Start {
  context: MachineContext;
  /** The chart resumes there, and runs no entry action. */
  value?: StateValue;
  collect: (out: Outbox['out']) => void;
}

/** Those who watch an agent's charts, and have no say in them. */
export interface Watchers {
  inspect?: Inspect;
  /** A chart has taken an event. */
  took?: (chart: string, event: EventObject, from: StateValue, to: StateValue) => void;
}

/** Without an observer of errors, xstate would throw each from a timer as well. */
const QUIET = { error() {} };

/** A chart in an xstate actor. What a guard or an action throws comes out of `send`. */
export class RunningChart<Chart extends AnyStateMachine> {
  readonly #actor;

  constructor(
    chart: Chart,
    { context, value, collect }: Start,
    private readonly watchers: Watchers,
  ) {
    const { inspect } = watchers;
    const snapshot = value === undefined ? undefined : (chart.resolveState({ value, context }) as never);
    this.#actor = createActor(chart as AnyStateMachine, { id: chart.id, inspect, input: context, snapshot });
    this.#actor.on('outbox', ({ out }: Outbox) => collect(out));
    this.#actor.subscribe(QUIET);
    this.#actor.start();
    this.#snapshot();
  }

  get value(): SnapshotFrom<Chart>['value'] {
    return this.#snapshot().value as SnapshotFrom<Chart>['value'];
  }

  get context(): ContextFrom<Chart> {
    return this.#snapshot().context as ContextFrom<Chart>;
  }

  /** It has reached its final state, and takes no more events. */
  get done(): boolean {
    return this.#snapshot().status === 'done';
  }

  send(event: EventFrom<Chart>): void {
    if (this.done) return;
    const from = this.#snapshot().value as StateValue;
    this.#actor.send(event);
    const to = this.#snapshot().value as StateValue;
    this.watchers.took?.(this.#actor.id, event, from, to);
  }

  #snapshot(): AnyMachineSnapshot {
    const snapshot = this.#actor.getSnapshot();
    if (snapshot.status === 'error') throw snapshot.error;
    return snapshot;
  }
}
