import type { ContentBlock } from '../../protocol/mcpl.ts';
import { textPart, type ContentPart } from '../../protocol/messages.ts';

function partOf(block: ContentBlock): ContentPart {
  switch (block.type) {
    case 'text':
    case 'file':
      return block;
    case 'image':
      return { type: 'image', mimeType: block.mimeType, data: block.data };
    case 'audio':
      return textPart(`[audio: ${block.mimeType}]`);
    case 'reference': {
      const { kind, name, mimeType, sizeBytes, uri } = block;
      const about = [name, mimeType, sizeBytes !== undefined && `${sizeBytes} bytes`, uri].filter(Boolean);
      return textPart(about.length > 0 ? `[${kind}: ${about.join(', ')}]` : `[${kind}]`);
    }
  }
}

/** Blocks as a model can take them: a short placeholder for what is neither text nor image, and no blank text. */
export const contentParts = (blocks: readonly ContentBlock[]): ContentPart[] =>
  blocks.map(partOf).filter((part) => part.type !== 'text' || part.text.trim() !== '');
