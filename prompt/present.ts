/** How the model sees what others wrote. Every line of theirs is quoted, so none can pass for a line of the host's. */
import { describeConversation, inline } from '../protocol/conversation.ts';
import { imageTypeOf } from '../protocol/image-type.ts';
import { IMAGE_TYPES, MAX_IMAGE_CHARS, PDF, textPart, type ContentPart, type ImagePart } from '../protocol/messages.ts';
import type { Block, Item, ItemPart, MediaRef } from '../protocol/records.ts';
import { describeAge } from './time.ts';

type Media = Extract<Block, { mimeType: string }>;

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

/** The length of its base64. */
export const charsOf = (media: Media | ImagePart): number => ('data' in media ? media.data.length : media.chars);

export function isShowable(media: Media | ImagePart): boolean {
  if (charsOf(media) > MAX_IMAGE_CHARS || media.type === 'audio') return false;
  if (media.type === 'file') return media.mimeType === PDF;
  return IMAGE_TYPES.includes('data' in media ? imageTypeOf(media) : media.mimeType);
}

export function placeholder(block: Exclude<Block, { type: 'text' }>): string {
  const details =
    block.type === 'reference'
      ? [block.name, block.mimeType, block.uri]
      : ['name' in block && block.name, block.mimeType];
  const kind = block.type === 'reference' ? block.kind : block.type;
  return `(${inline(kind, 20)} not shown: ${details.flatMap((detail) => (detail ? [inline(detail, 200)] : [])).join(', ') || 'no details'})`;
}

/** The text of some blocks, and up to `maxImages` of their images and PDFs. Whatever else there is gets a placeholder. */
export function readBlocks<Each extends Block>(blocks: Each[], maxImages = Infinity) {
  const images: (Each & Media & { type: 'image' | 'file' })[] = [];
  const lines = blocks.flatMap((block: Block) => {
    if (block.type === 'text') return [block.text];
    if (block.type === 'reference' || !isShowable(block) || images.length >= maxImages) return [placeholder(block)];
    images.push(block as (typeof images)[number]);
    return [];
  });
  return { text: lines.join('\n'), images };
}

/** Anyone can take any display name, so the id goes with it. */
export function byLine(name: string | null, person: string | undefined): string | false {
  const id = person === undefined || person.endsWith('/') ? '' : ` (${inline(person, 300).replaceAll('·', '.')})`;
  return name !== null ? `by ${JSON.stringify(inline(name, 80))}${id}` : id !== '' && `by${id}`;
}

export const isoTime = (at: number): string => new Date(at).toISOString().replace(/\.\d+/, '');

export const sentAt = ({ source }: Item): number => Date.parse(source.sentAt ?? '') || source.acceptedAt;

function headerOf(item: Item, ageMs?: number): string {
  const { source, author, tags, facts } = item;
  const { conversation, serverId, messageId, replyTo } = source;
  if (facts.note)
    return `[event] ${[describeConversation(conversation!), inline(author ?? '', 300), isoTime(sentAt(item))].join(' · ')}`;
  const fields = [
    conversation ? describeConversation(conversation) : `from the server ${inline(serverId ?? '')}`,
    tags.includes('chat:private') && 'private',
    (source.lane !== 'surface' || author !== null) && byLine(author, facts.person),
    messageId !== null && `id ${inline(messageId)}`,
    replyTo !== null && `replying to ${inline(replyTo)}`,
    isoTime(sentAt(item)),
    ageMs !== undefined && describeAge(ageMs),
    ...KINDS.filter((kind) => tags.includes(`chat:${kind}`)),
    facts.addressed && 'addressed to you',
  ];
  return `[${facts.conversational ? 'message' : 'event'}] ${fields.filter(Boolean).join(' · ')}`;
}

export function presentItem(
  item: Item,
  { maxChars = Infinity, maxImages, ageMs }: Omit<ItemPart, 'type' | 'item'>,
  load: (image: MediaRef) => ContentPart,
): ContentPart[] {
  const { text, images } = readBlocks(item.content, maxImages);
  return [textPart(`${headerOf(item, ageMs)}\n${quote(clip(text, maxChars))}`), ...images.map(load)];
}

export const maskItem = (item: Item): ContentPart[] => [
  textPart(`${headerOf(item)}\n(not shown: the model's provider rejected a request that held it)`),
];
