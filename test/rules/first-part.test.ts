import fc from 'fast-check';
import { firstPart } from '../../machines/rules/first-part.ts';

function split(text, maxLength) {
  const parts = [];
  for (let rest = text; rest !== '';) {
    [parts[parts.length], rest] = firstPart(rest, maxLength);
    if (parts.length > text.length) throw new Error('The rest does not shrink.');
  }
  return parts;
}

test.each([
  ['a paragraph', 'One.\n\nTwo.\nThree and four.', 16, ['One.', 'Two.', 'Three and four.']],
  ['a line, keeping the next one indented', 'One two\n  three', 12, ['One two', '  three']],
  ['a space', 'One two three', 8, ['One two', 'three']],
  ['a grapheme', 'ab👩‍👩‍👧cd', 9, ['ab', '👩‍👩‍👧c', 'd']],
  ['a character, where a grapheme is too long', '👩‍👩', 4, ['👩‍', '👩']],
  [
    'a line of code, and not at its blank line',
    '```js\nconst a = 1;\n\nconst b = 2;\nconst c = 3;\n```\nDone.',
    40,
    ['```js\nconst a = 1;\n\nconst b = 2;\n```', '```js\nconst c = 3;\n```\nDone.'],
  ],
  [
    'the line before a block that does not begin to fit',
    'A line of some length\n```\ncode that is long\n```',
    30,
    ['A line of some length', '```\ncode that is long\n```'],
  ],
  [
    'a line of prose after a block that begins a list item',
    '- ```\n  a\n  ```\nOne line of prose.\nAnd another line.',
    40,
    ['- ```\n  a\n  ```\nOne line of prose.', 'And another line.'],
  ],
])('it cuts at %s', (_, text, maxLength, parts) => expect(split(text, maxLength)).toEqual(parts));

test('every part fits and closes its code, and together they have all the text in order', () => {
  const words = fc
    .array(fc.constantFrom('word', ' ', ' ', '🌍', 'é', '世界', 'x'.repeat(70), '\n', '\n\n', '\r\n'))
    .map((list) => list.join(''));
  const code = words.map((text) => `\n\`\`\`\n${text}\n\`\`\`\n`);
  const text = fc.array(fc.oneof(words, code)).map((list) => `A${list.join('')}`.trim());
  const bare = (each) => each.replace(/[\s`]/g, '');
  fc.assert(
    fc.property(text, fc.integer({ min: 20, max: 200 }), (whole, maxLength) => {
      const parts = split(whole, maxLength);
      expect(parts.filter((part) => part.length > maxLength || !part.isWellFormed() || !part.trim())).toEqual([]);
      expect(parts.filter((part) => part.split('```').length % 2 === 0)).toEqual([]);
      expect(bare(parts.join(''))).toBe(bare(whole));
    }),
    { seed: 19, numRuns: 1000 },
  );
});
