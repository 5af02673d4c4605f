import { DRAFTED, recordIncident } from '../visualiser/incident.ts';
import {
  atStep,
  exported,
  newHost,
  page,
  search,
  storyOf,
  toCharts,
  turnText,
  type,
  usePage,
  visit,
} from './use-page.ts';

usePage();

let incident;
beforeAll(async () => (incident = await recordIncident()));
afterAll(() => incident.stop());

const lit = (how, key) => page.$$eval(`[data-lit=${how}]`, (all, key) => all.map(({ dataset }) => dataset[key]), key);

test('it lights the active states, and the transitions of the step and of its turn', async () => {
  await visit(incident.host, { hash: `#agent=ada&step=${incident.drafted - 1}` });
  await atStep(incident.drafted - 1);
  expect(await page.locator('svg.chart').count()).toBe(8);
  expect(await lit('active', 'state')).toEqual(expect.arrayContaining(['turn.route.held', 'agent.inTurn']));
  expect(await lit('active', 'state')).not.toContain('turn.route.inferred');
  expect(await lit('taken', 'transitions')).toContain('turn.route.inferred boundary calledElsewhere');
  expect(await lit('earlier', 'transitions')).toContain('turn.route.deciding always else');
});

test('every label fits its box, and none covers another label or a state', async () => {
  await visit(incident.host);
  await atStep(incident.steps.length);
  const faults = await page.evaluate(() => {
    const box = (element) => element.getBoundingClientRect();
    const gap = (a, b) => Math.max(a.left - b.right, b.left - a.right, a.top - b.bottom, b.top - a.bottom);
    const parts = [...document.querySelectorAll('.chart :is(.label, .state, .any)')];
    const frame = (part) => box(part.querySelector('rect'));
    const spills = (part) => [...part.querySelectorAll('text')].some((text) => box(text).right > frame(part).right + 1);
    const covers = (part) =>
      parts.some((other) => !part.contains(other) && !other.contains(part) && gap(frame(part), frame(other)) < -1);
    return parts.filter((part) => spills(part) || covers(part)).map((part) => part.textContent);
  });
  expect(faults).toEqual([]);
});

test('keys, buttons, the slider and the timeline all move the cursor, and the address keeps it', async () => {
  const [last, [first, second, third]] = [incident.steps.length, incident.starts];
  await visit(incident.host);
  await atStep(last);
  const keys = { ArrowLeft: last - 1, End: last, '[': third, k: third - 1, Home: 1, ']': first, ArrowRight: first + 1 };
  for (const [key, seq] of Object.entries(keys)) {
    await page.keyboard.press(key);
    await atStep(seq);
  }
  await page.getByLabel('Next turn').click();
  await atStep(second);
  await page.getByRole('slider').fill('4');
  await atStep(4);
  await page.locator('.row', { hasText: 'Can we roll back' }).click();
  await page.waitForURL(new RegExp(`step=${second - 1}$`));
  await page.reload();
  await atStep(second - 1);
});

test("a message's id leads to its turn, where each segment stands beside its fate and the cause", async () => {
  await visit(incident.host);
  await search('m404');
  await page.getByText('Nothing matches').waitFor();
  expect(await storyOf('m2')).toContain('Message m2 reached ada');
  await toCharts();
  await atStep(incident.drafted);
  expect(await page.locator('.segment').allInnerTexts()).toEqual([
    expect.stringMatching(/^Looking at the release notes[^]*published #general .*thread release[^]*the turn's route/),
    expect.stringMatching(/^The migration[^]*drafted[^]*because the route was held/),
  ]);
  expect(await turnText()).toMatch(/tokens in[^]*Round 1\s+1\.2 s[^]*Chunk 0[^]*Complete the stream/);

  await page.getByRole('button', { name: 'Open drafts' }).click();
  await page.getByText('host.resend(').waitFor();
  expect(await page.locator('.segment').allInnerTexts()).toEqual([expect.stringContaining(DRAFTED)]);
});

test('what is typed in a thread is answered there, the charts follow, and markup stays text', async () => {
  const markup = '<img src=x onerror=alert(1)><b id=made>hi</b>';
  const { host, room, model, steps, idle } = await newHost();
  model.script(`Back: ${markup}`);
  await visit(host, { room });
  await page.getByText('The journal is empty').waitFor();
  await page.getByLabel('Thread').fill('t1');
  await type('Message', markup);

  expect(await page.locator('.room .own').innerText()).toContain(`Back: ${markup}`);
  await idle();
  await atStep(steps.length);
  expect(room.lines).toEqual([`general/t1: Back: ${markup}`]);
  expect(await lit('active', 'state')).toEqual(['agent.idle', 'question.answered']);
  expect(await turnText()).toContain(markup);
  expect(await page.locator('#made, img[src=x]').count()).toBe(0);
});

test('a cursor that has been moved stays put while the journal grows', async () => {
  const { host, room, steps, idle } = await newHost();
  await room.mention('general');
  await idle();
  await visit(host, { hash: '#agent=ada&step=2' });
  await atStep(2);
  await room.mention('general');
  await idle();
  await page.getByText(`2 / ${steps.length}`).waitFor();
  await page.getByRole('button', { name: /Live/ }).click();
  await atStep(steps.length);
});

test('a fork is picked by a part of its name', async () => {
  const { host, room, idle } = await newHost({ agent: { forks: true } });
  await room.mention('general', 'One.');
  await room.mention('ops', 'Two.');
  await idle();
  await visit(host);
  await page.getByLabel('Agent', { exact: true }).fill('ops');
  await page.locator('.agents .line', { hasText: 'ops' }).click();
  await page.locator('.row', { hasText: 'Two.' }).waitFor();
  expect(await page.getByLabel('Agent', { exact: true }).inputValue()).toMatch(/^ada\/.*ops/);
  await type('Agent', 'general');
  await page.locator('.row', { hasText: 'One.' }).waitFor();
});

test('a redacted export is marked as one, and shows the fates without the words', async () => {
  await visit(await exported(incident.host, { redact: true }), { hash: `#step=${incident.drafted}` });
  await atStep(incident.drafted);
  expect(await turnText()).toMatch(/does not hold these words[^]*drafted/);
  await page.getByText('This log is redacted').waitFor();
  expect(await lit('ended', 'state')).toContain('turn.route.held');
  expect(await page.locator('body').innerText()).not.toMatch(/migration|Open drafts|Live/);
});

test('the page says so when a link names no agent, and when its server has gone', async () => {
  const visualiser = await visit(incident.host, { hash: '#agent=nobody' });
  expect(await page.getByRole('alert').innerText()).toContain('no agent named nobody');
  await page.goto(`${visualiser.url}#agent=ada`);
  await atStep(incident.steps.length);
  await visualiser.close();
  await page.getByText('The visualiser does not answer').first().waitFor();
});
