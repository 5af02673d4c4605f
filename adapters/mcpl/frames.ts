/** Frames as text, for the transports that carry bytes. */
import type { Link, LinkListener } from '../../protocol/link.ts';
import { FRAME_LIMIT, MAX_FRAME_BYTES } from '../../protocol/mcpl-limits.ts';
import { CODE, refuse } from './reply.ts';

/** How much a server may leave unread before it counts as dead. */
export const MAX_UNSENT_BYTES = 2 * MAX_FRAME_BYTES;
export const NOT_READING = 'the server has stopped reading';

/** How much of each end of an oversized frame is looked at. */
export const EDGE_BYTES = 2048;

// Serializers put the id either before the params or the result, or after them, among the frame's other scalars.
const STRING = String.raw`"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[\da-fA-F]{4})*"`;
const SCALAR = String.raw`"(?:jsonrpc|method)"\s*:\s*${STRING}`;
const ID = String.raw`"id"\s*:\s*(0|-?[1-9]\d*|${STRING})`;
const LEADING_ID = new RegExp(String.raw`^\s*\{\s*(?:${SCALAR}\s*,\s*)*${ID}`);
const TRAILING_ID = new RegExp(String.raw`,\s*${ID}(?:\s*,\s*${SCALAR})*\s*\}\s*$`);

const decoder = new TextDecoder();

/** Some servers' line readers end a line at U+2028 and U+2029. */
export const writeFrame = (message: object): string =>
  JSON.stringify(message).replace(/[\u2028\u2029]/g, (separator) => `\\u${separator.charCodeAt(0).toString(16)}`);

export function readFrame(bytes: Uint8Array, listener: LinkListener): void {
  const text = decoder.decode(bytes);
  let message: unknown;
  try {
    message = JSON.parse(text);
  } catch {
    if (text.trim() !== '') listener.noise(text);
    return;
  }
  listener.message(message, bytes.length);
}

/** A frame over the limit is not parsed, but whoever waits for it is told, if its id can be seen at either end. */
export function refuseFrame(head: Uint8Array, tail: Uint8Array, listener: LinkListener, link: Link): void {
  listener.noise(FRAME_LIMIT);
  const start = decoder.decode(head);
  const written = (LEADING_ID.exec(start) ?? TRAILING_ID.exec(decoder.decode(tail)))?.[1];
  if (written === undefined) return;
  const refusal = {
    jsonrpc: '2.0',
    id: JSON.parse(written) as unknown,
    ...refuse(CODE.tooLarge, 'too_large', FRAME_LIMIT),
  };
  const isResponse = /"(?:(result|error)|method|params)"\s*:/.exec(start)?.[1];
  if (isResponse) listener.message(refusal);
  else link.send(refusal);
}
