import { DRAFTED_BECAUSE } from '../journal/story/phrases.ts';
import { describeConversation, inline } from '../protocol/conversation.ts';
import type { Draft, Receipt } from '../protocol/operator.ts';
import { localTime, table } from './output.ts';

export const draftTable = (drafts: Draft[]): string =>
  table([
    ['ID', 'WRITTEN', 'AGENT', 'STATE', 'REASON', 'TEXT'],
    ...drafts.map(({ id, createdAt, agent, state, reason, text }) => [
      id,
      localTime(createdAt),
      inline(agent),
      state,
      reason,
      inline(text.trim(), 60),
    ]),
  ]);

export function describeDraft({ id, agent, createdAt, state, reason, place, detail, messageId, text }: Draft): string {
  const facts = {
    Draft: id,
    Agent: agent,
    Written: localTime(createdAt),
    State: state === 'unconfirmed' ? 'unconfirmed: it may have been posted, so look before you resend it' : state,
    Reason: `${reason}: ${DRAFTED_BECAUSE[reason]}`,
    Place: place && describeConversation(place),
    Detail: detail,
    Message: messageId,
  };
  const rows = Object.entries(facts).flatMap(([name, value]) => (value ? [[name, inline(value, 1000)]] : []));
  return `${table(rows)}\n\n${text}`;
}

export function describeReceipt(id: string, receipt: Receipt): string {
  const place = describeConversation(receipt.place);
  switch (receipt.outcome) {
    case 'delivered':
      return `Draft ${id} is posted in ${place}${receipt.messageId ? `, as message ${inline(receipt.messageId)}` : ''}.`;
    case 'failed':
      return `This attempt did not post draft ${id} in ${place}: ${receipt.detail}\nThe draft is kept.`;
    case 'unknown':
      return (
        `Draft ${id} may or may not have been posted in ${place}: ${receipt.detail}\n` +
        'Look there. Then dismiss it, or resend it with --confirm-duplicate.'
      );
  }
}
