/** What a turn does when the provider fails or refuses. Each remedy is bounded, and the order is the order tried. */
import { BLANK_TURN } from '../../protocol/blanks.ts';
import type { Effect } from '../../protocol/effects.ts';
import type { TurnData } from '../../protocol/snapshot.ts';
import { jittered } from '../rules/jitter.ts';
import {
  canCompact,
  canMask,
  canStartAfresh,
  tryAfresh,
  tryCompaction,
  tryPlaceholders,
  undoRemedies,
} from './remedies.ts';
import { act, type On, type Turn, type When } from './setup.ts';
import { closeStream } from './streams.ts';

const MAX_DELAY_MS = 3_600_000;
const MAX_REWINDS = 3;
const LONGEST_WAIT_MS = 60_000;
/** About a day of them. */
const MAX_WAITS = 1440;

const tryOnce = (turn: Turn, remedy: Partial<TurnData['tried']>) => ({ tried: { ...turn.tried, ...remedy } });
const tell = (effect: Effect) => act(() => ({ out: [effect] }));

const failStream = act((turn, { failure, at, jitter = 0 }: On<'round-failed'>) => {
  const { set, out } = closeStream(turn, 'failed', failure.detail);
  return { set: { at, jitter, coolUntil: at + Math.min(failure.retryAfterMs ?? 0, MAX_DELAY_MS), ...set }, out };
});
const refuseStream = act((turn) => closeStream(turn, 'failed', 'the provider refused the request'));

const canRetry = ({ context, event }: When<'round-failed'>) =>
  event.failure.kind === 'transient' && context.tried.retries < context.settings.retry.attempts;

const providerIsBusy = ({ context, event }: When<'round-failed'>) =>
  event.failure.busy === true && (context.tried.waits ?? 0) < MAX_WAITS;
const hasAnotherModel = ({ context }: When) => context.model < (context.settings.fallbackModels ?? 0);

const backOff = (counter: 'retries' | 'waits', longestMs: number) =>
  act((turn) => {
    const times = turn.tried[counter] ?? 0;
    const delay = jittered(
      Math.min(turn.settings.retry.baseDelayMs * 2 ** Math.min(times, 32), longestMs),
      turn.jitter,
    );
    return { set: { dueAt: Math.max(turn.at + delay, turn.coolUntil), ...tryOnce(turn, { [counter]: times + 1 }) } };
  });

const nextModel = act((turn) => ({
  set: { model: turn.model + 1, coolUntil: 0, tried: BLANK_TURN.tried },
  out: undoRemedies(turn),
}));

export const retryOrFail = [
  { guard: providerIsBusy, target: 'retrying', actions: [failStream, backOff('waits', LONGEST_WAIT_MS)] },
  { guard: canRetry, target: 'retrying', actions: [failStream, backOff('retries', MAX_DELAY_MS)] },
  { guard: hasAnotherModel, target: 'preparing', actions: [failStream, nextModel] },
  {
    target: 'settling',
    actions: [
      failStream,
      act((_, { failure }: On<'round-failed'>) => ({ set: { ending: { kind: 'failed', failure } } })),
    ],
  },
];

export const onRoundFailed = [
  { guard: canCompact, target: 'compacting', actions: act(tryCompaction) },
  { guard: canMask, target: 'preparing', actions: [failStream, act(tryPlaceholders)] },
  { guard: canStartAfresh, target: 'compacting', actions: act(tryAfresh) },
  ...retryOrFail,
];

const canRepeat = ({ context }: When) => context.tried.refusals < context.settings.retry.refusals;
const canGuard = ({ context }: When) => context.guardable;
const canRewind = ({ context }: When) =>
  (context.settings.autoRewind || context.unsticking) && context.rewinds < MAX_REWINDS;

export const onRoundRefused = [
  {
    guard: canRepeat,
    target: 'inferring',
    reenter: true,
    actions: act((turn) => ({ set: tryOnce(turn, { refusals: turn.tried.refusals + 1 }) })),
  },
  {
    guard: canGuard,
    target: 'preparing',
    actions: [refuseStream, tell({ type: 'mask', what: 'results' })],
  },
  {
    guard: canRewind,
    target: 'preparing',
    actions: [refuseStream, tell({ type: 'rewind' }), act(({ rewinds }) => ({ set: { rewinds: rewinds + 1 } }))],
  },
  {
    target: 'settling',
    actions: [refuseStream, act((_, { at }: On<'round-refused'>) => ({ set: { ending: { kind: 'refused' }, at } }))],
  },
];
