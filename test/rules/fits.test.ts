import fc from 'fast-check';
import { fits } from '../../machines/rules/fits.ts';

test.each([
  ['chat:dm', 'chat:dm', true],
  ['chat:dm', 'chat:dms', false],
  ['chat:dm', 'chat:DM', false],
  ['a.c', 'abc', false],
  ['', '', true],
  ['*', '', true],
  ['chat:*', 'chat:', true],
  ['chat:*', 'my-chat:dm', false],
  ['*:dm', 'chat:dm', true],
  ['*:dm', 'chat:dm2', false],
  ['ab*ba', 'aba', false],
  ['ab*ba', 'abba', true],
  ['*a*', 'a', true],
  ['*a*b*', 'ba', false],
  ['*ab*b', 'ab', false],
  ['x*a*', 'ya', false],
  ['*z*a*', 'a', false],
  ['a**b', 'ab', true],
])('whether %j is fitted by %j is %s', (pattern, text, expected) => {
  expect(fits(pattern, text)).toBe(expected);
});

test('a pattern fits exactly what its regular expression does', () => {
  const made = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 7 });
  const agrees = (pattern, text) => fits(pattern, text) === new RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(text);
  fc.assert(fc.property(made('a', 'b', '*'), made('a', 'b'), agrees), { seed: 1, numRuns: 2000 });
});
