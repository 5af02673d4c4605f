import { z } from 'zod';
import { tool } from '../../index.ts';
import { why } from '../../journal/why.ts';
import { call, httpError, ScriptedModel } from '../../testing/index.ts';
import { MINUTE, read, start } from './kit.ts';

const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==';
const photo = (mimeType) => ({ attachments: [{ type: 'image', mimeType, data: PNG }] });
const whole = ({ prompt, tools }) => JSON.stringify([prompt, tools]);
const files = ({ prompt }) => prompt.flatMap(({ content }) => content).filter(({ type }) => type === 'file');

/** A host whose provider rejects, in words that say nothing, each request for which `t.objects` holds. */
async function picky(objects, options = {}) {
  const model = new ScriptedModel();
  const t = await start({ ...options, agent: { model, ...options.agent } });
  const { doStream } = model;
  const taken = [];
  model.doStream = (request) => {
    if (t.objects(request)) model.script(httpError(400, { message: 'No.' }));
    else {
      if (request.tools) taken.push(request);
      model.script(request.tools ? (t.next.shift() ?? 'Yes.') : 'Earlier.');
    }
    return doStream.call(model, request);
  };
  async function ask(text = 'Well?', more) {
    await t.room.mention('general', text, more);
    await t.idle();
  }
  return Object.assign(t, { objects, taken, ask, next: [], requests: model.requests });
}

test.each(['image/webp', 'application/octet-stream'])('a PNG that is labelled %s goes out as a PNG', async (label) => {
  const t = await picky(() => false);
  await t.ask('Look', photo(label));
  expect(files(t.taken[0])).toMatchObject([{ mediaType: 'image/png' }]);
});

test('a rejected image costs only itself, and `why` is told', async () => {
  const t = await picky((request) => files(request).length > 0);
  await t.ask('Hello');
  await t.ask('Which bird?', photo('image/png'));
  await t.ask();
  expect(t.taken.map((request) => whole(request).includes('Which bird?'))).toEqual([false, true, true]);
  expect([t.requests.length, t.traced('context:compacted')]).toEqual([4, []]);
  const [story] = await why(t.host, t.traced('gate:decision')[1].messageId);
  expect(story.turns[0].incidents).toMatchObject([{ text: 'The provider took the request only with images left out' }]);
});

test('a tool that no error names is found while people are answered, and then costs no more requests', async () => {
  const mail = tool({ name: 'mail', description: 'Mail.', input: z.object({ $filter: z.string() }), run: () => '' });
  const objects = ({ tools }) => tools.some(({ inputSchema }) => '$filter' in inputSchema.properties);
  const t = await picky(objects, { agent: { tools: [mail] } });
  for (let n = 0; n < 12; n++) await t.ask();
  const before = t.requests.length;
  await t.ask();
  expect([t.room.posts.length, t.requests.length - before]).toEqual([13, 1]);
  const inWords = t.taken.at(-1).tools.filter(({ description }) => description.includes('as JSON Schema'));
  expect(inWords).toMatchObject([{ name: 'mail', description: expect.stringContaining('$filter') }]);
  expect(await t.host.findings()).toMatchObject([{ problem: expect.stringContaining('refuses the tool mail') }]);
});

test('a template that refuses a message straight after a result gets a filler, from then on', async () => {
  const t = await picky(({ prompt }) => /tool,user/.test(prompt.map(({ role }) => role).join()));
  t.next.push(call('skip_reply'));
  for (let n = 0; n < 3; n++) await t.ask();
  expect([t.room.posts.length, t.requests.length]).toEqual([2, 4]);
});

test('an overflow in unknown words is compacted, and after two of them the window is known', async () => {
  const t = await picky((request) => whole(request).length > 32_000);
  for (let n = 0; n < 40; n++) await t.ask(`Question ${n}. ${'word '.repeat(400)}`);
  expect(t.taken.map((request, n) => whole(request).includes(`Question ${n}.`))).toEqual(Array(40).fill(true));
  expect(t.requests.filter(({ tools }) => tools.length > 0)).toHaveLength(42);
  expect(await t.host.findings()).toMatchObject([{ fix: expect.stringContaining('contextBudgetTokens') }]);
});

test('a new message that is rejected becomes a placeholder, and the compactions that did not help are undone', async () => {
  const t = await picky((request) => whole(request).includes('POISON'));
  for (const text of ['One', 'Two', 'POISON', 'Four']) await t.ask(text);
  expect(t.room.posts).toHaveLength(4);
  expect(whole(t.taken.at(-1))).toMatch(/> One.*> Two.*not shown.*> Four/);
});

test('something rejected in the round that is under way is summarised away, and the question stays', async () => {
  const t = await picky((request) => request.tools && whole(request).includes('POISON'));
  t.next.push(call('chat--read', { page: 'POISON' }));
  await t.ask('Where is my order?');
  expect(t.room.lines).toEqual(['general: Yes.']);
  expect(whole(t.taken.at(-1))).toContain('> Where is my order?');
});

test('when an old message and the new one are both rejected, the old one is not put forward as the question', async () => {
  const t = await picky(() => false);
  await t.host.ask('ada', 'OLD POISON');
  t.objects = (request) => request.tools && whole(request).includes('POISON');
  await expect(t.host.ask('ada', 'NEW POISON')).rejects.toThrow('would not take the message');
  expect(t.endings()).toEqual(['finished', 'finished']);
});

test.each([false, true])('when nothing helps, all is put back (with a restart: %s)', async (restarts) => {
  const t = await picky(() => false);
  await t.ask('One');
  t.next.push(read);
  t.objects = () => t.taken.length > 1;
  await t.ask('Two');
  expect(t.endings()).toEqual(['finished', 'failed']);
  t.objects = () => false;
  if (restarts) await t.restart();
  await t.wait(2 * MINUTE);
  expect(whole(t.taken.at(-1))).toMatch(/> One.*> Two.*the page/);
  expect(whole(t.taken.at(-1))).not.toMatch(/\[summary\]|not shown/);
});

describe('a server that reports how many tokens it has read', () => {
  async function run(count) {
    const seen = [];
    const doStream = async ({ prompt, tools }) => {
      const [system, ...rest] = prompt;
      const total = count(rest, () => Math.ceil(JSON.stringify([system, rest, tools]).length / 4));
      if (tools) seen.push(JSON.stringify(rest));
      const usage = { inputTokens: { total }, outputTokens: {} };
      const text = { type: 'text-delta', id: '0', delta: tools ? 'Yes.' : 'The word is ZEBRA.' };
      return { stream: ReadableStream.from([text, { type: 'finish', finishReason: { unified: 'stop' }, usage }]) };
    };
    const t = await start({
      agent: { model: { specificationVersion: 'v3', provider: 'local', modelId: 'm', doStream } },
    });
    for (let n = 0; n < 30; n++) {
      await t.room.mention('general', n === 0 ? 'ZEBRA' : 'word '.repeat(200));
      await t.idle();
    }
    return { findings: await t.host.findings(), posts: t.room.posts.length, last: seen.at(-1) };
  }

  test('is caught dropping old messages, which are then summarised', async () => {
    const { findings, posts, last } = await run((messages, tokens) => {
      while (tokens() > 4096) messages.shift();
      return tokens();
    });
    expect(findings).toMatchObject([{ problem: expect.stringContaining('silently drops') }]);
    expect([posts, last.includes('ZEBRA')]).toEqual([30, true]);
  });

  test.each([
    ['all of them', (_, tokens) => tokens()],
    ['far fewer than the estimate', (_, tokens) => Math.ceil(tokens() * 0.55)],
    ['a constant', () => 4000],
  ])('is left alone if it counts %s', async (_, count) => expect((await run(count)).findings).toEqual([]));
});
