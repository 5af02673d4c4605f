/**
 * What a turn does to its history when the provider will not take it: two compactions, then placeholders for what is
 * newest, then a summary of everything. A guess is made on trial, and is undone unless a round then finishes.
 */
import type { Effect } from '../../protocol/effects.ts';
import type { Turn, TurnChange, When } from './setup.ts';

export const MAX_COMPACTIONS = 2;

const blamesThePrompt = ({ event: { failure } }: When<'round-failed'>) =>
  failure.kind === 'too-long' || failure.kind === 'rejected';

export const canCompact = (args: When<'round-failed'>): boolean =>
  blamesThePrompt(args) &&
  args.event.compactable &&
  args.context.tried.compactions < MAX_COMPACTIONS &&
  !args.context.tried.masked;

export const canMask = (args: When<'round-failed'>): boolean => blamesThePrompt(args) && !args.context.tried.masked;

export const canStartAfresh = (args: When<'round-failed'>): boolean =>
  blamesThePrompt(args) && args.event.hasPast === true && !args.context.tried.afresh;

export const undoRemedies = ({ tried }: Turn): Effect[] => (tried.onTrial ? [{ type: 'undo-remedies' }] : []);

/** A prompt that is known to be too long needs its compaction, whatever else is wrong with it. */
export const tryCompaction = ({ tried }: Turn, { failure }: When<'round-failed'>['event']): TurnChange =>
  failure.kind === 'rejected' ? { set: { tried: { ...tried, onTrial: true } } } : {};

export const tryPlaceholders = (turn: Turn): TurnChange => ({
  set: { tried: { ...turn.tried, masked: true, onTrial: true } },
  out: [...undoRemedies(turn), { type: 'mask', what: 'newest' }],
});

export const tryAfresh = ({ tried }: Turn): TurnChange => ({ set: { tried: { ...tried, afresh: true } } });

export function compact({ model, tried }: Turn): TurnChange {
  const keeps = tried.afresh ? 'nothing' : tried.compactions > 0 ? 'newest-exchange' : undefined;
  return { out: [{ type: 'compact', model: model || undefined, keeps }] };
}

export const keepSummary = ({ tried }: Turn): TurnChange => ({
  set: { tried: { ...tried, compactions: tried.compactions + 1 } },
  out: [{ type: 'keep-summary', onTrial: tried.onTrial }],
});
