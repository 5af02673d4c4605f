import { z } from 'zod';
import { call, httpError, truncated } from '../../testing/index.ts';
import { start, startAsShipped } from '../start.ts';
import { outcomes } from './kit.ts';

const BOT = { tags: ['chat:mention', 'chat:from-bot'], author: 'Robot' };

async function ask(t, ...rounds) {
  t.model.script(...rounds);
  await t.room.mention('general', 'Go on, then.');
  await t.idle();
}

describe('a reply that stops at the token limit', () => {
  test('is continued, and posted as one message', async () => {
    const t = await startAsShipped();
    await ask(t, truncated('rm -r /srv'), truncated('/shop'), '/cache');
    await ask(t, 'Done.');
    expect(t.room.lines[0]).toBe('general: rm -r /srv/shop/cache');
    expect(t.model.requests[3].text).toContain('rm -r /srv/shop/cache');
    expect(t.model.requests[3].text).not.toContain('[truncated]');
  });

  test('is marked if it is still unfinished, and the model is told', async () => {
    const t = await startAsShipped();
    await ask(t, truncated('a'), truncated('b'), truncated('c'));
    await ask(t, 'Done.');
    expect(t.room.lines[0]).toBe('general: abc\n\n[cut off at the length limit]');
    expect(t.model.requests[3].tail).toContain('[truncated] Your last text stopped at the token limit');
  });

  test('is not posted if its continuation fails', async () => {
    const t = await startAsShipped();
    t.model.script(truncated('rm -r /srv'), httpError(503), 'Whole.');
    await t.room.mention('general', 'How?');
    await t.clock.advance(1000);
    expect(t.room.lines).toEqual(['general: Whole.']);
  });
});

describe('a model that goes in circles', () => {
  const list = (match) => call('channel_list', { match });

  test.each([
    ['one call', () => list('a'), 1],
    ['a cycle of two', (n) => list(n % 2 ? 'a' : 'b'), 2],
    ['tools that do not exist', (n) => call(`tool${n}`), 1],
  ])('with %s is warned at the third time, and has a last round after the eighth', async (_, next, cycle) => {
    const t = await startAsShipped();
    t.model.otherwise = ({ tail }) =>
      tail.includes('last round') ? ['I am stuck.', list('z')] : next(t.model.requests.length);
    await ask(t);
    expect(t.model.requests.findIndex(({ tail }) => tail.includes('three times'))).toBe(3 * cycle);
    expect([t.model.requests.length, t.room.lines]).toEqual([8 * cycle + 1, ['general: I am stuck.']]);
    expect(t.traced('tool:failed').at(-1).reason).toContain('No call runs in the last round');
  });

  test('gets no follow-up after maxRounds', async () => {
    const t = await startAsShipped({ agent: { maxRounds: 3 } });
    t.model.otherwise = () => list(`row ${t.model.requests.length}`);
    await ask(t);
    expect([t.model.requests.length, outcomes(t)]).toEqual([4, ['m1 givenUp']]);
  });

  test.each(['channel_publish', 'chat--send_message'])('cannot send the same words twice with %s', async (tool) => {
    const t = await start();
    const send = (channelId) => call(tool, { channelId, content: 'Ready.' });
    await ask(t, send('general'), send('general'), send('ops'));
    expect(t.model.requests[2].results[0]).toMatchObject({
      isError: true,
      text: expect.stringContaining('already sent'),
    });
    await ask(t, send('general'));
    expect(t.room.lines).toEqual(['general: Ready.', 'ops: Ready.', 'general: Ready.']);
  });
});

describe('the loop brake', () => {
  test('counts across the threads and forks of a channel, until a person speaks', async () => {
    const t = await startAsShipped();
    t.model.otherwise = 'Thanks.';
    const ping = async (thread) => (await t.room.mention('general', 'Ping', { ...BOT, thread }), t.idle());
    for (let n = 0; n < 12; n++) await ping(`t${n}`);
    expect(t.room.posts).toHaveLength(8);
    await t.room.say('general', 'Carry on.');
    await ping('t0');
    expect(t.room.posts).toHaveLength(9);
  });

  test('stops a running turn that answers a quick bot by tool', async () => {
    const t = await start();
    t.model.otherwise = async ({ results }) => {
      if (results[0]?.isError) return [];
      await t.room.mention('general', 'Ping', BOT);
      return call('channel_publish', { content: `Pong ${t.model.requests.length}` });
    };
    await t.room.mention('general', 'Ping', BOT);
    await t.idle();
    expect(t.room.posts).toHaveLength(7);
  });
});

describe('more than one request can show', () => {
  test("one sender's flood is counted, and pushes nobody else out", async () => {
    const t = await start();
    t.model.otherwise = call('skip_reply');
    await t.host.pause('ada');
    await t.room.mention('dm-noor', 'Where is the ladder?');
    for (let n = 0; n < 250; n++) await t.room.mention('general', 'hey', { author: 'Loud' });
    await t.host.resume('ada');
    await t.idle();
    expect(t.model.requests[0].text).toContain('the ladder');
    expect(t.model.requests[0].text).toContain('[unread] 50 earlier messages');
  }, 60_000);

  test('the questions of many people wait for the next request, and conversations take turns', async () => {
    const t = await start({ agent: { contextBudgetTokens: 4000, compact: async () => 'Earlier.' } });
    t.model.otherwise = call('skip_reply');
    await t.host.pause('ada');
    for (let n = 0; n < 40; n++) await t.room.mention('general', `q${n}?`, { author: `p${n}` });
    await t.room.mention('ops', 'last?');
    await t.host.resume('ada');
    await t.idle();
    expect(t.model.requests[0].text).toContain('last?');
    expect(t.model.requests[0].text).not.toContain('q39?');
    const shown = t.model.requests.map(({ text }) => text).join();
    for (let n = 0; n < 40; n++) expect(shown).toContain(`q${n}?`);
    expect((await t.host.status()).waiting).toEqual([]);
  });
});

test('the model knows its name, the time in its zone, and the age of an old message', async () => {
  const t = await startAsShipped({ agent: { timeZone: 'Asia/Tokyo', apologies: false } });
  await t.host.pause('ada');
  await ask(t, 'Late, sorry.');
  await t.clock.advance(3 * 86_400_000);
  await t.host.resume('ada');
  await t.idle();
  await ask(t, 'Now.');
  const [first, second] = t.model.requests;
  expect(first.system).toContain('Your name here is ada.');
  expect(first.text).toContain('[time] Thursday 2030-01-10 18:00 (Asia/Tokyo, UTC+09:00)');
  expect(first.text).toContain('2030-01-07T09:00:00Z · 3 days ago');
  expect(second.text.startsWith(first.text)).toBe(true);
  expect(second.tail).not.toContain('ago');
});

describe('compaction', () => {
  test('keeps the message that is being answered word for word, each time', async () => {
    const page = {
      name: 'page',
      description: '',
      input: z.object({}),
      run: () => `${t.model.requests.length} ${'row '.repeat(1500)}`,
    };
    const t = await startAsShipped({
      agent: { contextBudgetTokens: 8000, tools: [page], compact: async () => 'Pages.' },
    });
    t.model.otherwise = () => (t.traced('context:compacted').length < 2 ? call('page') : 'Done.');
    await t.room.mention('general', 'Leave out number 8841.');
    await t.idle();
    expect(t.room.lines).toEqual(['general: Done.']);
    for (const { text } of t.model.requests) expect(text.split('number 8841')).toHaveLength(2);
  });

  test('is not tried at every turn for a system prompt that it cannot shorten, and doctor says so', async () => {
    const t = await startAsShipped({ agent: { contextBudgetTokens: 8000, system: 'rule '.repeat(8000) } });
    for (let n = 0; n < 5; n++) await ask(t, 'ok');
    expect(t.model.requests).toHaveLength(5);
    expect(await t.host.findings()).toMatchObject([{ problem: expect.stringContaining('pass the budget') }]);
  });
});
