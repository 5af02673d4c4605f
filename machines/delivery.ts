import { setup } from 'xstate';
import type { Outcome } from '../protocol/effects.ts';
import type { EventOf, Job } from '../protocol/events.ts';
import { actionsFor, type Change, type Outbox } from './chart.ts';
import type { Settled } from './signals.ts';

export interface Context {
  /** In the order decided. Only the first is ever under way. */
  queue: Job[];
}

type Report = EventOf<
  'publish-confirmed' | 'publish-failed' | 'publish-unknown' | 'channel-closed' | 'server-away' | 'channel-ready'
>;
type Enqueue = { type: 'enqueue'; job: Job };
type Event = Report | Enqueue | { type: 'drafts-checked' } | EventOf<'halt' | 'restored'>;

const act = actionsFor<Context, Event>();

const isForFirst = ({ context, event }: { context: Context; event: Report }) =>
  event.segment === context.queue[0]?.segment;
const isEmpty = ({ context }: { context: Context }) => context.queue.length === 0;
const carriesADraft = ({ context }: { context: Context }) => context.queue[0]?.carries !== undefined;

const ask = (type: 'publish' | 'open-channel' | 'await-server') =>
  act(({ queue }) => ({ out: queue.slice(0, 1).map((job) => ({ type, job })) }));

export function report(job: Job, outcome: Outcome, more?: Pick<Settled, 'chunks' | 'away'>) {
  return [
    { type: 'settled' as const, job, ...outcome },
    { signal: 'publish-settled' as const, settled: { job, ...outcome, ...more } },
  ];
}

const settle = ({ queue }: Context, outcome: Outcome, more?: Pick<Settled, 'chunks' | 'away'>) => ({
  set: { queue: queue.slice(1) },
  out: queue.slice(0, 1).flatMap((job) => report(job, outcome, more)),
});

const confirm = act((context, { messageId, chunks }: EventOf<'publish-confirmed'>) =>
  settle(context, { outcome: 'delivered', messageId }, { chunks }),
);
const fail = act((context, { detail, away }: EventOf<'publish-failed'>) =>
  settle(context, { outcome: 'failed', detail }, { away }),
);
const doubt = act((context, { detail }: EventOf<'publish-unknown'>) => settle(context, { outcome: 'unknown', detail }));
const loseReceipt = act((context) =>
  settle(context, { outcome: 'unknown', detail: 'the host stopped before the receipt came' }),
);

/** Prose still goes, under a new stream. A tool's publish or a resend does not: its caller was told that it was interrupted. */
function recover({ queue }: Context, { streamId }: EventOf<'restored'>): Change<Context, Event> {
  const isSpeech = ({ source }: Job) => source !== 'tool' && source !== 'resend';
  return {
    set: { queue: queue.filter(isSpeech).map((job) => (job.streamId ? { ...job, streamId } : job)) },
    out: queue
      .filter((job) => !isSpeech(job))
      .flatMap((job) => report(job, { outcome: 'failed', detail: 'the host stopped before it was sent' })),
  };
}

const failed = { guard: isForFirst, target: 'queued', actions: fail };
const beforeAttempt = {
  'channel-ready': { guard: isForFirst, target: 'queued' },
  'publish-failed': failed,
  halt: 'halted',
  restored: { target: 'queued', actions: act(recover) },
};

/** One agent's publishes to one server. They leave one at a time, and an attempt is never repeated unasked. */
export const deliveryChart = setup({
  types: {} as { context: Context; events: Event; input: Context; emitted: Outbox },
}).createMachine({
  id: 'delivery',
  context: ({ input }) => input,
  initial: 'queued',
  on: { enqueue: { actions: act(({ queue }, { job }: Enqueue) => ({ set: { queue: [...queue, job] } })) } },
  states: {
    queued: {
      always: [
        { guard: isEmpty, target: 'settled' },
        { guard: carriesADraft, target: 'checkingDrafts' },
        { target: 'attempting' },
      ],
    },
    // The answer comes within the same step, so this state is never stored.
    checkingDrafts: {
      entry: act(({ queue }) => ({ out: [{ signal: 'check-drafts', job: queue[0]! }] })),
      on: { 'drafts-checked': 'attempting', 'publish-failed': failed },
    },
    attempting: {
      entry: ask('publish'),
      on: {
        'publish-confirmed': { guard: isForFirst, target: 'queued', actions: confirm },
        'publish-failed': failed,
        'publish-unknown': { guard: isForFirst, target: 'queued', actions: doubt },
        'channel-closed': { guard: isForFirst, target: 'opening' },
        'server-away': { guard: isForFirst, target: 'awaitingServer' },
        halt: { target: 'halted', actions: loseReceipt },
        restored: { target: 'queued', actions: [loseReceipt, act(recover)] },
      },
    },
    opening: { entry: ask('open-channel'), on: beforeAttempt },
    awaitingServer: { entry: ask('await-server'), on: beforeAttempt },
    halted: { always: { guard: isEmpty, target: 'settled' }, on: { restored: beforeAttempt.restored } },
    settled: { type: 'final' },
  },
});
