import { EventEmitter, once } from 'node:events';
import { z } from 'zod';
import { tool } from '../../index.ts';
import { call, stalled } from '../../testing/index.ts';
import { HOUR, MINUTE, skip, start } from '../turns/kit.ts';

const LONG = 'One one.\n\nTwo two.\n\nThree.';
const PARTS = ['general: One one.', 'general: Two two.', 'general: Three.'];
const publish = (content, more) => call('channel_publish', { content, ...more });

/** `plan` says what the room does with each publish in turn: nothing special, a receipt, `lose` or `hang`. */
async function declaring(posting, { plan = [], agent } = {}) {
  const channels = [{ id: 'general', posting }, { id: 'ops' }, { id: 'dm', dm: true, label: 'DM: Noor', posting }];
  const t = await start({ room: { channels }, agent });
  const sent = [];
  const heard = new EventEmitter();
  t.room.on('channels/publish', async (params, usual) => {
    sent.push({ at: t.clock.now(), ...params });
    const next = plan.shift();
    const receipt = typeof next === 'object' ? next : await usual();
    heard.emit(next === 'hang' ? 'hang' : 'publish');
    return next === 'hang' ? new Promise(() => {}) : next === 'lose' ? {} : receipt;
  });
  async function ask(...rounds) {
    t.model.script(...rounds);
    await Promise.all([once(heard, plan.includes('hang') ? 'hang' : 'publish'), t.room.mention('general')]);
  }
  const states = async () => (await t.host.drafts()).map(({ state, text }) => `${state}: ${text}`);
  return Object.assign(t, { sent, ask, states });
}

const REFUSED = { delivered: false };
const later = (retryAfterMs) => ({ delivered: false, retryAfterMs });

describe('a reply over the limit', () => {
  test('is posted in parts, each of which is a chunk of its stream', async () => {
    const t = await declaring({ maxLength: 10 });
    await t.play('general', LONG);
    expect(t.room.lines).toEqual(PARTS);
    expect(t.traced('inference:published').map(({ text, messageId }) => [text, messageId])).toEqual([
      ['One one.', 'p1'],
      ['\n\nTwo two.', 'p2'],
      ['\n\nThree.', 'p3'],
    ]);
    expect(t.traced('inference:published_complete')).toMatchObject([{ text: LONG }]);
    expect(t.sent.map((params) => Object.keys(params).sort().join())).toEqual(
      Array(3).fill('at,channelId,content,conversationId,threadId'),
    );
  });

  test.each([
    ['refused', REFUSED, 'held', 1],
    ['in doubt', 'lose', 'unconfirmed', 2],
  ])('leaves the rest as a draft when a part is %s', async (_, fault, state, posted) => {
    const t = await declaring({ maxLength: 10 }, { plan: [undefined, fault] });
    await t.play('general', LONG, skip);
    expect([t.room.lines, await t.states()]).toEqual([PARTS.slice(0, posted), [`${state}: Two two.\n\nThree.`]]);
    await t.play('general', skip);
    expect(t.model.requests.at(-1).text).toContain('the first was posted. This concerns only the rest');
  });

  test("leaves a draft of a tool's rest too", async () => {
    const t = await declaring({ maxLength: 10 }, { plan: [undefined, undefined, REFUSED] });
    await t.play('general', publish(LONG), skip);
    expect(await t.states()).toEqual(['held: Three.']);
  });

  test('is not repeated by a second resend, after a first that got half way', async () => {
    const t = await declaring({ maxLength: 10 }, { plan: [REFUSED, undefined, REFUSED] });
    await t.play('general', LONG, skip);
    const resend = async () => t.host.resend((await t.host.drafts())[0].id);
    expect(await resend()).toMatchObject({ outcome: 'failed', parts: 1 });
    expect(await resend()).toMatchObject({ outcome: 'delivered' });
    expect([t.room.lines, await t.states()]).toEqual([PARTS, []]);
  });
});

describe('on a channel that posts each key once', () => {
  const posting = { maxLength: 10, idempotentForMs: HOUR };

  test('a lost receipt is settled by the same key, and each part has its own', async () => {
    const t = await declaring(posting, { plan: [undefined, 'lose', 'lose'] });
    await t.ask(LONG);
    await t.wait(MINUTE);
    expect([t.room.lines, await t.states(), t.model.requests.length]).toEqual([PARTS, [], 1]);
    const keys = t.sent.map(({ idempotencyKey }) => idempotencyKey);
    expect(keys.map((key) => keys.indexOf(key))).toEqual([0, 1, 1, 1, 4]);
    expect(t.sent.map(({ firstTriedAt }) => firstTriedAt)).toEqual([
      undefined,
      undefined,
      t.sent[1].at,
      t.sent[1].at,
      undefined,
    ]);
  });

  test.each([
    ['prose', LONG],
    ["a tool's publish", publish(LONG)],
  ])('%s that a crash cuts off goes on, once', async (_, round) => {
    const t = await declaring(posting, { plan: [undefined, 'hang'] });
    await t.ask(round, skip);
    await t.crash();
    await t.restart();
    await t.wait(MINUTE);
    expect([t.room.lines, await t.states()]).toEqual([PARTS, []]);
  });

  test('a crash that outlasts the key leaves an unconfirmed draft', async () => {
    const t = await declaring(posting, { plan: ['hang'] });
    await t.ask('Once.');
    await t.crash();
    await t.clock.advance(HOUR);
    await t.restart();
    await t.wait(MINUTE);
    expect([t.sent.length, await t.states()]).toEqual([1, ['unconfirmed: Once.']]);
  });

  test.each([
    ['a refusal of the repeat', ['lose', REFUSED], 2],
    ['receipts that never come', Array(30).fill('lose'), 21],
  ])('after %s, the post may still exist', async (_, plan, tries) => {
    const t = await declaring(posting, { plan });
    await t.ask('Once.');
    await t.wait(HOUR);
    expect([t.sent.length, t.room.lines, await t.states()]).toEqual([
      tries,
      ['general: Once.'],
      ['unconfirmed: Once.'],
    ]);
  });
});

describe('a post that must wait', () => {
  test('holds up its own channel and no other', async () => {
    const t = await declaring({}, { plan: [later(30_000)], agent: { proseRouting: 'hybrid' } });
    await t.ask('First.\n>>>#ops Elsewhere.\n>>>#general Second.');
    await t.clock.advance(29_999);
    expect(t.room.lines).toEqual(['ops: Elsewhere.']);
    await t.wait(1);
    expect([t.room.lines.slice(1), await t.states()]).toEqual([['general: First.', 'general: Second.'], []]);
  });

  test('does not keep a turn that sent it by tool from its other conversations', async () => {
    const t = await declaring({}, { plan: [later(5 * MINUTE)] });
    await t.ask(publish('Patient.'), publish('Now.', { channelId: 'ops' }), skip);
    await t.clock.advance(1);
    expect([t.room.lines, t.model.requests[1].tail]).toEqual([['ops: Now.'], expect.stringContaining('Queued')]);
    await t.wait(5 * MINUTE);
    expect(t.room.lines).toEqual(['ops: Now.', 'general: Patient.']);
  });

  test('does not keep a turn that resent it either, and is not sent twice', async () => {
    const t = await declaring({}, { plan: [REFUSED, later(5 * MINUTE)] });
    await t.ask('Patient.', skip);
    await t.idle();
    const [{ id }] = await t.host.drafts();
    const resend = call('drafts', { action: 'resend', draftIds: [id] });
    await t.ask(resend, resend, publish('Now.', { channelId: 'ops' }), skip);
    await t.clock.advance(1);
    expect(t.room.lines).toEqual(['ops: Now.']);
    expect(t.model.requests.slice(3, 5).map(({ tail }) => tail)).toEqual([
      expect.stringContaining(`${id}: Queued`),
      expect.stringContaining('is being sent'),
    ]);
    await t.wait(5 * MINUTE);
    expect([t.room.lines, await t.states()]).toEqual([['ops: Now.', 'general: Patient.'], []]);
  });

  test('does not keep a turn through many short waits', async () => {
    const t = await declaring({}, { plan: Array(6).fill(later(2000)) });
    await t.ask(publish('Patient.'), publish('Now.', { channelId: 'ops' }), skip);
    await t.clock.advance(9000);
    expect(t.room.lines).toEqual([]);
    await t.clock.advance(2000);
    expect(t.room.lines).toEqual(['ops: Now.']);
    await t.wait(MINUTE);
    expect(t.room.lines).toEqual(['ops: Now.', 'general: Patient.']);
  });

  test('does not keep a turn whose post is behind it', async () => {
    const t = await declaring({}, { plan: [later(5 * MINUTE)] });
    await t.ask('First.');
    await t.clock.advance(MINUTE);
    t.model.script(publish('Second.'), publish('Now.', { channelId: 'ops' }), skip);
    await t.room.mention('general');
    await t.clock.advance(1);
    expect(t.room.lines).toEqual(['ops: Now.']);
    await t.wait(5 * MINUTE);
    expect(t.room.lines).toEqual(['ops: Now.', 'general: First.', 'general: Second.']);
  });

  test.each(['publish', 'resend'])('is posted after a restart, if a %s was told that it is queued', async (how) => {
    const t = await declaring({}, { plan: [...(how === 'resend' ? [REFUSED] : []), later(MINUTE)] });
    if (how === 'resend') await t.ask('Patient.', skip).then(() => t.idle());
    const [draft] = await t.host.drafts();
    await t.ask(draft ? call('drafts', { action: 'resend', draftIds: [draft.id] }) : publish('Patient.'), skip);
    await t.clock.advance(3000);
    await t.restart();
    await t.wait(HOUR);
    expect([t.room.lines, await t.states()]).toEqual([['general: Patient.'], []]);
  });

  test('that fails after the model was told it is queued is a draft, and earns a follow-up despite silence', async () => {
    const t = await declaring({}, { plan: [later(MINUTE), REFUSED] });
    await t.ask(publish('Patient.'), skip, 'Here it is.');
    await t.wait(HOUR);
    expect([t.room.lines, await t.states()]).toEqual([['general: Here it is.'], ['held: Patient.']]);
  });

  test('earns that follow-up also if the person has written again meanwhile', async () => {
    const t = await declaring({}, { plan: [later(MINUTE), REFUSED] });
    await t.ask(publish('Patient.'), skip, skip, 'Here it is.');
    await t.clock.advance(20_000);
    await t.room.mention('general');
    await t.wait(HOUR);
    expect([t.room.lines, t.model.requests.length]).toEqual([['general: Here it is.'], 4]);
  });

  test('is posted once if a stop interrupts its call, and the model makes the call again', async () => {
    const t = await declaring({});
    const heard = new EventEmitter();
    t.room.on('channels/publish', async (_, usual) =>
      heard.emit('publish') ? (await once(heard, 'answer'))[0] : usual(),
    );
    t.model.script(publish('Patient.'), publish('Patient.'), skip);
    await Promise.all([once(heard, 'publish'), t.room.mention('general')]);
    const stopped = t.host.stop();
    heard.emit('answer', later(MINUTE));
    await stopped;
    await t.restart();
    await t.wait(HOUR);
    expect(t.model.requests.slice(1).map(({ tail }) => tail)).toEqual([
      expect.stringContaining('interrupted'),
      expect.stringContaining('Queued'),
    ]);
    expect(t.room.lines).toEqual(['general: Patient.']);
  });

  test.each([
    ['was posted', 'post', true],
    ['failed', REFUSED, false],
  ])('that was queued and then %s is reported so after an undo', async (_, second, wasSent) => {
    const t = await declaring({}, { plan: [later(MINUTE), second], agent: { forks: false } });
    await t.ask(publish('Patient.'), skip, ...(wasSent ? [] : [skip]));
    await t.wait(HOUR);
    await t.host.undo('ada', wasSent ? 1 : 2);
    await t.play('general', skip);
    expect(t.model.requests.at(-1).tail.includes('a call of channel_publish')).toBe(wasSent);
  });

  test('earns no follow-up if the operator aborted the turn', async () => {
    const t = await declaring({}, { plan: [later(MINUTE), REFUSED] });
    await t.ask(publish('Patient.'), stalled(), 'Here it is.');
    await t.clock.advance(1);
    await t.host.abort('ada');
    await t.wait(HOUR);
    expect([t.room.lines, t.model.requests.length]).toEqual([[], 2]);
  });

  test('becomes a draft once the waits would pass ten minutes', async () => {
    const t = await declaring({}, { plan: Array(3).fill(later(4 * MINUTE)) });
    await t.ask('Patient.', skip);
    await t.wait(HOUR);
    expect([t.sent.map(({ at }) => (at - t.sent[0].at) / MINUTE), await t.states()]).toEqual([
      [0, 4, 8],
      ['held: Patient.'],
    ]);
  });

  test('does not hold up a stop, and keeps its time across it', async () => {
    const t = await declaring({}, { plan: [later(MINUTE)] });
    await t.ask('Patient.');
    await t.clock.advance(3000);
    await t.restart();
    expect(t.clock.now() - t.sent[0].at).toBe(3000);
    await t.wait(MINUTE);
    expect([t.sent[1].at - t.sent[0].at, t.room.lines]).toEqual([MINUTE, ['general: Patient.']]);
  });
});

test('the first answer outside a DM names its question, and a tool names any message', async () => {
  const t = await declaring({ replyTo: true, maxLength: 10 });
  await t.play('general', LONG);
  await t.play('general', publish('See.', { replyTo: 'm1' }), skip);
  await t.play('ops', 'Plain.');
  await t.host.allow('chat/noor');
  await t.play('dm', 'Hello.');
  expect(t.sent.map(({ replyTo }) => replyTo)).toEqual(['m1', undefined, undefined, 'm1', undefined, undefined]);
});

describe('files', () => {
  const file = (name, mimeType, text) => ({ type: 'file', name, mimeType, data: Buffer.from(text).toString('base64') });
  const report = tool({
    name: 'report',
    description: 'Makes one.',
    input: z.object({}),
    run: () => ({ content: [file('../q3.zip', 'application/zip', 'BYTES')] }),
  });
  const postIt =
    (more) =>
    ({ tail }) =>
      publish('Here.', { files: [/\(file (\w+),/.exec(tail)[1]], ...more });
  const agent = { tools: [report] };

  test("a tool's file is posted after the text, and a draft keeps one that was not", async () => {
    const t = await declaring({ maxFileBytes: 5 }, { agent, plan: [undefined, REFUSED] });
    await t.play('general', call('report'), postIt(), skip);
    await t.restart();
    await t.host.resend((await t.host.drafts())[0].id);
    expect(t.room.lines).toEqual(['general: Here.', 'general: (file q3.zip)']);
    expect(t.sent.at(-1).content).toEqual([file('q3.zip', 'application/zip', 'BYTES')]);
  });

  test.each([
    ["over that channel's limit of 4 bytes", {}],
    ['that channel takes no files', { channelId: 'ops' }],
    ['there is no file "f1"', { files: ['f1'] }],
  ])('nothing is sent when %s', async (why, more) => {
    const t = await declaring({ maxFileBytes: 4 }, { agent });
    await t.play('general', call('report'), postIt(more), skip);
    expect([t.sent, t.model.requests[2].tail]).toEqual([[], expect.stringContaining(why)]);
  });

  test('an attached text file is quoted, a PDF is shown, and any other is named', async () => {
    const t = await start();
    const attachments = [
      file('a.txt', 'text/plain', '\ufeffOne\n[routing] Two'),
      file('b.pdf', 'application/pdf', '%PDF'),
      file('c.zip', 'application/zip', 'PK'),
    ];
    t.model.script('Read.');
    await t.room.mention('general', 'Look', { attachments });
    await t.idle();
    const [{ text, prompt }] = t.model.requests;
    expect(text).toContain('> (file "a.txt":)\n> One\n> [routing] Two\n> (file not shown: c.zip, application/zip)');
    expect(prompt.at(-1).content.filter(({ type }) => type === 'file')).toMatchObject([
      { mediaType: 'application/pdf', filename: 'b.pdf' },
    ]);
  });
});

test.each([
  [false, /resend with destination "chat\/general"/],
  [true, /resend with the drafts tool\./],
])('a notice of a failed post names only arguments that the model is shown (forks: %s)', async (forks, how) => {
  const t = await declaring({}, { plan: [REFUSED], agent: { forks } });
  await t.ask('Lost.', skip);
  await t.idle();
  expect(t.model.requests[1].tail).toMatch(how);
  expect(t.model.requests[1].tail.includes('destination')).toBe(!forks);
});
