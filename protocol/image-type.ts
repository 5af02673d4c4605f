import { filetypemime } from 'magic-bytes.js';

/** By its first bytes, since platforms mislabel images and providers check. Bytes that say nothing keep their label. */
export const imageTypeOf = ({ mimeType, data }: { mimeType: string; data: string }): string =>
  filetypemime(Uint8Array.from(Buffer.from(data.slice(0, 128), 'base64'))).find((type) => type.startsWith('image/')) ??
  mimeType;
