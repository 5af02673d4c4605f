import { describeMessage, why } from '../../index.ts';
import { call, refusal, thought } from '../../testing/index.ts';
import { GENERAL, start, startAsShipped } from '../start.ts';
import { apologies, DELAYED, FAILED, MINUTE, outcomes, waiting } from './kit.ts';

const publish = (content, channelId?) => call('channel_publish', { content, channelId });
const story = async (t, id) => describeMessage((await why(t.host, id))[0]);

async function ask(t, ...rounds) {
  t.model.script(...rounds);
  await t.room.mention('general', 'Where is my order?');
  await t.idle();
}

describe.each([true, false])('with forks: %s', (forks) => {
  const begin = (agent?) => startAsShipped({ agent: { forks, apologies, ...agent } });

  test.each([[[]], [[thought('Hm.')]]])('a response with no text, %j, is asked for again', async (empty) => {
    const t = await begin();
    await ask(t, empty, 'On its way.');
    expect(t.room.lines).toEqual(['general: On its way.']);
    expect(t.model.requests[1].tail).toContain(
      `[waiting] Still without an answer: chat/noor in ${GENERAL}, message m1.`,
    );
    expect(outcomes(t)).toEqual(['m1 answered']);
    expect(await story(t, 'm1')).toMatch(/The question was answered\.$/);
  });

  test('after one follow-up it is given up aloud, and a nudge tries again', async () => {
    const t = await begin();
    await ask(t);
    expect([t.model.requests.length, t.room.lines]).toEqual([2, [`general: ${FAILED}`]]);
    expect(await t.host.status()).toMatchObject({ waiting: [], givenUp: [{ messageId: 'm1', person: 'chat/noor' }] });
    expect(await story(t, 'm1')).toContain('The question was given up');
    expect(await t.host.findings()).toMatchObject([{ problem: expect.stringContaining('was given up by ada') }]);

    await t.restart();
    t.model.script('Found it.');
    await t.host.nudge('ada');
    await t.idle();
    expect([t.model.requests.length, t.room.lines.at(-1)]).toEqual([3, 'general: Found it.']);
    expect((await t.host.status()).givenUp).toEqual([]);
  });

  test('a chosen silence is kept', async () => {
    const t = await begin();
    await ask(t, call('skip_reply'));
    expect([t.model.requests.length, t.room.lines, outcomes(t)]).toEqual([1, [], ['m1 declined']]);
  });

  test('a post that surely failed earns a follow-up that names its draft, and one in doubt does not', async () => {
    const t = await begin();
    t.room.failNextPublish('refuse');
    await ask(t, 'Tuesday.', 'Tuesday.');
    expect(t.model.requests[1].tail).toMatch(/\[not-delivered\] .*draft \w+, not posted to #general/);
    expect(t.model.requests[1].tail).not.toContain('[delivered]');
    t.room.failNextPublish('no-echo');
    await ask(t, 'Noon.');
    expect([t.model.requests.length, outcomes(t)]).toEqual([3, ['m1 answered', 'm2 answered']]);
  });

  test('what a tool found after a "one moment" is not lost', async () => {
    const t = await begin();
    await ask(t, publish('One moment.'), call('channel_list'), 'It is 42.', 'It is 42.');
    expect(t.model.requests[1].results[0].text).toContain('your plain text is now kept as a draft');
    expect(t.model.requests[1].tail).toContain('[routing] Your plain text is no longer posted');
    expect(t.model.requests[3].tail).toContain(`[routing] Your plain text goes to ${GENERAL}`);
    expect(t.room.lines).toEqual(['general: One moment.', 'general: It is 42.']);
  });

  test('narration after an answer by tool earns nothing', async () => {
    const t = await begin();
    await ask(t, publish('Tuesday.'), 'I have answered.');
    expect([t.model.requests.length, t.room.lines]).toEqual([2, ['general: Tuesday.']]);
  });

  test('a refusal hides the exchange, and the next question is answered', async () => {
    const t = await begin();
    t.model.otherwise = ({ text }) => (text.includes('nightshade') ? refusal() : 'Here.');
    await t.room.say('general', 'nightshade', { author: 'Tam' });
    await ask(t);
    await ask(t);
    expect(t.room.lines).toEqual(['general: Here.', 'general: Here.']);
  });

  test('someone who waits for a paused agent is told once, and is answered after it', async () => {
    const t = await begin();
    await t.host.pause('ada');
    await ask(t, 'Here.');
    await t.clock.advance(2 * MINUTE - 1);
    expect([t.room.lines, await waiting(t)]).toEqual([[], ['m1 paused']]);
    await t.clock.advance(60 * MINUTE);
    expect(t.room.lines).toEqual([`general: ${DELAYED}`]);
    expect([t.traced('inference:published'), await t.host.drafts()]).toEqual([[], []]);
    await t.host.resume('ada');
    await t.idle();
    expect([t.room.lines.at(-1), await waiting(t)]).toEqual(['general: Here.', []]);
  });

  test('a slow model is no reason to apologise', async () => {
    const t = await begin();
    t.model.script(() => new Promise((resolve) => t.clock.at(t.clock.now() + 4 * MINUTE, () => resolve('Here.'))));
    await t.room.mention('general', 'Well?');
    await t.clock.advance(3 * MINUTE);
    expect(await waiting(t)).toEqual(['m1 answering']);
    await t.clock.advance(MINUTE);
    expect(t.room.lines).toEqual(['general: Here.']);
  });

  test('a retracted message is owed nothing', async () => {
    const t = await begin();
    await t.host.pause('ada');
    await t.room.mention('general', 'Well?', { messageId: 'm', coalesce: { key: 'm', initial: true } });
    await t.room.mention('general', '', { messageId: 'm', coalesce: { key: 'm', retract: true } });
    await t.clock.advance(10 * MINUTE);
    expect([t.room.lines, outcomes(t)]).toEqual([[], ['m declined']]);
  });

  test("a server's reminder is owed nothing", async () => {
    const t = await begin();
    await t.room.push('The kiln is hot.', { origin: { mcplChannelId: 'general' }, tags: ['chat:addressed'] });
    await t.idle();
    expect([t.model.requests.length, t.room.lines, outcomes(t)]).toEqual([1, [], []]);
  });

  test('a bot is owed nothing', async () => {
    const t = await begin();
    await t.room.mention('general', 'Ping', { tags: ['chat:mention', 'chat:from-bot'] });
    await t.idle();
    expect([t.model.requests.length, t.room.lines, outcomes(t)]).toEqual([1, [], []]);
  });
});

test('a send to another channel does not cost the asker their answer', async () => {
  const t = await start();
  await ask(t, publish('Hold your merges.', 'ops'), 'On its way.', 'On its way.');
  expect(t.room.lines).toEqual(['ops: Hold your merges.', 'general: On its way.']);
});

test('in a hold, those who were not answered are followed up', async () => {
  const t = await start();
  await t.host.pause('ada');
  await t.room.mention('ops', 'Is it safe?', { author: 'Tam' });
  await ask(t, publish('Yes.', 'ops'), [], publish('On its way.', 'general'));
  await t.host.resume('ada');
  await t.idle();
  expect(t.model.requests[2].tail).toContain(`Still without an answer: chat/noor in ${GENERAL}, message m2.`);
  expect(outcomes(t)).toEqual(['m1 answered', 'm2 answered']);
});

test('an answer that was decided before a message was read does not answer that', async () => {
  const t = await start();
  const interrupted = async () => (await t.room.mention('general', 'And the invoice?'), 'On its way.');
  await ask(t, interrupted, [], 'Sent.');
  expect(t.room.lines).toEqual(['general: On its way.', 'general: Sent.']);
  expect(outcomes(t)).toEqual(['m1 answered', 'm2 answered']);
});

test('apologies that wait for a channel are posted as one, and a later question gets its own', async () => {
  const t = await start({ agent: { apologies } });
  const receipts = [{ delivered: false, retryAfterMs: 5 * MINUTE }];
  t.room.on('channels/publish', (_, usual) => receipts.shift() ?? usual());
  for (const givenUp of [1, 2, 3]) {
    await t.room.mention('general');
    await t.until(() => outcomes(t).length === givenUp);
  }
  await t.clock.advance(5 * MINUTE);
  await t.idle();
  expect(t.room.lines).toEqual([`general: ${FAILED}`]);
  await t.room.mention('general');
  await t.idle();
  expect(t.room.lines).toEqual([`general: ${FAILED}`, `general: ${FAILED}`]);
});
