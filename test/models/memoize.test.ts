import { memoizeEach } from '../../adapters/models/memoize.ts';

test('a list is mapped anew only where it differs from the last one that began alike', () => {
  const [a, b, c, d] = ['a', 'b', 'c', 'd'].map((name) => ({ name }));
  let computed = '';
  const shout = memoizeEach(({ name }) => ((computed += name), name.toUpperCase()));
  const map = (...list) => ((computed = ''), [shout(list).join(''), computed]);
  expect([map(a, b), map(d, b), map(a, b, c), map(a, d, c), map(a), map()]).toEqual([
    ['AB', 'ab'],
    ['DB', 'db'],
    ['ABC', 'c'],
    ['ADC', 'd'],
    ['A', ''],
    ['', ''],
  ]);
});
