/** An agent's live charts as plain data: for the journal, the store, the timer and the handlers. */
import { BLANK_AGENT, unlessBlank, type SparseSnapshot } from '../protocol/blanks.ts';
import type { TurnView } from '../protocol/effects.ts';
import type { ChartStates } from '../protocol/journal.ts';
import type { RouteState } from '../protocol/snapshot.ts';
import type { agentChart } from './agent/agent.ts';
import { nextDeadline } from './agent/wakes.ts';
import { nextTryAt } from './delivery-queue.ts';
import type { deliveryChart } from './delivery.ts';
import type { LiveCalls } from './live-calls.ts';
import type { LiveDrafts } from './live-drafts.ts';
import type { LiveQuestions } from './live-questions.ts';
import type { outgoingStreamChart } from './outgoing-stream.ts';
import type { RunningChart } from './run-chart.ts';
import type { scriptRoundChart } from './script-round.ts';
import { deliveryStates, turnStates } from './stored-states.ts';
import { routeOf } from './turn/route.ts';
import type { turnChart } from './turn/turn.ts';

export interface LiveCharts {
  agent: RunningChart<typeof agentChart>;
  turn: RunningChart<typeof turnChart> | undefined;
  scriptRound: RunningChart<typeof scriptRoundChart> | undefined;
  streams: Map<string, RunningChart<typeof outgoingStreamChart>>;
  deliveries: Map<string, RunningChart<typeof deliveryChart>>;
  questions: LiveQuestions;
  drafts: LiveDrafts;
  calls: LiveCalls;
}

const unlessEmpty = <Each>(list: Each[]) => (list.length > 0 ? list : undefined);

export function statesOf({ agent, turn, scriptRound, streams, deliveries, questions, drafts, calls }: LiveCharts) {
  const states: ChartStates = { agent: agent.value };
  if (turn) states.turn = [turn.value.phase, turn.value.route, turn.value.envelope, turn.value.silence];
  if (scriptRound) states.scriptRound = scriptRound.value;
  if (streams.size) states.streams = Array.from(streams.values(), ({ value }) => value);
  if (deliveries.size) states.deliveries = Array.from(deliveries.values(), ({ value }) => value);
  if (questions.moved.size) states.questions = [...questions.moved.values()];
  if (drafts.moved.size) states.drafts = [...drafts.moved.values()];
  const ofCalls = calls.states;
  if (ofCalls.length > 0) states.calls = ofCalls;
  return states;
}

export const snapshotOf = ({
  agent,
  turn,
  streams,
  deliveries,
  questions,
  drafts,
  calls,
}: LiveCharts): SparseSnapshot => ({
  agent: unlessBlank(agent.context, BLANK_AGENT, {}),
  turn: turn ? turnStates.store(turn.value, turn.context) : null,
  streams: Array.from(streams.values(), ({ context }) => context),
  deliveries: Array.from(deliveries.values(), ({ context, value }) => ({
    queue: context.queue,
    stage: deliveryStates.store(value),
  })),
  questions: unlessEmpty(questions.all),
  drafts: unlessEmpty(drafts.all),
  calls: unlessEmpty(calls.all),
});

/** The next time at which `deadline` would change anything. */
export function deadlineOf({ agent, turn, questions, deliveries, calls }: LiveCharts): number | null {
  const phase = turn?.value.phase;
  const ofTurn = phase === 'suspended' ? null : turn?.context.dueAt;
  let next = Math.min(
    nextDeadline(agent.context),
    ofTurn ?? Infinity,
    calls.nextExpiry,
    questions.nextDeadline(phase === 'retrying'),
  );
  for (const { value, context } of deliveries.values())
    if (value === 'delayed') next = Math.min(next, nextTryAt(context));
  return next === Infinity ? null : next;
}

export function viewOf({ context, value }: RunningChart<typeof turnChart>, { latestBounce }: LiveDrafts): TurnView {
  const { id, pin, silent, people, rounds } = context;
  const route = routeOf(context, value.route as RouteState);
  const [followsRoute, silenced] = [value.envelope === 'route', value.silence === 'silenced'];
  return { id, route, pin, followsRoute, silent, silenced, rounds, people, latestBounce };
}
