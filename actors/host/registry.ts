import { after, monotonic, type Cancel } from '../../adapters/clock.ts';
import { addressOf, familyOf } from '../../protocol/agent-id.ts';
import { inline, type Conversation } from '../../protocol/conversation.ts';
import { messageOf, Refused, stackOf } from '../../protocol/errors.ts';
import type { Address, Note } from '../../protocol/note.ts';
import type { AgentRecord } from '../../protocol/records.ts';
import type { OnDamage } from '../../store/store.ts';
import { AgentFile } from '../../store/tables/agents.ts';
import { due } from '../../store/tables/due.ts';
import { pauses } from '../../store/tables/pauses.ts';
import { undelivered, type Undelivered } from '../../store/tables/undelivered.ts';
import { Agent, newRecord, type AgentPorts } from '../agent/agent.ts';
import type { Definition } from '../agent/definition.ts';
import { TurnQueues } from '../agent/turn-queue.ts';
import { ADDRESSED, BEFORE_RESTORE, Intake } from '../servers/admission/intake.ts';
import { readNote } from '../servers/admission/read-inbound.ts';
import type { Hearer, Listener, Recipients } from '../servers/admission/ports.ts';
import type { Channels } from '../servers/channels.ts';
import type { Server } from '../servers/server.ts';
import { Supervisor } from './supervisor.ts';
import { undeliveredPages } from './undelivered-pages.ts';

/** More idle agents than this leave memory early, the longest idle first. */
const MAX_IDLE = 500;

/**
 * The agents in memory. One is loaded when something concerns it, and leaves when it has been idle for a while. While
 * it is in memory the store marks it as due, so that after a crash exactly the agents that may have had work are loaded.
 */
export class Registry implements Recipients {
  readonly definitions = new Map<string, Definition>();
  readonly supervisor = new Supervisor();
  readonly queues: TurnQueues;
  /** The configured agents that are being deleted with their forks. Nothing is taken in for them meanwhile. */
  readonly forgetting = new Set<string>();
  /** Whether an agent that was in memory was cut off by a crash, and not by a failed write. */
  crashed = true;

  readonly #ports: AgentPorts;
  readonly #loaded = new Map<string, Agent>();
  /** When to load an agent that has left memory with a timer set. */
  readonly #alarms = new Map<string, Cancel>();
  /** Those that left memory while in line for their model, and so have nothing to recover. */
  readonly #queueing = new Set<string>();
  /** Agents whose stored data is being changed. What comes for one waits in the store until it is released. */
  readonly #held = new Set<string>();
  /** Agents that have had a fault. What comes for one waits in the store until it has been restarted. */
  readonly #down = new Set<string>();
  #cancelSweep: Cancel | undefined;
  /** The number in memory at which the next sweep does not wait for its time. */
  #crowdedAt = MAX_IDLE;
  #closed = false;

  constructor(
    ports: Omit<AgentPorts, 'fault'>,
    private readonly servers: ReadonlyMap<string, Server>,
    private readonly unloadAfterMs: number,
  ) {
    this.#ports = { ...ports, fault: ({ id }, error) => this.#fault(id, error) };
    this.queues = new TurnQueues(monotonic(ports.clock), (id) => this.find(id)?.startTurn() ?? false);
  }

  get loaded(): Agent[] {
    return [...this.#loaded.values()];
  }

  /** Adds an agent, or gives it and its forks new settings for their next turns. */
  define(definition: Definition): void {
    const isOwn = (id: string) => familyOf(id) === definition.name;
    const queue = this.definitions.get(definition.name)?.queues[0];
    this.definitions.set(definition.name, definition);
    queue?.handOver(queue.line.filter(isOwn), definition.queues[0]!);
    for (const agent of this.loaded) if (isOwn(agent.id)) agent.redefine(definition);
  }

  /** It hears nothing more, and starts no turn. The caller must unload those of its family that are in memory. */
  retire(name: string): void {
    this.definitions.delete(name);
    for (const id of this.#queueing) if (familyOf(id) === name) this.#queueing.delete(id);
    for (const agent of this.loaded) if (familyOf(agent.id) === name) agent.isRetired = true;
  }

  listening(serverId: string): Definition[] {
    return [...this.definitions.values()].filter((definition) => definition.uses(serverId));
  }

  definition(name: string): Definition {
    const definition = this.definitions.get(name);
    if (!definition) throw this.unavailable(name);
    return this.available([definition])[0]!;
  }

  /** Says why an agent cannot be found. */
  unavailable(id: string): Refused {
    if (this.#held.has(id)) return new Refused(`Data of ${inline(id)} is being erased. Try again in a moment.`);
    if (this.#down.has(id)) return new Refused(this.supervisor.finding(id).problem);
    return new Refused(`No agent "${inline(id)}". Known: ${[...this.definitions.keys()].join(', ') || 'none'}.`);
  }

  available<Each extends Listener>(listeners: Each[]): Each[] {
    const available = listeners.filter(({ name }) => !this.forgetting.has(name));
    if (available.length === 0 && listeners[0]) throw new Refused(`The data of ${listeners[0].name} is being deleted.`);
    return available;
  }

  hearing(listener: Listener, conversation: Conversation | null): Hearer<Agent> {
    const { id, home } = addressOf(listener, conversation);
    return { id, home, agent: this.find(id, newRecord(home)) };
  }

  /**
   * Wakes an agent with a note, exactly once. The note is staged now, so it lands in the commit that decided it, and it
   * waits in the store until its agent can take it. It may be called during another agent's step.
   */
  post({ id, home }: Address, note: Note): void {
    const { store, clock } = this.#ports;
    const serial = store.nextId();
    const row = { home, arrived: readNote(note, clock.now()), verdict: ADDRESSED };
    store.put(undelivered.key(id, serial), row);
    store.after(() => this.#deliver([[[id, serial], row]]));
  }

  ephemeral({ name }: Definition): Hearer<Agent> {
    const id = `${name}/run-${this.#ports.store.nextId()}`;
    return { id, home: null, agent: this.find(id, newRecord(null, true)) };
  }

  /** An agent, loaded if need be, or else begun from `blank`. None is while the store is down or the host is stopping. */
  find(id: string, blank?: AgentRecord): Agent | undefined {
    if (this.#held.has(id)) return undefined;
    const loaded = this.#loaded.get(id);
    const definition = this.definitions.get(familyOf(id));
    const mayLoad = !this.#closed && !this.#ports.store.failure && !this.#down.has(id);
    if (loaded || !definition || !mayLoad || this.forgetting.has(definition.name)) return loaded;
    try {
      this.#load(id, definition, blank);
    } catch (error) {
      this.#fault(id, error);
    }
    return this.#loaded.get(id);
  }

  /** Loads the agents that have work, and sets an alarm for those that will. */
  async wake(family?: string): Promise<void> {
    const { store } = this.#ports;
    const onDamage = (error: unknown, [id]: string[]) => this.#fault(id!, error);
    for (const range of family === undefined ? [undelivered.range()] : undelivered.ofFamily(family))
      await this.#redeliver(range, onDamage);
    for (const range of family === undefined ? [due.range()] : due.ofFamily(family)) {
      for await (const page of store.scan(range, undefined, onDamage)) {
        for (const [[id], { at }] of page) {
          if (this.#loaded.has(id) || this.#closed || store.failure) continue;
          if (at === 0) this.find(id);
          else this.#setAlarm(id, at);
        }
      }
    }
  }

  /** Gives an agent that has been set aside another chance, and its forks too. */
  async revive(name: string): Promise<void> {
    for (const id of this.supervisor.setAside.filter((id) => id === name || familyOf(id) === name)) {
      this.supervisor.forgive(id);
      await this.#restart(id);
    }
  }

  setPaused({ name }: Definition, paused: boolean): void {
    const pause = { paused, epoch: this.#pauseOf(name).epoch + 1 };
    this.#ports.store.put(pauses.key(name), pause);
    for (const agent of this.loaded) if (agent.definition.name === name) agent.follow(pause);
  }

  serversChanged(): void {
    // A turn under way may hold a definition that has been replaced.
    const inUse = new Set([...this.definitions.values(), ...this.loaded.map(({ definition }) => definition)]);
    for (const definition of inUse) definition.serversChanged();
  }

  /** Tells the agents whose posts failed while this server was away, once it has registered that channel again. */
  serverIsBack(channels: Channels, agents: Iterable<Agent> = this.#loaded.values()): void {
    for (const agent of agents) {
      const awaited = agent.charts.agent.continuations.filter(
        ({ serverId, dueAt }) => serverId === channels.id && dueAt === null,
      );
      const channelIds = awaited.map(({ inherited }) => inherited![0]!.conversation.channelId);
      const isBack = (id: string) => channels.isLive(id) || !channels.get(id);
      if (channelIds.some(isBack)) agent.send({ type: 'server-back', serverId: channels.id });
    }
  }

  /** From now on these agents are not found, though those in memory stay there until they are unloaded. */
  hold(ids: string[]): void {
    for (const id of ids) this.#held.add(id);
  }

  /** Gives an agent what has come while it was held, and lets it take up its work. */
  async release(id: string): Promise<void> {
    const { store, attended } = this.#ports;
    this.#held.delete(id);
    // It may have lost its place in line.
    this.#queueing.delete(id);
    if (!attended || store.failure) return;
    const { at } = store.get(due.key(id)) ?? {};
    if (at === 0) this.find(id);
    else if (at && !this.#closed) this.#setAlarm(id, at);
    await store.committed();
    await this.#redeliver(undelivered.range(id));
  }

  /** Drops the alarms and the faults of agents that are being deleted. */
  dismiss(picks: (id: string) => boolean): void {
    for (const id of [...this.#alarms.keys(), ...this.#down].filter(picks)) {
      this.#clearAlarm(id);
      this.#down.delete(id);
      this.supervisor.forgive(id);
    }
  }

  /** Takes an agent out of memory, and notes when it is next needed. */
  unload(agent: Agent): Promise<void> {
    if (agent.isGone) return Promise.resolve();
    const { id } = agent;
    const at = agent.hasWork ? 0 : agent.kind === 'ephemeral' ? null : agent.charts.deadline;
    this.#loaded.delete(id);
    this.#ports.store.put(due.key(id), at === null ? undefined : { at, inMemory: false });
    if (agent.onlyQueues) this.#queueing.add(id);
    const alarm = agent.onlyQueues ? agent.charts.deadline : at;
    if (alarm && !this.#closed) this.#setAlarm(id, alarm);
    if (agent.isRetired) return agent.dispose('The agent was removed before it had answered.');
    return agent.dispose(this.#held.has(id) ? 'An erasure interrupted the agent before it had answered.' : undefined);
  }

  /** From now on no agent is loaded. */
  close(): void {
    this.#closed = true;
    this.queues.close();
    this.#cancelTimers();
  }

  /** Forgets all that is in memory, which a failed commit has made worthless. */
  async drop(): Promise<void> {
    const agents = this.loaded;
    this.#loaded.clear();
    this.#queueing.clear();
    for (const id of this.#down) if (!this.supervisor.isSetAside(id)) this.#down.delete(id);
    this.#cancelTimers();
    await Promise.all(agents.map((agent) => agent.dispose()));
  }

  #load(id: string, definition: Definition, blank: AgentRecord | undefined): void {
    const { store } = this.#ports;
    const file = new AgentFile(store, id);
    const stored = file.read();
    const record = stored ?? blank;
    if (!record) return;
    const agent = new Agent(id, definition, file, record, this.#ports);
    const crashed =
      agent.hasWork && (this.crashed || this.supervisor.hadFault(id)) && store.get(due.key(id))?.inMemory === true;
    const pause = this.#pauseOf(definition.name);
    this.#loaded.set(id, agent);
    this.#clearAlarm(id);
    store.put(due.key(id), { at: 0, inMemory: true });
    this.#scheduleSweep();
    agent.resume(crashed, this.#queueing.delete(id), () => {
      // The caller of an ephemeral run is gone.
      if (agent.kind === 'ephemeral' && agent.hasWork)
        for (const type of ['pause', 'abort'] as const) agent.send({ type });
      agent.follow(pause);
      for (const { channels } of this.servers.values()) this.serverIsBack(channels, [agent]);
    });
  }

  /** Only this agent is rebuilt, from its last good step. */
  #fault(id: string, error: unknown): void {
    const { store, outlets, clock } = this.#ports;
    if (store.failure) return;
    const agent = this.#loaded.get(id);
    const mayRestart = this.supervisor.count(id, error, monotonic(clock).now());
    this.#loaded.delete(id);
    this.#down.add(id);
    void agent?.dispose(`The agent had a fault before it had answered: ${messageOf(error)}`);
    store.after(() => {
      outlets.trace({
        type: 'host:error',
        reason: `${id} is ${mayRestart ? 'restarted' : 'set aside'}: ${stackOf(error)}`,
      });
      if (mayRestart) this.#restart(id).catch((error: unknown) => store.failure ?? this.#fault(id, error));
    });
  }

  async #restart(id: string): Promise<void> {
    await this.#ports.store.committed();
    this.#down.delete(id);
    await this.#redeliver(undelivered.range(id));
    this.find(id);
  }

  async #redeliver(range: ReturnType<typeof undelivered.range>, onDamage?: OnDamage<string[]>): Promise<void> {
    for await (const page of undeliveredPages(this.#ports.store, range, onDamage)) this.#deliver(page);
  }

  #deliver(rows: [[agent: string, serial: string], Undelivered][]): void {
    const { store } = this.#ports;
    const intake = new Intake({ store, recipients: this });
    for (const [[id, serial], { home, arrived, verdict }] of rows) {
      const agent = this.find(id, newRecord(home));
      if (!agent || !store.get(undelivered.key(id, serial))) continue;
      store.delete(undelivered.key(id, serial));
      intake.add(
        { id, home, agent },
        arrived,
        arrived.source.acceptedAt < (store.restoredAt ?? 0) ? BEFORE_RESTORE : verdict,
      );
    }
    intake.tellAgents();
  }

  #pauseOf(family: string): { paused: boolean; epoch: number } {
    return this.#ports.store.get(pauses.key(family)) ?? { paused: false, epoch: 0 };
  }

  #setAlarm(id: string, at: number): void {
    const { clock, attended } = this.#ports;
    this.#clearAlarm(id);
    if (attended)
      this.#alarms.set(
        id,
        clock.at(at, () => this.find(id)),
      );
  }

  #clearAlarm(id: string): void {
    this.#alarms.get(id)?.();
    this.#alarms.delete(id);
  }

  #cancelTimers(): void {
    for (const id of this.#alarms.keys()) this.#clearAlarm(id);
    this.#cancelSweep?.();
    this.#cancelSweep = undefined;
  }

  #scheduleSweep(): void {
    if (this.#closed) return;
    const isCrowded = this.#loaded.size === this.#crowdedAt;
    if (isCrowded) this.#cancelSweep?.();
    if (isCrowded || !this.#cancelSweep)
      this.#cancelSweep = after(this.#ports.clock, isCrowded ? 0 : Math.ceil(this.unloadAfterMs / 4), () =>
        this.#sweep(),
      );
  }

  #sweep(): void {
    const idleSince = monotonic(this.#ports.clock).now() - this.unloadAfterMs;
    const idle = this.loaded.filter(({ mayLeave }) => mayLeave).sort((a, b) => b.activeAt - a.activeAt);
    for (const [index, agent] of idle.entries())
      if (index >= MAX_IDLE || agent.activeAt <= idleSince) void this.unload(agent);
    this.#crowdedAt = Math.max(this.#loaded.size, MAX_IDLE) + MAX_IDLE / 4;
    this.#cancelSweep = undefined;
    if (this.#loaded.size > 0) this.#scheduleSweep();
  }
}
