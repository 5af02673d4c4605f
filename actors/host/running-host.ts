import type { Clock } from '../../adapters/clock.ts';
import type { ServerSettings } from '../../adapters/mcpl/contract.ts';
import { Refused, stackOf } from '../../protocol/errors.ts';
import { Store } from '../../store/store.ts';
import { homeKey } from '../../store/tables/homes.ts';
import { Definition } from '../agent/definition.ts';
import type { AgentSettings, HostSettings } from '../options.ts';
import type { Outlets } from '../outlets.ts';
import { Renderer } from '../servers/admission/renderer.ts';
import { Server, type ServerPorts } from '../servers/server.ts';
import { Registry } from './registry.ts';
import { stopHost } from './stop.ts';
import { Upkeep } from './upkeep.ts';

const DAY_MS = 86_400_000;

/** A host from the moment its store is open until that is closed: its parts, each given the ports that it uses. */
export class RunningHost {
  readonly servers = new Map<string, Server>();
  readonly agents: Registry;
  readonly #serverPorts: ServerPorts;
  readonly #upkeep: Upkeep;
  #stopping = false;

  private constructor(
    readonly store: Store,
    readonly clock: Clock,
    readonly attended: boolean,
    private readonly settings: HostSettings,
    private readonly outlets: Outlets,
  ) {
    const { servers } = this;
    const { inspect, interpreter } = settings;
    const retentionMs = settings.retentionDays * DAY_MS;
    const assertAccepting = () => this.assertAccepting();
    const agents: Registry = new Registry(
      {
        store,
        clock,
        attended,
        outlets,
        inspect,
        interpreter,
        retentionMs,
        isAForksHome: (conversation, family) =>
          agents.listening(conversation.serverId).some(({ name, settings }) => settings.forks && name !== family) &&
          store.get(homeKey(conversation)) !== undefined,
        render: (agent, item) => renderer.render(agent, item),
        owedTo: (serverId) => servers.get(serverId)?.owed,
        lateReceipt: (agent, job, outcome) => agents.find(agent)?.drafts.lateReceipt(job, outcome),
        checkServer: (id, serverId) => {
          const [agent, server] = [agents.find(id), servers.get(serverId)];
          if (agent && server) agents.serverIsBack(server.channels, [agent]);
        },
      },
      servers,
      settings.unloadAfterMs,
    );
    const renderer = new Renderer({ store, servers, recipients: agents, assertAccepting });
    this.agents = agents;
    this.#upkeep = new Upkeep({ store, clock, outlets, agents, servers, retentionMs });
    this.#serverPorts = {
      store,
      clock,
      attended,
      assertAccepting,
      recipients: agents,
      isRendering: (subject, eventId) => renderer.isRendering(subject, eventId),
      trace: (trace) => outlets.trace(trace),
      offerChanged: () => agents.serversChanged(),
      channelsChanged: (channels) => agents.serverIsBack(channels),
    };
  }

  /** Opens the store, and takes up the work that is in it. */
  static async open(settings: HostSettings, clock: Clock, outlets: Outlets, attended: boolean): Promise<RunningHost> {
    const store = await Store.open(settings.store, {
      failed: (error) => host.#upkeep.storeFailed(error),
      threw: (error) => outlets.trace({ type: 'host:error', reason: stackOf(error) }),
      wrote: (ms) => outlets.commits$.next(ms),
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
      // The config may know people who were strangers.
      if (attended) for (const { access } of host.servers.values()) access.release();
    } catch (error) {
      await host.stop();
      throw error;
    }
    if (attended) host.#upkeep.start();
    return host;
  }

  async addAgent(name: string, settings: AgentSettings): Promise<void> {
    for (const server of this.#define(name, settings).servers) void server.openChannels.reopen();
    await this.agents.wake(name);
    for (const { access } of this.servers.values()) access.release();
  }

  async addServer(id: string, settings: ServerSettings): Promise<Server> {
    const server = new Server(id, settings, this.#serverPorts);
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
    const { store, clock, attended, agents, servers, outlets } = this;
    this.#stopping = true;
    const others = Promise.allSettled([this.#upkeep.stop(), alongside]);
    await stopHost({ store, clock, attended, agents, servers, outlets }, others, this.settings.stopTimeoutMs);
  }

  /** Throws unless new input can be taken. */
  assertAccepting(): void {
    if (this.#stopping) throw new Refused('The host is stopping.');
    if (this.store.failure) throw this.store.failure;
  }

  #define(name: string, settings: AgentSettings): Definition {
    const definition = new Definition(name, settings, this.servers, this.clock, this.agents.queues);
    this.agents.definitions.set(name, definition);
    return definition;
  }
}
