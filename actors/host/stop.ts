import { filter, firstValueFrom, type Observable } from 'rxjs';
import { messageOf } from '../../protocol/errors.ts';
import { within } from '../../adapters/clock.ts';
import type { Runner } from '../agent/agent.ts';
import type { World } from '../world.ts';

/** The part of a stop's time that is kept for recording what is left and closing the connections. */
const CLOSING_SHARE = 0.4;
const MAX_CLOSING_MS = 1500;

/**
 * Brings a host's agents and servers to rest within `timeoutMs`. Work is interrupted at once, queued speech gets most of
 * the time, and the owed completes leave before the connections close. A step that fails skips no other.
 */
export async function stopWorld(
  world: World,
  steps$: Observable<unknown>,
  others: Promise<unknown>,
  timeoutMs: number,
): Promise<void> {
  const { agents, store, clock, servers } = world;
  const end = clock.now() + timeoutMs;
  const closingMs = Math.min(timeoutMs * CLOSING_SHARE, MAX_CLOSING_MS);
  const attempt = async (until: number, step: () => Promise<unknown>) => {
    try {
      await within(clock, Math.max(until - clock.now(), 0), step());
    } catch (error) {
      if (error !== store.failure) world.trace({ type: 'host:error', reason: `while stopping: ${messageOf(error)}` });
    }
  };
  // A command waits for no server, but it must see an attempt through, or words that never left would be called unconfirmed.
  const isBusy = ({ charts }: Runner) =>
    world.attended ? charts.speaking : charts.states().deliveries?.includes('attempting');
  // It is asked after every step, so it looks at all the agents again only once those that were busy are done.
  let busy: Runner[] = [];
  const isQuiet = () => {
    while (busy.length > 0 && (busy.at(-1)!.disposed || !isBusy(busy.at(-1)!))) busy.pop();
    if (busy.length === 0) busy = agents.loaded.filter(isBusy);
    return busy.length === 0;
  };

  const halt = () => {
    for (const runner of agents.loaded)
      if (runner.charts.states().deliveries?.some((state) => state !== 'halted')) runner.send({ type: 'halt' });
  };

  agents.close();
  await attempt(end - closingMs, async () => {
    const closing = agents.loaded.map((runner) => {
      if (runner.kind === 'ephemeral') runner.send({ type: 'abort' });
      // One whose last step is still being written has yet to tell its servers how its stream ended.
      if (runner.charts.idle && runner.isCommitted && runner.kind !== 'ephemeral') return agents.unload(runner);
      runner.send({ type: 'stop' });
      return runner.scripts?.close() ?? Promise.resolve();
    });
    if (!isQuiet()) await firstValueFrom(steps$.pipe(filter(isQuiet)), { defaultValue: undefined });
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
      ...agents.loaded.map((runner) => agents.unload(runner)),
      ...Array.from(servers.values(), (server) => server.close()),
    ]),
  );
  await attempt(end - closingMs / 8, () => store.committed());
  await attempt(end, () => others.then(() => store.close()));
}
