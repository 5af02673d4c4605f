/** What a turn does when the provider fails or refuses. Each remedy is bounded, and the order is the order tried. */
import type { Effect } from '../../protocol/effects.ts';
import type { TurnData } from '../../protocol/snapshot.ts';
import { act, type On, type Turn, type When } from './setup.ts';
import { closeStream } from './streams.ts';

export const MAX_COMPACTIONS = 2;
const MAX_DELAY_MS = 3_600_000;
const MAX_REWINDS = 3;

const tryOnce = (turn: Turn, remedy: Partial<TurnData['tried']>) => ({ tried: { ...turn.tried, ...remedy } });
const tell = (effect: Effect) => act(() => ({ out: [effect] }));

const failStream = act((turn, { failure, at }: On<'round-failed'>) => {
  const { set, out } = closeStream(turn, 'failed', failure.detail);
  return { set: { at, coolUntil: at + Math.min(failure.retryAfterMs ?? 0, MAX_DELAY_MS), ...set }, out };
});
const refuseStream = act((turn) => closeStream(turn, 'failed', 'the provider refused the request'));

const canCompact = ({ context, event }: When<'round-failed'>) =>
  event.failure.kind === 'too-long' && event.compactable && context.tried.compactions < MAX_COMPACTIONS;
const canMask = ({ context, event }: When<'round-failed'>) =>
  (event.failure.kind === 'too-long' || event.failure.kind === 'rejected') && !context.tried.masked;
const canRetry = ({ context, event }: When<'round-failed'>) =>
  event.failure.kind === 'transient' && context.tried.retries < context.settings.retry.attempts;

const backOff = act((turn) => {
  const { retries } = turn.tried;
  const delay = Math.min(turn.settings.retry.baseDelayMs * 2 ** retries, MAX_DELAY_MS);
  return { set: { dueAt: Math.max(turn.at + delay, turn.coolUntil), ...tryOnce(turn, { retries: retries + 1 }) } };
});

export const retryOrFail = [
  { guard: canRetry, target: 'retrying', actions: [failStream, backOff] },
  {
    target: 'settling',
    actions: [
      failStream,
      act((_, { failure }: On<'round-failed'>) => ({ set: { ending: { kind: 'failed', failure } } })),
    ],
  },
];

export const onRoundFailed = [
  { guard: canCompact, target: 'compacting' },
  {
    guard: canMask,
    target: 'preparing',
    actions: [
      failStream,
      tell({ type: 'mask', what: 'newest' }),
      act((turn) => ({ set: tryOnce(turn, { masked: true }) })),
    ],
  },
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
