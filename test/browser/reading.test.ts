import { call } from '../../testing/index.ts';
import { atStep, newHost, page, storyOf, toCharts, turnPanel, usePage, visit } from './use-page.ts';

usePage();

/** The words as they stand on the screen, from the left, in the first element that `selector` finds. */
async function fromTheLeft(selector, words) {
  const place = page.locator(selector, { hasText: words[0] }).first();
  return place.evaluate((element, words) => {
    function leftOf(word) {
      const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
      while (texts.nextNode() && !texts.currentNode.data.includes(word));
      const range = new Range();
      range.setStart(texts.currentNode, texts.currentNode.data.indexOf(word));
      range.setEnd(texts.currentNode, range.startOffset + word.length);
      return range.getBoundingClientRect().left;
    }
    return words.toSorted((a, b) => leftOf(a) - leftOf(b));
  }, words);
}

test.each([
  ['Hebrew with a Latin word in it', ['שלום', 'API', 'עולם']],
  ['Arabic with a Latin word in it', ['مرحبا', 'API', 'بالعالم']],
  ['Hebrew that starts with a Latin word', ['API', 'אינו', 'עובד']],
])('%s reads from the right, wherever it is shown', async (_, words) => {
  const label = ['צוות', 'QA', 'חדש'];
  const { host, room, model, idle } = await newHost({ room: { channels: [{ id: 'c', label: label.join(' ') }] } });
  model.script(words.join(' '));
  await room.mention('c', words.join(' '));
  await idle();
  await visit(host, { room });
  const readFromTheRight = async (parts, ...selectors) => {
    for (const selector of selectors)
      expect([selector, await fromTheLeft(selector, parts)]).toEqual([selector, parts.toReversed()]);
  };
  await storyOf('m1');
  await readFromTheRight(words, '.item', '.bubble', '.bubble.post', '.story');
  await readFromTheRight(label, '.item', '.chat h2', '.story');
  await toCharts();
  await readFromTheRight(words, '.room article', '.row', '.segment blockquote');
  await readFromTheRight(label, '.room article', '.row', '.segment', '.details .line');
  await page.getByRole('link', { name: 'Conversations' }).click();
  await readFromTheRight(label, '.item');
});

test('a script runs from the left, and only its Hebrew string from the right', async () => {
  const { host, room, model, idle } = await newHost();
  model.script(call('code_execution', { code: 'print("שלום API עולם", end)' }), 'Done.');
  await room.mention('general');
  await idle();
  await visit(host);
  const words = ['print', 'עולם', 'API', 'שלום', 'end'];
  expect(await fromTheLeft('.details .line', words)).toEqual(words);
});

const scrollOf = (locator) => locator.evaluate(({ scrollTop }) => scrollTop);
const scrollTo = (locator, top) =>
  locator.evaluate((element, top) => {
    element.scrollTo(0, top);
    return new Promise((resolve) => element.addEventListener('scroll', () => requestAnimationFrame(resolve)));
  }, top);

test('the room and the timeline stay where they are being read, and the room follows again from its end', async () => {
  const { host, room, steps } = await newHost();
  for (let n = 0; n < 30; n++) await room.say('general', `Line ${n}.`);
  await visit(host, { room });
  const [feed, timeline] = [page.getByRole('log'), page.locator('.timeline .scrolls')];
  for (const each of [feed, timeline]) {
    await each.getByText('Line 29.').waitFor();
    await scrollTo(each, 20);
  }
  await room.say('general', 'News.');
  await page.getByText(`/ ${steps.length}`).waitFor();
  for (const each of [feed, timeline]) {
    await each.getByText('News.').waitFor();
    expect(await scrollOf(each)).toBe(20);
  }

  await scrollTo(feed, 1e6);
  const end = await scrollOf(feed);
  await room.say('general', 'More.');
  await feed.getByText('More.').waitFor();
  expect(await scrollOf(feed)).toBeGreaterThan(end);
});

test('the room stays where it was scrolled to if a message comes before the event of that scroll', async () => {
  const { host, room } = await newHost();
  for (let n = 0; n < 30; n++) await room.say('general', `Line ${n}.`);
  await visit(host, { room });
  const feed = page.getByRole('log');
  await feed.getByText('Line 29.').waitFor();
  await feed.evaluate((element) => {
    element.parentElement.addEventListener('scroll', (event) => event.stopPropagation(), true);
    element.scrollTop = 20;
  });
  await room.say('general', 'News.');
  await feed.getByText('News.').waitFor();
  expect(await scrollOf(feed)).toBe(20);
});

test('the room follows also once each new message pushes out its oldest', async () => {
  const { host, room } = await newHost();
  for (let n = 0; n < 200; n++) await room.say('general', `Line ${n}.`);
  await visit(host, { room });
  const feed = page.getByRole('log');
  await feed.getByText('Line 199.').waitFor();
  for (const news of ['News.', 'More.']) {
    await room.say('general', news);
    await feed.getByText(news).waitFor();
    expect(await feed.evaluate((all) => all.scrollHeight - all.scrollTop - all.clientHeight)).toBeLessThan(2);
  }
  expect(await feed.getByText('Line 0.').count()).toBe(0);
});

test('the turn panel keeps its scroll within a turn, and starts at the top of the next', async () => {
  const { host, room, model, idle, steps } = await newHost();
  for (const turn of [1, 2]) {
    model.script(...Array.from({ length: 8 }, (_, n) => call('think', { content: `${turn}.${n}` })), 'Done.');
    await room.mention('general');
    await idle();
  }
  await visit(host, { hash: '#step=2' });
  await atStep(2);
  const panel = turnPanel().locator('.scrolls');
  await scrollTo(panel, 80);
  await page.keyboard.press('j');
  await atStep(3);
  expect(await scrollOf(panel)).toBe(80);
  await page.keyboard.press(']');
  await atStep(steps.findLast(({ event }) => event.type === 'turn-start').seq);
  expect(await scrollOf(panel)).toBe(0);
});

test('Escape gives the keys back from any field, and the arrows go through all the channels', async () => {
  const { host, room, model, idle, steps } = await newHost();
  model.script('Yes.');
  await room.mention('general');
  await idle();
  await visit(host, { room });
  const seq = steps.length;
  await atStep(seq);
  for (const label of ['Message', 'Thread', 'Channel', 'Search', 'Agent']) {
    await page.getByLabel(label, { exact: true }).focus();
    await page.keyboard.press('Escape');
    await page.keyboard.press('Home');
    await atStep(1);
    await page.keyboard.press('End');
    await atStep(seq);
  }
  await page.getByLabel('Channel').focus();
  for (const key of ['ArrowDown', 'ArrowDown']) await page.keyboard.press(key);
  expect(await page.getByLabel('Channel').inputValue()).toBe('dm-noor');
});
