import { z } from 'zod';
import type { ContentBlock } from './mcpl.ts';
import { isRecord, lenient, record } from './mcpl-fields.ts';
import { BLOCKS_LIMIT, hasTooManyBlocks } from './mcpl-limits.ts';

const NOT_BASE64 = /[^A-Za-z0-9+/=]/;

/** A reference is shown to a model, so each of its parts is bounded. */
const attachment = z.object({
  type: z.string().max(100).catch('unknown'),
  uri: lenient(z.string().min(1).max(2048)),
  name: lenient(z.string().max(255)),
  mimeType: lenient(z.string().min(1).max(255)),
  sizeBytes: lenient(z.int().nonnegative()),
});

function readAttachment(block: Record<string, unknown>): ContentBlock {
  // MCP nests an embedded resource, where MCPL's is flat.
  const embedded = isRecord(block.resource) ? block.resource : undefined;
  const { type, uri, ...about } = attachment.parse({ ...block, ...embedded });
  if (block.disposition === 'never') return { type: 'reference', kind: type, ...about };
  if (typeof embedded?.text === 'string') {
    return { type: 'text', text: uri ? `[resource ${uri}]\n${embedded.text}` : embedded.text };
  }
  const { mimeType } = about;
  const data = embedded ? embedded.blob : block.data;
  const medium = embedded ? mimeType?.split('/')[0] : type;
  const inline = typeof data === 'string' && data !== '' && !NOT_BASE64.test(data);
  if ((medium === 'image' || medium === 'audio') && inline && mimeType) return { type: medium, data, mimeType };
  if (inline && (embedded || type === 'file')) {
    const name = about.name ?? (uri?.split('/').at(-1) || undefined);
    return { type: 'file', data, mimeType: mimeType ?? 'application/octet-stream', name };
  }
  return { type: 'reference', kind: type, ...(uri && { uri }), ...about };
}

/** Media that cannot be read becomes a reference, so that it does not cost the text beside it. */
export const contentBlock = record.transform((block, context): ContentBlock => {
  if (block.type === 'text' && typeof block.text === 'string') return { type: 'text', text: block.text };
  if (block.type !== 'text' && typeof block.type === 'string') return readAttachment(block);
  context.addIssue('a content block needs a type, and a text block its text');
  return z.NEVER;
});

const fewBlocks = z.custom((value) => !hasTooManyBlocks(value), BLOCKS_LIMIT);

export const content = fewBlocks.pipe(z.array(contentBlock));

/** Hooks and inference requests may give a string in place of blocks. */
export const textOrContent = fewBlocks.pipe(
  z.union([z.string().transform((text): ContentBlock[] => [{ type: 'text', text }]), content]),
);

export const isBlank = (blocks: readonly { type: string; text?: string }[]): boolean =>
  blocks.every((block) => block.type === 'text' && block.text?.trim() === '');
