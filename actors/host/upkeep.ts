import { after, monotonic, type Cancel, type Clock } from '../../adapters/clock.ts';
import { messageOf } from '../../protocol/errors.ts';
import { expire } from '../../store/expiry.ts';
import type { Store } from '../../store/store.ts';
import type { Outlets } from '../outlets.ts';
import type { Scheduler } from '../schedules/scheduler.ts';
import type { Server } from '../servers/server.ts';
import type { Eraser } from './erasure/eraser.ts';
import { postRequests } from './post-requests.ts';
import type { Registry } from './registry.ts';

interface Ports {
  store: Store;
  clock: Clock;
  outlets: Outlets;
  agents: Registry;
  servers: ReadonlyMap<string, Server>;
  eraser: Eraser;
  scheduler: Scheduler;
  retentionMs: number;
  /** Infinite unless conversations expire. */
  historyMs: number;
}

const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 30_000;
/** Expiry reads whole tables, so it keeps clear of start-up. */
const FIRST_EXPIRY_MS = 60_000;
const EXPIRY_EVERY_MS = 6 * 3_600_000;

/** Keeps the store usable while a host runs: it removes what has expired, and brings it back after a failure. */
export class Upkeep {
  #cancelExpiry: Cancel | undefined;
  #cancelRecovery: Cancel | undefined;
  #recovering: Promise<void> | undefined;
  #delay = FIRST_RETRY_MS;
  #recoveredAt = -Infinity;
  #stopped = false;

  constructor(private readonly ports: Ports) {}

  start(delay = FIRST_EXPIRY_MS): void {
    const { store, clock, eraser, retentionMs, historyMs } = this.ports;
    if (this.#stopped) return;
    this.#cancelExpiry = after(clock, delay, () => {
      void store
        .scrub()
        .then(() => eraser.inTurn(() => expire(store, clock.now(), retentionMs)))
        .then(() => (historyMs < Infinity ? eraser.expireIdle(clock.now() - historyMs) : undefined))
        .catch(
          (error: unknown) =>
            store.failure ?? this.ports.outlets.trace({ type: 'host:error', reason: `expiry: ${messageOf(error)}` }),
        )
        .then(() =>
          this.start(Math.min(EXPIRY_EVERY_MS, Math.max(Math.min(retentionMs, historyMs) / 4, FIRST_EXPIRY_MS))),
        );
    });
  }

  /** A failed commit may or may not have landed, so nothing in memory is trusted: the agents are rebuilt from the store. */
  storeFailed(error: Error): void {
    const { agents, clock } = this.ports;
    this.ports.outlets.trace({ type: 'store:failed', reason: error.message });
    void agents.drop();
    if (monotonic(clock).now() - this.#recoveredAt > LONGEST_RETRY_MS) this.#delay = FIRST_RETRY_MS;
    this.#retry();
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    this.#cancelExpiry?.();
    this.#cancelRecovery?.();
    await this.#recovering;
  }

  #retry(): void {
    if (this.#stopped) return;
    this.#cancelRecovery?.();
    this.#cancelRecovery = after(this.ports.clock, this.#delay, () => {
      this.#recovering = Promise.resolve(this.#recovering).then(() => this.#recover());
    });
    this.#delay = Math.min(this.#delay * 2, LONGEST_RETRY_MS);
  }

  async #recover(): Promise<void> {
    const { store, agents, servers, clock } = this.ports;
    try {
      await store.recover();
    } catch {
      return this.#retry();
    }
    this.#recoveredAt = monotonic(clock).now();
    agents.crashed = false;
    try {
      await Promise.all([
        this.ports.eraser.finish(),
        ...Array.from(servers.values(), (server) => server.recovered()),
        agents.wake(),
      ]);
      await this.ports.scheduler.follow();
      await postRequests({ store, agents });
      // The failure may have cut off a release that takes several commits.
      for (const { access } of servers.values()) access.releaseMore();
      if (!store.failure) this.ports.outlets.trace({ type: 'store:recovered' });
    } catch (error) {
      store.fail(error);
    }
  }
}
