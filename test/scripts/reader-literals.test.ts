import { cleanSource } from '../../machines/rules/scripts/clean-source.ts';
import { parsePython } from '../../machines/rules/scripts/parse-python.ts';
import { stringValue } from '../../machines/rules/scripts/string-value.ts';

const raw = String.raw;

test.each([
  [raw`"\a\b\f\n\r\t\v"`, '\x07\b\f\n\r\t\v'],
  [raw`"\\ \' \" \q"`, raw`\ ' " \q`],
  ['"one\\\nline"', 'oneline'],
  [raw`"\137\x5f\u005f\U0000005f\U0010FFFF"`, '____\u{10FFFF}'],
  [raw`r"\n"`, raw`\n`],
  ['"""a"b"""', 'a"b'],
  ['"{{a}}"', '{{a}}'],
  ['f"{{all}}"', '{all}'],
  ['f"{a}"', undefined],
])('the literal %s has the value %j', (source, value) => {
  expect(stringValue(parsePython(source).topNode.firstChild.firstChild, source)).toBe(value);
});

test('every kind of line end becomes one newline, and only a leading byte order mark goes', () => {
  expect(cleanSource('a\r\nb\rc = "\uFEFF"')).toBe('a\nb\nc = "\uFEFF"');
});
