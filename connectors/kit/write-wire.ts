/** A platform's channels and messages, in MCPL's form. */
import type { Channel, ChatMessage, Platform, Post } from './platform.ts';
import type { Fields } from './rpc.ts';

export const MAX_HISTORY = 100;

export const textIn = (content: unknown): string =>
  (content as { text?: string }[]).map(({ text }) => text ?? '').join('');

export function fileIn(content: unknown): Post['file'] {
  const { name, mimeType, data } = (content as Fields[]).find(({ type }) => type === 'file') ?? {};
  if (typeof data !== 'string') return undefined;
  return { name: String(name), mimeType: String(mimeType), bytes: Buffer.from(data, 'base64') };
}

export const blocksOf = (text: string, attachments: Fields[] = []): Fields[] =>
  text ? [{ type: 'text', text }, ...attachments] : attachments;

export const writeManifest = (platform: Platform): Fields => ({
  version: '0.5',
  channels: {
    register: true,
    incoming: true,
    publish: true,
    lifecycle: true,
    typing: platform.typing !== undefined,
    acknowledge: platform.acknowledge !== undefined,
  },
});

export const writeChannel = ({ id, label }: Channel, platform: Platform): Fields => ({
  id,
  type: 'chat',
  label,
  initiallyOpen: true,
  capabilities: {
    publish: { target: 'exact', ...platform.posting },
    history: platform.history && { maxMessages: MAX_HISTORY, supportsBeforeMessage: true },
  },
});

/** Each message has a coalescing key, so that an edit or a deletion can reach it before a model does. */
export function writeMessage(message: ChatMessage): Fields {
  const { channelId, threadId, id, author, text, attachments, tags, sentAt, replyTo, edits, deletes } = message;
  const messageId = deletes ?? edits ?? id;
  const key = message.restates ?? messageId;
  return {
    channelId,
    threadId,
    messageId,
    eventId: id,
    author,
    timestamp: sentAt === undefined ? undefined : new Date(sentAt).toJSON(),
    content: blocksOf(text, attachments),
    tags: [...tags, ...(deletes ? ['chat:deleted'] : edits ? ['chat:edited'] : [])],
    metadata: { replyTo },
    coalesce: { key, retract: deletes !== undefined, initial: key === id },
  };
}
