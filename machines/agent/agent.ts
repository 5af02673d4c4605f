import { setup } from 'xstate';
import { actionsFor, type Outbox } from '../chart.ts';
import { report } from '../delivery-queue.ts';
import type { Agent, AgentChartEvent, On } from './context.ts';
import {
  afterTurn,
  carryOn,
  dropBounceWake,
  dropRearm,
  followScript,
  serverIsBack,
  wakeByHand,
} from './continuations.ts';
import { leaveLastTurn } from './leave-last-turn.ts';
import { admit, askForTurn, isDue, markDue, putOff, takeWakes } from './wakes.ts';

const act = actionsFor<Agent, AgentChartEvent>();

type When = { context: Agent };

const isPaused = ({ context }: When) => context.paused;
const isAsleep = ({ context }: When) => context.parked?.why === 'asleep';
const isCoolingDown = ({ context }: When) => context.parked?.why === 'cooling';
const aWakeIsDue = ({ context }: When) => context.waiting.some(isDue) || context.continuations.some(isDue);
const isResumed = ({ context }: When) => !context.paused;
const isReleased = ({ context }: When) => context.paused || context.parked === null;
const mayNotStart = (args: When) => isPaused(args) || !aWakeIsDue(args);

const runBackgroundCall = act((_, { call: { callId, refusal } }: On<'tool-called'>) => ({
  out: [{ signal: 'start-call', roundId: null, callId, ...(refusal && { refusal }) }],
}));

const queuePublish = act((_, { job }: On<'publish-requested'>) => ({ out: [{ signal: 'enqueue', job }] }));
const refusePublish = act((_, { job }: On<'publish-requested'>) => ({
  out: report(job, { outcome: 'failed', detail: 'the host is stopping' }),
}));

const forgetShown = act(({ waiting }) => ({ set: { waiting: waiting.filter(({ tick }) => tick) } }));

/**
 * One agent, for as long as it lives. Outside a turn its state follows from its context alone, so `deciding` also
 * rebuilds it from stored data.
 */
export const agentChart = setup({
  types: {} as { context: Agent; events: AgentChartEvent; input: Agent; emitted: Outbox },
}).createMachine({
  id: 'agent',
  context: ({ input }) => input,
  initial: 'deciding',
  on: {
    admitted: { actions: act(admit) },
    deadline: { actions: act(markDue) },
    nudge: { actions: act(wakeByHand) },
    unstick: { actions: act(wakeByHand) },
    checkout: { actions: act(leaveLastTurn) },
    pause: { actions: act(() => ({ set: { paused: true } })) },
    resume: { actions: act(() => ({ set: { paused: false } })) },
    'bounces-settled': { actions: act(dropBounceWake) },
    'caller-told': { actions: act(dropRearm) },
    'carry-on': { actions: act(carryOn) },
    'server-back': { actions: act(serverIsBack) },
    'script-started': { actions: act(followScript) },
    'script-woke': { actions: act(followScript) },
    'script-ended': { actions: act(followScript) },
    'tool-called': { actions: runBackgroundCall },
    'publish-requested': { actions: queuePublish },
    stop: '.stopped',
  },
  states: {
    deciding: {
      always: [
        { guard: isPaused, target: 'paused' },
        { guard: isAsleep, target: 'asleep' },
        { guard: isCoolingDown, target: 'coolingDown' },
        { guard: aWakeIsDue, target: 'starting' },
        { target: 'idle' },
      ],
    },
    idle: {
      always: [
        { guard: isPaused, target: 'paused' },
        { guard: aWakeIsDue, target: 'starting' },
      ],
    },
    starting: {
      entry: act((agent) => ({ out: [askForTurn(agent)] })),
      always: { guard: mayNotStart, target: 'deciding' },
      on: {
        'turn-start': { target: 'inTurn', actions: act(takeWakes) },
        'limit-reached': { target: 'deciding', actions: act(putOff) },
        restored: { target: 'starting', reenter: true },
      },
    },
    inTurn: {
      on: {
        'items-shown': { actions: forgetShown },
        'turn-over': { target: 'deciding', actions: act(afterTurn) },
        unstick: {},
        checkout: {},
      },
    },
    asleep: { always: { guard: isReleased, target: 'deciding' } },
    coolingDown: { always: { guard: isReleased, target: 'deciding' } },
    paused: { always: { guard: isResumed, target: 'deciding' } },
    stopped: { on: { 'turn-over': { actions: act(afterTurn) }, 'publish-requested': { actions: refusePublish } } },
  },
});
