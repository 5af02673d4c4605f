/** Markdown, written again in Discord's dialect. There `__` underlines, `||` hides, and tables and rules do not exist. */
import type { Token } from 'markdown-it';
import { markdownReader } from '../kit/markdown.ts';

const MAX_CONTENT = 2000;
/** Leaves room for escapes. */
export const MAX_LENGTH = 1800;

const markdown = markdownReader();
const MARKS: Record<string, string> = { strong: '**', em: '*', s: '~~' };
/** Discord takes an address as it stands, so a backslash in one would become part of it. */
const ADDRESS_OR_MARKUP = /(https?:\/\/[^\s<]+)|[\\*_~`]|\|(?=\|)|(?<=\|)\||\](?=\()/g;
const BLOCK_MARKUP = /^( *)(?=>|#{1,3} |-#? )|^( *\d+)(?=\. )/gm;

const escape = (text: string) => text.replace(ADDRESS_OR_MARKUP, (mark, address?: string) => address ?? `\\${mark}`);

/** Any three backticks end a block, so those inside are kept apart by a space of no width. */
const codeBlock = (code: string, language = '') =>
  `\`\`\`${language}\n${code.replace(/\n$/, '').replace(/``(?=`)/g, '``\u200b')}\n\`\`\``;

/** The content of a message. For a text of up to `MAX_LENGTH` it is within Discord's limit. */
export function formatMessage(text: string): string {
  const content = blocks(markdown.parse(text, {}), text.split(/\r\n?|\n/)).join('\n\n');
  if (content.trim() && content.length <= MAX_CONTENT) return content;
  // It is mostly punctuation, or shows nothing. A block needs no escapes, and these accents are as long as backticks.
  return codeBlock(text.replaceAll('```', '\u02cb\u02cb\u02cb'));
}

/** Takes tokens from the front of the list, up to the end of the block that they are in. */
function blocks(tokens: Token[], source: string[]): string[] {
  const written: string[] = [];
  for (let token = tokens.shift(); token && token.nesting >= 0; token = tokens.shift())
    written.push(block(token, token.nesting > 0 ? blocks(tokens, source) : [], source));
  return written;
}

function block(token: Token, inner: string[], source: string[]): string {
  switch (token.type) {
    case 'inline':
      return inline([...(token.children ?? [])]).replace(BLOCK_MARKUP, '$1$2\\');
    case 'heading_open':
      return `${'#'.repeat(Math.min(Number(token.tag[1]), 3))} ${inner.join('').replaceAll('\n', ' ')}`;
    case 'fence':
    case 'code_block':
      return codeBlock(token.content, /^[\w+#.-]*/.exec(token.info.trim())![0]);
    case 'blockquote_open':
      // Discord has one level of quotation.
      return inner.join('\n\n').replace(/^(> )?/gm, '> ');
    case 'bullet_list_open':
    case 'ordered_list_open': {
      const start = Number(token.attrGet('start') ?? 1);
      const markOf = (index: number) => (token.tag === 'ul' ? '- ' : `${start + index}. `);
      return inner.map((item, index) => markOf(index) + indent(item, markOf(index).length)).join('\n');
    }
    case 'table_open':
      return codeBlock(source.slice(...token.map!).join('\n'));
    case 'hr':
      return '───';
    default:
      return inner.join('\n');
  }
}

/** Code keeps its own indentation, as Discord would show what was added. */
const indent = (item: string, width: number) =>
  item.replace(/(```[^]*?```)|\n(?!```)/g, (newline, code?: string) => code ?? newline + ' '.repeat(width));

/** Takes tokens from the front of the list, up to the end of the span that they are in. */
function inline(tokens: Token[]): string {
  let written = '';
  for (let token = tokens.shift(); token && token.nesting >= 0; token = tokens.shift()) {
    const { type, tag, content } = token;
    if (token.markup === 'linkify') written += inline(tokens);
    else if (type === 'link_open')
      written += link(inline(tokens), String(token.attrGet('href')), token.markup === 'autolink');
    else if (type === 'image') written += link(escape(content), String(token.attrGet('src')), !content);
    else if (token.nesting > 0) written += `${MARKS[tag]}${inline(tokens)}${MARKS[tag]}`;
    else if (type === 'code_inline') written += codeSpan(content);
    else written += type.endsWith('break') ? '\n' : escape(content);
  }
  return written;
}

const codeSpan = (code: string) =>
  code.includes('`') ? `\`\` ${code.replace(/`(?=`)/g, '`\u200b')} \`\`` : `\`${code}\``;

/** Discord links only to the web, and not from a label that is itself an address. */
function link(label: string, address: string, isBare: boolean): string {
  if (!/^https?:\/\//.test(address)) return isBare ? label : `${label} (${escape(address)})`;
  if (isBare || !label || label === address) return `<${address}>`;
  return /https?:\/\//.test(label) ? `${label} (<${address}>)` : `[${label}](<${address}>)`;
}
