/** The host's own words to the model. They are its only manual, so each says what happened and what to do next. */
import { describe, UNROUTABLE, type Conversation } from '../../protocol/conversation.ts';
import type { Route } from '../../protocol/effects.ts';
import type { Draft } from '../../protocol/operator.ts';
import type { ReceiptLine } from '../../protocol/records.ts';
import type { Candidate, DraftReason, Ending, Fate, WakeCause } from '../../protocol/snapshot.ts';

const MAX_COMPETITORS = 10;

const COMPETES: Record<Candidate['cause'], string> = {
  woke: 'it woke you',
  inherited: 'your last turn was about it',
  fallback: 'the last message came from it',
  home: 'it is your conversation',
  chosen: 'you opened it',
  addressed: 'you were addressed there during this turn',
  engaged: 'someone wrote there after you did',
};

export interface RouteWording {
  /** The conversation under its present label. */
  current(conversation: Conversation): Conversation;
  sendToolsOf(serverId: string): string[];
  /** Plain text is never posted, so the route is only `channel_publish`'s default. */
  disabled: boolean;
}

export function routeNotice({ state, candidates, why }: Route, wording: RouteWording): string | undefined {
  const name = ({ conversation }: Candidate) => describe(wording.current(conversation));
  const [first] = candidates;
  const goes =
    wording.disabled && first?.conversation.kind !== 'surface'
      ? 'channel_publish without a channel goes'
      : 'Your plain text goes';
  const isKept = wording.disabled ? 'name the place when you send' : 'your plain text is kept as a draft';
  if (why === 'explicit-mode') return undefined;
  if (why === 'silent-tick')
    return 'This turn is silent: your plain text is private. To say something, use a tool that sends.';
  if (state === 'held') {
    const listed = candidates
      .slice(0, MAX_COMPETITORS)
      .map((candidate) => `${name(candidate)}, as ${COMPETES[candidate.cause]}`);
    const more = candidates.length > MAX_COMPETITORS ? `; and ${candidates.length - MAX_COMPETITORS} more` : '';
    return `Several conversations could be meant, so ${isKept}: ${listed.join('; ')}${more}. Answer each with channel_publish, or choose one with channel_open.`;
  }
  if (!first || why === 'no-conversation')
    return `This turn has no conversation, so ${isKept}. To speak, use channel_publish or channel_open.`;
  if (why) {
    const tools = wording.sendToolsOf(first.conversation.serverId);
    const instead = tools.length > 0 ? `To answer there, use ${tools.join(' or ')}.` : 'No tool of that server sends.';
    return `${name(first)} cannot be posted to, because ${UNROUTABLE[why]}, so ${isKept}. ${instead}`;
  }
  if (state === 'fallback')
    return `Nothing that woke you names a conversation. ${goes} to the fallback, where the last message came in: ${name(first)}.`;
  return `${goes} to ${name(first)}.`;
}

export const WOKEN_BY: Record<Exclude<WakeCause, 'message'>, string> = {
  tick: 'A scheduled check-in.',
  nudge: 'The operator has nudged you.',
  bounce: 'Some of your text bounced.',
  again: 'You asked for another turn.',
  'follow-up': 'You were addressed, and your answer is still a draft. Resend it to the right place, or dismiss it.',
  unstick: 'The operator has restarted your last turn.',
  're-arm': 'Your last turn was not finished.',
  'self-wake': 'The time that you asked to be woken at has come.',
  script: 'A background script has news.',
  reconnect: 'A server that was away is back. What you wrote for it meanwhile is in your drafts.',
};

export const HELD_BECAUSE: Record<DraftReason, string> = {
  'explicit-send': 'you had sent with a tool',
  'no-destination': 'it had no place to go',
  ambiguous: 'several conversations could be meant',
  bounced: 'it bounced',
};

const KEPT_BACK: Record<Extract<Fate, { cause: string }>['cause'], string> = {
  skip_reply: 'kept private by skip_reply',
  think: 'kept private beside think',
  envelope: 'kept private by its target',
  'silent-tick': 'kept private in a silent turn',
  disabled: 'not posted, as plain text never is',
  interrupted: 'withheld, as its round was interrupted',
  'tool-wrapper': 'withheld, as it was a tool call in text',
};

export function draftState({ id, state, reason, place }: Draft): string {
  const where = place ? ` to ${describe(place)}` : '';
  if (state === 'held') return `draft ${id}, not posted (${HELD_BECAUSE[reason]})`;
  if (state === 'unconfirmed') return `draft ${id}, unconfirmed (it may have been posted${where})`;
  return state === 'delivered' ? `draft ${id}, since delivered${where}` : `draft ${id}, dismissed`;
}

function receiptLine({ fate, delivered }: ReceiptLine, draft: Draft | undefined): string {
  if (fate.kind === 'draft' && fate.quiet) return 'narration beside a resend, not posted';
  if (fate.kind === 'post' && delivered)
    return `${fate.place.kind === 'surface' ? 'given' : 'posted'} to ${describe(fate.place)}`;
  if (draft) return draftState(draft);
  if (fate.kind === 'post') return `still on its way to ${describe(fate.place)}`;
  return fate.kind === 'draft' ? 'kept as a draft' : KEPT_BACK[fate.cause];
}

export function receiptNotice(lines: ReceiptLine[], draftOf: (id: string) => Draft | undefined): string {
  const counts = new Map<string, number>();
  for (const line of lines) {
    const text = receiptLine(line, line.draftId ? draftOf(line.draftId) : undefined);
    counts.set(text, (counts.get(text) ?? 0) + 1);
  }
  return `Your earlier text: ${Array.from(counts, ([text, count]) => (count > 1 ? `${count}× ${text}` : text)).join('; ')}.`;
}

export function endingNotice(ending: Ending): [tag: string, text: string] | undefined {
  switch (ending.kind) {
    case 'failed':
      return [
        'inference-failed',
        `Your last turn failed, and what it had not finished was not posted: ${ending.failure.detail}`,
      ];
    case 'refused':
      return ['inference-failed', "The model's provider refused your last response, and none of it was posted."];
    case 'aborted':
      return ['turn', 'The operator ended your last turn.'];
    case 'round-limit':
      return ['turn', 'Your last turn was ended at its limit of rounds.'];
    case 'tool-wrapper':
      return ['tools', 'You wrote a tool call as plain text. No tool ran, and nothing was posted. Make a real call.'];
    default:
      return undefined;
  }
}
