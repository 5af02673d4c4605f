import type { Token } from 'markdown-it';
import { markdownReader } from '../kit/markdown.ts';
import type { Post } from '../kit/platform.ts';

type Style = Partial<Record<'bold' | 'italic' | 'strike' | 'code', true>>;
type Run = ({ type: 'text' } | { type: 'link'; url: string }) & { text: string; style?: Style };
type Kind = 'rich_text_section' | 'rich_text_quote' | 'rich_text_preformatted';
type Part = { type: Kind; elements: Run[] };

/** Slack refuses blocks of about 13,000 characters in all, and does not say how it counts. */
const MAX_JSON_LENGTH = 12_000;
/** Above this, Slack may make several messages of a text. */
const MAX_FALLBACK_LENGTH = 4000;
export const MAX_LENGTH = 3000;
const STYLES: Record<string, keyof Style> = { strong: 'bold', em: 'italic', s: 'strike' };

// Slack would fetch an image by its URL, so one stays a link.
const markdown = markdownReader().disable('image');
markdown.validateLink = (url) => /^(https?:\/\/[^\s/]|mailto:\S)/i.test(url);

function runsOf(tokens: Token[], outer: Style): Run[] {
  const runs: Run[] = [];
  const open: (keyof Style)[] = [];
  let url: string | undefined;
  for (const token of tokens) {
    const { type, tag, nesting, content } = token;
    const text = type.endsWith('break') ? '\n' : content;
    if (tag === 'a') url = nesting > 0 ? String(token.attrGet('href')) : undefined;
    else if (STYLES[tag] && nesting > 0) open.push(STYLES[tag]);
    else if (STYLES[tag]) open.pop();
    else if (text) {
      const names = [...Object.keys(outer), ...open, ...(type === 'code_inline' ? ['code'] : [])];
      const style = names.length > 0 ? Object.fromEntries(names.map((name) => [name, true])) : undefined;
      runs.push(url ? { type: 'link', url, text, style } : { type: 'text', text, style });
    }
  }
  return runs;
}

/** Lists are written out as lines, so that one that is split over two posts keeps its numbers. */
function partsOf(source: string): Part[] {
  const parts: Part[] = [];
  /** The next number of each open list, or NaN for bullets. */
  const lists: number[] = [];
  let [quotes, marker, isHeading, isTable] = [0, '', false, false];
  const write = (runs: Run[], isTight = false) => {
    const type = quotes > 0 ? 'rich_text_quote' : 'rich_text_section';
    if (runs.length === 0 && !marker) return;
    if (parts.at(-1)?.type !== type) parts.push({ type, elements: [] });
    const { elements } = parts.at(-1)!;
    const lead = `${elements.length === 0 ? '' : isTight ? '\n' : '\n\n'}${marker}`;
    elements.push(...(lead ? [{ type: 'text', text: lead } as const] : []), ...runs);
    marker = '';
  };
  const writeCode = (text: string) => {
    write([], true);
    if (text.trim()) parts.push({ type: 'rich_text_preformatted', elements: [{ type: 'text', text }] });
  };
  for (const token of markdown.parse(source, {})) {
    const { type, tag, nesting, content, map } = token;
    if (tag === 'table') isTable = nesting > 0;
    const lines = type === 'table_open' && source.split(/\r\n?|\n/).slice(...map!);
    if (lines) writeCode(lines.join('\n'));
    else if (isTable) continue;
    else if (type === 'inline') write(runsOf(token.children ?? [], isHeading ? { bold: true } : {}), lists.length > 0);
    else if (type === 'fence' || type === 'code_block') writeCode(content.replace(/\n$/, ''));
    else if (type === 'hr') write([{ type: 'text', text: '———' }]);
    else if (type.startsWith('heading')) isHeading = nesting > 0;
    else if (tag === 'blockquote') quotes += nesting;
    else if (type.endsWith('list_open')) lists.push(tag === 'ol' ? Number(token.attrGet('start') ?? 1) : NaN);
    else if (type.endsWith('list_close')) lists.pop();
    else if (tag === 'li') {
      write([], true);
      if (nesting < 0) continue;
      const number = lists[lists.length - 1]!++;
      marker = `${'    '.repeat(lists.length - 1)}${Number.isNaN(number) ? '•' : `${number}.`} `;
    }
  }
  return parts;
}

const escape = (text: string) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

/**
 * Markdown as a rich text block. Slack reads no markup in the text of such a block, so nothing in it pings anyone.
 * `text` is what notifications show.
 */
export function formatMessage(source: string): { text: string; elements: Part[] } {
  const parts = partsOf(source);
  const fits = parts.length > 0 && JSON.stringify(parts).length <= MAX_JSON_LENGTH;
  const elements: Part[] = fits ? parts : [{ type: 'rich_text_section', elements: [{ type: 'text', text: source }] }];
  const text = escape(elements.map((part) => part.elements.map((run) => run.text).join('')).join('\n'));
  const start = text.slice(0, MAX_FALLBACK_LENGTH - 1).replace(/&\w*$|[\ud800-\udbff]$/, '');
  return { text: text.length > MAX_FALLBACK_LENGTH ? `${start}…` : text, elements };
}

/** The block with a post's buttons, if it has any. */
export function buttonBlocks(buttons: Post['buttons'] = []) {
  const elements = buttons.map(({ label, says }, at) => ({
    type: 'button' as const,
    action_id: `says_${at}`,
    text: { type: 'plain_text' as const, text: label },
    value: says,
  }));
  return elements.length > 0 ? [{ type: 'actions' as const, elements }] : [];
}
