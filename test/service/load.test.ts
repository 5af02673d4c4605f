import { undeliveredPages } from '../../actors/host/undelivered-pages.ts';
import { monotonic } from '../../adapters/clock.ts';
import { readFrame } from '../../adapters/mcpl/frames.ts';
import { toolOutput } from '../../adapters/mcpl/tools.ts';
import { textOrContent } from '../../protocol/mcpl-content.ts';
import { readMessage, readPush, readRendering } from '../../protocol/mcpl-events.ts';
import { stalled } from '../../testing/index.ts';
import { start, startPaired } from '../people/kit.ts';

const blocks = (count) => Array.from({ length: count }, () => ({ type: 'text', text: 'a' }));
const PHOTO = { type: 'image', mimeType: 'image/png', data: 'A'.repeat(3 * 2 ** 20) };

test('content of over 1,000 blocks is refused by name, with none of them read', () => {
  const content = Object.defineProperty(blocks(1001), 0, {
    get() {
      throw new Error('A block was read.');
    },
  });
  const flaw = { refusal: 'too_large', reason: expect.stringContaining('1,000 blocks'), limit: { limitBlocks: 1000 } };
  expect(readMessage({ channelId: 'c', messageId: 'm', content })).toEqual(flaw);
  expect(readPush({ featureSet: 'f', eventId: 'e', payload: { content } })).toEqual(flaw);
  expect(readRendering({ content })).toBeUndefined();
  expect(textOrContent.safeParse(content).error.issues).toMatchObject([{ message: flaw.reason }]);
  expect(readMessage({ channelId: 'c', messageId: 'm', content: blocks(1000) }).content).toHaveLength(1000);
});

test("a tool's result is cut at 1,000 blocks, and says so", () => {
  const { content } = toolOutput({ kind: 'result', result: { content: blocks(5000) } });
  expect(content).toHaveLength(1001);
  expect(content.at(-1).text).toContain('1,000 blocks');
});

test('reading pauses while a few large messages wait for the store', async () => {
  let listener;
  const read = jest.fn();
  const t = await start();
  const connect = async (given, signal) => ({ ...(await t.room.connect((listener = given), signal)), read });
  await t.restart({ server: { connect } });
  for (let id = 0; id < 6; id++) {
    const params = { messages: [t.room.message('general', 'Look.', { attachments: [PHOTO] })] };
    readFrame(Buffer.from(JSON.stringify({ jsonrpc: '2.0', method: 'channels/incoming', params })), listener);
  }
  expect(read.mock.calls).toEqual([[false]]);
  await t.idle();
  expect(read.mock.calls).toEqual([[false], [true]]);
});

test("strangers' photos are stored once, and released over several commits with each person's together", async () => {
  const t = await startPaired();
  const people = ['ann', 'ben', 'cem'];
  for (const author of people)
    for (const n of [1, 2, 3])
      await t.say('general', `${author} ${n}`, {
        author,
        thread: author,
        tags: ['chat:dm', 'chat:from-human'],
        attachments: [PHOTO],
      });
  const sizes = await Promise.all((await t.rows('Kept')).map(async (key) => (await t.db.get(key)).length));
  expect(sizes.map((size) => Math.round(size / PHOTO.data.length))).toEqual(Array(9).fill(1));

  await t.restart({ server: { access: 'open' } });
  await t.until(() => t.model.requests.length === 3);
  await t.idle();
  expect(t.model.requests.map(({ text }) => text.match(/(?<=^> )\w+ \d/gm))).toEqual(
    people.map((name) => [1, 2, 3].map((n) => `${name} ${n}`)),
  );
  const types = t.steps.map(({ event }) => event.type);
  expect(types.indexOf('turn-start')).toBeLessThan(types.lastIndexOf('admitted'));
  expect([await t.rows('Kept'), (await t.host.access()).strangers]).toEqual([[], []]);
});

test('what has waited for an agent with a fault is read a few photos at a time', async () => {
  const seen = [];
  const store = {
    async *scan() {
      for (let n = 0; n < 7; n++) yield [[['ada', n], { arrived: { content: [PHOTO] } }]];
    },
    committed: async () => seen.push('commit'),
  };
  for await (const page of undeliveredPages(store, {})) seen.push(page.length);
  expect(seen).toEqual([3, 'commit', 3, 'commit', 1]);
});

test('turns that a stop has no time to end go on at the next start, and count as no crash', async () => {
  const t = await start({ stopTimeoutMs: 4000 });
  const threads = ['a', 'b', 'c'];
  t.model.script(...threads.map(() => stalled('')));
  for (const thread of threads) await t.room.mention('general', 'Hello?', { thread });
  await t.clock.advance(0);

  // Each look at the clock takes 600 ms, up to half of the stop's time.
  const clock = monotonic(t.clock);
  const now = clock.now();
  let looks = 0;
  const slow = jest.spyOn(clock, 'now').mockImplementation(() => now + Math.min(looks++ * 600, 2000));
  await t.host.stop();
  slow.mockRestore();
  expect(t.steps.filter(({ event }) => event.type === 'stop').length).toBeLessThan(threads.length);

  t.model.otherwise = 'Hello.';
  await t.restart();
  await t.room.until(() => t.room.lines.length === threads.length);
  const restored = t.steps.filter(({ event }) => event.type === 'restored');
  expect(restored.map(({ event }) => event.crashed)).toEqual([false, false, false]);
});
