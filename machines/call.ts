import { setup } from 'xstate';
import type { ApprovalState, EffectOf } from '../protocol/effects.ts';
import type { EventOf } from '../protocol/events.ts';
import type { OpenCall } from '../protocol/snapshot.ts';
import { actionsFor, type Outbox } from './chart.ts';

export type Context = Omit<OpenCall, 'stage'> & Pick<EffectOf<'run-tool'>, 'refusal'>;

type Result = EventOf<'tool-result'>;
type Answer = EventOf<'approval-answered'>;
/** `abandon`: its round is over or its host is gone, so no result will be taken. */
export type CallEvent =
  Result | Answer | EventOf<'script-settled' | 'approval-ready'> | { type: 'abandon' | 'expire' | 'restored' };

const act = actionsFor<Context, CallEvent>();

const needsApproval = ({ context }: { context: Context }) => context.approval !== undefined;
const isRefused = ({ context }: { context: Context }) => context.refusal !== undefined;
const isApproved = ({ event }: { event: Answer }) => event.approved;
const mayHaveActed = ({ event }: { event: Result }) => event.outcome === 'doubt';

const report = (state: ApprovalState) =>
  act(({ approval }) => (approval === undefined ? {} : { out: [{ type: 'approval', approval, state }] }));

const run = act(({ roundId, callId, refusal, approval }) => ({
  out: [
    approval
      ? { type: 'approval', approval, state: 'running' }
      : { type: 'run-tool', roundId, callId, ...(refusal && { refusal }) },
  ],
}));
const endAs = (state: 'finished' | 'inDoubt') => ({
  target: state,
  actions: act(({ roundId, callId, approval }, event: CallEvent) => {
    const outcome = event.type === 'tool-result' ? event.outcome : 'interrupted';
    return {
      out: [approval ? { type: 'approval', approval, state } : { type: 'call-ended', roundId, callId, outcome }],
    };
  }),
});

/** One tool call, the model's or a script's. It runs at most once, and ends exactly once. One that needs approval outlives its turn. */
export const callChart = setup({
  types: {} as { context: Context; events: CallEvent; input: Context; emitted: Outbox },
}).createMachine({
  id: 'call',
  context: ({ input }) => input,
  initial: 'checking',
  states: {
    checking: {
      always: [
        { guard: isRefused, target: 'refused' },
        { guard: needsApproval, target: 'awaitingApproval' },
        { target: 'running' },
      ],
    },
    refused: { entry: run, on: { 'tool-result': endAs('finished'), abandon: endAs('finished') } },
    awaitingApproval: {
      entry: report('awaitingApproval'),
      on: { 'approval-answered': [{ guard: isApproved, target: 'approved' }, { target: 'denied' }], expire: 'expired' },
    },
    approved: {
      entry: report('approved'),
      on: { 'approval-ready': 'running', restored: { target: 'approved', reenter: true } },
    },
    running: {
      entry: run,
      on: {
        'tool-result': [{ guard: mayHaveActed, ...endAs('inDoubt') }, endAs('finished')],
        abandon: endAs('inDoubt'),
      },
    },
    denied: { type: 'final', entry: report('denied') },
    expired: { type: 'final', entry: report('expired') },
    finished: { type: 'final' },
    inDoubt: { type: 'final' },
  },
});
