import type { Clock } from '../../adapters/clock.ts';
import type { ServerSettings } from '../../adapters/mcpl/contract.ts';
import { Refused, stackOf } from '../../protocol/errors.ts';
import type { Change } from '../../protocol/operator.ts';
import { Store } from '../../store/store.ts';
import { homeKey } from '../../store/tables/homes.ts';
import type { Agent } from '../agent/agent.ts';
import { Definition } from '../agent/definition.ts';
import type { AgentSettings, HostSettings, Wiring } from '../options.ts';
import type { Outlets } from '../outlets.ts';
import { Scheduler } from '../schedules/scheduler.ts';
import { Renderer } from '../servers/admission/renderer.ts';
import { Server, type ServerPorts } from '../servers/server.ts';
import { letFinish } from './let-finish.ts';
import { listChanges } from './list-changes.ts';
import { readAnswer } from './answer-approval.ts';
import { Eraser } from './erasure/eraser.ts';
import { postRequest, postRequests } from './post-requests.ts';
import { Registry } from './registry.ts';
import { stopHost } from './stop.ts';
import { Upkeep } from './upkeep.ts';

const DAY_MS = 86_400_000;

/** A host from the moment its store is open until that is closed: its parts, each given the ports that it uses. */
export class RunningHost {
  readonly servers = new Map<string, Server>();
  readonly agents: Registry;
  readonly eraser: Eraser;
  readonly scheduler: Scheduler;
  readonly #serverPorts: ServerPorts;
  readonly #upkeep: Upkeep;
  readonly #stopping = new AbortController();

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
    const scheduler: Scheduler = (this.scheduler = new Scheduler({
      store,
      clock,
      attended,
      outlets,
      owners: () => agents.definitions,
      post: (to, note) => agents.post(to, note),
      isDoomed: (id) => eraser.isDoomed(id),
    }));
    const agents: Registry = new Registry(
      {
        store,
        clock,
        attended,
        outlets,
        inspect,
        interpreter,
        scheduler,
        retentionMs,
        isAForksHome: (conversation, family) =>
          agents.listening(conversation.serverId).some(({ name, settings }) => settings.forks && name !== family) &&
          store.get(homeKey(conversation)) !== undefined,
        render: (agent, item) => renderer.render(agent, item),
        owedTo: (serverId) => servers.get(serverId)?.owed,
        lateReceipt: (agent, job, outcome) => agents.find(agent)?.drafts.lateReceipt(job, outcome),
        post: (to, note) => agents.post(to, note),
        hasAgent: (name) => agents.definitions.has(name),
        postRequest: (approval) => postRequest({ store, agents }, approval),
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
    const eraser: Eraser = (this.eraser = new Eraser({ store, clock, outlets, agents, servers }));
    const historyMs = (settings.historyDays ?? Infinity) * DAY_MS;
    this.#upkeep = new Upkeep({ store, clock, outlets, agents, servers, eraser, scheduler, retentionMs, historyMs });
    this.#serverPorts = {
      store,
      clock,
      attended,
      assertAccepting,
      recipients: agents,
      readAnswer: (arrived) => readAnswer({ store, agents }, arrived),
      isRendering: (subject, eventId) => renderer.isRendering(subject, eventId),
      trace: (trace) => outlets.trace(trace),
      offerChanged: () => agents.serversChanged(),
      channelsChanged: (channels) => {
        agents.serverIsBack(channels);
        if (!attended) return;
        // What a failed write or a stop cuts off is taken up by the recovery or the next start.
        postRequests({ store, agents }, channels.id).catch(
          (error: unknown) => store.failure ?? outlets.trace({ type: 'host:error', reason: stackOf(error) }),
        );
      },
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
      for (const [id, server] of Object.entries(settings.mcpServers)) await host.#addServer(id, server);
      for (const [name, agent] of Object.entries(settings.agents)) host.#define(name, agent);
      host.#fitQueues();
      // Dialling comes first, so that a resumed turn knows to wait for the handshakes.
      if (attended) for (const server of host.servers.values()) void server.start();
      await host.eraser.finish();
      // A command leaves the agents that it does not need as they are.
      if (attended) await host.agents.wake();
      await host.scheduler.follow();
      // The config may know people who were strangers.
      if (attended) for (const { access } of host.servers.values()) access.release();
    } catch (error) {
      await host.stop();
      throw error;
    }
    if (attended) host.#upkeep.start();
    return host;
  }

  /**
   * Makes its agents and servers those of `wanted`. Calls must not overlap. `dialled` resolves when each new connection
   * has finished its handshake or failed once. An impatient call cuts off what is under way on a server that goes.
   */
  async rewire(wanted: Wiring, patient: boolean): Promise<{ changes: Change[]; dialled: Promise<unknown> }> {
    const { agents, servers, clock, outlets } = this;
    const changes = listChanges(agents.definitions, servers, wanted);
    const named = (kind: Change['kind'], ...actions: Change['action'][]) =>
      changes.filter((change) => change.kind === kind && actions.includes(change.action)).map(({ name }) => name);
    const settingsOf = (id: string) => wanted.mcpServers[id]!;
    const isUp = (id: string) => servers.get(id)!.connector.state === 'ready';
    const reconnect = (id: string) => servers.get(id)!.reconnectWith(settingsOf(id));
    const cut = named('server', 'reconnected', 'removed').filter(isUp);
    const isAffected = ({ isRetired, definition }: Agent) => isRetired || cut.some((id) => definition.uses(id));

    // In one go, so that no message comes between an agent that goes and one that takes its place.
    for (const name of named('agent', 'removed')) agents.retire(name);
    const defined = named('agent', 'added', 'updated').map((name) => this.#define(name, wanted.agents[name]!));
    this.#fitQueues();
    for (const id of named('server', 'updated', 'reconnected')) servers.get(id)!.setAccess(settingsOf(id));
    // One that is down has nothing to cut off, and posts may be waiting for it.
    const dialling = named('server', 'reconnected')
      .filter((id) => !cut.includes(id))
      .map(reconnect);

    if (patient) await letFinish({ clock, agents, outlets }, isAffected, this.#stopping.signal);
    this.assertAccepting();
    for (const id of named('server', 'reconnected')) if (cut.includes(id)) dialling.push(reconnect(id));
    // A server that goes may hold the port or the login of one that comes.
    await Promise.all([this.#unloadRetired(), ...named('server', 'removed').map((id) => this.#removeServer(id))]);
    for (const id of named('server', 'added')) dialling.push((await this.#addServer(id, settingsOf(id))).start());

    for (const server of new Set(defined.flatMap(({ servers }) => servers))) void server.openChannels.reopen();
    for (const name of named('agent', 'added')) await agents.wake(name);
    await this.scheduler.follow();
    for (const { id, access } of servers.values())
      if (agents.listening(id).some(({ name }) => !agents.forgetting.has(name))) access.release();
    return { changes, dialled: Promise.all(dialling) };
  }

  /** The store stays open until `alongside` has settled too. */
  async stop(alongside?: Promise<unknown>): Promise<void> {
    const { store, clock, attended, agents, servers, outlets } = this;
    this.#stopping.abort();
    this.scheduler.stop();
    const others = Promise.allSettled([this.#upkeep.stop(), alongside]);
    await stopHost({ store, clock, attended, agents, servers, outlets }, others, this.settings.stopTimeoutMs);
  }

  /** Throws unless new input can be taken. */
  assertAccepting(): void {
    if (this.#stopping.signal.aborted) throw new Refused('The host is stopping.');
    if (this.store.failure) throw this.store.failure;
  }

  #define(name: string, settings: AgentSettings): Definition {
    const definition = new Definition(name, settings, this.servers, this.clock, this.agents.queues);
    this.agents.define(definition);
    return definition;
  }

  #fitQueues(): void {
    const { definitions, queues } = this.agents;
    queues.fit([...definitions.values()].flatMap(({ settings }) => [settings.model, ...settings.fallbackModels]));
  }

  /** They are left as a stop leaves them, so their work goes on if they are added again. */
  async #unloadRetired(): Promise<void> {
    const retired = this.agents.loaded.filter(({ isRetired }) => isRetired);
    if (retired.length === 0) return;
    for (const agent of retired.filter(({ charts }) => !charts.idle)) {
      if (agent.kind === 'ephemeral') agent.send({ type: 'abort' });
      for (const type of ['stop', 'halt'] as const) agent.send({ type });
    }
    await this.store.committed();
    await Promise.all(retired.map((agent) => this.agents.unload(agent)));
  }

  async #addServer(id: string, settings: ServerSettings): Promise<Server> {
    const server = new Server(id, settings, this.#serverPorts);
    await server.load();
    this.assertAccepting();
    this.servers.set(id, server);
    this.agents.serversChanged();
    return server;
  }

  async #removeServer(id: string): Promise<void> {
    const server = this.servers.get(id)!;
    this.servers.delete(id);
    this.agents.serversChanged();
    await server.close();
  }
}
