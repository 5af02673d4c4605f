import { MAX_ROUNDS } from '../../protocol/config.ts';
import { union } from '../../protocol/person.ts';
import type { Ending } from '../../protocol/snapshot.ts';
import type { Signal } from '../signals.ts';
import { abandonCalls, count, recordResult } from './calls.ts';
import { compact, keepSummary, MAX_COMPACTIONS, undoRemedies } from './remedies.ts';
import { beginRound, withheld } from './round.ts';
import { act, streamIdOf, turnSetup, type On, type Turn, type TurnChange, type When } from './setup.ts';
import { closeStream, infer, noteSettled } from './streams.ts';
import { retryOrFail, onRoundFailed, onRoundRefused } from './trouble.ts';

const REPEATS_WARNED = 3;
const MAX_REPEATS = 8;
const MAX_CRASHES = 3;
/** How long a finished turn waits for its receipts, so that a stuck server does not keep the agent from the others. */
const SETTLE_MS = 2000;

const overBudget = ({ context, event }: When<'boundary'>) =>
  event.overBudget && context.tried.compactions < MAX_COMPACTIONS;
const isThisRound = ({ context, event }: When<'tool-called' | 'tool-result'>) => event.roundId === context.round?.id;
// A script's calls may outlive it, so only the model's own keep a round open.
const hasCalls = ({ context }: When) => context.round?.calls.some((call) => call.callId === call.position) === true;
const roundIsOver = (args: When) => !hasCalls(args) && !args.context.round?.placed.length;
const mustAnnounce = (args: When) => roundIsOver(args) && Boolean(args.context.round?.announcement);
const roundEndedTurn = (args: When) => roundIsOver(args) && args.context.ending !== null;
const hasEnded = ({ context }: When) => context.ending !== null;
const crashedTooOften = ({ context }: When) => context.crashes >= MAX_CRASHES;
const wasBackingOff = ({ context }: When) => context.dueAt !== null;
const allSettled = ({ context }: When) => context.pending.length === 0;

const endAs = (ending: Ending) => act(() => ({ set: { ending } }));
const clearDeadline = act(() => ({ set: { dueAt: null, coolUntil: 0 } }));

const reportSends = ({ sentTo }: Turn): Signal[] => (sentTo.length > 0 ? [{ signal: 'sent', places: sentTo }] : []);

const show = act((turn, { through, left = [], people, arrivals, repeats = 0, afterResults, opens }: On<'boundary'>) => {
  const shows = !turn.silent && through > 0;
  const lastRound = turn.lastRound || repeats >= MAX_REPEATS || turn.rounds >= (turn.settings.maxRounds ?? MAX_ROUNDS);
  const warning = lastRound ? 'last-round' : repeats === REPEATS_WARNED ? 'repeating' : undefined;
  const isAsked = shows && arrivals.some(({ addressed }) => addressed);
  return {
    set: {
      lastRound,
      guardable: turn.settings.toolResultGuard && afterResults === true,
      people: shows ? union(turn.people, people) : turn.people,
      sentTo: [],
      ...(isAsked && { followsUp: false, lastProse: null }),
    },
    out: [
      { type: 'show', items: !turn.silent, opens, warning },
      ...reportSends(turn),
      ...(shows ? [{ signal: 'items-shown' as const, through, left }] : []),
    ],
  };
});

const onBoundary = [
  { guard: overBudget, target: 'compacting', actions: show },
  { target: 'inferring', actions: show },
];

const awaitLimit = act((turn, { limit, until }: On<'limit-reached'>) => {
  const { set, out = [] } = closeStream(turn, 'completed');
  return { set: { dueAt: until, ...set }, out: [...out, { type: 'limited', limit, until }] };
});

const countInnerCall = act((turn, { call, at }: On<'tool-called'>) => {
  const { round, sends, ending, worked } = turn;
  const { tally, run } = count({ round: round!, sends, ending, worked }, call, turn, at);
  return { set: tally, out: [run] };
});

const awaitScripts = act(({ round }, { scripts }: On<'gate'>) => ({
  out: [{ signal: 'await-scripts', roundId: round!.id, scripts }],
}));

const announceSleep = act(({ round }) => ({
  set: { round: { ...round!, announcement: null } },
  raise: [{ type: 'segment', segment: round!.announcement!, announcement: true }, { type: 'release' }],
}));

const closeRound = act((turn) => ({ set: abandonCalls(turn) }));

/** Prose that has not been released never will be: nobody can now tell what its scripts would have done. */
function interrupt(turn: Turn): TurnChange {
  const { placed = [], announcement } = turn.round ?? {};
  const unreleased = [...placed.map(({ segment }) => segment), ...(announcement ? [announcement] : [])];
  const closed = closeStream(turn, 'aborted');
  return {
    set: { ...abandonCalls(turn), ...closed.set },
    out: [
      { type: 'interrupt' },
      { signal: 'abandon-round' },
      ...unreleased.map((segment) => withheld(segment, 'interrupted')),
      ...(closed.out ?? []),
    ],
  };
}

// An abort is reported once, also when it comes between two streams.
const reportAbort = act((turn) => ({
  set: { ending: { kind: 'aborted' } },
  out: turn.streaming ? [] : [{ type: 'stream-ended', streamId: streamIdOf(turn), phase: 'aborted' }],
}));

function settle(turn: Turn): TurnChange {
  const { set, out } = closeStream(turn, 'completed');
  return { set: { round: null, ending: turn.ending ?? { kind: 'finished' }, dueAt: turn.at + SETTLE_MS, ...set }, out };
}

function finish(turn: Turn): TurnChange {
  const { silent, candidates, people, bounces, delivered, coolUntil, jitter, lastProse } = turn;
  const ending = turn.ending!;
  const followUp =
    lastProse === 'lost' &&
    (ending.kind === 'finished' || ending.kind === 'tool-wrapper') &&
    !turn.followsUp &&
    !turn.again &&
    bounces.length === 0;
  const endedPrivately = lastProse === 'private';
  const again = turn.again && !silent;
  return {
    out: [
      ...undoRemedies(turn),
      ...reportSends(turn),
      { type: 'turn-ended', turnId: turn.id, streamId: streamIdOf(turn), ending },
      {
        signal: 'turn-over',
        outcome: {
          ending,
          silent,
          endedWith: candidates,
          people,
          bounces,
          again,
          followUp,
          endedPrivately,
          delivered,
          coolUntil,
          jitter,
        },
      },
    ],
  };
}

const CRASH_LOOP: Ending = {
  kind: 'failed',
  failure: { kind: 'transient', detail: `the host crashed ${MAX_CRASHES} times during this turn` },
};

/** What the turn is doing. The other regions hold what it has learnt, and keep it from one stream to the next. */
export const phase = turnSetup.createStateConfig({
  initial: 'opening',
  on: {
    'publish-settled': { actions: act(noteSettled) },
    abort: { target: '.done', actions: [reportAbort, act(interrupt)] },
    stop: { target: '.suspended', actions: act(interrupt) },
    restored: {
      target: '.resuming',
      actions: [
        act(interrupt),
        act(({ crashes }, { crashed, at }: On<'restored'>) => ({
          set: { crashes: crashed ? crashes + 1 : crashes, at },
        })),
      ],
    },
  },
  states: {
    opening: { on: { boundary: onBoundary } },
    preparing: {
      entry: act(() => ({ out: [{ type: 'prepare' }] })),
      on: { boundary: onBoundary, 'limit-reached': { target: 'retrying', actions: awaitLimit } },
    },
    inferring: {
      entry: act(infer),
      on: {
        'round-ended': { target: 'routing', actions: act(beginRound) },
        'tool-calls': { target: 'routing', actions: act(beginRound) },
        'round-refused': onRoundRefused,
        'round-failed': onRoundFailed,
      },
    },
    routing: {
      on: {
        gate: { target: 'runningTools', actions: awaitScripts },
        release: [{ guard: hasCalls, target: 'runningTools' }, { target: 'settling' }],
      },
    },
    runningTools: {
      always: [
        { guard: mustAnnounce, target: 'routing', actions: announceSleep },
        { guard: roundEndedTurn, target: 'settling', actions: closeRound },
        { guard: roundIsOver, target: 'preparing', actions: closeRound },
      ],
      on: {
        'tool-called': { guard: isThisRound, actions: countInnerCall },
        'tool-result': { guard: isThisRound, actions: act(recordResult) },
      },
    },
    compacting: {
      entry: [act((turn) => closeStream(turn, 'completed')), act(compact)],
      on: {
        compacted: { target: 'preparing', actions: act(keepSummary) },
        'round-failed': retryOrFail,
      },
    },
    retrying: {
      on: {
        deadline: { target: 'preparing', actions: clearDeadline },
        nudge: { target: 'preparing', actions: clearDeadline },
      },
    },
    suspended: { on: { stop: {}, restored: 'resuming' } },
    resuming: {
      always: [
        { guard: hasEnded, target: 'settling' },
        { guard: crashedTooOften, target: 'settling', actions: endAs(CRASH_LOOP) },
        { guard: wasBackingOff, target: 'retrying' },
        { target: 'preparing' },
      ],
    },
    settling: {
      entry: act(settle),
      always: { guard: allSettled, target: 'done' },
      on: { deadline: 'done', stop: {}, restored: {} },
    },
    done: { type: 'final', entry: act(finish) },
  },
});
