import type { EventFrom, StateValue } from 'xstate';
import type { agentChart } from './agent/agent.ts';
import type { callChart } from './call.ts';
import type { deliveryChart } from './delivery.ts';
import type { draftChart } from './draft.ts';
import type { outgoingStreamChart } from './outgoing-stream.ts';
import type { questionChart } from './question.ts';
import type { scriptRoundChart } from './script-round.ts';
import type { turnChart } from './turn/turn.ts';

interface ChartsById {
  agent: typeof agentChart;
  turn: typeof turnChart;
  scriptRound: typeof scriptRoundChart;
  outgoingStream: typeof outgoingStreamChart;
  delivery: typeof deliveryChart;
  draft: typeof draftChart;
  question: typeof questionChart;
  call: typeof callChart;
}

/** One member for each type of event, also where several share a shape. */
type Took<Chart, Event> = Event extends { type: infer Type }
  ? Type extends string
    ? { chart: Chart; type: Type; event: Event }
    : never
  : never;

/** One chart has taken one event. `from` and `to` are equal if it stayed in its state. */
export type ChartTransition = { [Id in keyof ChartsById]: Took<Id, EventFrom<ChartsById[Id]>> }[keyof ChartsById] & {
  from: StateValue;
  to: StateValue;
};

/** `seq` is the journal step that it belongs to. */
export type Transition = ChartTransition & { agentName: string; seq: number; timestamp: number };
