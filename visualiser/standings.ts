import { questionChart } from '../machines/question.ts';
import type { ChartStates, Step } from '../protocol/journal.ts';
import { CHARTS } from './charts.ts';
import type { Transition } from './transitions.ts';
import type { Standing } from './views.ts';

function byRegion(states: ChartStates): [region: string, live: string[]][] {
  return CHARTS.flatMap(({ chart, live }): [string, string[]][] => {
    const recorded = live(states) ?? [];
    if (Array.isArray(recorded)) return [[chart.id, recorded]];
    if (typeof recorded === 'string') return [[chart.id, [recorded]]];
    return Object.entries(recorded).map(([region, state]) => [`${chart.id}.${region}`, state ? [state] : []]);
  });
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
  return byRegion(last.states).map(([region, live]) => {
    const states = taken.has(last.seq) ? (lastSeen.get(region) ?? []) : live;
    // A step records only the questions that it moves, and the others are still open.
    const isOpen = region === questionChart.id && states.some((state) => questionChart.states[state]?.type !== 'final');
    return { region, states, over: live.length === 0 && !isOpen };
  });
}
