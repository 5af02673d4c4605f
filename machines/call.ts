import { setup } from 'xstate';
import type { EffectOf } from '../protocol/effects.ts';
import type { EventOf } from '../protocol/events.ts';
import type { OpenCall } from '../protocol/snapshot.ts';
import { actionsFor, type Outbox } from './chart.ts';

export type Context = OpenCall & Pick<EffectOf<'run-tool'>, 'refusal'>;

type Result = EventOf<'tool-result'>;
/** `abandon`: its round is over or its host is gone, so no result will be taken. */
export type CallEvent = Result | EventOf<'script-settled'> | { type: 'abandon' };

const act = actionsFor<Context, CallEvent>();

const isRefused = ({ context }: { context: Context }) => context.refusal !== undefined;
const mayHaveActed = ({ event }: { event: Result }) => event.outcome === 'doubt';

const run = act(({ roundId, callId, refusal }) => ({
  out: [{ type: 'run-tool', roundId, callId, ...(refusal && { refusal }) }],
}));
const end = act(({ roundId, callId }, event: CallEvent) => ({
  out: [{ type: 'call-ended', roundId, callId, outcome: event.type === 'tool-result' ? event.outcome : 'interrupted' }],
}));

/** One tool call, the model's or a script's. It runs at most once, and ends exactly once. */
export const callChart = setup({
  types: {} as { context: Context; events: CallEvent; input: Context; emitted: Outbox },
}).createMachine({
  id: 'call',
  context: ({ input }) => input,
  initial: 'checking',
  states: {
    checking: { always: [{ guard: isRefused, target: 'refused' }, { target: 'running' }] },
    refused: {
      entry: run,
      on: { 'tool-result': { target: 'finished', actions: end }, abandon: { target: 'finished', actions: end } },
    },
    running: {
      entry: run,
      on: {
        'tool-result': [
          { guard: mayHaveActed, target: 'inDoubt', actions: end },
          { target: 'finished', actions: end },
        ],
        abandon: { target: 'inDoubt', actions: end },
      },
    },
    finished: { type: 'final' },
    inDoubt: { type: 'final' },
  },
});
