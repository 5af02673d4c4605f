/** An agent's live charts as plain data: their states for the journal, and all of them for the store. */
import { BLANK_AGENT, unlessBlank, type SparseSnapshot } from '../protocol/blanks.ts';
import type { ChartStates } from '../protocol/journal.ts';
import type { agentChart } from './agent/agent.ts';
import type { deliveryChart } from './delivery.ts';
import type { LiveCalls } from './live-calls.ts';
import type { LiveDrafts } from './live-drafts.ts';
import type { LiveQuestions } from './live-questions.ts';
import type { outgoingStreamChart } from './outgoing-stream.ts';
import type { RunningChart } from './run-chart.ts';
import type { scriptRoundChart } from './script-round.ts';
import { deliveryStates, turnStates } from './stored-states.ts';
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
