import { monotonic, within, type Clock } from '../../adapters/clock.ts';
import { messageOf } from '../../protocol/errors.ts';
import type { Store } from '../../store/store.ts';
import type { Agent } from '../agent/agent.ts';
import type { Outlets } from '../outlets.ts';
import type { Server } from '../servers/server.ts';
import type { Registry } from './registry.ts';
import { untilNoneBusy } from './until-none-busy.ts';

interface Ports {
  store: Store;
  clock: Clock;
  attended: boolean;
  agents: Registry;
  servers: ReadonlyMap<string, Server>;
  outlets: Outlets;
}

/** The part of a stop's time that is kept for recording what is left and closing the connections. */
const CLOSING_SHARE = 0.4;
const MAX_CLOSING_MS = 1500;
/** The part of a stop's time in which turns are ended. To write and announce that takes about as long again. */
const INTERRUPTING_SHARE = 0.25;

/**
 * Brings a host's agents and servers to rest within `timeoutMs`. Work is interrupted at once, queued speech gets most of
 * the time, and the owed completes leave before the connections close. A step that fails skips no other.
 */
export async function stopHost(ports: Ports, others: Promise<unknown>, timeoutMs: number): Promise<void> {
  const { agents, store, servers, outlets, attended } = ports;
  const clock = monotonic(ports.clock);
  const end = clock.now() + timeoutMs;
  const closingMs = Math.min(timeoutMs * CLOSING_SHARE, MAX_CLOSING_MS);
  const attempt = async (until: number, step: () => Promise<unknown>) => {
    try {
      await within(clock, Math.max(until - clock.now(), 0), step());
    } catch (error) {
      if (error !== store.failure) outlets.trace({ type: 'host:error', reason: `while stopping: ${messageOf(error)}` });
    }
  };
  // A command waits for no server, but it must see an attempt through, or text that never left would be called unconfirmed.
  // A post that has been put off stays queued for the next start.
  const isBusy = ({ charts }: Agent) =>
    charts.speaking &&
    charts.states().deliveries!.some((state) => (attended ? state !== 'delayed' : state === 'attempting'));
  const halt = () => {
    for (const agent of agents.loaded)
      if (agent.charts.states().deliveries?.some((state) => state !== 'halted')) agent.send({ type: 'halt' });
  };

  const lateAt = clock.now() + timeoutMs * INTERRUPTING_SHARE;
  const interrupt = (agent: Agent) => {
    const isRun = agent.kind === 'ephemeral';
    if (isRun) agent.send({ type: 'abort' });
    // One whose last step is still being written has yet to tell its servers how its stream ended.
    const isAtRest = agent.charts.idle && agent.isCommitted;
    // A turn that there is no time to end is taken up from its last step. It is unloaded, so that is not counted as a
    // crash.
    if (!isRun && (isAtRest || (clock.now() > lateAt && !agent.charts.speaking))) return agents.unload(agent);
    agent.send({ type: 'stop' });
    return agent.stopScripts();
  };

  agents.close();
  await attempt(end - closingMs, async () => {
    const closing = agents.loaded.map(interrupt);
    const quiet = untilNoneBusy(agents, isBusy, outlets.steps$);
    if (quiet) await quiet;
    // Before anything else can happen: a server that comes back now would begin an attempt.
    halt();
    await Promise.all(closing);
  });
  await attempt(end - closingMs * 0.75, () => {
    halt();
    return store.committed();
  });
  await attempt(end - closingMs / 4, () =>
    Promise.all([
      ...agents.loaded.map((agent) => agents.unload(agent)),
      ...Array.from(servers.values(), (server) => server.close()),
    ]),
  );
  await attempt(end - closingMs / 8, () => store.committed());
  await attempt(end, () => others.then(() => store.close()));
}
