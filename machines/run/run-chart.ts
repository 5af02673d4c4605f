import type { AnyStateMachine, EventObject } from 'xstate';
import { inActor } from './in-actor.ts';
import { KnownPaths, type Reached } from './known-paths.ts';
import type { Inspect, Running, Start } from './running.ts';

const known = new WeakMap<AnyStateMachine, KnownPaths>();

/** An inspector is owed every microstep, so with one the chart runs in an xstate actor, and takes no known path. */
export function runChart<Chart extends AnyStateMachine>(chart: Chart, start: Start, inspect: Inspect): Running<Chart> {
  if (inspect) return inActor(chart, start, inspect) as Running<Chart>;
  if (!known.has(chart)) known.set(chart, new KnownPaths(chart));
  return new OnKnownPaths(known.get(chart)!, start) as unknown as Running<Chart>;
}

class OnKnownPaths {
  readonly #collect: Start['collect'];
  #at: Reached;

  constructor(
    private readonly paths: KnownPaths,
    { value, context, collect }: Start,
  ) {
    this.#collect = collect;
    this.#at = value === undefined ? paths.start(context) : paths.resume(value, context);
    collect(this.#at.out);
  }

  get value() {
    return this.#at.state.value;
  }

  get context() {
    return this.#at.context;
  }

  get done() {
    return this.#at.state.done;
  }

  send(event: EventObject): void {
    if (this.done) return;
    this.#at = this.paths.transition(this.#at, event);
    this.#collect(this.#at.out);
  }
}
