import { parseQuery } from '../../journal/query.ts';
import { fold, hasWord } from '../../store/search/fold.ts';

const NOW = new Date(2027, 2, 1, 12).getTime();
const day = (month, date) => new Date(2027, month - 1, date).getTime();

test.each([
  ['Two INVOICES, please', 'invoice', true],
  ['Restart it', 'start', false],
  ['Un café à Orléans', 'ORLEANS', true],
  ['Un cafe', 'cafe\u0301', true],
  ['Die Straße', 'STRASSE', true],
  ['Łódź og Søren', 'lodz og soren', true],
  ['İstanbul', 'istanbul', true],
  ['ο λογαριασμός μου', 'ΛΟΓΑΡΙΑΣΜΟΣ', true],
  ['Где СЧЁТ?', 'счет', true],
  ['请把发票发给我', '发票', true],
  ['昨日のinvoiceです', 'invoice', true],
  ['ｲﾝﾎﾞｲｽ', 'インボイス', true],
  ['ガス', 'カス', false],
  ['청구서를 보내', '청구서', true],
  ['ขอใบแจ้งหนี้ด้วย', 'ใบแจ้งหนี้', true],
  ['أين الْفَاتُورَة', 'فاتورة', true],
  ['איפה הַחֶשְׁבּוֹנִית', 'חשבונית', true],
])('in "%s", "%s" is found: %s', (text, word, isFound) => {
  expect(hasWord(fold(text), fold(word))).toBe(isFound);
});

test('a query has terms, phrases and filters, and a colon in an id is no filter', () => {
  expect(parseQuery('Invoice "last  week" FROM:"Dana Roy" in:#billing agent:ada $x:example.org', NOW)).toMatchObject({
    terms: ['invoice', 'last week', '$x:example.org'],
    from: ['dana roy'],
    in: ['billing'],
    agent: ['ada'],
  });
});

test.each([
  ['on:today', day(3, 1), day(3, 2)],
  ['on:yesterday', day(2, 28), day(3, 1)],
  ['since:2027-01-30 until:2027-01-31', day(1, 30), day(2, 1)],
  ['since:2027-01-30T09:30Z', Date.UTC(2027, 0, 30, 9, 30), Infinity],
])('%s is a span of time', (text, since, until) => {
  expect(parseQuery(text, NOW)).toMatchObject({ since, until });
});

test.each([
  [' ', /Give something/],
  ['on:2027-02-30', /on: takes today, .* not "2027-02-30"/],
  ['since:soon', /since: takes/],
  ['from: dana', /from: has nothing/],
  ['""', /has nothing/],
])('"%s" is refused', (text, reason) => {
  expect(() => parseQuery(text, NOW)).toThrow(reason);
});
