import { describeConversation, inline } from '../../protocol/conversation.ts';
import type { Effect, EffectOf, GateDecision } from '../../protocol/effects.ts';
import {
  describeCauses,
  describeEnding,
  describeFate,
  describeOutcome,
  describeRoute,
  describeTime,
  plural,
  type TimeWriter,
} from './phrases.ts';

export const GATED: Record<GateDecision, string> = {
  wake: 'wakes the agent',
  debounce: 'wakes the agent after a pause',
  store: 'stored',
  braked: 'stored by the loop brake',
};

export const QUESTION_STATES: Record<EffectOf<'question'>['state'], string> = {
  unread: 'waits to be read',
  read: 'is being answered',
  posting: 'waits for the receipts of its turn',
  followingUp: 'waits for another turn',
  retrying: 'waits for its failed turn to be tried again',
  awaitingServer: 'waits for its server to come back',
  answered: 'was answered',
  declined: 'was declined: the model chose silence, the message was retracted, or the turn was aborted or undone',
  givenUp: 'was given up (`sayso nudge` tries again)',
};

const CALL_ENDINGS: Record<EffectOf<'call-ended'>['outcome'], string> = {
  ok: 'is finished',
  failed: 'is finished, with an error',
  doubt: 'is in doubt',
  interrupted: 'is closed with no result',
  dropped: 'had been closed, so its result is dropped',
};

const APPROVAL_STATES: Record<EffectOf<'approval'>['state'], string> = {
  awaitingApproval: 'waits for its approval',
  approved: 'is approved',
  running: 'runs',
  denied: 'is denied, which wakes the agent',
  expired: 'was not approved in time, which wakes the agent',
  finished: 'is finished, and its result wakes the agent',
  inDoubt: 'is in doubt, which wakes the agent',
};

const SUMMARISED = { 'newest-exchange': 'all but the newest exchange', nothing: 'the whole history' };

/** What the charts decided, in one line. */
export const describeEffect = (effect: Effect): string => describeEffectWith(describeTime, effect);

export function describeEffectWith(time: TimeWriter, effect: Effect): string {
  switch (effect.type) {
    case 'gated':
      return `Gate: ${[...new Set(effect.decisions)].map((decision) => GATED[decision]).join(', ') || 'nothing to decide'}`;
    case 'start-turn':
      return 'Start a turn';
    case 'turn-started':
      return `Turn ${effect.turnId} was woken by ${describeCauses(effect.causes)}`;
    case 'limited':
      return `Wait for the limit ${effect.limit}, and look again at ${time(effect.until)}`;
    case 'route':
      return `Route: ${describeRoute(effect.route)}`;
    case 'prepare':
      return 'Put the next request together';
    case 'show':
      return `Show the model its notices${effect.items ? ' and unread items' : ', but no items'}`;
    case 'infer':
      return `Ask the model, in stream ${effect.streamId}${effect.holdTokens ? ', holding its tokens back' : ''}`;
    case 'keep-round':
      return 'Add the round to the history';
    case 'keep-summary':
      return 'Put the summary in the place of the oldest history';
    case 'compact':
      return `Summarise ${effect.keeps ? SUMMARISED[effect.keeps] : 'the oldest history'}`;
    case 'undo-remedies':
      return 'Put the history back as it was, since the provider did not take it that way either';
    case 'mask':
      return `Replace the newest ${effect.what === 'newest' ? 'items and ' : ''}tool results with placeholders`;
    case 'rewind':
      return 'Hide the newest exchange from the model';
    case 'move-head':
      return 'Give the model the history that it had then, and tell it what it has sent since';
    case 'interrupt':
      return 'Abandon the model request and the running tools';
    case 'run-tool':
      if (effect.refusal === 'needs-approval') return `Keep call ${effect.callId} until it is approved`;
      return effect.refusal ? `Refuse call ${effect.callId} (${effect.refusal})` : `Run call ${effect.callId}`;
    case 'call-ended':
      return `Call ${effect.callId} ${CALL_ENDINGS[effect.outcome]}`;
    case 'approval':
      return `The call ${effect.approval} ${APPROVAL_STATES[effect.state]}`;
    case 'expand':
      return `In ${effect.segment}, {{unsent}} stands for draft ${effect.draftId}`;
    case 'draft':
      return `${effect.reason ? 'The new draft' : 'Draft'} ${effect.id} is ${effect.state}`;
    case 'question':
      return `The question in ${describeConversation(effect.conversation)} ${QUESTION_STATES[effect.state]}`;
    case 'objection':
      return `Refuse it: ${inline(effect.detail, 300)}`;
    case 'fate':
      return `${effect.announcement ? 'Announcement' : 'Segment'} ${effect.segment} is ${describeFate(effect.fate)}`;
    case 'publish':
      return `Publish ${effect.job.line ? 'an apology' : effect.job.segment} to ${describeConversation(effect.job.place)}${effect.job.tries?.doubts ? ' again, under the same key' : ''}`;
    case 'open-channel':
      return `Open ${describeConversation(effect.job.place)}`;
    case 'await-server':
      return `Wait for ${inline(effect.job.place.serverId)} to come back`;
    case 'promise-post':
      return `Keep ${effect.job.segment} queued for ${describeConversation(effect.job.place)}, and let its tool go on`;
    case 'part-posted':
      return `Part ${(effect.job.parts ?? 0) + 1} of ${effect.job.segment} is posted, and the rest follows`;
    case 'settled':
      return `The publish of ${effect.job.line ? 'an apology' : effect.job.segment} to ${describeConversation(effect.job.place)} ${describeOutcome(effect)}`;
    case 'stream-started':
      return `Stream ${effect.streamId} started`;
    case 'stream-ended':
      return `Stream ${effect.streamId} ${effect.phase}${effect.detail ? `: ${inline(effect.detail, 300)}` : ''}`;
    case 'chunk':
      return `Chunk ${effect.index} carries ${effect.segment} to ${describeConversation(effect.place)}`;
    case 'complete':
      return `Complete the stream in ${describeConversation(effect.place)}, with ${plural(effect.segments.length, 'segment')}`;
    case 'stream-drained':
      return `Stream ${effect.streamId} owes nothing more`;
    case 'turn-ended':
      return `Turn ${effect.turnId} ended: ${describeEnding(effect.ending, time)}`;
    case 'deadline':
      return effect.at === null ? 'Clear the timer' : `Set the timer for ${time(effect.at)}`;
    case 'idle':
      return 'The agent is idle';
  }
}
