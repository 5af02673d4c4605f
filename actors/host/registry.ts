import { isDue } from '../../machines/agent/wakes.ts';
import { inline, type Conversation } from '../../protocol/conversation.ts';
import { messageOf, Refused } from '../../protocol/errors.ts';
import type { AgentRecord } from '../../protocol/records.ts';
import { familyOf, keys, ofFamily, partsOf, table } from '../../store/keys.ts';
import { forget } from '../../store/removal.ts';
import { after, type Cancel } from '../../adapters/clock.ts';
import type { Definition } from '../agent/definition.ts';
import { newRecord, Runner } from '../agent/agent.ts';
import type { Server } from '../servers/server.ts';
import type { World } from '../world.ts';

/** The last pause or resume of an agent and its forks. One that was not in memory follows it when it is loaded. */
interface FamilyPause {
  paused: boolean;
  epoch: number;
}

/** More idle agents than this leave memory early, the longest idle first. */
const MAX_IDLE = 500;

const escape = (part: string) =>
  part.replace(/[%/~*\p{C}]/gu, (character) => `%${character.codePointAt(0)!.toString(16).padStart(2, '0')};`);

function forkName(family: string, { kind, serverId, channelId, threadId }: Conversation): string {
  const server = kind === 'channel' ? escape(serverId) : `${escape(serverId)}~${kind}`;
  return `${family}/${server}/${escape(channelId)}${threadId === null ? '' : `~${escape(threadId)}`}`;
}

/**
 * The agents in memory. One is loaded when something concerns it, and leaves when it has been idle for a while. While
 * it is in memory the store marks it as due, so that after a crash exactly the agents that may have had work are loaded.
 */
export class Agents {
  readonly #loaded = new Map<string, Runner>();
  /** When to load an agent that has left memory with a timer set. */
  readonly #alarms = new Map<string, Cancel>();
  readonly #forgetting = new Map<string, Promise<void>>();
  readonly #pauses = new Map<string, FamilyPause>();
  #cancelSweep: Cancel | undefined;
  /** The number in memory at which the next sweep does not wait for its time. */
  #crowdedAt = MAX_IDLE;
  #closed = false;
  /** Whether work that is found under way was cut off by a crash, and not by a failed write. */
  crashed = true;

  constructor(
    private readonly world: World,
    readonly definitions: ReadonlyMap<string, Definition>,
    private readonly unloadAfterMs: number,
  ) {}

  get loaded(): Runner[] {
    return [...this.#loaded.values()];
  }

  listening(serverId: string): Definition[] {
    return [...this.definitions.values()].filter((definition) => definition.uses(serverId));
  }

  definition(name: string): Definition {
    const definition = this.definitions.get(name);
    if (!definition) throw this.unknown(name);
    return this.available([definition])[0]!;
  }

  unknown(name: string): Refused {
    return new Refused(`No agent "${inline(name)}". Known: ${[...this.definitions.keys()].join(', ') || 'none'}.`);
  }

  /** Those of these agents that can take a message. Throws if some could later, and none can now. */
  available(definitions: Definition[]): Definition[] {
    const available = definitions.filter(({ name }) => !this.#forgetting.has(name));
    if (available.length === 0 && definitions[0])
      throw new Refused(`The data of ${definitions[0].name} is being deleted.`);
    return available;
  }

  /** The agent that hears a conversation: with forks, the one that lives there. */
  hearing(definition: Definition, conversation: Conversation | null): Runner {
    const home = definition.settings.forks ? conversation : null;
    const id = home ? forkName(definition.name, home) : definition.name;
    return this.find(id) ?? this.#load(id, definition, newRecord(home));
  }

  ephemeral(definition: Definition): Runner {
    return this.#load(`${definition.name}/run-${this.world.store.nextId()}`, definition, newRecord(null, true));
  }

  /** An agent that exists, loaded if need be. Nothing is found while the store is down or the host is stopping. */
  find(id: string): Runner | undefined {
    const loaded = this.#loaded.get(id);
    const definition = this.definitions.get(familyOf(id));
    if (loaded || !definition || this.#closed || this.world.store.failure || this.#forgetting.has(definition.name))
      return loaded;
    const record = this.world.store.get<AgentRecord>(keys.agent(id));
    // A staged record shares its parts with the runner that has just left.
    return record && this.#load(id, definition, structuredClone(record));
  }

  /** Loads the agents that have work, and sets an alarm for those that will. */
  async wake(family?: string): Promise<void> {
    const { store } = this.world;
    for (const range of family === undefined ? [table('due')] : ofFamily('due', family)) {
      for await (const page of store.scan<number>(range)) {
        for (const [key, at] of page) {
          const id = partsOf(key)[0]!;
          if (this.#loaded.has(id) || this.#closed || store.failure) continue;
          if (at === 0) this.#tryLoad(id);
          else this.#setAlarm(id, at);
        }
      }
    }
  }

  setPaused({ name }: Definition, paused: boolean): void {
    const pause = { paused, epoch: this.#pauseOf(name).epoch + 1 };
    this.#pauses.set(name, pause);
    this.world.store.put(keys.pause(name), pause);
    for (const runner of this.loaded) if (runner.definition.name === name) this.#followPause(runner);
  }

  serversChanged(): void {
    for (const definition of this.definitions.values()) definition.serversChanged();
  }

  serverIsBack(server: Server, runners: Iterable<Runner> = this.#loaded.values()): void {
    for (const runner of runners) {
      const awaited = runner.charts.agent.continuations.filter(
        ({ serverId, dueAt }) => serverId === server.id && dueAt === null,
      );
      const channelIds = awaited.map(({ inherited }) => inherited![0]!.conversation.channelId);
      const isBack = (id: string) => server.channels.isLive(id) || !server.channels.get(id);
      if (channelIds.some(isBack)) runner.send({ type: 'server-back', serverId: server.id });
    }
  }

  isForgetting(family: string): boolean {
    return this.#forgetting.has(family);
  }

  /** A second call joins the first, which alone may say when the agent can be loaded again. */
  forget(family: string): Promise<void> {
    if (!this.#forgetting.has(family))
      this.#forgetting.set(
        family,
        this.#forget(family).finally(() => this.#forgetting.delete(family)),
      );
    return this.#forgetting.get(family)!;
  }

  /** Finishes each `forget` that a crash or a failed write cut off. */
  async finishForgetting(): Promise<void> {
    for (const [key] of await this.world.store.page(table('forgetting'), Infinity)) await this.forget(partsOf(key)[0]!);
  }

  /** Takes an agent out of memory, and notes when it is next needed. */
  unload(runner: Runner): Promise<void> {
    if (runner.disposed) return Promise.resolve();
    const { id } = runner;
    const dueAt = hasWork(runner) ? 0 : runner.kind === 'ephemeral' ? null : runner.charts.deadline;
    this.#loaded.delete(id);
    this.world.store.put(keys.due(id), dueAt ?? undefined);
    if (dueAt && !this.#closed) this.#setAlarm(id, dueAt);
    return runner.dispose();
  }

  /** From now on no agent is loaded. */
  close(): void {
    this.#closed = true;
    this.#cancelTimers();
  }

  /** Forgets all that is in memory, which a failed commit has made worthless. */
  async drop(): Promise<void> {
    const runners = this.loaded;
    this.#loaded.clear();
    this.#pauses.clear();
    this.#cancelTimers();
    await Promise.all(runners.map((runner) => runner.dispose()));
  }

  async #forget(family: string): Promise<void> {
    const { store, drafts, servers } = this.world;
    const runners = this.loaded.filter(({ definition }) => definition.name === family);
    for (const runner of runners) for (const type of ['stop', 'abort', 'halt'] as const) runner.send({ type });
    await store.committed();
    await Promise.all(runners.map((runner) => this.unload(runner)));
    for (const id of this.#alarms.keys()) if (familyOf(id) === family) this.#clearAlarm(id);
    for (const { owed } of servers.values()) owed.forget(family);
    this.#pauses.delete(family);
    await forget(store, drafts, family);
  }

  #load(id: string, definition: Definition, record: AgentRecord): Runner {
    const { store } = this.world;
    const runner = new Runner(id, definition, this.world, record);
    this.#loaded.set(id, runner);
    this.#clearAlarm(id);
    store.put(keys.due(id), 0);
    this.#scheduleSweep();
    if (hasWork(runner) || runner.charts.deadline !== null) this.#restore(runner);
    else this.#followPause(runner);
    return runner;
  }

  /** Everything is queued behind `restored`, so that no turn starts before the rest is known. */
  #restore(runner: Runner): void {
    const { store, servers } = this.world;
    runner.betweenEvents(() => {
      runner.send({ type: 'restored', streamId: `${store.name}-${store.nextId()}.1`, crashed: this.crashed });
      // Its caller is gone.
      if (runner.kind === 'ephemeral') for (const type of ['pause', 'abort'] as const) runner.send({ type });
      else this.#followPause(runner);
      for (const { scriptId } of runner.charts.agent.scripts.filter(({ ended }) => !ended)) {
        runner.briefing.add(
          'script',
          `${scriptId} was lost when the host restarted. Start it again if you still need it.`,
          { forTurn: true },
        );
        runner.send({ type: 'script-ended', scriptId, wakes: true });
      }
      for (const server of servers.values()) this.serverIsBack(server, [runner]);
    });
  }

  #pauseOf(family: string): FamilyPause {
    if (!this.#pauses.has(family))
      this.#pauses.set(family, this.world.store.get(keys.pause(family)) ?? { paused: false, epoch: 0 });
    return this.#pauses.get(family)!;
  }

  #followPause(runner: Runner): void {
    const family = this.#pauseOf(runner.definition.name);
    if (family.epoch === runner.pauseEpoch || runner.kind === 'ephemeral') return;
    runner.pauseEpoch = family.epoch;
    if (family.paused === runner.charts.agent.paused) runner.save();
    else runner.send({ type: family.paused ? 'pause' : 'resume' });
  }

  #tryLoad(id: string): void {
    try {
      this.find(id);
    } catch (error) {
      this.world.trace({ type: 'host:error', reason: `${id} could not be loaded: ${messageOf(error)}` });
    }
  }

  #setAlarm(id: string, at: number): void {
    this.#clearAlarm(id);
    if (this.world.attended)
      this.#alarms.set(
        id,
        this.world.clock.at(at, () => this.#tryLoad(id)),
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
    const { clock } = this.world;
    if (this.#closed) return;
    const isCrowded = this.#loaded.size === this.#crowdedAt;
    if (isCrowded) this.#cancelSweep?.();
    if (isCrowded || !this.#cancelSweep)
      this.#cancelSweep = after(clock, isCrowded ? 0 : Math.ceil(this.unloadAfterMs / 4), () => this.#sweep());
  }

  #sweep(): void {
    const idleSince = this.world.clock.now() - this.unloadAfterMs;
    const idle = this.loaded.filter(mayLeave).sort((a, b) => b.activeAt - a.activeAt);
    for (const [index, runner] of idle.entries())
      if (index >= MAX_IDLE || runner.activeAt <= idleSince) void this.unload(runner);
    this.#crowdedAt = Math.max(this.#loaded.size, MAX_IDLE) + MAX_IDLE / 4;
    this.#cancelSweep = undefined;
    if (this.#loaded.size > 0) this.#scheduleSweep();
  }
}

const mayLeave = (runner: Runner) =>
  runner.isCommitted && !hasWork(runner) && !runner.scripts?.busy && !runner.askers.waiting;

/** Something other than its own timer or a new message may move it on. */
function hasWork({ charts, kind }: Runner): boolean {
  const { waiting, continuations, scripts, paused } = charts.agent;
  if (!charts.idle || kind === 'ephemeral') return !charts.idle;
  const awaitsResume = (paused || charts.state === 'stopped') && (waiting.some(isDue) || continuations.some(isDue));
  return awaitsResume || scripts.length > 0 || continuations.some(({ serverId }) => serverId !== undefined);
}
