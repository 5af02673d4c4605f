import { z } from 'zod';
import { Refused, UnfitAnswer } from '../../index.ts';
import { call, httpError, refusal, stalled } from '../../testing/index.ts';
import { echo, look, seen, start } from './asking-kit.ts';

describe.each([true, false])('with forks: %s', (forks) => {
  test.each([
    ['one surface', () => undefined],
    ['a surface each', (n) => ({ surface: `s${n}` })],
  ])('asks at the same time on %s each get their own answer', async (_, options) => {
    const t = await start({ forks });
    t.model.script(echo, echo, echo);
    const answers = await Promise.all([1, 2, 3].map((n) => t.host.ask('ada', `Question ${n}`, options(n))));
    expect(answers).toEqual(['Answer 1.', 'Answer 2.', 'Answer 3.']);
  });

  test('a signal ends the turn of its own ask, and one that still waits is never shown', async () => {
    const t = await start({ forks });
    t.model.script(stalled('Hm'), echo);
    const signals = [new AbortController(), new AbortController()];
    const asks = [1, 2, 3].map((n) => t.host.ask('ada', `Question ${n}`, { signal: signals[n - 1]?.signal }));
    await t.model.requested(1);
    signals[1].abort(new Error('second'));
    await expect(asks[1]).rejects.toThrow('second');
    signals[0].abort(new Error('first'));
    await expect(asks[0]).rejects.toThrow('first');
    expect(await asks[2]).toBe('Answer 3.');
    expect(seen(t.model.requests)).not.toContain('Question 2');
  });

  test('a signal takes back a message that a paused agent has not read', async () => {
    const t = await start({ forks });
    await t.host.pause('ada');
    const stop = new AbortController();
    const asked = t.host.ask('ada', 'Question 1', { signal: stop.signal });
    stop.abort();
    await expect(asked).rejects.toMatchObject({ name: 'AbortError' });
    await t.host.resume('ada');
    t.model.script(echo);
    expect(await t.host.ask('ada', 'Question 2')).toBe('Answer 2.');
    expect(seen(t.model.requests)).not.toContain('Question 1');
  });

  test.each([
    ['a send', (t) => t.host.send('ada', 'Question 1')],
    ['a send on another surface', (t) => t.host.send('ada', 'Question 1', { surface: 'other' })],
    ['a wake', (t) => t.host.wake('ada', 'Question 1', { surface: 'api' })],
    [
      'an ask from before a restart',
      async (t) => {
        await t.host.pause('ada');
        const asked = t.host.ask('ada', 'Question 1').catch(String);
        await t.restart();
        await asked;
      },
    ],
  ])('an ask does not join the turn of %s', async (_, begin) => {
    const t = await start({ forks, tools: [look()] });
    t.model.otherwise = (request) => (request.results.length > 0 ? echo(request) : call('look'));
    await t.host.pause('ada');
    await begin(t);
    const asked = t.host.ask('ada', 'Question 2');
    await t.host.resume('ada');
    expect(await asked).toBe('Answer 2.');
    await t.idle();
    expect(t.traced('surface:reply').map(({ text }) => text)).toEqual(expect.arrayContaining(['Answer 1.']));
  });

  test('a stop rejects an ask that waits behind the turn of a send, and stores nothing of it', async () => {
    const t = await start({ forks });
    t.model.script(stalled(), echo);
    await t.host.send('ada', 'Question 1');
    await t.model.requested(1);
    const asked = t.host.ask('ada', 'Question 2').catch(String);
    await t.restart();
    await t.idle();
    expect(await asked).toMatch(/host is stopping/);
    expect(seen(t.model.requests)).not.toContain('Question 2');
  });

  test.each([httpError(401), refusal()])(
    'a failed ask is not tried again, and holds no later one, %#',
    async (round) => {
      const t = await start({ forks });
      t.model.otherwise = round;
      await expect(t.host.ask('ada', 'Question 1', { surface: 'a' })).rejects.toThrow(/failed|refused/);
      t.model.otherwise = echo;
      expect(await t.host.ask('ada', 'Question 2', { surface: 'b' })).toBe('Answer 2.');
      await t.clock.advance(3_600_000);
      expect(t.traced('surface:reply')).toMatchObject([{ surface: 'b' }]);
    },
  );

  test('a send that has failed is still tried again after an ask has failed too', async () => {
    const t = await start({ forks });
    t.model.script(httpError(401), httpError(401), 'For the send.');
    await t.host.send('ada', 'Question 1');
    await t.idle();
    await expect(t.host.ask('ada', 'Question 2')).rejects.toThrow('failed');
    await t.clock.advance(600_000);
    expect(t.traced('surface:reply')).toMatchObject([{ text: 'For the send.' }]);
  });

  test('a send that has joined the turn of an ask is tried again when that fails', async () => {
    const t = await start({ forks, tools: [look()] });
    const sendFirst = async () => (await t.host.send('ada', 'Question 2'), call('look'));
    t.model.script(sendFirst, httpError(401), 'For the send.');
    await expect(t.host.ask('ada', 'Question 1')).rejects.toThrow('failed');
    await t.clock.advance(600_000);
    expect(t.traced('surface:reply')).toMatchObject([{ text: 'For the send.' }]);
  });

  test.each([
    ['refusal', refusal],
    ['rejection', () => httpError(400, { message: 'No.' })],
  ])('an ask does not take for its answer what a %s made the model write without its message', async (_, objection) => {
    const t = await start({ forks });
    t.model.otherwise = (request) => (seen(request).includes('Question 1') ? objection() : '{"total": 3}');
    const output = z.object({ total: z.number() });
    await expect(t.host.ask('ada', 'Question 1', { output })).rejects.toThrow('would not take the message');
    expect(await t.host.ask('ada', 'Question 2', { output })).toEqual({ total: 3 });
  });

  test('an ask is answered when a refusal has hidden only a tool result', async () => {
    const t = await start({ forks, tools: [look()] });
    t.model.script(call('look'), refusal(), echo);
    expect(await t.host.ask('ada', 'Question 1')).toBe('Answer 1.');
  });

  test.each([true, false])('asks in line get their own answers after a reload to forks: %s', async (next) => {
    const t = await start({ forks });
    const reload = async (request) => {
      await t.host.updateAgent('ada', { model: t.model, forks: next, system: 'otters' });
      return echo(request);
    };
    t.model.script(reload, echo, echo);
    const answers = await Promise.all([1, 2, 3].map((n) => t.host.ask('ada', `Question ${n}`)));
    expect(answers).toEqual(['Answer 1.', 'Answer 2.', 'Answer 3.']);
    expect(t.model.requests.map(({ system }) => system.includes('otters'))).toEqual([false, true, true]);
  });

  test('asks in line are rejected when their agent is removed', async () => {
    const t = await start({ forks });
    t.model.script(stalled());
    const asks = [1, 2].map((n) => t.host.ask('ada', `Question ${n}`).catch(String));
    await t.model.requested(1);
    const removed = t.host.removeAgent('ada');
    await t.clock.advance(120_000);
    await removed;
    expect(await Promise.all(asks)).toEqual([
      expect.stringMatching(/removed/),
      expect.stringMatching(/No agent "ada"/),
    ]);
  });

  test('a crash leaves a post that was under way as an unconfirmed draft, and sends the one behind it', async () => {
    const t = await start({ forks });
    const held = t.room.holdNextPublish();
    for (const text of ['First.', 'Second.']) void t.host.post('ada', text, { to: '#general' });
    await held.reached;
    await t.settle();
    await t.crash();
    await t.restart();
    await t.idle();
    expect(await t.host.drafts()).toMatchObject([{ text: 'First.', state: 'unconfirmed' }]);
    expect([t.room.lines, t.model.requests]).toEqual([['general: Second.'], []]);
  });

  test("an ask says so when another person's erasure interrupts it", async () => {
    const t = await start({ forks });
    t.model.script('Noted.', stalled(), 'Late.');
    await t.host.ask('ada', 'Hello.', { person: { id: 'web/1' } });
    const asked = t.host.ask('ada', 'Hello.', { person: { id: 'web/2' } }).catch(String);
    await t.model.requested(2);
    await t.host.forget({ person: 'web/1' });
    expect(await asked).toMatch(/An erasure interrupted/);
  });

  test('post sends the very words once, tells the model, and keeps as a draft what fails', async () => {
    const t = await start({ forks });
    const receipt = await t.host.post('ada', 'Deployed <v2>.', { to: '#general', threadId: 't1' });
    expect([receipt.outcome, t.room.lines, t.model.requests]).toEqual([
      'delivered',
      ['general/t1: Deployed <v2>.'],
      [],
    ]);
    t.model.script('Yes.');
    await t.room.mention('general', 'Really?', { thread: 't1' });
    await t.idle();
    expect(seen(t.model.requests)).toContain('has sent this in your name');

    t.room.failNextPublish('error');
    expect((await t.host.post('ada', 'Lost?', { to: '#general' })).outcome).not.toBe('delivered');
    expect(await t.host.drafts()).toMatchObject([{ text: 'Lost?' }]);
    await expect(t.host.post('ada', 'Hi.', { to: '#nowhere' })).rejects.toThrow(Refused);
  });

  test('wake starts a turn that speaks in the conversation', async () => {
    const t = await start({ forks });
    t.model.script('The build is red.');
    await t.host.wake('ada', 'Build 7 failed.', { to: '#general', threadId: 't1' });
    await t.idle();
    expect(t.room.lines).toEqual(['general/t1: The build is red.']);
    expect(seen(t.model.requests)).toContain('Build 7 failed.');
  });

  test('history gives every entry once, in pages, with whole texts and files', async () => {
    const t = await start({ forks, tools: [look()] });
    const long = 'word '.repeat(5000);
    t.model.script(call('look'), 'One.', 'Two.');
    await t.host.ask('ada', long, {
      attachments: [{ mimeType: 'application/pdf', name: 'a.pdf', data: Buffer.from('%PDF-1.7') }],
    });
    await t.host.ask('ada', 'Again.');
    await t.restart();
    const [{ agent, turns }] = await t.host.conversations('ada');
    const entries = [];
    for (let page; (page = await t.host.history(agent, { limit: 2, before: entries.at(-1)?.id })).length > 0;)
      entries.push(...page);
    expect([turns, entries]).toEqual([2, await t.host.history(agent)]);
    expect(entries.map(({ role }) => role).reverse()).toEqual([
      'user',
      'assistant',
      'tool',
      'assistant',
      'user',
      'assistant',
    ]);
    expect(entries.at(-1).messages[0].content).toEqual([
      { type: 'text', text: long },
      { type: 'file', mimeType: 'application/pdf', name: 'a.pdf', data: btoa('%PDF-1.7') },
    ]);
  });
});

test('conversations come in pages, without ephemeral runs', async () => {
  const t = await start();
  t.model.script('A.', 'B.', 'C.', 'D.');
  for (const surface of ['a', 'b', 'c']) await t.host.ask('ada', 'Hello.', { surface });
  await t.host.run('ada', 'Hello.');
  const first = await t.host.conversations('ada', { limit: 2 });
  const rest = await t.host.conversations('ada', { after: first.at(-1).agent });
  expect([first, rest].map((page) => page.map(({ conversation }) => conversation.channelId))).toEqual([
    ['a', 'b'],
    ['c'],
  ]);
});

describe.each(['ask', 'run'])('%s', (method) => {
  const output = z.object({ total: z.number() });

  test('gives a typed answer from the last round, and asks once more for one that does not fit', async () => {
    const t = await start({ tools: [look()] });
    t.model.script(['Looking.', call('look')], '{"total": "many"}', '```json\n{"total": 3}\n```', 'No.', 'Never.');
    expect(await t.host[method]('ada', 'Count.', { output })).toEqual({ total: 3 });
    expect(seen(t.model.requests[2])).toContain('expected number');
    const failure = await t.host[method]('ada', 'Count.', { output }).catch((error) => error);
    expect([failure instanceof UnfitAnswer, failure.said]).toEqual([true, 'Never.']);
  });

  test('speaks for the person that it names, and shows the model an attachment', async () => {
    const ran = [];
    const t = await start({
      tools: [look((_, { people }) => ran.push(people))],
      toolRules: [{ tools: ['look'], onlyFor: ['web/1'] }],
    });
    t.model.script(call('look'), 'Done.', call('look'), 'Refused.');
    const attachments = [{ mimeType: 'text/plain', name: 'note.txt', data: btoa('the blue door') }];
    await t.host[method]('ada', 'Look.', { person: { id: 'web/1', name: 'Ivo' }, attachments });
    await t.host[method]('ada', 'Look.', { person: { id: 'web/2' } });
    expect(ran).toEqual([['web/1']]);
    expect(seen(t.model.requests[0])).toMatch(/Ivo.*the blue door/);
  });

  test.each([
    [{ singal: 1 }, /singal/],
    [{ signal: {} }, /signal: expected an AbortSignal/],
    [{ person: { id: 'operator' } }, /person.id: expected an id/],
    [{ attachments: [{ mimeType: 'image/png', data: 'not base64!' }] }, /attachments\[0\].data/],
    [{ attachments: [{ mimeType: 'image/png', data: 5 }] }, /attachments\[0\].data/],
    [{ attachments: [{ mimeType: 'image/png', data: null }] }, /attachments\[0\].data/],
    [{ attachments: [{ mimeType: 'image/png', data: new Uint8Array(46 * 2 ** 20) }] }, /attachments: .*60 MiB/],
    [{ attachments: Array(1001).fill({ mimeType: 'text/plain', data: 'YQ==' }) }, /attachments: .*1,000/],
    [{ output: {} }, /output: expected a zod/],
    [{ output: z.date() }, /output: .*Date/],
  ])('refuses options that are wrong, %#', async (options, message) => {
    const t = await start();
    await expect(t.host[method]('ada', 'Hello.', options)).rejects.toThrow(message);
    expect(t.model.requests).toEqual([]);
  });
});

const hello = () => new Uint8Array(Buffer.from('..hello!')).buffer;

test.each(
  [
    ['text/plain', new DataView(hello(), 2), /> hello!/],
    ['text/plain', new Uint16Array(hello(), 2), /> hello!/],
    ['Application/JSON; charset=utf-8', btoa('hello!'), /> hello!/],
    ['audio/wav', btoa('hello!'), /not shown: a, audio\/wav/],
    ['application/pdf', 'A'.repeat(16 * 2 ** 20), /not shown: a, application\/pdf/],
  ].map(([mimeType, data, shown]) => ({ mimeType, data, shown })),
)('an attachment of type $mimeType is shown or named, %#', async ({ mimeType, data, shown }) => {
  const t = await start();
  t.model.script('Seen.');
  await t.host.ask('ada', 'Look.', { attachments: [{ mimeType, data, name: 'a' }] });
  expect(t.model.requests[0].text).toMatch(shown);
});

test('wakes from inside tools end with their chain', async () => {
  let count = 0;
  const t = await start({ tools: [look(() => t.host.wake('ada', 'Again.', { surface: `s${++count}` }))] });
  t.model.otherwise = ({ results }) => (results.length === 0 && count < 30 ? call('look') : 'Done.');
  await t.host.ask('ada', 'Begin.');
  await t.idle();
  expect(count).toBe(17);
});

test('a wake on a surface takes no thread', async () => {
  const t = await start();
  await expect(t.host.wake('ada', 'Hi.', { surface: 'a', threadId: 't' })).rejects.toThrow('no threads');
});

test('a person who asked through the library can be forgotten', async () => {
  const t = await start();
  t.model.script('Noted.', 'Hello.');
  await t.host.ask('ada', 'My secret is plum.', { person: { id: 'web/1', name: 'Ivo' } });
  await t.host.forget({ person: 'web/1' });
  await t.host.ask('ada', 'Hello.');
  expect(seen([t.model.requests[1], await t.db.iterator().all()])).not.toMatch(/plum|Ivo|web\/1/);
});
