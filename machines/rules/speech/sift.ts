/** Tells speech from the other things that a model writes into its text. Code spans and fences are always speech. */
import type { Unspoken } from '../../../protocol/events.ts';
import { NOTICE_TAGS } from '../../../protocol/notice-tags.ts';
import {
  CLOSES_REASONING,
  CONTROL_TOKEN,
  endOfLookalike,
  ENDS_CHANNEL,
  OPENS_REASONING,
  OPENS_TURN,
  opensCall,
} from './markers.ts';
import { OutsideCode } from './outside-code.ts';

export interface Sifted {
  /** What is left of each text. */
  texts: string[];
  /** The kinds of thing that were taken out. */
  removed: Unspoken[];
  /** A tool call is written as text. It is left in, since nothing tells where such markup ends. */
  hasCall: boolean;
}

/** The rest of a text that the host has shown the model, from where `start` is in it. */
export type Shown = (start: string) => string | undefined;

const BETWEEN = '\n\n';
/** Anything shorter may repeat the host by chance. */
const LEAST_ECHO = 24;
const END_OF_REASONING = new RegExp(`${CLOSES_REASONING}|${ENDS_CHANNEL}`, 'gi');
const QUOTED_LINES = /(?:\r?\n>(?!>)[^\n]*)*/y;
const IS_TAG = /^\[[a-z-]+\]$/;

/** Makes the sifter for a model that has these tools. It takes the texts of one round, since reasoning may span them. */
export function sifter(tools: readonly string[]): (texts: readonly string[], shown: Shown) => Sifted {
  const names = tools.map((name) => name.replace(/\W/g, '\\$&')).join('|') || '(?!)';
  const kinds = {
    opens: OPENS_REASONING,
    closes: CLOSES_REASONING,
    turn: OPENS_TURN,
    call: opensCall(`(?:${names})`),
    token: CONTROL_TOKEN,
    tag: String.raw`\[(?:message|event|${NOTICE_TAGS.join('|')})\](?= |\r?$)`,
  };
  const source = Object.entries(kinds).map(([name, pattern]) => `(?<${name}>${pattern})`);
  const pattern = new RegExp(source.join('|'), 'gim');
  return (texts, shown) => sift(texts, pattern, remembering(shown));
}

/** A model that has got stuck repeats one line thousands of times, and each look goes through the whole history. */
function remembering(shown: Shown): Shown {
  const known = new Map<string, string | undefined>();
  return (start) => {
    if (!known.has(start)) known.set(start, shown(start));
    return known.get(start);
  };
}

const REASONING = new RegExp(`(?<opens>${OPENS_REASONING})|(?<closes>${CLOSES_REASONING})`, 'gi');

/** For text that is not posted, and so may quote the host. */
export const withoutReasoning = (text: string): string => sift([text], REASONING, () => undefined).texts[0]!;

/** The reasoning that a response begins with. `opened` is false where the chat template wrote the opening tag. */
export function leadingReasoning(text: string): { end: number; opened: boolean; closed: boolean } | undefined {
  const tag = nextMark(text, new OutsideCode(text), REASONING, 0);
  if (!tag) return undefined;
  const after = tag.index + tag[0].length;
  if (tag.groups!.closes) return { end: after, opened: false, closed: true };
  if (text.slice(0, tag.index).trim()) return undefined;
  const end = endOfReasoning(text, after);
  return { end: end ?? text.length, opened: true, closed: end !== undefined };
}

function nextMark(text: string, search: OutsideCode, pattern: RegExp, from: number): RegExpExecArray | null {
  for (let match; (match = search.find(pattern, from));) {
    const end = match.groups!.turn ? undefined : endOfLookalike(text, match.index, match.index + match[0].length);
    if (end === undefined) return match;
    from = end;
  }
  return null;
}

function sift(texts: readonly string[], pattern: RegExp, shown: Shown): Sifted {
  const text = texts.join(BETWEEN);
  const search = new OutsideCode(text);
  let cuts: Cut[] = [];
  let hasCall = false;
  for (let at = 0, match; (match = nextMark(text, search, pattern, at));) {
    const { opens, closes, turn, call, token } = match.groups!;
    const [from, to] = [match.index, match.index + match[0].length];
    let cut: Cut | undefined;
    if (opens) cut = { kind: 'reasoning', from, to: endOfReasoning(text, to) ?? text.length };
    // The chat template wrote the opening tag, so all that came before was reasoning.
    else if (closes) [cuts, hasCall, cut] = [[], false, { kind: 'reasoning', from: 0, to }];
    else if (turn) cut = { kind: 'invented-message', from, to: text.length };
    else if (call) hasCall = true;
    else if (token) cut = { kind: 'control-token', from, to };
    else if (IS_TAG.test(match[0])) cut = hostLines(text, search, from, at, shown);
    if (cut) cuts.push(cut);
    at = cut?.to ?? to;
  }
  return { texts: cutOut(texts, cuts), removed: [...new Set(cuts.map(({ kind }) => kind))], hasCall };
}

interface Cut {
  kind: Unspoken;
  from: number;
  to: number;
}

function endOfReasoning(text: string, from: number): number | undefined {
  END_OF_REASONING.lastIndex = from;
  return END_OF_REASONING.test(text) ? END_OF_REASONING.lastIndex : undefined;
}

function endOfLine(text: string, from: number): number {
  const end = text.indexOf('\n', from);
  return end < 0 ? text.length : end;
}

/** `from` is at one of the host's tags, and `since` at the end of the last mark before it. */
function hostLines(text: string, search: OutsideCode, from: number, since: number, shown: Shown): Cut | undefined {
  const startsLine = /(?:^|\n)[ \t]*$/.test(text.slice(Math.max(since, from - 80), from));
  const head = text
    .slice(from, from + 2 * LEAST_ECHO)
    .replaceAll('\r', '')
    .slice(0, LEAST_ECHO);
  const similar = shown(head);
  const isItem = /^\[(?:message|event)\]/.test(head);
  if (!startsLine) {
    if (similar === undefined) return undefined;
    // Within a line, the model's own words may follow the notice.
    const notice = similar.slice(0, endOfLine(similar, 0));
    const to = from + notice.length;
    const isFollowed =
      notice.length >= LEAST_ECHO && text.startsWith(notice, from) && /^[ \t]*\S/.test(text.slice(to, to + 80));
    if (isFollowed) return { kind: 'host-line', from, to };
  }
  const lineEnd = endOfLine(text, from);
  QUOTED_LINES.lastIndex = lineEnd;
  let to = lineEnd + QUOTED_LINES.exec(text)![0].length;
  const lines = text.slice(from, to).replaceAll('\r', '').trimEnd();
  const original = similar !== undefined && lines.length >= LEAST_ECHO ? shown(lines) : undefined;
  if (original === undefined) {
    if (!startsLine) return undefined;
    if (isItem) return { kind: 'invented-message', from, to: endOfInvention(text, search, to) };
  }
  // A notice may go on for lines that have no tag, as a summary does.
  for (const line of original?.slice(lines.length).split('\n').slice(1) ?? []) {
    const end = endOfLine(text, to + 1);
    if (text.slice(to + 1, end).trim() !== line.trim()) break;
    to = end;
  }
  return { kind: 'host-line', from, to: text[from - 1] === '\n' ? to + 1 : to };
}

/** All that follows an invented message goes with it, unless it turns out to have been within reasoning. */
function endOfInvention(text: string, search: OutsideCode, from: number): number {
  const tag = nextMark(text, search, REASONING, from);
  return tag?.groups!.closes ? tag.index : text.length;
}

/** `cuts` are in order, and count in the joined texts. */
function cutOut(texts: readonly string[], cuts: Cut[]): string[] {
  let start = 0;
  return texts.map((text) => {
    let kept = '';
    let at = 0;
    for (const { from, to } of cuts) {
      kept += text.slice(at, Math.max(from - start, at));
      at = Math.max(to - start, at);
    }
    start += text.length + BETWEEN.length;
    return kept + text.slice(at);
  });
}
