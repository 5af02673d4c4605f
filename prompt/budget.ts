/** Sizes in tokens, estimated without a tokeniser, and the shares of the context budget that new content may take. */
import { asText } from '../protocol/file-text.ts';
import {
  isTextType,
  textPart,
  type ContentPart,
  type FilePart,
  type ImagePart,
  type Message,
  type ToolOutput,
} from '../protocol/messages.ts';
import type { Item, ItemPart, MediaRef } from '../protocol/records.ts';
import { charsOf, clip, isShowable, placeholder, readBlocks, sentAt } from './present.ts';
import { STALE_MS } from './time.ts';

export const CHARS_PER_TOKEN = 4;
const IMAGE_TOKENS = 1600;
/** Providers also limit a request's bytes, so a budget's worth of images must stay under this. */
const REQUEST_BYTES = 24e6;
/** A page is about 2,000 tokens, and 250 kB of base64 is a guess at its size. The provider's count corrects it. */
const PDF_TOKENS_A_CHAR = 1 / 125;
const HEADER_TOKENS = 40;
export const ITEMS_SHARE = 0.4;
const RESULTS_SHARE = 0.4;
const MAX_RESULT_CHARS = 24_000;
const MIN_CHARS = 200;

export const textTokens = (text: string): number => Math.ceil(Buffer.byteLength(text) / CHARS_PER_TOKEN);

const imageTokens = (image: ImagePart | FilePart | MediaRef, budget: number) =>
  Math.max(
    IMAGE_TOKENS,
    charsOf(image) * Math.max(budget / REQUEST_BYTES, image.type === 'file' ? PDF_TOKENS_A_CHAR : 0),
  );

export function messageTokens({ content }: Message, budget: number): number {
  let tokens = 4;
  for (const part of content) {
    if ('data' in part) tokens += imageTokens(part, budget);
    else tokens += part.type === 'call' ? 20 + textTokens(JSON.stringify(part.input)) : textTokens(part.text);
  }
  return tokens;
}

/** The largest share that fits everyone into `room`, when those who need less take less. */
function fairShare(sizes: number[], room: number): number {
  const sorted = sizes.toSorted((a, b) => a - b);
  for (const [index, size] of sorted.entries()) {
    const share = room / (sorted.length - index);
    if (size > share) return share;
    room -= size;
  }
  return Infinity;
}

export interface Fitted {
  parts: ItemPart[];
  tokens: number;
  /** Items that there is no room even to begin. They are the oldest that did not address the agent. */
  leftOut: number;
}

/** How many items one request has room to begin. */
export const roomForItems = (budget: number): number =>
  Math.max(Math.floor((budget * ITEMS_SHARE) / (HEADER_TOKENS + MIN_CHARS / CHARS_PER_TOKEN)), 1);

/** Shortens new items to their share of the budget: the longest texts first, and the oldest images. */
export function fitItems(all: Item[], budget: number, now: number): Fitted {
  const room = budget * ITEMS_SHARE;
  let excess = all.length - roomForItems(budget);
  const items = all.filter(({ facts }) => facts.addressed || excess-- <= 0);

  let tokens = items.length * HEADER_TOKENS;
  const read = items.toReversed().map(({ content, facts }) => {
    const { text, images } = readBlocks(content);
    const fitting = images.findIndex((image) => {
      const size = imageTokens(image, budget);
      if (tokens + size > room * 0.75) return true;
      tokens += size;
      return false;
    });
    // Quoting adds two characters to each line.
    const size = textTokens(text) + (text.split('\n').length * 2) / CHARS_PER_TOKEN;
    return { item: facts.item, chars: text.length, size, maxImages: fitting < 0 ? undefined : fitting };
  });
  const share = fairShare(
    read.map(({ size }) => size),
    room - tokens,
  );
  const parts = read.reverse().map(({ item, chars, size, maxImages }, index): ItemPart => {
    const ageMs = now - sentAt(items[index]!);
    tokens += Math.min(size, Math.max(share, 0));
    return {
      type: 'item',
      item,
      maxImages,
      ageMs: ageMs > STALE_MS ? ageMs : undefined,
      maxChars: size > share ? Math.max(Math.floor((chars * share) / size), MIN_CHARS) : undefined,
    };
  });
  return { parts, tokens, leftOut: all.length - items.length };
}

/** Shortens one of a round's `calls` results for the model. */
export function fitResult({ content, isError }: ToolOutput, budget: number, calls: number): ToolOutput {
  const room = (budget * RESULTS_SHARE) / calls;
  let imageRoom = room;
  const images: ContentPart[] = [];
  const lines = content.flatMap((part) => {
    if (part.type === 'text') return [part.text];
    if (part.type === 'file' && isTextType(part.mimeType)) return [asText(part).text];
    if (!isShowable(part) || (imageRoom -= imageTokens(part, budget)) < 0) return [placeholder(part)];
    images.push(part.type === 'file' ? part : { type: 'image', mimeType: part.mimeType, data: part.data });
    return [];
  });
  const text = clip(
    lines.join('\n'),
    Math.max(Math.min(MAX_RESULT_CHARS, Math.floor(room * CHARS_PER_TOKEN)), MIN_CHARS),
  );
  return {
    content: text.trim() ? [textPart(text), ...images] : images.length > 0 ? images : [textPart('(no output)')],
    isError,
  };
}
