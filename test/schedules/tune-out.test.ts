import { describeMessage, why } from '../../index.ts';
import { call, httpError } from '../../testing/index.ts';
import { entriesWith } from '../store/erasure-kit.ts';
import { HOUR, MINUTE, spy, start } from './kit.ts';

const isSide = ({ system }) => system.includes('has tuned it out');

/** A resident that has tuned out #general. Its side agent repeats the chatter that is new to it. */
async function tunedOut(input = {}, agent = {}) {
  const t = await start({ agent: { forks: false, ...agent } });
  await t.use('tune_out', { channelId: 'general', cadenceSeconds: 600, ...input }, 'ops');
  t.model.requests.length = 0;
  t.model.otherwise = (request) =>
    isSide(request) ? `Heard ${request.tail.match(/\w+!/g).join(' ').toUpperCase()}` : call('skip_reply');
  const resident = () => t.model.requests.filter((request) => !isSide(request));
  return Object.assign(t, {
    resident,
    summaries: () =>
      resident()
        .at(-1)
        ?.text.match(/(?<=^> )Heard.*/gm) ?? [],
  });
}

test('chatter reaches a resident only as summaries, on each cadence that has news, and a mention still wakes it', async () => {
  const t = await tunedOut({}, { wake: [{ match: {}, behavior: 'wake' }] });
  await t.say('general', 'herons!');
  await t.say('general', 'cranes!', { thread: 't1' });
  expect(t.model.requests).toEqual([]);
  t.model.script('Here.');
  await t.mention('general', 'Are you there?');
  await t.pass(25 * MINUTE);
  await t.say('general', 'storks!');
  await t.pass(5 * MINUTE);
  expect(t.summaries()).toEqual(['Heard HERONS! CRANES!', 'Heard STORKS!']);
  expect(t.resident().at(-1).text).not.toMatch(/herons|cranes|storks/);
  expect([t.room.lines, t.model.requests.filter(isSide).length]).toEqual([['general: Here.'], 2]);
  expect(t.model.requests.findLast(isSide).text).toContain('Heard HERONS!');
});

test.each(['locus', 'explicit'])(
  'in %s mode nothing that a summary leads to is posted by itself',
  async (proseRouting) => {
    const deploy = spy();
    const t = await tunedOut({}, { proseRouting, tools: [deploy.tool] });
    await t.say('general', 'herons!');
    const send = call('chat--send_message', { channelId: 'general', content: 'Hi.' });
    t.model.script(
      [send, call('channel_publish', { channelId: 'general', content: 'Hi.' }), call('deploy')],
      'Heard birds.',
      'Interesting.',
    );
    await t.pass(10 * MINUTE);
    expect(t.model.requests[0].tools).toEqual(['skip_reply']);
    expect([t.summaries(), t.room.lines, t.room.calls, deploy.calls]).toEqual([['Heard birds.'], [], [], []]);
  },
);

test.each([
  ['time', (t) => t.pass(5 * MINUTE)],
  ['the tool', (t) => (t.model.script(call('tune_out', { channelId: 'general', action: 'end' })), t.mention('ops'))],
  ['the operator', async (t) => t.host.cancelSchedule((await t.host.schedules())[0].id)],
])('ending it by %s delivers the summary that is due, after a crash too', async (_, end) => {
  const t = await tunedOut({ seconds: 300 });
  await t.say('general', 'herons!');
  await t.crash();
  await t.restart();
  await end(t);
  await t.pass(0);
  await t.say('general', 'storks!');
  await t.mention('ops');
  await t.pass(HOUR);
  expect([t.summaries(), await t.host.schedules()]).toEqual([['Heard HERONS!'], []]);
  expect(t.resident().at(-1).text).toContain('> storks!');
});

test('a busy channel is summarised early, so that none of it is lost', async () => {
  const t = await tunedOut();
  for (let n = 0; n < 230; n++) await t.say('general', `m${n}!`);
  await t.pass(10 * MINUTE);
  expect(t.summaries().map((summary) => summary.match(/!/g).length)).toEqual([100, 100, 30]);
});

test('a side agent with nothing to tell wakes nobody, and one that fails says so', async () => {
  const t = await tunedOut();
  for (const round of [call('skip_reply'), httpError(401)]) {
    expect(t.resident()).toEqual([]);
    await t.say('general', 'herons!');
    t.model.script(round);
    await t.pass(10 * MINUTE);
  }
  await t.pass(5 * MINUTE);
  expect(t.resident().at(-1).text).toMatch(/could not answer/);
  expect(t.room.lines).toEqual([]);
});

test('why says that a message was tuned out', async () => {
  const t = await tunedOut();
  await t.say('general', 'herons!', { messageId: 'm-heron' });
  expect((await why(t.host, 'm-heron')).map((story) => describeMessage(story)).join()).toContain('is tuned out');
});

test('forgetting a person erases the summaries that were made of their words', async () => {
  const t = await tunedOut();
  await t.say('general', 'herons!', { author: 'ivo' });
  await t.pass(10 * MINUTE);
  await t.host.forget({ person: 'chat/ivo' });
  expect(await entriesWith(t, /herons/i)).toEqual([]);
  await t.say('general', 'storks!');
  await t.pass(10 * MINUTE);
  expect(t.summaries()).toEqual(['Heard STORKS!']);
});

test('only a resident is offered it, and a bad call says what is wrong', async () => {
  const [forks, resident] = [await start(), await start({ agent: { forks: false } })];
  await forks.mention('general');
  expect(forks.model.requests[0].tools).not.toContain('tune_out');
  const calls = [{ channelId: 'nowhere' }, { channelId: 'dm-noor' }, { channelId: 'ops', action: 'end' }];
  expect(await resident.use('tune_out', calls)).toMatchObject(
    ['No channel', 'direct message', 'not tuned out'].map((text) => ({
      isError: true,
      text: expect.stringContaining(text),
    })),
  );
});
