import { conversationKey } from '../../protocol/conversation.ts';
import type { EffectOf } from '../../protocol/effects.ts';
import type { Store } from '../../store/store.ts';
import { questions } from '../../store/tables/questions.ts';
import type { Exit } from './mail.ts';

/** Keeps the index of open questions in step with their charts, and reports each end. */
export function noteQuestion(
  { agent, store, exit }: { agent: string; store: Pick<Store, 'put'>; exit: Exit },
  { type, item, state, ...question }: EffectOf<'question'>,
): void {
  const { conversation, messageId } = question;
  const isOver = state === 'answered' || state === 'declined';
  store.put(questions.key(agent, conversationKey(conversation)), isOver ? undefined : { state, ...question });
  if (isOver || state === 'givenUp') exit.trace({ type: 'question:ended', conversation, messageId, outcome: state });
}
