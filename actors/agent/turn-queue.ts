import type { Clock } from '../../adapters/clock.ts';
import { Lane } from '../../adapters/models/lane.ts';
import type { LanguageModel } from '../../adapters/models/language-model.ts';
import { MAX_CONCURRENT, type ModelConfig } from '../../protocol/config.ts';

/**
 * The agents that want to start a turn on one model, in order. Only as many start as its lane can keep busy. The others
 * are known here by id alone, so they may leave memory.
 */
export class TurnQueue {
  readonly lane: Lane;
  /** Those that may start, until their first request has ended. */
  readonly #seated = new Set<string>();
  readonly #line = new Set<string>();
  #isAdvancing = false;

  constructor(
    most: number,
    clock: Clock,
    /** Tells an agent that it may start. Returns false if it cannot be told. */
    private readonly call: (agent: string) => boolean,
  ) {
    this.lane = new Lane(most, clock, () => this.#advance());
  }

  /** If not, the agent is put in line. */
  mayStart(agent: string): boolean {
    if (this.#seated.has(agent)) return true;
    const isFree = this.#line.size === 0 && this.#seated.size < this.lane.room;
    (isFree ? this.#seated : this.#line).add(agent);
    return isFree;
  }

  isInLine(agent: string): boolean {
    return this.#line.has(agent);
  }

  get line(): string[] {
    return [...this.#line];
  }

  /** These agents have another model now. Those that were in line go to the end of its line. */
  handOver(agents: string[], to: TurnQueue): void {
    if (to === this) return;
    for (const agent of agents) {
      if (this.#line.delete(agent)) to.#line.add(agent);
      if (this.#seated.delete(agent)) to.#seated.add(agent);
    }
    this.#advance();
    to.#advance();
  }

  /** Its first request has ended, or will not be made. */
  leave(agent: string): void {
    if (this.#seated.delete(agent)) this.#advance();
  }

  /** Lets in as many as there is room for. It waits a microtask, since a step of one agent must not begin inside that of another. */
  #advance(): void {
    if (this.#isAdvancing || this.#line.size === 0) return;
    this.#isAdvancing = true;
    queueMicrotask(() => {
      for (const agent of this.#line) {
        if (this.#seated.size >= this.lane.room) break;
        this.#line.delete(agent);
        this.#seated.add(agent);
        if (!this.call(agent)) this.#seated.delete(agent);
      }
      this.#isAdvancing = false;
    });
  }
}

/** A host's queues, one for each model and endpoint. */
export class TurnQueues {
  readonly #queues = new Map<unknown, TurnQueue>();

  constructor(
    private readonly clock: Clock,
    private readonly call: (agent: string) => boolean,
  ) {}

  of(model: ModelConfig | LanguageModel): TurnQueue {
    const config = 'doStream' in model ? undefined : model;
    const key = config ? JSON.stringify([config.provider, config.baseURL, config.id]) : model;
    if (!this.#queues.has(key)) this.#queues.set(key, new TurnQueue(MAX_CONCURRENT, this.clock, this.call));
    return this.#queues.get(key)!;
  }

  /** Takes all the models in use. Each queue gets the lowest `maxConcurrent` that one of its users gives. */
  fit(models: (ModelConfig | LanguageModel)[]): void {
    const caps = new Map<TurnQueue, number>();
    for (const model of models) {
      const queue = this.of(model);
      const most = 'doStream' in model ? undefined : model.maxConcurrent;
      caps.set(queue, Math.min(caps.get(queue) ?? Infinity, most ?? Infinity));
    }
    for (const [{ lane }, most] of caps) lane.resize(most === Infinity ? MAX_CONCURRENT : most);
  }

  close(): void {
    for (const { lane } of this.#queues.values()) lane.close();
  }
}
