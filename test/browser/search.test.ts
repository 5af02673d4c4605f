import { recordTwoDays, UNPOSTED } from '../visualiser/two-days.ts';
import {
  bubble,
  exported,
  lookUp,
  newHost,
  page,
  results,
  search,
  turnPanel,
  usePage,
  visitChats,
} from './use-page.ts';

usePage();

let days;
beforeAll(async () => (days = await recordTwoDays()));
afterAll(() => days.stop());

const QUESTION = 'Where is the invoice for December?';

async function found(query) {
  await search(query);
  return results().locator('.said').allInnerTexts();
}

test('by keyboard alone, one finds who asked about the invoice yesterday, and why they got nothing', async () => {
  await visitChats(days.host, { now: days.clock.now() });
  await page.locator('.item').first().waitFor();
  await page.keyboard.press('/');
  await page.keyboard.type('invoice on:yesterday\n');
  await results().nth(1).waitFor();
  expect(await results().allInnerTexts()).toEqual([
    expect.stringMatching(/^ada[^]*Invoice 2291[^]*Never posted/),
    expect.stringMatching(/^Dana Roy\s+#billing[^]*Not answered[^]*the server refused/),
  ]);
  for (const key of ['ArrowDown', 'ArrowDown', 'Enter']) await page.keyboard.press(key);
  await page.locator('.bubble:focus', { hasText: QUESTION }).waitFor();
  for (const key of ['Tab', 'Tab', 'Enter']) await page.keyboard.press(key);
  expect(await page.locator('.story').innerText()).toMatch(/Draft \w+ is now held/);
  for (const key of ['Shift+Tab', 'Enter']) await page.keyboard.press(key);
  await turnPanel().getByText(UNPOSTED).waitFor();

  await page.goBack();
  await page.reload();
  await page.locator('.bubble:focus', { hasText: QUESTION }).waitFor();
  await results().nth(1).waitFor();
  expect(await page.getByLabel('Search', { exact: true }).inputValue()).toBe('invoice on:yesterday');
});

test.each([
  ['a running host', async () => days.host],
  ['a log', () => exported(days.host)],
])('on %s, each filter narrows a search, and each id that a chat shows finds its owner', async (_, source) => {
  await visitChats(await source());
  expect(await found('from:dana')).toEqual(['Did anyone hear back about that?', QUESTION]);
  expect(await found('from:dana until:2030-01-07')).toEqual([QUESTION]);
  expect(await found('from:mei in:support since:2030-01-08T00:00Z')).toEqual(['Order 41 came broken.']);
  expect(await found('agent:books "was paid"')).toEqual(['Yes, it was paid on the 2nd.']);

  await (await lookUp('december')).waitFor();
  const ids = await page.locator('.bubble .about small:last-child').allInnerTexts();
  const texts = await page.locator('.bubble .said').allInnerTexts();
  expect(ids.length).toBeGreaterThan(4);
  expect(await found(await page.locator('.chat h2 small').first().innerText())).toEqual(texts.toReversed());
  for (const [index, id] of ids.entries()) expect(await found(id)).toContain(texts[index]);

  await search(days.steps.flatMap(({ effects }) => effects).find(({ type }) => type === 'turn-started').turnId);
  await results().filter({ hasText: 'Woken by' }).click();
  await turnPanel().getByText('all checks pass').waitFor();
});

test("a day is the browser's, in whatever zone the host is", async () => {
  const { host, room, clock } = await newHost();
  await clock.advance(Date.parse('2030-01-07T14:59:59.500Z') - clock.now());
  await room.say('general', 'Before midnight.');
  await clock.advance(500);
  await room.say('general', 'At midnight, on:today.');
  await visitChats(host, { timezoneId: 'Asia/Tokyo', now: clock.now() });
  for (const query of ['on:yesterday', 'midnight until:"2030-01-07"', 'ON:2030-01-07T23:59'])
    expect(await found(query)).toEqual(['Before midnight.']);
  for (const query of ['on:today', 'since:2030-01-08 midnight', '"midnight, on:today"'])
    expect(await found(query)).toEqual(['At midnight, on:today.']);
});

test('a mistake in a query is named, beside the forms that work', async () => {
  await visitChats(days.host);
  const mistakes = {
    'on:tuesday': /on: takes today, yesterday.*not "tuesday"/,
    'from: dana': /no space, as in from:dana/,
  };
  for (const [query, message] of Object.entries(mistakes)) {
    await search(query);
    expect(await page.getByRole('alert').innerText()).toMatch(message);
  }
  expect(await page.getByLabel('How to search').innerText()).toContain('on:yesterday');
  await search('zebra');
  await page.getByText('Nothing matches').waitFor();
});

test('a result from long ago opens among its neighbours, and leads on to the newest', async () => {
  const { host, room, clock } = await newHost();
  for (let n = 0; n < 200; n++) {
    await room.say('general', `Line ${n}.`);
    // The first hundred have one time.
    if (n >= 99) await clock.advance(1000);
  }
  for (const source of [host, await exported(host)]) {
    await visitChats(source);
    expect(await found('line')).toHaveLength(20);
    await page.getByRole('button', { name: 'More results' }).click();
    await results().nth(39).waitFor();

    const marked = await lookUp('"Line 7."');
    const { y } = await marked.boundingBox();
    expect([await marked.locator('.said').innerText(), y > 0 && y < 900]).toEqual(['Line 7.', true]);
    expect(await page.locator('.bubble .said').last().innerText()).toBe('Line 119.');
    await page.getByRole('link', { name: 'Later messages' }).click();
    await bubble('Line 139.').waitFor();
    await page.getByRole('link', { name: 'Newest' }).click();
    await bubble('Line 199.').waitFor();
  }
}, 60_000);

test('a search goes on past pages that are empty, and the same search again finds what is new', async () => {
  const { host, room } = await newHost();
  await room.say('general', 'Needle one.');
  const sparse = {
    ...Object.fromEntries(
      ['spans', 'steps', 'chats', 'chat', 'status'].map((name) => [name, (...args) => host[name](...args)]),
    ),
    search: async (query, { cursor = '' }) =>
      cursor.length < 3 ? { items: [], next: `${cursor}.` } : host.search(query),
  };
  await visitChats(sparse);
  expect(await found('needle')).toEqual(['Needle one.']);
  await room.say('general', 'Needle two.');
  expect(await found('needle')).toEqual(['Needle two.', 'Needle one.']);
});
