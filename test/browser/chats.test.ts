import { readFile, writeFile } from 'node:fs/promises';
import { call, httpError } from '../../testing/index.ts';
import { recordTwoDays, UNPOSTED } from '../visualiser/two-days.ts';
import {
  bubble,
  chat,
  exported,
  lookUp,
  newHost,
  newProject,
  open,
  page,
  results,
  search,
  turnPanel,
  type,
  URL_PATTERN,
  usePage,
  visitChats,
  watchOutput,
} from './use-page.ts';

usePage();

let days;
beforeAll(async () => (days = await recordTwoDays()));
afterAll(() => days.stop());

const list = () => page.getByLabel('Conversations', { exact: true });
const choose = (label) => list().locator('.item', { hasText: label }).click();
const saidTexts = () => page.locator('.bubble .said').allInnerTexts();
const topOf = async (locator) => (await locator.boundingBox()).y;

describe.each([
  ['a running host', async () => days.host, /the model has failed.*The key has expired/],
  ['a log', () => exported(days.host), /waits for its failed turn to be tried again/],
])('on %s', (_, source, cause) => {
  test('the page opens on conversations by their labels, with who is waiting at the top, since when and why', async () => {
    await visitChats(await source(), { timezoneId: 'Asia/Tokyo' });
    await bubble('Why is the queue backing up?').waitFor();
    const items = await list().locator('.item').allInnerTexts();
    expect(items.map((text) => text.split('\n')[0])).toEqual([
      '#ops',
      '#support',
      '#billing',
      'Questions from ada',
      '#general',
    ]);
    expect(items[0]).toMatch(/Waiting Mei asked ada at 2030-01-08 18:03/);
    expect(items[0]).toMatch(cause);
    expect(await bubble('apology for the delay').innerText()).toContain('Posted');
  });

  test('a chat has both sides in order, under their days, each with its fate', async () => {
    await visitChats(await source());
    await choose('#billing');
    await bubble(UNPOSTED).waitFor();
    expect((await chat().innerText()).replace(/\s+/g, ' ')).toMatch(
      new RegExp(
        [
          'Monday 2030-01-07 Ravi 09:48',
          'Has order 38 been paid',
          'the reply of the agent books 09:48 seen only by ada',
          'Yes, on the 2nd. Posted',
          'Dana Roy 15:00',
          'invoice for December\\? Not answered .*drafted.*the server refused',
          `${UNPOSTED} Never posted`,
          'Tuesday 2030-01-08',
          'hear back about that\\? No reply It was stored, and woke nobody',
        ].join('.*'),
      ),
    );
  });

  test('a message leads to its turn and charts, Back returns to it, and each view survives a reload', async () => {
    await visitChats(await source());
    await choose('#billing');
    await bubble('invoice for December').getByRole('link', { name: 'Turn and charts' }).click();
    await turnPanel().getByText(UNPOSTED).waitFor();
    const opened = page.url();
    await page.keyboard.press('k');
    await page.waitForURL((url) => url.href !== opened);
    await page.reload();
    await turnPanel().getByText(UNPOSTED).waitFor();
    await page.goBack();
    const marked = page.locator('.bubble[aria-current=true]', { hasText: 'invoice for December' });
    await marked.waitFor();
    await page.reload();
    await marked.waitFor();
    await bubble(UNPOSTED).getByRole('link').click();
    await turnPanel().getByText(UNPOSTED).waitFor();
  });
});

test('text that was kept private, may have been posted or failed as an apology is each marked as what it is', async () => {
  const { host, room, model, idle } = await newHost();
  model.otherwise = call('skip_reply');
  for (const [round, fault] of [
    [['Better not.', call('skip_reply')]],
    ['In doubt.', 'no-echo'],
    [httpError(401), 'refuse'],
  ]) {
    model.script(round);
    if (fault) room.failNextPublish(fault);
    await room.mention('general');
    await idle();
  }
  await visitChats(host);
  expect(await bubble('Better not.').innerText()).toMatch(
    /Never posted Kept private, because its round called skip_reply/,
  );
  expect(await bubble('In doubt.').innerText()).toMatch(/May have been posted[^]*Look there first[^]*host\.resend/);
  expect(await bubble('apology').innerText()).toMatch(/Never posted The host apologised, but its publish .* failed/);
});

test('an open chat and the list follow the host: a wait begins and ends, and a resent draft is posted', async () => {
  const { host, room, model, idle } = await newHost();
  model.script('Lost.', call('skip_reply'), 'At last.');
  room.failNextPublish('refuse');
  await room.mention('general', 'First?');
  await idle();
  await visitChats(host);
  await bubble('Lost.').getByText('Never posted').waitFor();
  await host.resend((await host.drafts())[0].id);
  await bubble('Lost.').getByText('Draft, delivered later').waitFor();
  await bubble('First?').getByText('Answered', { exact: true }).waitFor();

  await host.pause('ada');
  await room.mention('ops', 'Second?');
  await list().getByText('the agent is paused').waitFor();
  expect(await saidTexts()).toEqual(['First?', 'Lost.', 'Lost.']);
  await choose('#ops');
  await bubble('Second?').getByText('Waiting').waitFor();
  await host.resume('ada');
  await bubble('At last.').waitFor();
  await list().getByText('Nobody is waiting').waitFor();
});

test('older messages come on demand, and neither they nor new ones move what is being read', async () => {
  const { host, room } = await newHost();
  for (let n = 0; n < 90; n++) await room.say('general', `Line ${n}.`);
  await visitChats(host);
  await bubble('Line 89.').waitFor();
  await room.say('general', 'Followed.');
  await bubble('Followed.').waitFor();
  expect(await topOf(bubble('Followed.'))).toBeLessThan(900);
  expect((await saidTexts())[0]).toBe('Line 50.');

  const older = page.getByRole('button', { name: 'Older messages' });
  await older.scrollIntoViewIfNeeded();
  const top = await topOf(bubble('Line 50.'));
  await older.click();
  await bubble('Line 10.').waitFor();
  await room.say('general', 'News.');
  await bubble('News.').waitFor();
  expect(await topOf(bubble('Line 50.'))).toBeCloseTo(top, -1);
  await older.click();
  await bubble('Line 0.').waitFor();
  expect([(await saidTexts()).length, await older.count()]).toEqual([92, 0]);
});

test('a message that reached two agents is said once, with a fate for each', async () => {
  const { host, room, model, idle } = await newHost({
    agents: { ada: { servers: ['chat'] }, bo: { servers: ['chat'] } },
  });
  model.otherwise = call('skip_reply');
  await room.mention('general', 'Both of you?');
  await idle();
  await visitChats(host);
  const text = await bubble('Both of you?').innerText();
  expect(text.match(/\w+(?= No reply)/g).sort()).toEqual(['ada', 'bo']);
});

test('the room stays at hand, and markup stays text in the list, the chat and the results', async () => {
  const markup = '<img src=x onerror=alert(1)><b id=made>hi</b>';
  const { host, room, model } = await newHost({ room: { channels: [{ id: 'a&b=#c', label: markup }] } });
  model.script(`Back: ${markup}`);
  await visitChats(host, { room });
  await page.getByText('Nobody has written yet').waitFor();
  await type('Message', markup);
  await bubble('Back:').waitFor();
  expect(await list().innerText()).toContain(markup);
  await (await lookUp('"<b id=made>"')).waitFor();
  expect(await saidTexts()).toEqual([markup, `Back: ${markup}`]);
  expect(await page.locator('#made, img[src=x]').count()).toBe(0);
});

test('a stopped store has its conversations and its search, and says why someone still waits', async () => {
  const project = newProject();
  await project.configure({ server: { access: 'open' } });
  const host = await project.run();
  project.replies.push('It is paid.');
  const held = project.room.holdNextPublish();
  await project.room.mention('general', 'Where is the invoice?');
  await held.reached;
  host.child.kill('SIGKILL');
  await host.closed;

  await open(await watchOutput(project.spawn('inspect'))(URL_PATTERN), { hash: '' });
  await list().getByText('the host is not running').waitFor();
  await bubble('It is paid.').getByText('The host is not running').waitFor();
  await search('invoice');
  expect(await results().allInnerTexts()).toEqual([expect.stringContaining('Where is the invoice?')]);
}, 90_000);

test('a redacted log has the fates without the words, and a log marks a message that it cut', async () => {
  await visitChats(await exported(days.host, { redact: true }));
  await page.locator('.bubble', { hasText: 'does not hold these words' }).getByText('Waiting').waitFor();
  expect(await page.locator('body').innerText()).not.toMatch(/Mei|queue|billing/);

  const { host, room } = await newHost();
  await room.say('general', `${'Long. '.repeat(100)}End.`);
  await visitChats(await exported(host));
  await bubble('only the first 500 characters').waitFor();
  await visitChats(host);
  expect(await bubble('End.').innerText()).not.toContain('only the first');
});

test('a damaged line of a log is named in the list', async () => {
  async function edit(path) {
    const lines = (await readFile(path, 'utf8')).split('\n');
    await writeFile(path, lines.with(3, lines[3].slice(0, 40)).join('\n'));
  }
  await visitChats(await exported(days.host, { edit }));
  expect(await list().getByRole('alert').innerText()).toContain('line 4: this line is not JSON');
});

test('a narrow window shows the list or the chat, and no view is wider than it, in light or dark', async () => {
  const backgrounds = new Set();
  for (const colorScheme of ['light', 'dark']) {
    await visitChats(days.host, { room: days.room, viewport: { width: 380, height: 700 }, colorScheme });
    await list().locator('.item').first().waitFor();
    expect(await chat().isVisible()).toBe(false);
    await choose('#billing');
    await bubble(UNPOSTED).waitFor();
    expect(await list().isVisible()).toBe(false);
    await chat().getByRole('link', { name: 'Conversations' }).click();
    await list().waitFor();
    const parts = {
      Approvals: '.card',
      Schedules: '.card',
      'Between agents': '.card',
      Charts: '.row',
      Conversations: '.item',
    };
    for (const [name, part] of Object.entries(parts)) {
      await page.getByLabel('Views').getByRole('link', { name }).click();
      await page.locator('header [aria-current=page]', { hasText: name }).waitFor();
      await page.locator(part).first().waitFor();
      expect([name, await page.evaluate(() => document.documentElement.scrollWidth)]).toEqual([name, 380]);
    }
    backgrounds.add(await page.evaluate(() => getComputedStyle(document.body).backgroundColor));
  }
  expect(backgrounds.size).toBe(2);
});
