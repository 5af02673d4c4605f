import { callsOf, roleOf } from '../../machines/turn/calls.ts';
import { describeConversation, inline } from '../../protocol/conversation.ts';
import type { Step } from '../../protocol/journal.ts';

/** What these steps sent, or may have, in words for the model. What is known to have failed is left out. */
export function alreadySent(steps: Step[]): string[] {
  const sent = new Map<string, string>();
  const texts = new Map<string, string>();
  const quoted = (key: string) => JSON.stringify(inline(texts.get(key) ?? '', 200));
  for (const { event, effects, words = {} } of steps) {
    for (const [key, text] of Object.entries(words)) texts.set(key, text);
    const roundId = 'roundId' in event ? event.roundId : null;
    for (const call of callsOf(event)) {
      if (roleOf(call) === 'send' && !call.refusal)
        sent.set(`${roundId} ${call.callId}`, `a call of ${call.tool} with ${quoted(`call:${call.callId}`)}`);
    }
    if (event.type === 'tool-result' && event.outcome === 'failed') sent.delete(`${roundId} ${event.callId}`);
    for (const effect of effects) {
      if (effect.type === 'fate' && effect.fate.kind === 'post')
        sent.set(effect.segment, `${quoted(effect.segment)} to ${describeConversation(effect.fate.place)}`);
      if (effect.type === 'settled' && effect.outcome === 'failed') sent.delete(effect.job.segment);
    }
  }
  return [...sent.values()];
}
