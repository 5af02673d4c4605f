/** What a message says, and what is attached to it. */
import type { Message, MessageEntity, UserFromGetMe } from '@grammyjs/types';
import { fieldsOf, isRecord } from '../../protocol/mcpl-fields.ts';
import type { Attached } from '../kit/attachments.ts';

const entitiesOf = (message: Message): MessageEntity[] => message.entities ?? message.caption_entities ?? [];

/** A link's address is not in the text, so it is written after its words. */
function withLinks(text: string, entities: MessageEntity[]): string {
  let [written, from] = ['', 0];
  for (const entity of entities) {
    if (entity.type !== 'text_link') continue;
    written += `${text.slice(from, (from = entity.offset + entity.length))} (${entity.url})`;
  }
  return written + text.slice(from);
}

/** The fields of a rich message's parts that hold words. */
const WORDS = ['text', 'summary', 'expression', 'alternative_text'];

/** The words in a rich message's tree, with a line for each block. */
function wordsOf(node: unknown, isText = false): string {
  if (typeof node === 'string') return isText ? node : '';
  const parts = Array.isArray(node)
    ? node.map((part) => wordsOf(part, isText))
    : Object.entries(fieldsOf(node)).map(([key, part]) => wordsOf(part, WORDS.includes(key)));
  const words = parts.filter(Boolean).join(isText ? '' : '\n');
  const { type, url } = fieldsOf(node);
  return type === 'url' && url !== words ? `${words} (${String(url)})` : words;
}

/** Each object in a rich message's tree. */
function partsOf(node: unknown): Record<string, unknown>[] {
  if (Array.isArray(node)) return node.flatMap(partsOf);
  return isRecord(node) ? [node, ...Object.values(node).flatMap(partsOf)] : [];
}

/** A rich message has no entities: its mentions are parts of its tree. */
export function mentions(message: Message, me: UserFromGetMe): boolean {
  const { text = message.caption ?? '' } = message;
  const marked: Record<string, unknown>[] = entitiesOf(message).map((entity) => ({
    ...entity,
    text: text.slice(entity.offset, entity.offset + entity.length),
  }));
  return [...marked, ...partsOf(message.rich_message)].some(({ type, user, text: words }) => {
    if (type === 'text_mention') return fieldsOf(user).id === me.id;
    if (type !== 'mention' && type !== 'bot_command') return false;
    return wordsOf(words, true).toLowerCase().endsWith(`@${me.username}`.toLowerCase());
  });
}

/** Empty for a service message, and for a file with no caption. */
export function textOf(message: Message): string {
  const { text = message.caption, sticker, poll, venue, location, contact, dice, rich_message } = message;
  if (text !== undefined) return withLinks(text, entitiesOf(message));
  if (sticker) return sticker.emoji ?? '';
  if (poll) return [`Poll: ${poll.question}`, ...poll.options.map((option) => `- ${option.text}`)].join('\n');
  if (venue) return `Place: ${venue.title}, ${venue.address}`;
  if (location) return `Location: ${location.latitude}, ${location.longitude}`;
  if (contact) return `Contact: ${contact.first_name}, ${contact.phone_number}`;
  if (dice) return `${dice.emoji} ${dice.value}`;
  return wordsOf(rich_message);
}

export function fileOf(message: Message): (Attached & { fileId: string }) | undefined {
  const { photo, sticker, document, audio, video, voice, video_note } = message;
  const as = (
    file: { file_id: string; file_size?: number; file_name?: string; mime_type?: string },
    name: string,
    mimeType?: string,
  ) => ({
    fileId: file.file_id,
    name: file.file_name ?? name,
    mimeType: file.mime_type ?? mimeType,
    sizeBytes: file.file_size,
  });
  // A photo comes in several sizes, the largest last.
  if (photo) return as(photo.at(-1)!, 'photo.jpg', 'image/jpeg');
  if (sticker) return as(sticker, 'sticker', sticker.is_animated || sticker.is_video ? undefined : 'image/webp');
  if (voice) return as(voice, 'voice message');
  if (video_note) return as(video_note, 'video message');
  const file = document ?? audio ?? video;
  return file && as(file, 'file');
}
