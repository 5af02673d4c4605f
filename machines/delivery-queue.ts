/** What the delivery chart does to its queue. Each job that waits is the first of its channel. */
import { sameConversation } from '../protocol/conversation.ts';
import type { Outcome } from '../protocol/effects.ts';
import type { EventOf, Job } from '../protocol/events.ts';
import type { Settled } from './signals.ts';

export interface Context {
  /** In the order decided, within each channel. Only the first is ever under way. */
  queue: Job[];
}

const LONGEST_DEFERRAL_MS = 600_000;
const LONGEST_TOOL_WAIT_MS = 10_000;
const SHORTEST_WAIT_MS = 250;
const LONGEST_WAIT_MS = 60_000;
/** About a quarter of an hour of them. Later posts to the channel wait behind it, so it cannot go on for a day. */
const MAX_DOUBTS = 20;
/** A repeat still has to be written down and to reach the platform, so the end of a key's life is not used. */
const SAFE_SHARE_OF_KEY = 0.9;

export const withFirst = ({ queue }: Context, change: Partial<Job>) => ({
  queue: queue.with(0, { ...queue[0]!, ...change }),
});

export const isInDoubt = ({ tries }: Job): boolean => Boolean(tries?.doubts);

export const mustWait = ({ tries }: Job, at: number): boolean => (tries?.notBefore ?? 0) > at;

/** An apology that would come straight after the same one, which has yet to be posted, is left out. */
export function withJob({ queue }: Context, job: Job): Context {
  const last = job.line && queue.findLast(({ place }) => sameConversation(place, job.place));
  const isRepeat =
    last && last.line === job.line && !isInDoubt(last) && (last !== queue[0] || last.tries?.notBefore !== undefined);
  return { queue: isRepeat ? queue : [...queue, job] };
}

/** The first job whose channel has none that waits, or -1. */
export function firstFree({ queue }: Context, at: number): number {
  const waiting = new Set(queue.filter((job) => mustWait(job, at)).map(({ place }) => place.channelId));
  return queue.findIndex(({ place }) => !waiting.has(place.channelId));
}

/** The jobs that tools wait for in slow channels. While a tool waits, so does every other conversation of its turn. */
export function holdingUpTools({ queue }: Context, at: number): Job[] {
  const isLong = ({ tries }: Job) => (tries?.notBefore ?? 0) - (tries?.firstDeferredAt ?? at) > LONGEST_TOOL_WAIT_MS;
  const slow = queue.filter(isLong).map(({ place }) => place.channelId);
  if (slow.length === 0) return [];
  return queue.filter(
    ({ place, source, turnId, promised }) =>
      slow.includes(place.channelId) && !promised && (source === 'tool' || (source === 'resend' && turnId !== null)),
  );
}

export function promisePosts(context: Context, { at }: { at: number }) {
  const jobs = holdingUpTools(context, at);
  return {
    set: { queue: context.queue.map((job) => (jobs.includes(job) ? { ...job, promised: true as const } : job)) },
    out: jobs.flatMap((job) => [
      { type: 'promise-post' as const, job },
      { signal: 'post-promised' as const, job },
    ]),
  };
}

export const nextTryAt = ({ queue }: Context): number =>
  queue.reduce((next, { tries }) => Math.min(next, tries?.notBefore ?? Infinity), Infinity);

/** Whether the same key, sent at this time, is still sure to post at most once. */
export const keyHolds = ({ keyed, tries }: Job, at: number): boolean =>
  keyed !== undefined && at < (tries?.firstAt ?? at) + keyed.forMs * SAFE_SHARE_OF_KEY;

export function repeatAt({ tries }: Job, at: number): number {
  return at + Math.min(SHORTEST_WAIT_MS * 2 ** (tries?.doubts ?? 0), LONGEST_WAIT_MS);
}

export const mayRepeat = (job: Job, at: number): boolean =>
  (job.tries?.doubts ?? 0) < MAX_DOUBTS && keyHolds(job, repeatAt(job, at));

export const deferredUntil = ({ at, retryAfterMs }: { at: number; retryAfterMs: number }): number =>
  at + Math.max(retryAfterMs, SHORTEST_WAIT_MS);

export function mayDefer(job: Job, event: { at: number; retryAfterMs: number }): boolean {
  const until = deferredUntil(event);
  const isSoon = until <= (job.tries?.firstDeferredAt ?? event.at) + LONGEST_DEFERRAL_MS;
  return isSoon && (!isInDoubt(job) || keyHolds(job, until));
}

export function report(job: Job, outcome: Outcome, more?: Pick<Settled, 'chunks' | 'away'>) {
  return [
    { type: 'settled' as const, job, ...outcome },
    { signal: 'publish-settled' as const, settled: { job, ...outcome, ...more } },
  ];
}

export const settle = ({ queue }: Context, outcome: Outcome, more?: Pick<Settled, 'chunks' | 'away'>) => ({
  set: { queue: queue.slice(1) },
  out: queue.slice(0, 1).flatMap((job) => report(job, outcome, more)),
});

/** Moves on after a posted part. That part has closed any draft that the job carried, so the rest carries none. */
export function nextPart(context: Context, { part, messageId, chunks }: EventOf<'part-confirmed'>) {
  const job = context.queue[0]!;
  const files = part === null ? job.files!.slice(1) : job.files;
  const landed = { job: { ...job, segment: part! }, outcome: 'delivered' as const, messageId, chunks };
  return {
    set: withFirst(context, {
      parts: (job.parts ?? 0) + 1,
      files,
      mayExist: job.mayExist ?? job.carries?.confirmDuplicate,
      carries: undefined,
      replyTo: undefined,
      tries: undefined,
    }),
    out: [
      { type: 'part-posted' as const, job, part, messageId },
      ...(part === null ? [] : [{ signal: 'part-landed' as const, landed }]),
    ],
  };
}

/**
 * Prose still goes, under a new stream. A tool's publish or a resend goes only if it was promised, or if some of it may
 * have gone. Otherwise its caller is told that it was interrupted.
 */
export function recover({ queue }: Context, { streamId }: EventOf<'restored'>) {
  const goesOn = (job: Job) =>
    (job.source !== 'tool' && job.source !== 'resend') || isInDoubt(job) || Boolean(job.promised ?? job.parts);
  return {
    set: { queue: queue.filter(goesOn).map((job) => (job.streamId ? { ...job, streamId } : job)) },
    out: queue
      .filter((job) => !goesOn(job))
      .flatMap((job) => report(job, { outcome: 'failed', detail: 'the host stopped before it was sent' })),
  };
}
