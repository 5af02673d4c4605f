import type { ModelFailure } from '../../protocol/messages.ts';
import type { Model, ModelResult } from '../../protocol/model.ts';
import type { Cancel, Clock } from '../clock.ts';
import { ABORTED } from './stream-round.ts';

/** After this many failures in a row, the model is taken to be down. */
const FAILURES_WHEN_DOWN = 5;
const LONGEST_PARK_MS = 3_600_000;
const MAX_PATIENCE = 32;

interface Waiter {
  model: Model;
  /** With a failure, the request is not sent. */
  release(failure?: ModelFailure): void;
}

/**
 * All requests to one model at one endpoint, first come first served. Its limit falls to what the provider has shown that
 * it takes, and grows back. While the model is down, one request at a time probes it for those that wait.
 */
export class Lane {
  #limit: number;
  #open = 0;
  readonly #waiters = new Set<Waiter>();
  #failures = 0;
  #parked: { until: number; cancel: Cancel } | undefined;
  /** Successes since the limit last changed. It grows after `#patience` times its own number of them. */
  #successes = 0;
  #patience = 1;
  #hasGrown = false;

  constructor(
    private most: number,
    private readonly clock: Clock,
    /** Its `room` may have grown. */
    private readonly freed: () => void,
  ) {
    this.#limit = most;
  }

  /** How many turns are worth having under way: enough that a request is ready whenever another ends. */
  get room(): number {
    return this.#parked ? 0 : 2 * this.#limit;
  }

  resize(most: number): void {
    if (most === this.most) return;
    this.most = this.#limit = most;
    this.#advance();
  }

  /** Ends a wait that the provider asked for. */
  unpark(): void {
    this.#parked?.cancel();
    this.#parked = undefined;
    this.#advance();
  }

  close(): void {
    this.#parked?.cancel();
  }

  /** The model, with each request made to wait for its turn. */
  carry(model: Model): Model {
    const infer: Model['infer'] = async (request) => {
      const isFree = this.#waiters.size === 0 && this.#hasSlot();
      if (isFree) this.#open++;
      const failure = isFree ? undefined : await this.#wait(model, request.signal);
      if (failure) return { ok: false, failure };
      const result = await model.infer(request);
      this.#open--;
      if (!request.signal.aborted) this.#learn(model, result);
      this.#advance();
      return result;
    };
    return { ...model, infer };
  }

  #hasSlot(): boolean {
    return !this.#parked && this.#open < (this.#failures >= FAILURES_WHEN_DOWN ? 1 : this.#limit);
  }

  #wait(model: Model, signal: AbortSignal): Promise<ModelFailure | undefined> {
    if (signal.aborted) return Promise.resolve(ABORTED);
    return new Promise((resolve) => {
      const abort = () => release(ABORTED);
      const release = (failure?: ModelFailure) => {
        this.#waiters.delete(waiter);
        signal.removeEventListener('abort', abort);
        if (!failure) this.#open++;
        resolve(failure);
      };
      const waiter = { model, release };
      this.#waiters.add(waiter);
      signal.addEventListener('abort', abort);
    });
  }

  #advance(): void {
    for (const waiter of this.#waiters) {
      if (!this.#hasSlot()) break;
      waiter.release();
    }
    this.freed();
  }

  #learn(model: Model, result: ModelResult): void {
    const failure = result.ok ? undefined : result.failure;
    if (failure?.retryAfterMs) this.#park(Math.min(failure.retryAfterMs, LONGEST_PARK_MS));
    const isOutage = !failure?.busy && (failure?.kind === 'transient' || failure?.kind === 'fatal');
    const wasProbe = this.#failures >= FAILURES_WHEN_DOWN && this.#open === 0;
    this.#failures = isOutage ? this.#failures + 1 : 0;
    if (failure?.busy) this.#fall();
    else if (!isOutage) this.#rise();
    // Another agent's requests may carry another key, so this failure says nothing of them.
    else if (wasProbe) for (const waiter of this.#waiters) if (waiter.model === model) waiter.release(failure);
  }

  /**
   * After a 429, the limit is the number of requests still open. If it had just risen, the next rise waits twice as
   * long.
   */
  #fall(): void {
    if (this.#hasGrown) this.#patience = Math.min(this.#patience * 2, MAX_PATIENCE);
    this.#limit = Math.max(Math.min(this.#limit, this.#open), 1);
    this.#successes = 0;
    this.#hasGrown = false;
  }

  #rise(): void {
    if (this.#limit === this.most || ++this.#successes < this.#limit * this.#patience) return;
    if (this.#hasGrown) this.#patience = 1;
    this.#limit = Math.min(this.#limit + Math.ceil(this.#limit / 8), this.most);
    this.#successes = 0;
    this.#hasGrown = true;
  }

  #park(ms: number): void {
    const until = this.clock.now() + ms;
    if (until <= (this.#parked?.until ?? -Infinity)) return;
    this.#parked?.cancel();
    this.#parked = { until, cancel: this.clock.at(until, () => this.unpark()) };
  }
}
