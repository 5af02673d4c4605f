import { closes, fenceOf, type Fence } from './fences.ts';

/** A code block that is open at a cut, with the lines that close it and open it again. */
type Block = Fence & { opener: string; closer: string };

interface Cut {
  at: number;
  /** Where the rest begins. */
  next: number;
  block?: Block;
}

/** A list item may begin with a fence. */
const BULLET = /^[ \t]*(?:[-*+]|\d{1,9}[.)]) (?= *[`~])/;

const graphemes = new Intl.Segmenter();

/**
 * The start of a text that fits `maxLength`, and the rest. It is cut at a paragraph, else a line, a space or a grapheme.
 * A code block is closed, and opened again in the rest.
 */
export function firstPart(text: string, maxLength = Infinity): [part: string, rest: string] {
  if (text.length <= maxLength) return [text, ''];
  const whole = text.replace(/^\s*\n/, '');
  if (whole.trimEnd().length <= maxLength) return [whole.trimEnd(), ''];
  const { at, next, block } = findCut(whole, maxLength);
  const [part, rest] = [whole.slice(0, at), whole.slice(next)];
  if (block) return [part + block.closer, rest.trim() ? block.opener + rest : ''];
  if (!part.trim()) return firstPart(rest.trimStart(), maxLength);
  return [part.trimEnd(), rest.trim() ? rest.replace(/^\s*\n/, '') : ''];
}

function findCut(text: string, maxLength: number): Cut {
  let paragraph: Cut | undefined;
  let line: Cut | undefined;
  let block: Block | undefined;
  for (let start = 0; ;) {
    const end = text.indexOf('\n', start);
    const written = text.slice(start, end < 0 ? undefined : end);
    const content = block ? written : written.replace(BULLET, (bullet) => ' '.repeat(bullet.length));
    const fence = fenceOf(content);
    const opens = !block && fence ? blockOf(fence, content, maxLength) : undefined;
    const after = opens ?? (block && closes(fence, block) ? undefined : block);
    if (end < 0 || end + (after?.closer.length ?? 0) > maxLength)
      return paragraph ?? line ?? cutInLine(text, start, maxLength, block);
    block = after;
    if (!block && !content.trim()) paragraph = line;
    else if (!opens) line = { at: end, next: end + 1, block };
    start = end + 1;
  }
}

/** One whose own marks would fill a part is cut as prose is. */
function blockOf(fence: Fence, line: string, maxLength: number): Block | undefined {
  const closer = `\n${line.slice(0, line.indexOf(fence.mark))}${fence.mark}`;
  return (line.length + closer.length) * 2 < maxLength ? { ...fence, opener: `${line}\n`, closer } : undefined;
}

function cutInLine(text: string, start: number, maxLength: number, block: Block | undefined): Cut {
  const limit = maxLength - (block?.closer.length ?? 0);
  const space = text.lastIndexOf(' ', limit);
  if (space > start) return { at: space, next: space + 1, block };
  const whole = start + graphemes.segment(text.slice(start, limit + 2)).containing(limit - start)!.index;
  // One grapheme can be longer than a part.
  const at = whole > start ? whole : text.codePointAt(limit - 1)! > 0xffff ? limit - 1 : limit;
  return { at, next: at, block };
}
