import { CLOSES_REASONING } from './markers.ts';

/** What may stand before a fence on its line: an envelope's head, quote marks, a list's bullet. */
const BEFORE_FENCE = /^[ \t]*(?:>>+ ?\S+(?: !)? |[> \t]*(?:(?:[-*+]|\d+[.)]) +)?)$/;
const LONGEST_PREFIX = 120;
/** A longer run is a model that has got stuck, and opens no code. */
const LONGEST_MARK = 80;
/** A stray backtick in reasoning must not pair with one in the answer, and hide the tag between them. */
const ENDS_SPAN = String.raw`\n[ \t\r]*\n|\n${CLOSES_REASONING}|${CLOSES_REASONING}\r?\n`;

/**
 * Searches Markdown from left to right, and passes over code spans and fences. Only code that closes counts, so that one
 * stray mark hides nothing.
 */
export class OutsideCode {
  readonly #marks = /`+|~{3,}/g;
  /** For each fence character, the shortest fence that has been found never to close. */
  readonly #unclosed: Record<string, number> = {};
  readonly #spanEnds: Record<string, RegExp> = {};
  #nextMark: RegExpExecArray | null | undefined;

  constructor(private readonly text: string) {}

  /** The first match of a global pattern at or after `from`, which must be outside code and never go back. */
  find(pattern: RegExp, from: number): RegExpExecArray | null {
    let match = this.#search(pattern, from);
    for (let at = from; match;) {
      if (this.#nextMark === undefined || (this.#nextMark && this.#nextMark.index < at))
        this.#nextMark = this.#search(this.#marks, at);
      if (!this.#nextMark || this.#nextMark.index >= match.index) return match;
      at = this.#endOfCode(this.#nextMark[0], this.#nextMark.index);
      if (match.index < at) match = this.#search(pattern, at);
    }
    return null;
  }

  #search(pattern: RegExp, from: number): RegExpExecArray | null {
    pattern.lastIndex = from;
    return pattern.exec(this.text);
  }

  /** The end of the code that a mark opens, or else of the mark. */
  #endOfCode(mark: string, at: number): number {
    const after = at + mark.length;
    if (mark.length > LONGEST_MARK) return after;
    if (this.text[at - 1] === '\\') return at + 1;
    return this.#endOfFence(mark, at) ?? (mark.startsWith('`') ? this.#endOfSpan(mark, after) : undefined) ?? after;
  }

  #endOfFence(mark: string, at: number): number | undefined {
    const char = mark.charAt(0);
    if (mark.length < 3 || mark.length >= (this.#unclosed[char] ?? Infinity)) return undefined;
    const prefix = this.text
      .slice(Math.max(at - LONGEST_PREFIX, 0), at)
      .split('\n')
      .at(-1)!;
    const isSpan = char === '`' && this.#search(/[^`\n]*`/y, at + mark.length);
    if (isSpan || !BEFORE_FENCE.test(prefix)) return undefined;
    const closer = this.#search(new RegExp(`\\n[> \\t]*${mark}${char}*(?=[ \\t\\r]*(?:\\n|$|<[|｜/]))`, 'g'), at);
    if (!closer) this.#unclosed[char] = mark.length;
    return closer ? closer.index + closer[0].length : undefined;
  }

  #endOfSpan(mark: string, from: number): number | undefined {
    const end = (this.#spanEnds[mark] ??= new RegExp(`(?<!\`)${mark}(?!\`)|${ENDS_SPAN}`, 'g'));
    const stop = this.#search(end, from);
    return stop?.[0] === mark ? stop.index + mark.length : undefined;
  }
}
