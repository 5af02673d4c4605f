import { MemoryLevel } from 'memory-level';
import type { Subscription } from 'rxjs';
import { createHost, type Host } from '../actors/host/host.ts';
import type { AgentOptions, HostOptions, ServerOptions } from '../actors/options.ts';
import type { ChartStates, Step } from '../protocol/journal.ts';
import type { Trace, TraceOf } from '../protocol/traces.ts';
import { Store } from '../store/store.ts';
import { Journal } from '../store/tables/journal.ts';
import { Conditions, type Truthy } from './conditions.ts';
import { Lifeline } from './lifeline.ts';
import { assertReplays } from './replay.ts';
import { Room, type RoomOptions } from './room.ts';
import { ScriptedModel } from './scripted-model.ts';
import { VirtualClock } from './virtual-clock.ts';

/** A host's options, in which each agent has the scripted model and every server unless it says otherwise. */
export interface TestSettings extends Omit<HostOptions, 'agents' | 'store' | 'clock'> {
  /** The settings of the only agent, `ada`. */
  agent?: Partial<AgentOptions>;
  /** In place of `agent`. */
  agents?: Record<string, Partial<AgentOptions>>;
  /** The settings of the room's server, `chat`, whose `access` is `open` unless given. `mcpServers` adds others. */
  server?: ServerOptions;
}

export interface TestHostOptions extends TestSettings {
  room?: Room | RoomOptions;
  model?: ScriptedModel;
  clock?: VirtualClock;
}

const mapValues = <From, To>(record: Record<string, From>, map: (value: From) => To): Record<string, To> =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value)]));

const isIdle = ({ agent, turn, streams, deliveries, calls }: ChartStates) =>
  agent !== 'starting' && !turn && !streams && !deliveries && !calls?.includes('approved');

const newDatabase = () => new MemoryLevel({ storeEncoding: 'utf8' });

/** A real host on an in-memory store and a virtual clock. Its methods may be destructured. */
export class TestHost {
  /** A new one after each `restart`. */
  host!: Host;
  /** The store's database, for injecting faults. A new one after each `crash`. */
  db = newDatabase();
  readonly room: Room;
  readonly model: ScriptedModel;
  readonly clock: VirtualClock;
  /** Every trace so far, across restarts. */
  readonly traces: Trace[] = [];
  /** Every step so far, across restarts. */
  readonly steps: Step[] = [];

  readonly #conditions = new Conditions();
  readonly #models = new Set<ScriptedModel>();
  #settings: TestSettings;
  #life: { line: Lifeline; watching: Subscription; states: Map<string, ChartStates> } | undefined;

  constructor({ clock = new VirtualClock(), model = new ScriptedModel(), room, ...settings }: TestHostOptions) {
    this.clock = clock;
    this.model = model;
    this.room = room instanceof Room ? room : new Room({ clock, ...room });
    this.#settings = settings;
  }

  /** Waits for a condition, trying it again at each trace and step. Resolves to its value. */
  readonly until = <T>(condition: () => T): Promise<Truthy<T>> => this.#conditions.until(condition);

  /** The traces of one type so far. */
  readonly traced = <Type extends Trace['type']>(type: Type): TraceOf<Type>[] =>
    this.traces.filter((trace): trace is TraceOf<Type> => trace.type === type);

  /**
   * Waits until no agent has a turn, a wake that is due, or speech under way. The clock stands still, so a turn that
   * waits for a timer (a retry, a receipt that never comes) needs `clock.advance` first.
   */
  readonly idle = async (): Promise<void> => {
    const allIdle = () => [...(this.#life?.states.values() ?? [])].every(isIdle);
    do {
      await this.until(allIdle);
      await this.#quiet(this.clock);
    } while (!allIdle());
  };

  /** Stops the host if it runs, and starts another on the same store. Each of `changes` replaces that setting. */
  readonly restart = async (changes: TestSettings = {}): Promise<void> => {
    await this.#shutDown();
    this.#settings = { ...this.#settings, ...changes };
    const line = new Lifeline(this.clock);
    const states = new Map<string, ChartStates>();
    this.host = createHost(this.#hostOptions(line));
    const watching = this.host.traces$.subscribe((trace) => {
      this.traces.push(trace);
      // The agents are rebuilt from the store, and each that has work then takes a step.
      if (trace.type === 'store:failed') states.clear();
      this.#conditions.changed();
    });
    watching.add(
      this.host.steps$.subscribe((step) => {
        this.steps.push(step);
        states.set(step.agent, step.states);
        this.#conditions.changed();
      }),
    );
    this.#life = { line, watching, states };
    await this.host.start();
    await this.#quiet(this.clock);
  };

  /** As `kill -9` at this instant: only what is committed survives, and the room hears no more. `restart` comes next. */
  readonly crash = async (): Promise<void> => {
    if (!this.#life) throw new Error('The host is not running, so it cannot crash.');
    const committed = this.db.iterator().all();
    this.#life.watching.unsubscribe();
    this.#life.line.cut();
    await this.#shutDown();
    this.db = newDatabase();
    await this.db.batch((await committed).map(([key, value]) => ({ type: 'put' as const, key, value })));
  };

  /** Stops the host, and then throws if its journal does not replay, it had a fault, or a scripted model got a malformed request. */
  readonly stop = async (): Promise<void> => {
    await this.#shutDown();
    const store = await Store.open(this.db, { failed: () => undefined, threw: () => undefined });
    try {
      await assertReplays(new Journal(store));
    } finally {
      await store.close();
    }
    const [error] = this.traced('host:error');
    if (error) throw new Error(`The host reports an error of its own:\n${error.reason}`);
    const faults = [...this.#models].flatMap((model) => model.faults);
    if (faults.length > 0) throw new Error(`The scripted model reports:\n${faults.join('\n')}`);
  };

  #hostOptions(line: Lifeline): HostOptions {
    const { agent, agents = { ada: agent ?? {} }, server, mcpServers, ...rest } = this.#settings;
    if (agent && this.#settings.agents) throw new TypeError('Give either `agent` or `agents`, not both.');
    const servers: Record<string, ServerOptions> = {
      chat: { connect: this.room.connect, access: 'open', ...server },
      ...mcpServers,
    };
    // With one agent the default is every server already, and it then hears those that are added later too.
    const listens = Object.keys(agents).length > 1 ? { servers: Object.keys(servers) } : {};
    const complete = mapValues(agents, (each): AgentOptions => ({ model: this.model, ...listens, ...each }));
    for (const model of Object.values(complete).flatMap(({ model, fallbackModels = [] }) => [model, ...fallbackModels]))
      if (model instanceof ScriptedModel) this.#models.add(model);
    return {
      ...rest,
      store: this.db,
      clock: line,
      agents: complete,
      mcpServers: mapValues(servers, (each) => ({ ...each, connect: each.connect && line.tie(each.connect) })),
    };
  }

  /** Lets everything run that waits for no timer and nothing outside the process. */
  async #quiet(clock: VirtualClock): Promise<void> {
    const activity = () => this.traces.length + this.steps.length + this.room.frames.length;
    for (let before = -1; before !== activity();) {
      before = activity();
      await clock.advance(0);
    }
  }

  /** A stop may wait for a receipt that will never come, so the clock moves on whenever nothing else does. */
  async #shutDown(): Promise<void> {
    if (!this.#life) return;
    const { clock } = this.#life.line;
    let stopped = false;
    const stopping = this.host.stop().finally(() => (stopped = true));
    stopping.catch(() => undefined);
    do await this.#quiet(clock);
    while (!stopped && (await clock.next()));
    this.#life = undefined;
    this.#conditions.changed();
    await stopping;
  }
}

/**
 * Starts a host whose agent `ada` thinks with a scripted model and hears a room.
 *
 *     const { room, model, idle, stop } = await createTestHost({ agent: { proseRouting: 'hybrid' } });
 */
export async function createTestHost(options: TestHostOptions = {}): Promise<TestHost> {
  const test = new TestHost(options);
  await test.restart();
  return test;
}
