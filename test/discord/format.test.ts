import fc from 'fast-check';
import { formatMessage, MAX_LENGTH } from '../../connectors/discord/format.ts';

test.each([
  ['Plain words, 3 < 4 & more.\nNext line.', 'Plain words, 3 < 4 & more.\nNext line.'],
  ['__bold__ _slanted_ ~~gone~~', '**bold** *slanted* ~~gone~~'],
  ['a || b || c, 2 * 3, snake_case_name', 'a \\|\\| b \\|\\| c, 2 \\* 3, snake\\_case\\_name'],
  ['-# small\n\\# no heading\n\\> no quote\n1\\. no list', '\\-# small\n\\# no heading\n\\> no quote\n1\\. no list'],
  ['\\[a](b)', '[a\\](b)'],
  ['##### Deep\n\nTitle\n===\n\n---', '### Deep\n\n# Title\n\n───'],
  ['> one\n>\n> > two', '> one\n> \n> two'],
  ['3. one\n   * inner\n4. two', '3. one\n   - inner\n4. two'],
  ['- run:\n  ```sh\n  a_b\n    c\n  ```', '- run:\n```sh\na_b\n  c\n```'],
  ['`a_b` and `` a`b ``', '`a_b` and `` a`b ``'],
  ['~~~js\nx ```` y\n~~~', '```js\nx ``\u200b`` y\n```'],
  ['| a | b |\n|---|---|\n| 1 | 2 |', '```\n| a | b |\n|---|---|\n| 1 | 2 |\n```'],
  ['See https://example.org/a_b_c~d now', 'See https://example.org/a_b_c~d now'],
  [
    '[docs](https://example.org/a_(b)) ![bed](https://example.org/b.png)',
    '[docs](<https://example.org/a_(b)>) [bed](<https://example.org/b.png>)',
  ],
  ['[https://bank.example](https://other.example)', 'https://bank.example (<https://other.example>)'],
  ['[notes](./a_b.md) <noor@example.org>', 'notes (./a\\_b.md) noor@example.org'],
  ['https://example.org/__main__/_a_/b%20c.', 'https://example.org/__main__/_a_/b%20c.'],
  ['**https://example.org/a** and a_b.md', '**https://example.org/a** and a\\_b.md'],
  ['<b>raw</b>', '<b>raw</b>'],
  ['[only]: https://example.org', '```\n[only]: https://example.org\n```'],
])('%j is posted as %j', (markdown, content) => {
  expect(formatMessage(markdown)).toBe(content);
});

test('a part of the greatest length always fits, and is never empty', () => {
  const piece = fc.constantFrom(
    ...'*_~`|\\>#-[]()\n a豆',
    '```',
    '1. ',
    '\n\n',
    '[r]',
    '\n\n[r]: https://example.org\n\n',
  );
  const pattern = fc.array(piece, { minLength: 1, maxLength: 12 }).map((pieces) => pieces.join(''));
  const fits = (unit: string) => {
    const content = formatMessage(unit.repeat(MAX_LENGTH).slice(0, MAX_LENGTH));
    expect(content.length).toBeLessThanOrEqual(2000);
    expect(content.trim()).not.toBe('');
  };
  fc.assert(fc.property(pattern, fits), { seed: 1, numRuns: 150 });
});
