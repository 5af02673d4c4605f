import type { ChartStates, Step } from '../protocol/journal.ts';
import type { Transition } from './transitions.ts';
import type { Standing } from './views.ts';

function byRegion({ agent, turn, scriptRound, streams, deliveries }: ChartStates): Map<string, string[]> {
  const regions = {
    agent: [agent],
    'turn.envelope': turn?.slice(2, 3),
    'turn.route': turn?.slice(1, 2),
    'turn.silence': turn?.slice(3),
    'turn.phase': turn?.slice(0, 1),
    scriptRound: scriptRound ? [scriptRound] : undefined,
    outgoingStream: streams,
    delivery: deliveries,
  };
  return new Map(Object.entries(regions).map(([region, states]) => [region, states ?? []]));
}

/** Where each chart stands after these steps. The journal has the live ones; a finished one is where it last went. */
export function standingsAfter(steps: Step[], taken: Map<number, Transition[]>): Standing[] {
  const lastSeen = new Map<string, string[]>();
  for (const { seq, states } of steps) {
    for (const { target } of taken.get(seq) ?? []) {
      const [, region, state] = target?.match(/^(.+)\.(\w+)$/) ?? [];
      if (region && state) lastSeen.set(region, [state]);
    }
    for (const [region, live] of byRegion(states)) if (live.length > 0) lastSeen.set(region, live);
  }
  const last = steps.at(-1)!;
  return [...byRegion(last.states)].map(([region, live]) => ({
    region,
    states: taken.has(last.seq) ? (lastSeen.get(region) ?? []) : live,
    over: live.length === 0,
  }));
}
