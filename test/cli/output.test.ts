import { terminalSafe } from '../../cli/output.ts';

test('escapes, carriage returns and direction overrides are shown, not obeyed', () => {
  expect(terminalSafe('a\x1b[2J\x9b\x07\rb\u202ec')).toBe('a\\u001b[2J\\u009b\\u0007\\u000db\\u202ec');
});

test('lines, tabs, accents and joined emoji pass', () => {
  expect(terminalSafe('é\t👩‍🔬\r\nשלום\n')).toBe('é\t👩‍🔬\nשלום\n');
});

test('JSON that is made safe still means the same', () => {
  const text = '\x1b\x7f\x9b\r\n\u2028\u202e\\';
  expect(JSON.parse(terminalSafe(JSON.stringify(text)))).toBe(text);
});
