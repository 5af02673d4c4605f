/** The charts' vocabulary in plain words, shared by `why`, the visualiser and replay. */
import { describeConversation, inline, UNROUTABLE } from '../../protocol/conversation.ts';
import type { Outcome, Route } from '../../protocol/effects.ts';
import type { Call } from '../../protocol/events.ts';
import type { Candidate, DraftReason, Ending, Fate, WakeCause } from '../../protocol/snapshot.ts';

export const plural = (count: number, noun: string): string =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;

export type TimeWriter = (at: number) => string;

/** A time too far off for a date is written as its number. */
export const describeTime: TimeWriter = (at) => new Date(at).toJSON() ?? String(at);

export const toolName = ({ serverId, tool }: Pick<Call, 'serverId' | 'tool'>): string =>
  inline(serverId === undefined ? tool : `${serverId}--${tool}`);

const WAKES: Record<WakeCause, string> = {
  message: 'a message',
  tick: 'a silent tick',
  nudge: 'a nudge',
  bounce: 'prose that bounced',
  again: 'its own "!"',
  'follow-up': 'an answer that was still owed',
  unstick: 'an unstick',
  're-arm': 'a turn that failed',
  'self-wake': 'its own timer',
  script: 'a background script',
  reconnect: 'a server that came back',
};

export const describeCauses = (causes: WakeCause[]): string => causes.map((cause) => WAKES[cause]).join(' and ');

const CLAIMS: Record<Candidate['cause'], string> = {
  woke: 'which woke the agent',
  inherited: 'passed on by an earlier turn',
  fallback: 'the fallback, where the latest message was',
  home: "the fork's home",
  chosen: 'chosen with channel_open',
  addressed: 'where the agent was addressed in mid-turn',
  engaged: 'where someone answered what the agent had just sent',
};

const NO_ROUTE: Record<NonNullable<Route['why']>, string> = {
  ...UNROUTABLE,
  'no-conversation': 'nothing that woke the agent named a conversation to answer',
  'explicit-mode': 'explicit mode posts only envelopes',
  'silent-tick': 'a silent tick has none',
};

export function describeRoute({ state, candidates, why = 'no-conversation' }: Route): string {
  const claims = candidates.map(({ conversation, cause }) => `${describeConversation(conversation)}, ${CLAIMS[cause]}`);
  if (state === 'held') return `held between ${claims.join('; and ')}`;
  if (state !== 'none') return claims.join('; ');
  const blocked =
    why in UNROUTABLE && candidates[0]
      ? `: ${describeConversation(candidates[0].conversation)} cannot be answered`
      : '';
  return `none${blocked}, because ${NO_ROUTE[why]}`;
}

export const DRAFTED_BECAUSE: Record<DraftReason, string> = {
  'explicit-send': 'it came with a send, and might repeat it',
  'no-destination': 'the turn had nowhere to speak',
  ambiguous: 'it could be meant for several places',
  bounced: 'its target was bad, or its delivery was not confirmed',
};

export function describeFate(fate: Fate): string {
  switch (fate.kind) {
    case 'post':
      return `posted to ${describeConversation(fate.place)}`;
    case 'draft':
      return `drafted (${fate.reason})`;
    case 'private':
      return `kept private (${fate.cause})`;
    case 'withheld':
      return `withheld (${fate.cause})`;
  }
}

export function describeOutcome(outcome: Outcome): string {
  if (outcome.outcome === 'delivered') {
    return outcome.messageId === null ? 'was delivered' : `was delivered as message ${inline(outcome.messageId)}`;
  }
  return `${outcome.outcome === 'failed' ? 'failed' : 'may or may not have posted'}: ${inline(outcome.detail, 300)}`;
}

export const isFailure = ({ kind }: Ending): boolean => kind === 'failed' || kind === 'refused';

export function describeEnding(ending: Ending, time = describeTime): string {
  switch (ending.kind) {
    case 'finished':
      return 'the model finished';
    case 'round-limit':
      return 'it reached the limit on rounds';
    case 'tool-wrapper':
      return 'the model wrote a tool call as text';
    case 'refused':
      return 'the provider refused the request';
    case 'aborted':
      return 'it was aborted';
    case 'skipped':
      return `the model called skip_reply${ending.wakeAt ? `, to wake at ${time(ending.wakeAt)}` : ''}`;
    case 'asleep':
      return `the model called sleep, until ${time(ending.until)}`;
    case 'failed':
      return `it failed (${ending.failure.kind}): ${inline(ending.failure.detail, 300)}`;
  }
}
