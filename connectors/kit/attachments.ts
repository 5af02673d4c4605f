import { IMAGE_TYPES, isTextType, MAX_IMAGE_CHARS, PDF } from '../../protocol/messages.ts';
import type { Fields } from './rpc.ts';

export const MAX_MEDIA_BYTES = (MAX_IMAGE_CHARS * 3) / 4;
const MAX_TEXT_BYTES = 2 ** 20;

/** A file as its platform describes it. */
export interface Attached {
  name?: string;
  mimeType?: string;
  sizeBytes?: number;
}

/**
 * A content block for a file that someone has attached. An image, a PDF or a text file of a size that a model takes is
 * fetched. Any other, and one for which `fetch` gives nothing, is only named.
 */
export async function attachment(
  { name, mimeType: label, sizeBytes }: Attached,
  fetch: (maxBytes: number) => Promise<Buffer | undefined>,
): Promise<Fields> {
  const mimeType = label?.split(';')[0]!.trim().toLowerCase() ?? '';
  const isImage = IMAGE_TYPES.includes(mimeType);
  const maxBytes = isImage || mimeType === PDF ? MAX_MEDIA_BYTES : isTextType(mimeType) ? MAX_TEXT_BYTES : -1;
  const bytes = (sizeBytes ?? 0) <= maxBytes ? await fetch(maxBytes) : undefined;
  return { type: bytes && isImage ? 'image' : 'file', name, mimeType, sizeBytes, data: bytes?.toString('base64') };
}

/** A response's body, or nothing if it is larger than `maxBytes`. No more than that is read. */
export async function readAtMost({ body }: Pick<Response, 'body'>, maxBytes: number): Promise<Buffer | undefined> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of (body ?? []) as AsyncIterable<Uint8Array>) {
    if ((size += chunk.length) > maxBytes) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
