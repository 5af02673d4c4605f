import { call, rpcError, ScriptedModel } from '../../testing/index.ts';
import { heard, start, whilePaused } from './start.ts';

const key = 'sheet:1';
const content = (text) => ({ content: text ? [{ type: 'text', text }] : [] });
const notice = ({ room }, fallback = 'Fallback.', more = {}) =>
  room.push(fallback, { tags: ['chat:addressed'], coalesce: { key, deferred: true, ...more } });

/** Leaves each render unanswered until the test answers it. */
function holdRenders({ room }) {
  const answers = [];
  room.on('push/render', () => new Promise((resolve) => answers.push((text) => resolve(content(text)))));
  return async (nth = 1) => {
    await room.until(() => room.sent('push/render').length >= nth);
    return answers[nth - 1];
  };
}

test('notices make one batch, which is rendered only when it is about to be read', async () => {
  const t = await start();
  t.room.on('push/render', () => content('Two cells changed.'));
  const answers = await whilePaused(t, async () => {
    const sent = [await notice(t, 'Fallback.', { data: { cell: 'secret' } }), await notice(t)];
    expect(t.room.sent('push/render')).toEqual([]);
    return sent;
  });
  const timestamp = new Date(t.clock.now()).toISOString();
  expect(answers.map(({ coalesce }) => coalesce.outcome)).toEqual(['first', 'replaced']);
  expect(t.room.sent('push/render')).toEqual([
    {
      featureSet: 'chat.messaging',
      key,
      eventId: 'e2',
      dropped: 0,
      notices: [
        { eventId: 'e1', timestamp, data: { cell: 'secret' } },
        { eventId: 'e2', timestamp },
      ],
    },
  ]);
  expect(heard(t)).toEqual([['Two cells changed.']]);
  expect(t.model.requests[0].text).not.toContain('secret');
});

test('a batch keeps its 64 newest notices and counts the rest', async () => {
  const t = await start();
  t.room.on('push/render', () => content('Changed.'));
  await whilePaused(t, () => Promise.all(Array.from({ length: 66 }, () => notice(t, 'F', { channelId: 'ops' }))));
  const [{ notices, ...rest }] = t.room.sent('push/render');
  expect(rest).toMatchObject({ dropped: 2, eventId: 'e66', channelId: 'ops' });
  expect([notices.length, notices[0].eventId]).toEqual([64, 'e3']);
});

test('an empty rendering stores nothing, and no model is run for it', async () => {
  const t = await start();
  t.room.on('push/render', () => content(''));
  await notice(t);
  await t.idle();
  expect(t.room.sent('push/render')).toHaveLength(1);
  expect(heard(t)).toEqual([]);
});

test.each([
  ['an error', () => Promise.reject(rpcError(-32603, 'No.'))],
  ['bad content', () => ({ content: [{ type: 'text' }] })],
  ['a lost connection', (room) => room.disconnect()],
])('the newest fallback stands in after %s', async (_, render) => {
  const t = await start();
  t.room.on('push/render', () => render(t.room));
  await whilePaused(t, async () => [await notice(t, 'Old.'), await notice(t, 'New.')]);
  expect(heard(t)).toEqual([['New.']]);
});

test('no model is run for a failed render that has no fallback', async () => {
  const t = await start();
  await notice(t, '');
  await t.idle();
  expect(heard(t)).toEqual([]);
});

test('batches are rendered side by side for 5 s at most, and a late answer is discarded', async () => {
  const t = await start();
  const render = holdRenders(t);
  await t.host.pause('ada');
  await notice(t, 'Slow.');
  await notice(t, 'Quick.', { key: 'sheet:2' });
  await t.host.resume('ada');
  (await render(2))('Rendered.');
  await t.clock.advance(4999);
  expect(heard(t)).toEqual([]);
  await t.clock.advance(1);
  (await render(1))('Late.');
  await t.room.mention('ops', 'Next.');
  await t.idle();
  expect(heard(t)).toEqual([['Slow.', 'Rendered.'], ['Next.']]);
});

test.each([
  ['something', 'First.', [['First.'], ['Second.']]],
  ['nothing', '', [['Second.']]],
])('a notice during a render that yields %s is a new batch, with its own wake', async (_, first, expected) => {
  const t = await start();
  const render = holdRenders(t);
  await notice(t);
  const answer = await render();
  expect((await notice(t)).coalesce).toEqual({ outcome: 'first' });
  t.room.on('push/render', () => content('Second.'));
  answer(first);
  await t.idle();
  expect(heard(t)).toEqual(expected);
});

test.each([
  ['a plain event', 'Plain.', {}, 'replaced', [['Plain.']]],
  ['a retraction', '', { retract: true }, 'retracted', []],
])('%s during a render cancels it, and the batch behind it', async (_, text, how, outcome, expected) => {
  const t = await start();
  const render = holdRenders(t);
  await notice(t, 'Fallback.', { initial: true });
  const answer = await render();
  await notice(t);
  expect((await t.room.push(text, { coalesce: { key, ...how } })).coalesce.outcome).toBe(outcome);
  answer('Stale.');
  await t.idle();
  expect(heard(t)).toEqual(expected);
  expect(t.room.sent('push/render')).toHaveLength(1);
});

test('a plain event replaces a waiting batch, though the batch before it has been read', async () => {
  const t = await start();
  const render = holdRenders(t);
  t.model.script(() => t.host.pause('ada').then(() => []));
  await notice(t);
  const answer = await render();
  await notice(t);
  answer('First.');
  await t.idle();
  const { coalesce } = await t.room.push('Plain.', { coalesce: { key } });
  expect(coalesce).toEqual({ outcome: 'replaced', priorEventId: 'e2' });
});

test('a notice takes the place of an unread plain event', async () => {
  const t = await start();
  t.room.on('push/render', () => content('Rendered.'));
  const [, answer] = await whilePaused(t, async () => [
    await t.room.push('Plain.', { coalesce: { key } }),
    await notice(t),
  ]);
  expect(answer.coalesce).toEqual({ outcome: 'replaced', priorEventId: 'e1' });
  expect(heard(t)).toEqual([['Rendered.']]);
});

test('a batch that arrives in mid-turn is rendered at the next tool boundary', async () => {
  const t = await start();
  t.room.on('push/render', () => content('Rendered.'));
  t.model.script(() => notice(t).then(() => call('think')));
  await t.room.mention('ops', 'Go.');
  await t.idle();
  expect(heard(t)).toEqual([['Go.'], ['Rendered.']]);
});

test('a batch whose channel has gone is dropped without a render', async () => {
  const t = await start();
  await whilePaused(t, async () => [await notice(t, 'F', { channelId: 'ops' }), await t.room.removeChannel('ops')]);
  expect([t.room.sent('push/render'), heard(t)]).toEqual([[], []]);
});

test('a batch whose channel goes during its render stores neither result nor fallback', async () => {
  const t = await start();
  t.room.on('push/render', () => t.room.removeChannel('ops').then(() => content('Rendered.')));
  await notice(t, 'Fallback.', { channelId: 'ops' });
  await t.idle();
  expect(heard(t)).toEqual([]);
});

test.each(['crash', 'restart'])('a render that a %s cuts off is not repeated: its fallback is shown', async (end) => {
  const t = await start();
  const render = holdRenders(t);
  await notice(t);
  await render();
  if (end === 'crash') await t.crash();
  await t.restart();
  await t.idle();
  expect(t.room.sent('push/render')).toHaveLength(1);
  expect(heard(t)).toEqual([['Fallback.']]);
});

test('one render serves every agent, and what one has read stays for the others', async () => {
  const bo = new ScriptedModel();
  const t = await start({ agents: { ada: {}, bo: { model: bo } } });
  t.room.on('push/render', ({ eventId }) => content(`Changes up to ${eventId}.`));
  await t.host.pause('bo');
  for (let n = 0; n < 2; n++) {
    await notice(t);
    await t.idle();
  }
  await t.host.resume('bo');
  await t.idle();
  expect(t.room.sent('push/render')).toHaveLength(2);
  expect(heard({ model: bo })).toEqual([['Changes up to e1.', 'Changes up to e2.']]);
});
