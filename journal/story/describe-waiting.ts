import { familyOf } from '../../protocol/agent-id.ts';
import { describeConversation, inline } from '../../protocol/conversation.ts';
import type { Waiting } from '../../protocol/operator.ts';
import { describeTime } from './phrases.ts';

const BECAUSE: Record<Waiting['cause'], string> = {
  paused: 'the agent is paused',
  asleep: 'the agent is asleep',
  limit: 'a limit has been reached',
  queued: 'it is in line for the model',
  unread: 'the agent has not read it yet',
  answering: 'the agent is answering',
  posting: 'the answer is on its way',
  'follow-up': 'another turn is due',
  provider: 'the model has failed, and will be tried again',
  'server-away': 'its server is away',
  'given-up': 'no turn has answered it',
};

export const describeHoldUp = ({ cause, detail }: Waiting): string =>
  `${BECAUSE[cause]}${detail ? ` (${inline(detail, 300)})` : ''}`;

export function describeWaiting(waiting: Waiting): string {
  const { agent, conversation, messageId, person, since, cause } = waiting;
  const message = messageId === null ? '' : ` (message ${inline(messageId)})`;
  const state = cause === 'given-up' ? `was given up by ${familyOf(agent)}` : `waits for ${familyOf(agent)}`;
  return `${inline(person, 300)} in ${describeConversation(conversation)}, who asked at ${describeTime(since)}${message}, ${state}: ${describeHoldUp(waiting)}`;
}
