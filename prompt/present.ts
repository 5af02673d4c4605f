/** How the model sees what others wrote. Every line of theirs is quoted, so none can pass for a line of the host's. */
import { describeConversation, inline } from '../protocol/conversation.ts';
import type { ContentBlock } from '../protocol/mcpl.ts';
import { IMAGE_TYPES, MAX_IMAGE_CHARS, textPart, type ContentPart } from '../protocol/messages.ts';
import type { Item, ItemPart } from '../protocol/records.ts';

const KINDS = ['reaction', 'reaction-remove', 'edited', 'deleted', 'system', 'from-bot', 'from-agent', 'from-self'];

export const quote = (text: string): string => `> ${text.replace(/\r\n|[\n\r\v\f\x85\u2028\u2029]/g, '\n> ')}`;

/** Keeps the start and the end, where the point of a long text usually is. */
export function clip(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const note = `\n… cut to ${limit.toLocaleString('en')} of ${text.length.toLocaleString('en')} characters …\n`;
  const room = Math.max(limit - note.length, 0);
  const tail = Math.floor(room / 4);
  return text.slice(0, room - tail) + note + text.slice(text.length - tail);
}

export const isShowable = (block: ContentBlock | ContentPart): boolean =>
  block.type === 'image' && IMAGE_TYPES.includes(block.mimeType) && block.data.length <= MAX_IMAGE_CHARS;

export function placeholder(block: Exclude<ContentBlock, { type: 'text' }>): string {
  const details = block.type === 'reference' ? [block.name, block.mimeType, block.uri] : [block.mimeType];
  const kind = block.type === 'reference' ? block.kind : block.type;
  return `(${inline(kind, 20)} not shown: ${details.flatMap((detail) => (detail ? [inline(detail, 200)] : [])).join(', ') || 'no details'})`;
}

/** The text of some blocks, and up to `maxImages` of their images. Whatever else there is gets a placeholder. */
export function readBlocks(blocks: ContentBlock[], maxImages = Infinity): { text: string; images: ContentPart[] } {
  const images: ContentPart[] = [];
  const lines = blocks.flatMap((block) => {
    if (block.type === 'text') return [block.text];
    if (block.type !== 'image' || !isShowable(block) || images.length >= maxImages) return [placeholder(block)];
    images.push({ type: 'image', mimeType: block.mimeType, data: block.data });
    return [];
  });
  return { text: lines.join('\n'), images };
}

function headerOf({ source, author, tags, facts }: Item): string {
  const { conversation, serverId, messageId, replyTo, sentAt, acceptedAt } = source;
  const fields = [
    conversation ? describeConversation(conversation) : `from the server ${inline(serverId ?? '')}`,
    author !== null && `by ${JSON.stringify(inline(author, 80))}`,
    messageId !== null && `id ${inline(messageId)}`,
    replyTo !== null && `replying to ${inline(replyTo)}`,
    new Date(Date.parse(sentAt ?? '') || acceptedAt).toISOString().replace(/\.\d+/, ''),
    ...KINDS.filter((kind) => tags.includes(`chat:${kind}`)),
    facts.addressed && 'addressed to you',
  ];
  return `[${facts.conversational ? 'message' : 'event'}] ${fields.filter(Boolean).join(' · ')}`;
}

export function presentItem(
  item: Item,
  { maxChars = Infinity, maxImages }: Omit<ItemPart, 'type' | 'item'>,
): ContentPart[] {
  const { text, images } = readBlocks(item.content, maxImages);
  return [textPart(`${headerOf(item)}\n${quote(clip(text, maxChars))}`), ...images];
}

export const maskItem = (item: Item): ContentPart[] => [
  textPart(`${headerOf(item)}\n(not shown: the model's provider rejected a request that held it)`),
];
