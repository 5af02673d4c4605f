import type { MessageEntity } from '@grammyjs/types';
import type { Token } from 'markdown-it';
import { markdownReader } from '../kit/markdown.ts';

export const MAX_TEXT = 4096;
/** Telegram ignores any more, and a link's address would be lost with its entity. */
const MAX_ENTITIES = 100;
/** Telegram refuses a post that links to a bare host name, and a `tg:` link can ping. */
const LINKABLE = /^https?:\/\/([a-z\d-]+\.)+[a-z]{2,}(:\d{1,4})?([/?#]|$)/i;
const STYLES: Record<string, 'bold' | 'italic' | 'strikethrough'> = {
  strong: 'bold',
  heading: 'bold',
  em: 'italic',
  s: 'strikethrough',
};

const markdown = markdownReader().disable('image');

type Style = { type: MessageEntity['type']; url?: string; language?: string };
/** A style that is in force, and the entity that it last made. */
type Mark = { style?: Style; last?: { offset: number; length: number }; suffix?: string };

/** Text with its styles beside it. Nothing is escaped, so nothing in the text can be taken for markup. */
class Writer {
  text = '';
  readonly entities: MessageEntity[] = [];
  readonly #marks: Mark[] = [];
  /** The open lists. An ordered one has its next number. */
  readonly #lists: (number | undefined)[] = [];
  /** What goes before the next text: line breaks, and a list's bullets. */
  #gap = '';
  #bullets = '';

  constructor(private readonly lines: string[]) {}

  read(tokens: Token[]): void {
    let isInTable = false;
    for (const token of tokens) {
      if (!isInTable) this.#token(token);
      if (token.tag === 'table') isInTable = token.nesting === 1;
    }
  }

  #token(token: Token): void {
    const { type, content, nesting } = token;
    const kind = type.replace(/_(open|close)$/, '');
    if (token.block && type !== 'inline' && nesting !== -1 && !this.#bullets)
      this.#gap = this.#gap === '\n\n' || this.#lists.length === 0 ? '\n\n' : '\n';
    const style = STYLES[kind];
    if (style) return nesting === 1 ? this.#open({ type: style }) : this.#close();
    switch (type) {
      case 'inline':
        return this.read(token.children ?? []);
      case 'text':
        return content ? this.#write(content) : undefined;
      case 'softbreak':
      case 'hardbreak':
        return this.#write('\n');
      case 'code_inline':
        return this.#write(content, { type: 'code' });
      case 'fence':
      case 'code_block':
        return this.#write(content.replace(/\n$/, ''), { type: 'pre', language: /^[\w+#-]+/.exec(token.info)?.[0] });
      // Telegram's text has no tables, and in a fixed width the source reads as one.
      case 'table_open':
        return this.#write(this.lines.slice(...token.map!).join('\n'), { type: 'pre' });
      case 'hr':
        return this.#write('———');
      case 'blockquote_open':
        return this.#open({ type: 'blockquote' });
      case 'link_open': {
        const url = String(token.attrGet('href'));
        if (token.info === 'auto') return void this.#marks.push({});
        return LINKABLE.test(url)
          ? this.#open({ type: 'text_link', url })
          : void this.#marks.push({ suffix: ` (${url})` });
      }
      case 'blockquote_close':
      case 'link_close':
        return this.#close();
      case 'bullet_list_open':
      case 'ordered_list_open':
        return void this.#lists.push(kind === 'ordered_list' ? Number(token.attrGet('start') ?? 1) : undefined);
      case 'bullet_list_close':
      case 'ordered_list_close':
        return void this.#lists.pop();
      case 'list_item_open': {
        const number = this.#lists.pop();
        this.#bullets ||= '  '.repeat(this.#lists.length);
        this.#bullets += number === undefined ? '• ' : `${number}. `;
        return void this.#lists.push(number === undefined ? undefined : number + 1);
      }
      case 'list_item_close':
        return this.#bullets ? this.#write('') : undefined;
    }
  }

  /** No style is nested in itself. */
  #open(style: Style): void {
    this.#marks.push(this.#marks.some((mark) => mark.style?.type === style.type) ? {} : { style });
  }

  #close(): void {
    const { suffix, style, last } = this.#marks.pop()!;
    if (suffix) this.#write(suffix);
    // A link with no words.
    if (style?.url && !last) this.#write(style.url);
  }

  #write(text: string, code?: Style): void {
    const lead = this.text ? this.#gap : '';
    const end = this.text.length;
    const offset = end + lead.length + this.#bullets.length;
    this.text += lead + this.#bullets + text;
    this.#gap = this.#bullets = '';
    if (!text) return;
    // Code takes no other style, so in a link it is plain.
    const isCode = code && !this.#marks.some(({ style }) => style?.url);
    const marks: Mark[] = isCode
      ? [...this.#marks.filter(({ style }) => style?.type === 'blockquote'), { style: code }]
      : this.#marks;
    for (const mark of marks) {
      const { style, last } = mark;
      if (last && last.offset + last.length === end) last.length = this.text.length - last.offset;
      else if (style) this.entities.push((mark.last = { ...style, offset, length: text.length }) as MessageEntity);
    }
  }
}

/** Markdown as Telegram's text and entities. What would not fit them is sent as it was written. */
export function formatMessage(source: string): { text: string; entities: MessageEntity[] } {
  const writer = new Writer(source.split(/\r\n?|\n/));
  writer.read(markdown.parse(source, {}));
  const { text, entities } = writer;
  const fits = text.trim() !== '' && text.length <= MAX_TEXT && entities.length <= MAX_ENTITIES;
  return fits ? { text, entities } : { text: source, entities: [] };
}
