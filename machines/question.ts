import { setup } from 'xstate';
import type { EffectOf } from '../protocol/effects.ts';
import type { Job, Limit } from '../protocol/events.ts';
import { union } from '../protocol/person.ts';
import type { Question } from '../protocol/snapshot.ts';
import { actionsFor, type Change, type Outbox } from './chart.ts';

export type Context = Question & { apologises: boolean };
type Asked = Question['unread'][number];

export type QuestionEvent =
  | { type: 'asked'; asked: Asked; pauseMs: number }
  | { type: 'retracted'; item: number }
  | { type: 'shown'; items: number[] }
  | { type: 'turn-started'; followsUp: boolean }
  | { type: 'turn-over'; at: number; after: Question['after']; wasAborted: boolean; detail?: string }
  /** The continuation that it was waiting for has been dropped. */
  | { type: 'nothing-due' }
  /** The operator has moved the history away from the turn that read it. */
  | { type: 'undone' }
  | { type: 'post-decided'; segment: string }
  | { type: 'post-promised'; segment: string }
  | { type: 'promise-settled'; segment: string; failed: boolean }
  | { type: 'post-failed'; segment: string; away: boolean; detail: string }
  /** A post or a send there exists, or may. */
  | { type: 'post-landed' }
  | { type: 'held-up'; at: number; limit?: Limit; detail?: string }
  | { type: 'round-ended' | 'late' | 'a-day-passed' | 'nudge' };

type On<Type extends QuestionEvent['type']> = QuestionEvent & { type: Type };
type When<Type extends QuestionEvent['type'] = QuestionEvent['type']> = { context: Context; event: On<Type> };

const PATIENCE_MS = 120_000;
/** Of a flood, the first message says since when, and the newest are the ones to answer. */
const MAX_ASKED = 50;

const NO_PROMISES = { promised: undefined, promiseBroken: undefined };

const act = actionsFor<Context, QuestionEvent>();
const bounded = (asked: Asked[]) => (asked.length > MAX_ASKED ? [asked[0]!, ...asked.slice(1 - MAX_ASKED)] : asked);

export const newQuestion = (conversation: Question['conversation'], asked: Asked, pauseMs: number): Question => ({
  conversation,
  read: [],
  unread: [asked],
  posts: [],
  after: 'finished',
  away: false,
  followedUp: false,
  apologised: false,
  lateAt: asked.at + pauseMs + PATIENCE_MS,
});

function reportOf({ conversation, read, unread, limit, detail }: Context, state: EffectOf<'question'>['state']) {
  const asked = read.length > 0 ? read : unread;
  const { item, messageId, person } = asked.at(-1)!;
  return {
    type: 'question',
    conversation,
    state,
    item,
    messageId,
    person,
    since: asked[0]!.at,
    limit,
    detail,
  } as const;
}

const report = (state: EffectOf<'question'>['state']) => act((question) => ({ out: [reportOf(question, state)] }));

function apologise({ conversation: place, read, unread, apologises }: Context, line: 'delayed' | 'failed') {
  const segment = `${line}-${(read[0] ?? unread[0])!.item}`;
  const job: Job = { segment, place, source: 'apology', line, turnId: null, streamId: null };
  return apologises && place.kind === 'channel' ? [{ signal: 'enqueue' as const, job }] : [];
}

const sayDelayed = act((question) =>
  question.apologised ? {} : { set: { apologised: true }, out: apologise(question, 'delayed') },
);
const sayFailed = act((question) => ({ out: apologise(question, 'failed') }));

const continueBy = (cause: 'follow-up' | 'reconnect') =>
  act(({ conversation, read }) => {
    const { item, messageId } = read.at(-1)!;
    const candidate = { conversation, item, messageId, addressed: true, cause: 'inherited' as const };
    return { out: [{ signal: 'carry-on', cause, candidate, people: union(read.map(({ person }) => person)) }] };
  });

const add = act(({ unread }, { asked }: On<'asked'>) =>
  unread.some(({ item }) => item === asked.item) ? {} : { set: { unread: bounded([...unread, asked]) } },
);

const remove = act(({ read, unread }, { item }: On<'retracted'>) => ({
  set: { read: read.filter((asked) => asked.item !== item), unread: unread.filter((asked) => asked.item !== item) },
}));

/** A newly shown message earns its own follow-up, and no earlier post answers it. */
const markRead = act(({ read, unread }, { items }: On<'shown'>) => ({
  set: {
    read: bounded([...read, ...unread.filter(({ item }) => items.includes(item))]),
    unread: unread.filter(({ item }) => !items.includes(item)),
    posts: [],
    away: false,
    followedUp: false,
    promiseBroken: undefined,
    limit: undefined,
  },
}));

/** What was read is closed, and the messages that came after it are a question of their own. */
const beginAgain = act(({ conversation, unread }): Change<Context, QuestionEvent> => ({
  set: { ...newQuestion(conversation, unread[0]!, 0), ...NO_PROMISES, unread, limit: undefined, detail: undefined },
}));

const noteHoldUp = act(({ lateAt }, { at, limit, detail }: On<'held-up'>) => ({
  set: { lateAt: lateAt ?? at + PATIENCE_MS, limit, detail },
}));

/** The continuation or re-arm that its turn earned is gone, so it cannot wait for that. */
const forgetContinuation = act(({ after }) =>
  after === 'continued' || after === 'failed' ? { set: { after: 'finished' } } : {},
);

const notePromise = act(({ posts, promised = [] }, { segment }: On<'post-promised'>) =>
  posts.includes(segment) ? { set: { promised: [...promised, segment] } } : {},
);

const settlePromise = act(({ promised, promiseBroken }, { segment, failed }: On<'promise-settled'>) =>
  promised?.includes(segment)
    ? {
        set: {
          promised: promised.filter((other) => other !== segment),
          promiseBroken: promiseBroken === true || failed,
        },
      }
    : {},
);

const hasUnread = ({ context }: When) => context.unread.length > 0;
const wasAllThatWasRead = ({ context: { read, unread }, event }: When<'retracted'>) =>
  (read.length > 0 ? read : unread).every(({ item }) => item === event.item);
const wasTheOnlyOne = ({ context: { read, unread }, event }: When<'retracted'>) =>
  [...read, ...unread].every(({ item }) => item === event.item);
/** A model that was promised a post has chosen silence only if that post goes, so its silence waits for the outcome. */
const nothingIsOnItsWay = ({ context: { posts, promised, after } }: When) =>
  posts.length === 0 && !(after === 'silence' && promised?.length);
const modelChoseSilence = ({ context }: When) => context.after === 'silence' && !context.promiseBroken;
const turnFailed = ({ context }: When) => context.after === 'failed';
const triesRanOut = ({ context }: When) => context.after === 'exhausted';
const aContinuationIsDue = ({ context }: When) => context.after === 'continued';
const serverIsAway = ({ context }: When) => context.away;
const hadItsFollowUp = ({ context }: When) => context.followedUp;

const endAs = (state: 'answered' | 'declined') => [
  { guard: hasUnread, target: '#question.unread', actions: [report(state), beginAgain] },
  { target: `#question.${state}`, actions: report(state) },
];

const giveUp = { target: 'givenUp', actions: sayFailed };
const followUp = { target: 'followingUp', actions: continueBy('follow-up') };
const readAgain = {
  target: 'read',
  actions: act(({ followedUp }, { followsUp }: On<'turn-started'>) => ({
    set: { followedUp: followedUp || followsUp, away: false, promiseBroken: undefined, limit: undefined },
  })),
};

/** A conversation in which a person is owed an answer. It ends only when they have one, or the model has chosen silence. */
export const questionChart = setup({
  types: {} as { context: Context; events: QuestionEvent; input: Context; emitted: Outbox },
}).createMachine({
  id: 'question',
  context: ({ input }) => input,
  initial: 'unread',
  on: {
    asked: { actions: add },
    retracted: [
      { guard: wasTheOnlyOne, target: '.declined', actions: report('declined') },
      { guard: wasAllThatWasRead, target: '.unread', actions: [report('declined'), beginAgain] },
      { actions: remove },
    ],
    shown: { target: '.read', actions: markRead },
    'post-decided': {
      actions: act(({ posts }, { segment }: On<'post-decided'>) => ({ set: { posts: [...posts, segment] } })),
    },
    'post-failed': {
      actions: act(({ posts }, { segment, away, detail }: On<'post-failed'>) => ({
        set: { posts: posts.filter((other) => other !== segment), away, detail },
      })),
    },
    'post-promised': { actions: notePromise },
    'promise-settled': { actions: settlePromise },
    'post-landed': endAs('answered'),
    late: { actions: sayDelayed },
  },
  states: {
    unread: {
      entry: report('unread'),
      on: { 'held-up': { actions: [noteHoldUp, report('unread')] }, 'post-decided': {}, 'post-landed': {} },
    },
    read: {
      entry: report('read'),
      on: {
        'held-up': { actions: [noteHoldUp, report('read')] },
        'round-ended': { actions: act(() => ({ set: { lateAt: null, limit: undefined, detail: undefined } })) },
        'turn-over': {
          target: 'posting',
          actions: act((question, { at, after, wasAborted, detail }: On<'turn-over'>) => ({
            set: {
              after,
              lateAt: question.lateAt ?? at + PATIENCE_MS,
              detail: detail ?? question.detail,
              ...(wasAborted && NO_PROMISES),
            },
          })),
        },
      },
    },
    posting: {
      entry: report('posting'),
      always: { guard: nothingIsOnItsWay, target: 'deciding' },
      on: {
        'turn-started': { actions: forgetContinuation },
        'nothing-due': { actions: forgetContinuation },
        undone: { actions: act(() => ({ set: { after: 'silence', ...NO_PROMISES } })) },
      },
    },
    deciding: {
      always: [
        { guard: modelChoseSilence, target: 'declining' },
        { guard: turnFailed, target: 'retrying' },
        { guard: serverIsAway, target: 'awaitingServer' },
        { guard: triesRanOut, ...giveUp },
        { guard: aContinuationIsDue, target: 'followingUp' },
        { guard: hadItsFollowUp, ...giveUp },
        followUp,
      ],
    },
    declining: { always: endAs('declined') },
    followingUp: {
      entry: report('followingUp'),
      on: {
        'turn-started': readAgain,
        undone: 'declining',
        'held-up': { actions: [noteHoldUp, report('followingUp')] },
        'nothing-due': { target: 'deciding', actions: act(() => ({ set: { after: 'finished' } })) },
      },
    },
    retrying: { entry: [report('retrying'), sayDelayed], on: { 'turn-started': readAgain, undone: 'declining' } },
    awaitingServer: {
      entry: [report('awaitingServer'), continueBy('reconnect')],
      on: { 'turn-started': readAgain, 'a-day-passed': giveUp, nudge: followUp },
    },
    // It stays, so that the operator can see it and a nudge can try again.
    givenUp: {
      entry: report('givenUp'),
      always: { guard: hasUnread, target: 'unread', actions: beginAgain },
      on: { nudge: followUp, late: {} },
    },
    answered: { type: 'final' },
    declined: { type: 'final' },
  },
});
