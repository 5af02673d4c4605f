import type { Observable } from 'rxjs';
import { systemClock } from '../../adapters/clock.ts';
import { serveControl } from '../../adapters/control/serve-control.ts';
import { providerOf } from '../../adapters/models/provider.ts';
import type { Transition } from '../../machines/transitions.ts';
import { ConfigError, Refused } from '../../protocol/errors.ts';
import type { Step } from '../../protocol/journal.ts';
import type { Change, Operator, Reloaded } from '../../protocol/operator.ts';
import type { Trace } from '../../protocol/traces.ts';
import { checkListeners, checkNames, readAgentOptions, readHostOptions, readServerOptions } from '../options.ts';
import type { AgentOptions, HostOptions, ServerOptions, Wiring } from '../options.ts';
import { Outlets } from '../outlets.ts';
import { changedKeys } from '../same-settings.ts';
import { talk, type Talk } from './asking/talk.ts';
import { operate } from './operate.ts';
import { RunningHost } from './running-host.ts';

export interface Host extends Operator, Talk {
  /** All that happens. Subscribe before `start` to miss nothing. It completes when the host has stopped. */
  readonly traces$: Observable<Trace>;
  /** The same without `inference:tokens`, for a log. Turns cost less CPU while nobody subscribes to `traces$`. */
  readonly tracesWithoutTokens$: Observable<Trace>;
  /** Each step of each agent's journal, once it is on disk. */
  readonly steps$: Observable<Step>;
  /** Each event that a statechart takes, with its states before and after, once that is on disk. */
  readonly transitions$: Observable<Transition>;
  /** Resolves when the store is open, and every server has finished its handshake or failed once. */
  start(): Promise<void>;
  /** Takes at most `stopTimeoutMs`. An interrupted turn goes on at the next start. A stopped host does not start again. */
  stop(): Promise<void>;

  /** Before or after `start`. An agent that the store knows takes up its history and its work. */
  addAgent(name: string, options: AgentOptions): Promise<void>;
  /** Replaces all of an agent's options. A turn under way finishes with the old ones, and this does not wait for it. */
  updateAgent(name: string, options: AgentOptions): Promise<void>;
  /** Keeps its data. Its turns under way get a minute to finish, and otherwise go on when it is added again. */
  removeAgent(name: string): Promise<void>;
  /** Before or after `start`. After it, resolves as `start` does. */
  addServer(id: string, options: ServerOptions): Promise<void>;
  /** What is still queued for it becomes drafts. */
  removeServer(id: string): Promise<void>;
  /**
   * Makes a running host's agents and servers those of `options`, and touches none that is unchanged. Turns under way get
   * a minute to finish before their server is reconnected or removed. A `ConfigError` means that nothing has changed.
   * A function or a model object counts as unchanged only if it is the same one.
   */
  reload(options: HostOptions): Promise<Reloaded>;

  /** An agent's model, and then its fallbacks. None for an unknown agent. */
  modelsOf(agent: string): { vendor: string; id: string }[];
}

/** Checks the options, and throws a `ConfigError` for a mistake. Nothing is opened before `start`. */
export const createHost = (options: HostOptions = {}): Host => buildHost(options, true);

const REWIRED_KEYS = ['agents', 'mcpServers', '$schema', 'onReload'];

const without = <Value>(record: Record<string, Value>, key: string) =>
  Object.fromEntries(Object.entries(record).filter(([other]) => other !== key));

function assertHas(record: object, kind: string, name: string): void {
  if (!Object.hasOwn(record, name))
    throw new Refused(`No ${kind} "${name}". Known: ${Object.keys(record).join(', ') || 'none'}.`);
}

const cannotReload = () => Promise.reject(new Refused('The program that runs this host has given it no "onReload".'));

/** An unattended host calls no model, and dials a server only when a command needs it. */
export function buildHost(options: HostOptions, attended: boolean): Host {
  const settings = readHostOptions(options);
  checkListeners(settings);
  const clock = settings.clock ?? systemClock;
  const outlets = new Outlets(clock);
  const announce = (type: 'host:ready' | 'host:stopping' | 'host:stopped') => outlets.trace({ type });
  let opening: Promise<void> | undefined;
  let stopping: Promise<void> | undefined;
  let running: RunningHost | undefined;
  let rewiring: Promise<unknown> = Promise.resolve();
  let stopControl: (() => Promise<void>) | undefined;
  let stopMonitor: (() => Promise<void>) | undefined;

  function ready(): RunningHost {
    if (!running) throw new Refused(stopping ? 'The host has stopped.' : 'The host has not been started.');
    running.assertAccepting();
    return running;
  }
  const operator = operate(ready);

  async function open(): Promise<void> {
    checkNames(settings);
    const port = attended ? settings.metricsPort : undefined;
    if (port) stopMonitor = await (await import('./monitor.ts')).monitor(port, outlets, ready);
    running = await RunningHost.open(settings, clock, outlets, attended).catch(async (error: unknown) => {
      await stopMonitor?.();
      throw error;
    });
    if (!attended || typeof settings.store !== 'string') return;
    // The host is of use without it, as on a file system that has no sockets.
    stopControl = await serveControl(settings.store, { ...operator, reload: settings.onReload ?? cannotReload }).catch(
      (error: Error) => {
        outlets.trace({ type: 'host:error', reason: `Commands cannot reach this host: ${error.message}` });
        return undefined;
      },
    );
  }

  async function stop(): Promise<void> {
    if (!running) await opening?.catch(() => undefined);
    // The socket goes before the store is let go, since the next host's has the same name.
    const stopped = running?.stop(
      Promise.resolve(opening)
        .catch(() => undefined)
        .then(() => stopControl?.()),
    );
    announce('host:stopping');
    try {
      await stopped;
    } finally {
      running = undefined;
      if (stopMonitor) await stopMonitor();
      announce('host:stopped');
      outlets.complete();
    }
  }

  /** Makes one change at a time. `edit` gives what is to be replaced in the settings as they are by then. */
  async function rewire(edit: () => Partial<Wiring>, { patient = true } = {}): Promise<Change[]> {
    const take = () => {
      const edited = edit();
      checkListeners({ ...settings, ...edited });
      const host = opening && ready();
      Object.assign(settings, edited);
      return host?.rewire(settings, patient);
    };
    const result = opening ? Promise.all([opening, rewiring]).then(take) : take();
    rewiring = Promise.allSettled([rewiring, result]).then(() => undefined);
    const { changes = [], dialled } = (await result) ?? {};
    await dialled;
    return changes;
  }

  return {
    ...operator,
    ...talk(ready, outlets),
    traces$: outlets.traces$,
    tracesWithoutTokens$: outlets.tracesWithoutTokens$,
    steps$: outlets.steps$,
    transitions$: outlets.transitions$,

    async start() {
      if (opening ?? stopping) throw new Refused('A host starts once. Create another.');
      await (opening = open());
      if (attended) await Promise.all(Array.from(running?.servers.values() ?? [], (server) => server.start()));
      if (!stopping) announce('host:ready');
    },

    stop: () => (stopping ??= stop()),

    modelsOf(name) {
      const agent = Object.hasOwn(settings.agents, name) ? settings.agents[name] : undefined;
      const sources = agent ? [agent.model, ...agent.fallbackModels] : [];
      return sources.map((source) => providerOf(source)).map(({ vendor, id }) => ({ vendor, id }));
    },

    async addAgent(name, options) {
      await rewire(() => {
        const agent = readAgentOptions(name, options);
        if (Object.hasOwn(settings.agents, name))
          throw new ConfigError(`agents.${name}: there is one of that name already`);
        return { agents: { ...settings.agents, [name]: agent } };
      });
    },

    async updateAgent(name, options) {
      await rewire(() => {
        assertHas(settings.agents, 'agent', name);
        return { agents: { ...settings.agents, [name]: readAgentOptions(name, options) } };
      });
    },

    async removeAgent(name) {
      await rewire(() => {
        assertHas(settings.agents, 'agent', name);
        return { agents: without(settings.agents, name) };
      });
    },

    async addServer(id, options) {
      await rewire(() => {
        const server = readServerOptions(id, options);
        if (Object.hasOwn(settings.mcpServers, id))
          throw new ConfigError(`mcpServers.${id}: there is one of that id already`);
        return { mcpServers: { ...settings.mcpServers, [id]: server } };
      });
    },

    async removeServer(id) {
      const edit = () => {
        assertHas(settings.mcpServers, 'server', id);
        return { mcpServers: without(settings.mcpServers, id) };
      };
      await rewire(edit, { patient: false });
    },

    async reload(options) {
      const next = readHostOptions(options);
      checkNames(next);
      if (!opening) ready();
      const changes = await rewire(() => ({ agents: next.agents, mcpServers: next.mcpServers }));
      const needsRestart = changedKeys(settings, next).filter((key) => !REWIRED_KEYS.includes(key));
      outlets.trace({ type: 'host:reloaded', changes, needsRestart });
      return { changes, needsRestart };
    },
  };
}
