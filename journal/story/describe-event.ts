import { describeConversation, inline } from '../../protocol/conversation.ts';
import type { EventOf, ItemFacts, Remedy, RoundEvent, Unspoken } from '../../protocol/events.ts';
import type { Step } from '../../protocol/journal.ts';
import { plural, toolName } from './phrases.ts';

function arrival({ tick, note, revision, conversational, addressed, messageId, conversation }: ItemFacts): string {
  if (tick) return 'A silent tick arrived';
  const kind = note
    ? 'A note'
    : revision
      ? 'A revision'
      : !conversational
        ? 'An event'
        : addressed
          ? 'An addressed message'
          : 'A message';
  const id = messageId === null ? '' : ` (${inline(messageId)})`;
  return `${kind}${id} arrived${conversation ? ` in ${describeConversation(conversation)}` : ''}`;
}

function admitted({ items, removed = [] }: EventOf<'admitted'>): string {
  const gone = plural(removed.length, 'unread item');
  if (items.length === 0) return `The connector withdrew ${gone}`;
  const came = items.length === 1 ? arrival(items[0]!) : `${plural(items.length, 'item')} arrived`;
  return removed.length > 0 ? `${came}, in place of ${gone}` : came;
}

const UNSPOKEN: Record<Unspoken, string> = {
  reasoning: 'reasoning',
  'control-token': 'control tokens',
  'host-line': "the host's own lines",
  'invented-message': 'a message that the model invented, and all after it',
};

const REMEDIES: Record<Remedy, string> = {
  'tool-schema': "a tool's schema given in words",
  tool: 'a tool left out',
  images: 'images left out',
  reasoning: 'earlier reasoning left out',
  alternation: 'a filler between a tool result and the next message',
};

/** What was changed on a round's way in and out, a sentence for each. */
export const describeChanges = ({ removed, remedies }: RoundEvent): string[] => [
  ...(remedies
    ? [`The provider took the request only with ${remedies.map((each) => REMEDIES[each]).join(', and ')}`]
    : []),
  ...(removed ? [`Taken out of the model's text: ${removed.map((each) => UNSPOKEN[each]).join('; ')}`] : []),
];

function roundEnded({ parts, truncated }: RoundEvent): string {
  const calls = parts.flatMap((part) => (part.type === 'call' ? [toolName(part.call)] : []));
  const prose = parts.length - calls.length;
  const did = [prose > 0 && `wrote ${plural(prose, 'segment')}`, calls.length > 0 && `called ${calls.join(', ')}`];
  return `The model ${did.filter(Boolean).join(' and ') || 'wrote nothing'}${truncated ? ', and hit its token limit' : ''}`;
}

export const RESULTS = { ok: 'succeeded', failed: 'failed', doubt: 'may or may not have taken effect' } as const;

/** What happened at this step, in one line. */
export function describeEvent({ event }: Pick<Step, 'event'>): string {
  switch (event.type) {
    case 'admitted':
      return admitted(event);
    case 'turn-start':
      return `Turn ${event.turnId} began`;
    case 'caller-told':
      return 'The program that asked was told of the failure, so it is not tried again';
    case 'bounces-settled':
      return 'Every bounced draft was settled, so none needs a wake';
    case 'limit-reached':
      return `The limit ${event.limit} was reached`;
    case 'boundary':
      return `The next request was put together, with ${plural(event.arrivals.length, 'new message')}`;
    case 'round-ended':
    case 'tool-calls':
      return [roundEnded(event), ...describeChanges(event)].join('. ');
    case 'round-refused':
      return 'The provider refused the request';
    case 'round-failed':
      return `The model request failed (${event.failure.kind}): ${inline(event.failure.detail, 300)}`;
    case 'compacted':
      return 'The oldest history was summarised';
    case 'tool-called':
      return `A ${event.roundId === null ? 'background ' : ''}script called ${toolName(event.call)}`;
    case 'tool-result':
      return `Call ${event.approval ?? event.callId} ${RESULTS[event.outcome]}${event.chosen ? `, and chose ${describeConversation(event.chosen)}` : ''}`;
    case 'approval-requested':
      return `A call of ${inline(event.tool)} needs the approval ${event.approval}`;
    case 'approval-answered':
      return `${inline(event.person, 300)} ${event.approved ? 'approved' : 'denied'} ${event.approval}`;
    case 'approval-ready':
      return `The tool of ${event.approval} is at hand`;
    case 'script-settled':
      return `The script of call ${event.callId} returned`;
    case 'script-started':
      return `Background script ${event.scriptId} started`;
    case 'script-woke':
      return `Background script ${event.scriptId} woke the agent`;
    case 'script-ended':
      return `Background script ${event.scriptId} ended${event.wakes ? ', and woke the agent' : ''}`;
    case 'publish-requested':
      return `A ${event.job.source === 'resend' ? 'resend' : event.job.approval ? 'request for approval' : 'publish'} to ${describeConversation(event.job.place)} was asked for`;
    case 'publish-confirmed':
      return `${inline(event.serverId)} confirmed the publish of ${event.segment}`;
    case 'publish-keyed':
      return `The channel of ${event.segment} posts each key once, so it was given one`;
    case 'part-confirmed':
      return `${inline(event.serverId)} confirmed ${event.part === null ? 'a file' : 'a part'} of ${event.segment}`;
    case 'publish-deferred':
      return `The publish of ${event.segment} was put off for ${event.retryAfterMs} ms: ${inline(event.detail, 300)}`;
    case 'publish-failed':
      return `The publish of ${event.segment} failed: ${inline(event.detail, 300)}`;
    case 'publish-unknown':
      return `The publish of ${event.segment} may or may not have posted: ${inline(event.detail, 300)}`;
    case 'channel-closed':
      return `The channel for ${event.segment} is closed`;
    case 'server-away':
      return `${inline(event.serverId)} is away, so ${event.segment} cannot leave`;
    case 'channel-ready':
      return `The channel for ${event.segment} is ready`;
    case 'server-back':
      return `${inline(event.serverId)} came back`;
    case 'resend-requested':
      return `A resend of ${event.draftIds.join(', ')} was asked for`;
    case 'resend-ended':
      return 'The resend is over';
    case 'dismiss-requested':
      return `Draft ${event.draftId} was to be dismissed`;
    case 'receipt-late':
      return `A late receipt says that ${event.segment} ${event.outcome === 'failed' ? 'failed' : 'was delivered'}`;
    case 'deadline':
      return 'A timer fell due';
    case 'nudge':
      return 'The operator nudged the agent';
    case 'abort':
      return 'The turn was aborted';
    case 'pause':
      return 'The operator paused the agent';
    case 'resume':
      return 'The operator resumed the agent';
    case 'unstick':
      return 'The operator asked to unstick the agent';
    case 'checkout':
      return `The operator moved the history to ${event.turnId === null ? 'before its first recorded turn' : `the end of turn ${event.turnId}`}`;
    case 'stop':
      return 'The host began to stop';
    case 'halt':
      return "The stop's time ran out";
    case 'restored':
      return `The agent was restored after a ${event.crashed ? 'crash' : 'stop'}`;
  }
}
