import fc from 'fast-check';
import { formatMessage } from '../../connectors/telegram/format.ts';
import { checkText } from './fake-telegram.ts';

function styled(source) {
  const { text, entities } = formatMessage(source);
  return [text, ...entities.map(({ type, offset, length }) => `${type} ${text.slice(offset, offset + length)}`)];
}

test.each([
  ['🌱 **a *b* c** ~~d~~', ['🌱 a b c d', 'bold a b c', 'italic b', 'strikethrough d']],
  ['# Plan\nSow\nreap\n\nRest', ['Plan\n\nSow\nreap\n\nRest', 'bold Plan']],
  ['Do:\n- a\n  - b\n- c\n\n3. d\n4. e\n\nEnd', ['Do:\n\n• a\n  • b\n• c\n\n3. d\n4. e\n\nEnd']],
  ['42.', ['42. ']],
  ['> a\n>\n> > `b`\n\nc', ['a\n\nb\n\nc', 'blockquote a\n\nb', 'code b']],
  ['**a `b`**', ['a b', 'bold a ', 'code b']],
  ['```js\na < b\n```', ['a < b', 'pre a < b']],
  ['| a |\n| - |\n| b |\n\nc', ['| a |\n| - |\n| b |\n\nc', 'pre | a |\n| - |\n| b |']],
  ['<b>a</b> & snake_case_name ||b||', ['<b>a</b> & snake_case_name ||b||']],
  ['[`a`](https://example.org) <https://example.org/b>', ['a https://example.org/b', 'text_link a']],
  ['[a](tg://user?id=1) [b](http://localhost/)', ['a (tg://user?id=1) b (http://localhost/)']],
  ['https://example.org/__main__/_a_/b%20c.', ['https://example.org/__main__/_a_/b%20c.']],
  ['**<https://example.org/a%20b>**', ['https://example.org/a%20b', 'bold https://example.org/a%20b']],
  ['[a]: https://example.org', ['[a]: https://example.org']],
])('%j is formatted as the model meant it', (source, expected) => {
  expect(styled(source)).toEqual(expected);
});

test('with more links than Telegram takes, no address is lost', () => {
  const source = '[a](https://example.org) '.repeat(101);
  expect(styled(source)).toEqual([source]);
});

test('any Markdown within the limit is a post that Telegram takes', () => {
  const marks = ['**', '*', '~~', '`', '\n', '\n\n', '\n```\n', '> ', '- ', '99. ', '# ', ' ', '[', '|', '\n|-|\n'];
  const piece = fc.constantFrom(...marks, '](https://example.org)', '](x)', 'word', '🌱', 'long'.repeat(300));
  const source = fc.array(piece, { maxLength: 40, size: 'max' }).map((pieces) => `${pieces.join('').slice(0, 4095)}.`);
  fc.assert(
    fc.property(source, (text) => void expect(() => checkText(formatMessage(text))).not.toThrow()),
    { seed: 1, numRuns: 2000 },
  );
});
