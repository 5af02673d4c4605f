import type { Subject } from 'rxjs';
import { messageOf, Refused } from '../../protocol/errors.ts';
import type { Step } from '../../protocol/journal.ts';
import type { AgentTrace, HostTrace, Trace } from '../../protocol/traces.ts';
import { Drafts } from '../../store/drafts.ts';
import { Journal } from '../../store/journal.ts';
import { Store } from '../../store/store.ts';
import { Renderer } from '../servers/admission/renderer.ts';
import { Agents } from './registry.ts';
import type { Clock } from '../../adapters/clock.ts';
import type { ServerSettings } from '../../adapters/mcpl/contract.ts';
import { Definition } from '../agent/definition.ts';
import type { AgentSettings, HostSettings } from '../options.ts';
import { Server } from '../servers/server.ts';
import { stopWorld } from './stop.ts';
import { Upkeep } from './upkeep.ts';
import type { World } from '../world.ts';

const DAY_MS = 86_400_000;

export interface Outlets {
  traces: Subject<Trace>;
  steps: Subject<Step>;
}

/** A host from the moment its store is open until that is closed: the parts, wired together. */
export class RunningHost implements World {
  readonly journal: Journal;
  readonly drafts: Drafts;
  readonly servers = new Map<string, Server>();
  readonly agents: Agents;
  readonly renderer: Renderer = new Renderer(this);
  readonly inspect: World['inspect'];
  readonly interpreter: World['interpreter'];
  readonly retentionMs: number;
  readonly #definitions = new Map<string, Definition>();
  readonly #upkeep = new Upkeep(this);
  #stopping = false;

  private constructor(
    readonly store: Store,
    readonly clock: Clock,
    readonly attended: boolean,
    private readonly settings: HostSettings,
    private readonly outlets: Outlets,
  ) {
    this.journal = new Journal(store);
    this.drafts = new Drafts(store);
    this.agents = new Agents(this, this.#definitions, settings.unloadAfterMs);
    this.inspect = settings.inspect;
    this.interpreter = settings.interpreter;
    this.retentionMs = settings.retentionDays * DAY_MS;
  }

  /** Opens the store, and takes up the work that is in it. */
  static async open(settings: HostSettings, clock: Clock, outlets: Outlets, attended: boolean): Promise<RunningHost> {
    const store = await Store.open(settings.store, {
      failed: (error) => host.#upkeep.storeFailed(error),
      threw: (error) => host.fault(error),
    });
    const host: RunningHost = new RunningHost(store, clock, attended, settings, outlets);
    try {
      for (const [id, server] of Object.entries(settings.mcpServers)) await host.addServer(id, server);
      for (const [name, agent] of Object.entries(settings.agents)) host.#define(name, agent);
      // Dialling comes first, so that a resumed turn knows to wait for the handshakes.
      if (attended) for (const server of host.servers.values()) void server.start();
      await host.agents.finishForgetting();
      // A command leaves the agents that it does not need as they are.
      if (attended) await host.agents.wake();
    } catch (error) {
      await host.stop();
      throw error;
    }
    if (attended) host.#upkeep.start();
    return host;
  }

  async addAgent(name: string, settings: AgentSettings): Promise<void> {
    this.#define(name, settings);
    for (const server of this.#definitions.get(name)!.servers) void server.doors.reopen();
    await this.agents.wake(name);
  }

  async addServer(id: string, settings: ServerSettings): Promise<Server> {
    const server = new Server(id, settings, this);
    await server.load();
    this.assertAccepting();
    this.servers.set(id, server);
    this.agents.serversChanged();
    return server;
  }

  async removeServer(id: string): Promise<void> {
    const server = this.servers.get(id);
    this.servers.delete(id);
    this.agents.serversChanged();
    await server?.close();
  }

  /** The store stays open until `alongside` has settled too. */
  async stop(alongside?: Promise<unknown>): Promise<void> {
    this.#stopping = true;
    await stopWorld(
      this,
      this.outlets.steps,
      Promise.allSettled([this.#upkeep.stop(), alongside]),
      this.settings.stopTimeoutMs,
    );
  }

  assertAccepting(): void {
    if (this.#stopping) throw new Refused('The host is stopping.');
    if (this.store.failure) throw this.store.failure;
  }

  trace(trace: HostTrace): void {
    this.outlets.traces.next({ timestamp: this.clock.now(), ...trace });
  }

  traceAgent(agentName: string, trace: AgentTrace): void {
    if (this.outlets.traces.observed) this.outlets.traces.next({ timestamp: this.clock.now(), agentName, ...trace });
  }

  traceTokens(agentName: string, inferenceId: string, text: string): void {
    const { traces } = this.outlets;
    if (traces.observed)
      traces.next({ timestamp: this.clock.now(), agentName, type: 'inference:tokens', inferenceId, text });
  }

  stepped(step: Step): void {
    this.outlets.steps.next(step);
  }

  fault(error: unknown): void {
    if (this.store.failure) return;
    this.trace({ type: 'host:error', reason: (error instanceof Error && error.stack) || messageOf(error) });
    this.#upkeep.faulted = true;
    this.store.fail(error);
  }

  #define(name: string, settings: AgentSettings): void {
    this.#definitions.set(name, new Definition(name, settings, this.servers, this.clock));
  }
}
