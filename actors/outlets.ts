import { Observable, Subject, Subscriber, type Observer, type Operator, type Subscription } from 'rxjs';
import type { Clock } from '../adapters/clock.ts';
import type { Transition } from '../machines/transitions.ts';
import { messageOf, stackOf } from '../protocol/errors.ts';
import type { Step } from '../protocol/journal.ts';
import type { AgentTrace, HostTrace, Trace } from '../protocol/traces.ts';

type Report = (error: unknown) => void;

/** RxJS throws a subscriber's error from a timer, which ends the process. This, and all piped from it, reports it. */
class Guarded<Value> extends Observable<Value> {
  constructor(
    private readonly report: Report,
    source: Observable<unknown>,
    operator?: Operator<never, Value>,
  ) {
    super();
    Object.assign(this, { source, operator });
  }

  override lift<Next>(operator?: Operator<Value, Next>): Observable<Next> {
    return new Guarded(this.report, this, operator);
  }

  override subscribe(
    first?: Partial<Observer<Value>> | ((value: Value) => void) | null,
    error?: ((error: unknown) => void) | null,
    complete?: (() => void) | null,
  ): Subscription {
    if (first instanceof Subscriber) return super.subscribe(first);
    const observer = typeof first === 'function' || !first ? { next: first, error, complete } : first;
    const guard = (call: () => unknown) => {
      try {
        void (call() as Partial<Promise<unknown>> | undefined)?.catch?.(this.report);
      } catch (thrown) {
        this.report(thrown);
      }
    };
    return super.subscribe({
      next: (value) => guard(() => observer.next?.(value)),
      error: (thrown) => guard(() => (observer.error ? observer.error(thrown) : this.report(thrown))),
      complete: () => guard(() => observer.complete?.()),
    });
  }
}

/** All that a host tells its subscribers. None of them can harm an agent. */
export class Outlets {
  readonly #traces = new Subject<Trace>();
  readonly #tracesWithoutTokens = new Subject<Trace>();
  readonly #steps = new Subject<Step>();
  readonly #transitions = new Subject<Transition>();
  readonly #reported = new Set<string>();

  /** Each error once, since a subscriber may throw at the report too. */
  readonly #report: Report = (error) => {
    const reason = `A subscriber threw: ${stackOf(error)}`;
    if (this.#reported.size >= 100 || this.#reported.has(messageOf(error))) return;
    this.#reported.add(messageOf(error));
    process.emitWarning(reason, 'SaysoWarning');
    this.trace({ type: 'host:error', reason });
  };

  readonly traces$: Observable<Trace> = new Guarded(this.#report, this.#traces);
  readonly tracesWithoutTokens$: Observable<Trace> = new Guarded(this.#report, this.#tracesWithoutTokens);
  readonly steps$: Observable<Step> = new Guarded(this.#report, this.#steps);
  readonly transitions$: Observable<Transition> = new Guarded(this.#report, this.#transitions);
  /** How many milliseconds each commit took to write. Only the host's own metrics read it. */
  readonly commits$ = new Subject<number>();

  constructor(private readonly clock: Clock) {}

  get wantsTokens(): boolean {
    return this.#traces.observed;
  }

  get wantsTransitions(): boolean {
    return this.#transitions.observed;
  }

  guarded<Value>(source: Observable<Value>): Observable<Value> {
    return new Guarded(this.#report, source);
  }

  trace(trace: HostTrace): void {
    this.#tell({ timestamp: this.clock.now(), ...trace });
  }

  traceAgent(agentName: string, trace: AgentTrace): void {
    this.#tell({ timestamp: this.clock.now(), agentName, ...trace });
  }

  /** A step is on disk. */
  stepped(step: Step, transitions: readonly Transition[]): void {
    for (const transition of transitions) this.#transitions.next(transition);
    this.#steps.next(step);
  }

  complete(): void {
    for (const subject of [this.#traces, this.#tracesWithoutTokens, this.#steps, this.#transitions]) subject.complete();
  }

  #tell(trace: Trace): void {
    if (trace.type !== 'inference:tokens') this.#tracesWithoutTokens.next(trace);
    this.#traces.next(trace);
  }
}
