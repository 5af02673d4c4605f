import type { AnyStateMachine } from 'xstate';
import { agentChart } from '../machines/agent/agent.ts';
import { callChart } from '../machines/call.ts';
import { deliveryChart } from '../machines/delivery.ts';
import { draftChart } from '../machines/draft.ts';
import { outgoingStreamChart } from '../machines/outgoing-stream.ts';
import { questionChart } from '../machines/question.ts';
import { scriptRoundChart } from '../machines/script-round.ts';
import { turnChart } from '../machines/turn/turn.ts';
import type { ChartStates } from '../protocol/journal.ts';

interface ShownChart {
  chart: AnyStateMachine;
  /** Where a step records it: as a state, a state for each live instance, or a state for each parallel region. */
  live: (states: ChartStates) => string | string[] | Record<string, string | undefined> | undefined;
}

/** The charts that the page and docs/charts show, in the page's order. */
export const CHARTS: ShownChart[] = [
  {
    chart: turnChart,
    live: ({ turn }) => ({ envelope: turn?.[2], route: turn?.[1], silence: turn?.[3], phase: turn?.[0] }),
  },
  { chart: agentChart, live: ({ agent }) => agent },
  { chart: questionChart, live: ({ questions }) => questions },
  { chart: deliveryChart, live: ({ deliveries }) => deliveries },
  { chart: callChart, live: ({ calls }) => calls },
  { chart: draftChart, live: ({ drafts }) => drafts },
  { chart: outgoingStreamChart, live: ({ streams }) => streams },
  { chart: scriptRoundChart, live: ({ scriptRound }) => scriptRound },
];
