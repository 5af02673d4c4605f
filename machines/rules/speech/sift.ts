/** Tells speech from the other things that a model writes into its text. Code spans and fences are always speech. */
import type { Unspoken } from '../../../protocol/events.ts';
import { NOTICE_TAGS } from '../../../protocol/notice-tags.ts';
import { CLOSES_REASONING, CONTROL_TOKEN, ENDS_CHANNEL, OPENS_REASONING, OPENS_TURN, opensCall } from './markers.ts';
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
  return (texts, shown) => sift(texts, pattern, shown);
}

const REASONING = new RegExp(`(?<opens>${OPENS_REASONING})|(?<closes>${CLOSES_REASONING})`, 'gi');

/** For text that is not posted, and so may quote the host. */
export const withoutReasoning = (text: string): string => sift([text], REASONING, () => undefined).texts[0]!;

function sift(texts: readonly string[], pattern: RegExp, shown: Shown): Sifted {
  const text = texts.join(BETWEEN);
  const search = new OutsideCode(text);
  let cuts: Cut[] = [];
  let hasCall = false;
  for (let at = 0, match; (match = search.find(pattern, at));) {
    const { opens, closes, turn, call, token } = match.groups!;
    const [from, to] = [match.index, match.index + match[0].length];
    let cut: Cut | undefined;
    if (opens) cut = { kind: 'reasoning', from, to: endOfReasoning(text, to) };
    // The chat template wrote the opening tag, so all that came before was reasoning.
    else if (closes) [cuts, hasCall, cut] = [[], false, { kind: 'reasoning', from: 0, to }];
    else if (turn) cut = { kind: 'invented-message', from, to: text.length };
    else if (call) hasCall = true;
    else if (token) cut = { kind: 'control-token', from, to };
    else if (IS_TAG.test(match[0])) cut = hostLines(text, from, at, shown);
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

function endOfReasoning(text: string, from: number): number {
  END_OF_REASONING.lastIndex = from;
  return END_OF_REASONING.test(text) ? END_OF_REASONING.lastIndex : text.length;
}

function endOfLine(text: string, from: number): number {
  const end = text.indexOf('\n', from);
  return end < 0 ? text.length : end;
}

/** `from` is at one of the host's tags, and `since` at the end of the last mark before it. */
function hostLines(text: string, from: number, since: number, shown: Shown): Cut | undefined {
  const lineEnd = endOfLine(text, from);
  QUOTED_LINES.lastIndex = lineEnd;
  let to = lineEnd + QUOTED_LINES.exec(text)![0].length;
  const lines = text.slice(from, to).replaceAll('\r', '').trimEnd();
  const original = lines.length >= LEAST_ECHO ? shown(lines) : undefined;
  if (original === undefined) {
    if (!/(?:^|\n)[ \t]*$/.test(text.slice(Math.max(since, from - 80), from))) return undefined;
    if (/^\[(?:message|event)\]/.test(lines)) return { kind: 'invented-message', from, to: endOfInvention(text, to) };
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
function endOfInvention(text: string, from: number): number {
  const tag = new OutsideCode(text).find(REASONING, from);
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
