/** How the model sees messages that came before its own history. */
import { inline } from '../protocol/conversation.ts';
import type { IncomingMessage } from '../protocol/mcpl.ts';
import { personOf } from '../protocol/person.ts';
import type { Notice } from '../protocol/records.ts';
import { byLine, clip, isoTime, quote, readBlocks } from './present.ts';

const MAX_CHARS = 4000;

export interface Earlier {
  messageId: string;
  threadId?: string;
  /** NaN if it is not known. */
  at: number;
  /** Null for the agent's own. */
  by: { name: string | null; person?: string } | null;
  /** Null once it has been deleted. */
  text: string | null;
}

export function earlierOf(serverId: string, message: IncomingMessage): Earlier {
  const { messageId, threadId, timestamp = '', author, tags, content } = message;
  const by = { name: author?.name ?? null, person: author?.id && personOf(serverId, author.id) };
  const { text } = readBlocks(content, 0);
  return { messageId, threadId, at: Date.parse(timestamp), by: tags.includes('chat:from-self') ? null : by, text };
}

export function presentEarlier({ messageId, threadId, at, by, text }: Earlier): string {
  const fields = [
    by ? byLine(by.name, by.person) : 'by you',
    `id ${inline(messageId)}`,
    threadId && `thread ${inline(threadId)}`,
    at && isoTime(at),
  ];
  return `[earlier] ${fields.filter(Boolean).join(' · ')}\n${text === null ? '(deleted)' : quote(clip(text, MAX_CHARS))}`;
}

/** `messages` end with the thread's parent. */
export function threadNotice(messages: Earlier[]): Notice {
  const text = messages[0]
    ? `Your conversation is a thread under the last of these messages.\n${messages.map(presentEarlier).join('\n')}`
    : 'Your conversation is a thread, and the message that it hangs from is not known.';
  return { tag: 'thread', text };
}
