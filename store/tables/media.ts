import { z } from 'zod';
import { imageTypeOf } from '../../protocol/image-type.ts';
import { asText } from '../../protocol/file-text.ts';
import { isTextType } from '../../protocol/messages.ts';
import type { Block, MediaRef } from '../../protocol/records.ts';
import { Table } from '../table.ts';

/** By agent and id: the base64 of each image, sound and file. It is read only for a request that shows it. */
export const media = new Table('Media', ['text', 'text'], z.string());

/** Gives the blocks with references in the place of their media, each of which goes to `keep`. `owner` is unique to them. */
export function takeMedia<Other extends Block>(
  blocks: readonly Other[],
  owner: string,
  keep: (id: string, data: string) => void,
): (Exclude<Other, { data: string }> | MediaRef)[] {
  return blocks.map((block, index) => {
    if (!('data' in block)) return block as Exclude<Other, { data: string }>;
    if (block.type === 'file' && isTextType(block.mimeType)) return asText(block) as Exclude<Other, { data: string }>;
    const { type, data } = block;
    const mimeType = type === 'image' ? imageTypeOf(block) : block.mimeType;
    keep(`${owner}.${index}`, data);
    return {
      type,
      mimeType,
      ...(block.type === 'file' && { name: block.name }),
      media: `${owner}.${index}`,
      chars: data.length,
    };
  });
}
