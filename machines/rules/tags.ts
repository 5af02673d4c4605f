import type { ItemFacts } from '../../protocol/events.ts';
import { ADDRESSING_TAGS } from '../../protocol/mcpl.ts';

const ADDRESSING_FLAGS = ['isMention', 'isDM', 'isReplyToBot', 'isPrivate'];
const NOT_SPEECH = [
  'chat:reaction',
  'chat:reaction-remove',
  'chat:edited',
  'chat:deleted',
  'chat:system',
  'chat:from-self',
];

/** Adds what the tags imply. An item with no `chat:` tag is judged by the flags in its metadata or origin. */
export function closeTags(sent: readonly string[], flags: Record<string, unknown>): string[] {
  const tags = new Set(sent);
  const untagged = !sent.some((tag) => tag.startsWith('chat:'));
  const flagged = untagged && ADDRESSING_FLAGS.some((flag) => flags[flag] === true);
  if (flagged || ADDRESSING_TAGS.some((tag) => tags.has(tag))) tags.add('chat:addressed');
  if (untagged && (flags.isDM === true || flags.isPrivate === true)) tags.add('chat:dm');
  if (untagged && flags.isBot === true) tags.add('chat:from-bot');
  if (tags.has('chat:dm')) tags.add('chat:private');
  if (tags.has('chat:addressed')) tags.delete('chat:ambient');
  return [...tags];
}

/** Whether someone other than the agent has said something. */
export const isSpeech = (tags: readonly string[]): boolean => !tags.some((tag) => NOT_SPEECH.includes(tag));

export function senderOf(tags: readonly string[]): ItemFacts['sender'] {
  if (tags.includes('chat:from-self')) return 'self';
  return tags.includes('chat:from-bot') || tags.includes('chat:from-agent') ? 'bot' : 'person';
}
