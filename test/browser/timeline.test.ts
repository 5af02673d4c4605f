import { readFile, writeFile } from 'node:fs/promises';
import { call } from '../../testing/index.ts';
import { atStep, exported, lookUp, newHost, page, storyOf, toCharts, turnText, usePage, visit } from './use-page.ts';

usePage();

const timelineText = () => page.getByLabel('Timeline').innerText();

test('a message that woke nobody stands under its own heading, also when it is looked up', async () => {
  const { host, room, model, idle, steps } = await newHost();
  model.script('For Noor.', 'For Ravi.');
  await room.mention('general');
  await idle();
  await room.say('ops', 'Lunch, anyone?', { messageId: 'lunch' });
  await idle();
  const arrived = steps.length;
  await room.mention('general', 'And now?', { author: 'Ravi' });
  await idle();
  await visit(host);
  await page.locator('.row', { hasText: 'Lunch' }).waitFor();
  expect(await timelineText()).toMatch(
    /Woken by[^]*Woke nobody[^]*Lunch, anyone\?[^]*Arrived[^]*And now\?[^]*Woken by/,
  );

  await lookUp('lunch');
  await toCharts();
  await atStep(arrived);
  expect(await turnText()).toMatch(/Lunch, anyone\?[^]*woke nobody/);
  expect(await turnText()).not.toMatch(/For (Noor|Ravi)/);
});

test('each message of a batch is shown with its words and its place', async () => {
  const { host, room, idle } = await newHost();
  await room.batch(room.message('general', 'The first.'), room.message('ops', 'The second.'));
  await idle();
  await visit(host);
  await page.locator('.row').first().waitFor();
  expect(await timelineText()).toMatch(/#general[^]*The first\.[^]*#ops[^]*The second\./);
});

test("headings have a date, and every time is in the browser's zone, but for those that people wrote", async () => {
  const { host, room, model, idle } = await newHost();
  model.script(call('skip_reply', { wake_in_seconds: 3600 }));
  await room.mention('general', 'Due at 2030-02-01T00:00:00.000Z');
  await idle();
  await visit(host, { timezoneId: 'Asia/Tokyo' });
  await page.locator('.row').first().waitFor();
  expect(await page.locator('.timeline h3').last().innerText()).toContain('2030-01-07 18:00');
  const story = await storyOf('m1');
  await toCharts();
  await page.getByText('Set the timer for 2030-01-07 19:00:00').waitFor();
  const text = `${story}\n${await page.locator('body').innerText()}`;
  expect(text).toMatch(/Asia\/Tokyo/);
  expect(text).toMatch(/Came +at 2030-01-07 18:00:00/);
  expect(new Set(text.match(/\S+T[\d:.]+Z/g))).toEqual(new Set(['2030-02-01T00:00:00.000Z']));
});

test('a damaged line of a log is named in its place, and the steps around it are still listed', async () => {
  const { host, room, model, idle, steps } = await newHost();
  model.otherwise = 'Yes.';
  for (const text of ['Before.', 'Between.', 'After.']) {
    await room.mention('general', text);
    await idle();
  }
  const { seq } = steps.find(({ words }) => words?.['item:2']);
  async function edit(path) {
    const lines = (await readFile(path, 'utf8')).split('\n');
    await writeFile(path, lines.with(seq, lines[seq].slice(0, 40)).join('\n'));
  }
  await visit(await exported(host, { edit }), { hash: '#step=1' });
  await page.locator('.row', { hasText: 'After.' }).waitFor();
  expect(await timelineText()).toMatch(new RegExp(`Before\\.[^]*line ${seq + 1}: this line is not JSON[^]*After\\.`));
  await atStep(1);
  await page.locator('.row', { hasText: 'After.' }).click();
  expect(await page.getByRole('alert').innerText()).toContain(`line ${seq + 1}`);
});
