import type { ProseMode } from '../../protocol/config.ts';
import { closes, fenceOf, type Fence } from './fences.ts';

export const readsEnvelopes = (mode: ProseMode): mode is 'hybrid' | 'explicit' =>
  mode === 'hybrid' || mode === 'explicit';

export interface Piece {
  /** Null for prose that comes before the first envelope; empty for a marker that names nothing. */
  target: string | null;
  /** A lone `!` follows the target. */
  again: boolean;
  /** The marker, target and `!` as written. The heads and bodies of a segment join up to the segment. */
  head: string;
  body: string;
}

// A marker with no target still opens an envelope, so that a slip bounces and does not follow the last pin.
const HEADS = {
  explicit: /[ \t]*>>(\S*)(?:[ \t]+(!)(?=\s|$))?[ \t]*/y,
  hybrid: /[ \t]*>>>[ \t]*(\S*)(?:[ \t]+(!)(?=\s|$))?[ \t]*/y,
};

/** For each line, the longest bare fence of each kind that comes after it. It tells in one look whether a fence closes. */
function closersAfter(fences: (Fence | undefined)[]): Record<string, number>[] {
  const after = new Array<Record<string, number>>(fences.length);
  let longest: Record<string, number> = {};
  for (let index = fences.length - 1; index >= 0; index--) {
    after[index] = longest;
    const { mark = '', bare } = fences[index] ?? {};
    if (bare && mark.length > (longest[mark.charAt(0)] ?? 0)) longest = { ...longest, [mark.charAt(0)]: mark.length };
  }
  return after;
}

/**
 * Splits one segment at its envelopes. A marker is plain text inside a code fence, but only a fence that closes
 * counts: otherwise one stray fence would carry every later envelope's words to the wrong place.
 */
export function splitEnvelopes(segment: string, mode: keyof typeof HEADS): Piece[] {
  const lines = segment.split(/(?<=\n)/);
  const fences = lines.map(fenceOf);
  const closers = closersAfter(fences);
  const pieces: Piece[] = [{ target: null, again: false, head: '', body: '' }];
  let open: Fence | undefined;

  for (const [index, line] of lines.entries()) {
    HEADS[mode].lastIndex = 0;
    const match = open ? null : HEADS[mode].exec(line);
    const body = match ? line.slice(match[0].length) : line;
    if (match) pieces.push({ target: match[1] ?? '', again: match[2] === '!', head: match[0], body });
    else pieces.at(-1)!.body += line;

    const fence = match ? fenceOf(body) : fences[index];
    if (open) open = closes(fence, open) ? undefined : open;
    else if (fence && (closers[index]![fence.mark.charAt(0)] ?? 0) >= fence.mark.length) open = fence;
  }
  return pieces;
}
