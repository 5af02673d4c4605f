import { setup } from 'xstate';
import type { EventOf, Job } from '../protocol/events.ts';
import { actionsFor, type Outbox } from './chart.ts';
import {
  deferredUntil,
  firstFree,
  holdingUpTools,
  isInDoubt,
  keyHolds,
  mayDefer,
  mayRepeat,
  mustWait,
  nextPart,
  promisePosts,
  recover,
  repeatAt,
  settle,
  withFirst,
  withJob,
  type Context,
} from './delivery-queue.ts';

type Report = EventOf<
  | 'publish-keyed'
  | 'publish-confirmed'
  | 'part-confirmed'
  | 'publish-deferred'
  | 'publish-failed'
  | 'publish-unknown'
  | 'channel-closed'
  | 'server-away'
  | 'channel-ready'
>;
type Event = (
  Report | { type: 'enqueue'; job: Job } | { type: 'drafts-checked' } | EventOf<'deadline' | 'halt' | 'restored'>
) & { at: number };
type On<Type extends Event['type']> = Extract<Event, { type: Type }>;
type When<Given = Event> = { context: Context; event: Given };

const act = actionsFor<Context, Event>();

const isForFirst = ({ context, event }: When<Report>) => event.segment === context.queue[0]?.segment;
const isEmpty = ({ context }: When) => context.queue.length === 0;
const holdsUpATool = ({ context, event }: When) => holdingUpTools(context, event.at).length > 0;
const firstMustWait = ({ context, event }: When) => mustWait(context.queue[0]!, event.at);
const allMustWait = (args: When) => firstMustWait(args) && firstFree(args.context, args.event.at) < 0;
const keyHasExpired = ({ context: { queue }, event }: When) => isInDoubt(queue[0]!) && !keyHolds(queue[0]!, event.at);
const carriesADraft = ({ context }: When) => context.queue[0]?.carries !== undefined;
const isKeyed = ({ context }: When) => context.queue[0]!.keyed !== undefined;
const canRepeat = (args: When<On<'publish-unknown' | 'publish-failed'>>) =>
  isForFirst(args) && mayRepeat(args.context.queue[0]!, args.event.at);
const isAwayInDoubt = (args: When<On<'publish-failed'>>) =>
  args.event.away === true && canRepeat(args) && isInDoubt(args.context.queue[0]!);
const canWait = (args: When<On<'publish-deferred'>>) =>
  isForFirst(args) && mayDefer(args.context.queue[0]!, args.event);

const ask = (type: 'publish' | 'open-channel' | 'await-server') =>
  act(({ queue }) => ({ out: queue.slice(0, 1).map((job) => ({ type, job })) }));

const noteTries = (context: Context, tries: Job['tries']) => ({
  set: withFirst(context, { tries: { ...context.queue[0]!.tries, ...tries } }),
});
const oneMoreDoubt = ({ queue }: Context) => (queue[0]!.tries?.doubts ?? 0) + 1;

const enqueue = act((context, { job }: On<'enqueue'>) => ({ set: withJob(context, job) }));
const overtake = act((context, { at }: Event) => {
  const free = firstFree(context, at);
  return { set: { queue: [context.queue[free]!, ...context.queue.toSpliced(free, 1)] } };
});
const beginTry = act((context, { at }: Event) => {
  const job = context.queue[0]!;
  if (!job.keyed && !job.tries) return {};
  return noteTries(context, { notBefore: undefined, firstAt: isInDoubt(job) ? job.tries!.firstAt : at });
});
const takeKey = act((context, { keyed }: On<'publish-keyed'>) => ({ set: withFirst(context, { keyed }) }));
const confirm = act((context, { messageId, chunks }: On<'publish-confirmed'>) =>
  settle(context, { outcome: 'delivered', messageId }, { chunks }),
);
/** A refusal says nothing of an earlier try. */
const fail = act((context, event: On<'publish-failed' | 'publish-deferred'>) =>
  isInDoubt(context.queue[0]!)
    ? settle(context, { outcome: 'unknown', detail: `no receipt came, and when it was sent again, ${event.detail}` })
    : settle(context, { outcome: 'failed', detail: event.detail }, { away: 'away' in event ? event.away : undefined }),
);
const doubt = act((context, { detail }: On<'publish-unknown'>) => settle(context, { outcome: 'unknown', detail }));
const giveUp = (detail: string) => act((context) => settle(context, { outcome: 'unknown', detail }));
const loseReceipt = giveUp('the host stopped before the receipt came');
const keepInDoubt = act((context) => noteTries(context, { doubts: oneMoreDoubt(context) }));
const repeatLater = act((context, { at }: Event) =>
  noteTries(context, { doubts: oneMoreDoubt(context), notBefore: repeatAt(context.queue[0]!, at) }),
);
const defer = act((context, event: On<'publish-deferred'>) =>
  noteTries(context, {
    firstDeferredAt: context.queue[0]!.tries?.firstDeferredAt ?? event.at,
    notBefore: deferredUntil(event),
  }),
);

const failed = { guard: isForFirst, target: 'queued', actions: fail };
const restored = { target: 'queued', actions: act<On<'restored'>>(recover) };
const beforeAttempt = {
  'channel-ready': { guard: isForFirst, target: 'queued' },
  'publish-failed': failed,
  halt: 'halted',
  restored,
};

/**
 * One agent's publishes to one server. They leave one at a time, a part at a time. An attempt that may have posted is
 * repeated only under a key that its channel posts once.
 */
export const deliveryChart = setup({
  types: {} as { context: Context; events: Event; input: Context; emitted: Outbox },
}).createMachine({
  id: 'delivery',
  context: ({ input }) => input,
  initial: 'queued',
  on: { enqueue: { actions: enqueue } },
  states: {
    queued: {
      always: [
        { guard: isEmpty, target: 'settled' },
        { guard: holdsUpATool, actions: act<Event>(promisePosts) },
        { guard: allMustWait, target: 'delayed' },
        { guard: firstMustWait, actions: overtake },
        { guard: keyHasExpired, actions: giveUp('it may have been posted, and can no longer be sent again safely') },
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
      entry: [beginTry, ask('publish')],
      on: {
        'publish-keyed': { guard: isForFirst, target: 'attempting', reenter: true, actions: takeKey },
        'publish-confirmed': { guard: isForFirst, target: 'queued', actions: confirm },
        'part-confirmed': { guard: isForFirst, target: 'queued', actions: act<On<'part-confirmed'>>(nextPart) },
        'publish-deferred': [{ guard: canWait, target: 'queued', actions: defer }, failed],
        'publish-failed': failed,
        'publish-unknown': [
          { guard: canRepeat, target: 'queued', actions: repeatLater },
          { guard: isForFirst, target: 'queued', actions: doubt },
        ],
        'channel-closed': { guard: isForFirst, target: 'opening' },
        'server-away': { guard: isForFirst, target: 'awaitingServer' },
        halt: [
          { guard: isKeyed, target: 'halted', actions: keepInDoubt },
          { target: 'halted', actions: loseReceipt },
        ],
        restored: [
          { guard: isKeyed, target: 'queued', actions: [keepInDoubt, restored.actions] },
          { target: 'queued', actions: [loseReceipt, restored.actions] },
        ],
      },
    },
    delayed: { on: { deadline: 'queued', enqueue: { target: 'queued', actions: enqueue }, halt: 'halted', restored } },
    opening: { entry: ask('open-channel'), on: beforeAttempt },
    awaitingServer: {
      entry: ask('await-server'),
      on: {
        ...beforeAttempt,
        'publish-failed': [{ guard: isAwayInDoubt, target: 'queued', actions: repeatLater }, failed],
      },
    },
    halted: { always: { guard: isEmpty, target: 'settled' }, on: { restored } },
    settled: { type: 'final' },
  },
});
