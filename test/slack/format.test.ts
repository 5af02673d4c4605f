import fc from 'fast-check';
import { formatMessage, MAX_LENGTH } from '../../connectors/slack/format.ts';

const parts = (source) =>
  formatMessage(source).elements.map(({ type, elements }) => [
    type.slice(10),
    elements.map(({ text }) => text).join(''),
  ]);

test('styles and links become runs of rich text', () => {
  expect(formatMessage('**a *b*** `c` ~~d~~[e](https://e.test)').elements[0].elements).toEqual([
    { type: 'text', text: 'a ', style: { bold: true } },
    { type: 'text', text: 'b', style: { bold: true, italic: true } },
    { type: 'text', text: ' ' },
    { type: 'text', text: 'c', style: { code: true } },
    { type: 'text', text: ' ' },
    { type: 'text', text: 'd', style: { strike: true } },
    { type: 'link', text: 'e', url: 'https://e.test' },
  ]);
});

test('lists keep their numbers, and quotes, code and tables are parts of their own', () => {
  const table = '| a | b |\n|---|---|\n| 1 | 2 |';
  expect(parts(`# Plan\n\n3. dig\n   - deep\n4. sow\n\n> wait\n\n\`\`\`js\n*x* < 1\n\`\`\`\n\n${table}`)).toEqual([
    ['section', 'Plan\n3. dig\n    • deep\n4. sow'],
    ['quote', 'wait'],
    ['preformatted', '*x* < 1'],
    ['preformatted', table],
  ]);
});

test.each([
  'snake_case_name and 2*3',
  '<!channel> <@U123> <#C123>',
  '[a](!here)',
  '[a](notes.md)',
  '<b>x</b> notes.md',
])('%s stays text', (source) => {
  const { text, elements } = formatMessage(source);
  expect(elements).toEqual([{ type: 'rich_text_section', elements: [{ type: 'text', text: source }] }]);
  expect(text).not.toMatch(/[<>]/);
});

test("any text of the declared length fits Slack's limits, and has no empty element", () => {
  const pieces = [
    '*a* ',
    '`b`',
    '&',
    '<!here>',
    '\n',
    '\n\n',
    '> ',
    '- ',
    '1. ',
    '```',
    '"',
    '豆',
    '# ',
    '[]()',
    '|-|',
  ];
  const texts = fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 12 });
  fc.assert(
    fc.property(texts, fc.boolean(), (some, isLong) => {
      const { text, elements } = formatMessage(
        some
          .join('')
          .repeat(isLong ? MAX_LENGTH : 1)
          .slice(0, MAX_LENGTH),
      );
      const json = JSON.stringify(elements);
      expect(json.length).toBeLessThanOrEqual(12_000);
      expect(json).not.toMatch(/"text":""|\[\](?=[,}])/);
      expect(text).toMatch(/^[^<]{0,4000}$/);
    }),
    { seed: 1, numRuns: 150 },
  );
});

test('a bare address is shown as it was written', () => {
  const url = 'https://a.test/Q3%20report_final_.pdf';
  expect(formatMessage(url).elements[0].elements).toEqual([{ type: 'link', url, text: url }]);
});
