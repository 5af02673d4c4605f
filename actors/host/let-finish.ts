import { Subject, takeUntil } from 'rxjs';
import { monotonic, within, type Clock } from '../../adapters/clock.ts';
import type { Agent } from '../agent/agent.ts';
import type { Outlets } from '../outlets.ts';
import type { Registry } from './registry.ts';
import { untilNoneBusy } from './until-none-busy.ts';

interface Ports {
  clock: Clock;
  agents: Registry;
  outlets: Outlets;
}

/** A turn can go on for hours, and whoever has changed the config is waiting. */
const PATIENCE_MS = 60_000;

/** It has a request open whose outcome a lost connection would leave unknown. */
const isInFlight = ({ charts, isCommitted }: Agent) =>
  !isCommitted ||
  charts.phase === 'runningTools' ||
  (charts.speaking && charts.states().deliveries!.some((state) => state === 'attempting' || state === 'opening'));

/**
 * Waits until the turns that the affected agents have now are over, and none of them has a post or a tool call in
 * flight. It gives up after a minute, or when `signal` aborts.
 */
export async function letFinish(
  { clock, agents, outlets }: Ports,
  isAffected: (agent: Agent) => boolean,
  signal: AbortSignal,
): Promise<void> {
  const turns = new Map(agents.loaded.filter(isAffected).map((agent) => [agent, agent.charts.turn?.id]));
  const isBusy = (agent: Agent) =>
    (turns.has(agent) || isAffected(agent)) &&
    (isInFlight(agent) || (turns.get(agent) !== undefined && agent.charts.turn?.id === turns.get(agent)));
  const over = new Subject<void>();
  const quiet = untilNoneBusy(agents, isBusy, outlets.steps$.pipe(takeUntil(over)));
  if (quiet) await within(monotonic(clock), PATIENCE_MS, quiet, signal);
  over.next();
}
