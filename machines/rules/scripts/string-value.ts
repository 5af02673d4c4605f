import type { SyntaxNode } from '@lezer/common';
import { partsOf } from './syntax.ts';

const OPENING = /^(\w*)('''|"""|'|")/;
const ESCAPE = /\\(?:([0-7]{1,3})|(x[\da-fA-F]{2}|u[\da-fA-F]{4}|U00(?:0[\da-fA-F]|10)[\da-fA-F]{4})|([^]))/g;
const SHORT_ESCAPES: Record<string, string> = {
  ...{ a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' },
  ...{ '\n': '', '\\': '\\', "'": "'", '"': '"' },
};

/** The value of a string literal, or nothing when `node` is not one or only Python can tell its value. */
export function stringValue(node: SyntaxNode, source: string): string | undefined {
  if (node.name === 'ContinuedString') {
    const values = partsOf(node).map((part) => stringValue(part, source));
    return values.includes(undefined) ? undefined : values.join('');
  }
  if (node.name !== 'String' && node.name !== 'FormatString') return undefined;
  if (node.getChild('FormatReplacement')) return undefined;

  const text = source.slice(node.from, node.to);
  const [opening = '', prefix = '', quote = ''] = OPENING.exec(text) ?? [];
  const quoted = text.slice(opening.length, -quote.length);
  const body = node.name === 'FormatString' ? quoted.replace(/([{}])\1/g, '$1') : quoted;
  if (/r/i.test(prefix)) return body;
  return body.includes('\\N{') ? undefined : body.replace(ESCAPE, unescape);
}

function unescape(escape: string, octal?: string, hex?: string, short = ''): string {
  if (octal) return String.fromCodePoint(parseInt(octal, 8));
  if (hex) return String.fromCodePoint(parseInt(hex.slice(1), 16));
  return SHORT_ESCAPES[short] ?? escape;
}
