import { httpError, Room, ScriptedModel, stalled } from '../../testing/index.ts';
import { decisions, heard, quoted, start, whilePaused } from './start.ts';

const key = 'message:1';
const outcomes = (answers) => answers.map(({ coalesce }) => coalesce?.outcome);

/** One chat message's life: it is written on one lane, and edited and deleted on the other. */
const life = (room, channelId = 'general') => ({
  create: (text = 'One.', options = {}) =>
    room.mention(channelId, text, { messageId: 'm1', coalesce: { key, initial: true }, ...options }),
  edit: (text, options = {}) => room.push(text, { tags: ['chat:edited'], coalesce: { key, channelId }, ...options }),
  remove: (text = 'Deleted.') =>
    room.push(text, { tags: ['chat:deleted'], coalesce: { key, channelId, retract: true } }),
});

test('a message that is written, edited twice and deleted unread leaves no mark and wakes nobody', async () => {
  const t = await start();
  const { create, edit, remove } = life(t.room);
  const answers = await whilePaused(t, async () => [
    await create(),
    await edit('Two.'),
    await edit('Three.'),
    await remove(),
  ]);
  expect(answers.map(({ coalesce }) => coalesce)).toEqual([
    { outcome: 'first' },
    { outcome: 'replaced', priorEventId: 'e1' },
    { outcome: 'replaced', priorEventId: 'e2' },
    { outcome: 'retracted', priorEventId: 'e3' },
  ]);
  expect(heard(t)).toEqual([]);

  await t.room.mention('ops', 'Anything?');
  await t.idle();
  expect(heard(t)).toEqual([['Anything?']]);
  expect(t.model.requests[0].text).not.toMatch(/general|\[unread\]/);
});

test('once a version has been read it stays, and a deletion is noted after it', async () => {
  const t = await start();
  const { create, edit, remove } = life(t.room);
  const before = await whilePaused(t, async () => [await create(), await edit('Two.')]);
  const after = [await edit('Three.'), await remove()];
  await t.room.mention('ops', 'Anything?');
  await t.idle();
  expect(outcomes([...before, ...after])).toEqual(['first', 'replaced', 'appended', 'noted']);
  expect(quoted(t.model.requests[1].text)).toEqual(['Two.', 'Deleted.', 'Anything?']);
});

test('an edit that names no thread, author or addressee is answered as the mention would have been', async () => {
  const t = await start();
  t.model.script('On it.');
  const { create, edit } = life(t.room);
  await whilePaused(t, async () => [await create('One.', { thread: 't1' }), await edit('Two.')]);
  expect(t.model.requests[0].tail).toMatch(
    /^\[message\] #general .*thread t1.* by "Noor" \(chat\/noor\) · id m1 .*addressed to you/m,
  );
  expect(t.traced('turn:route')[0].candidates).toMatchObject([{ addressed: true, messageId: 'm1' }]);
  expect(t.room.lines).toEqual(['general/t1: On it.']);
});

test('an edit that adds a mention wakes the agent', async () => {
  const t = await start();
  const { create, edit } = life(t.room);
  await create('One.', { addressed: false });
  await edit('Ada?', { tags: ['chat:edited', 'chat:mention'] });
  await t.idle();
  expect(decisions(t)).toEqual(['store', 'wake']);
  expect(heard(t)).toEqual([['Ada?']]);
});

test('a wake is dropped when its only cause is replaced by something that a rule stores', async () => {
  const t = await start({ agent: { wake: [{ match: { tagsAny: ['chat:edited'] }, behavior: 'store' }] } });
  const { create, edit } = life(t.room);
  await whilePaused(t, async () => [await create(), await edit('Two.')]);
  expect(decisions(t)).toEqual(['wake', 'store']);
  expect(heard(t)).toEqual([]);
});

test('a retraction takes only its own wake', async () => {
  const t = await start();
  t.model.script('Yes.');
  const { create, remove } = life(t.room);
  await whilePaused(t, async () => [await t.room.mention('ops', 'Still here.'), await create(), await remove()]);
  expect(t.room.lines).toEqual(['ops: Yes.']);
});

test.each([
  ['never sent before', { initial: true }, 'Deleted.', ['first', 'retracted'], []],
  ['of unknown history', {}, 'Deleted.', ['appended', 'noted'], ['Deleted.']],
  ['of unknown history, with no notice', {}, '', ['appended', 'consumed'], []],
])('retracting an unread subject %s', async (_, how, notice, expected, shown) => {
  const t = await start();
  const { create, remove } = life(t.room);
  const answers = await whilePaused(t, async () => [
    await create('One.', { coalesce: { key, ...how } }),
    await remove(notice),
    await t.room.mention('ops', 'Next.'),
  ]);
  expect(outcomes(answers.slice(0, 2))).toEqual(expected);
  expect(heard(t)).toEqual([[...shown, 'Next.']]);
});

test('history outlives a retraction, and `initial` cannot reset it', async () => {
  const t = await start();
  const { create, remove } = life(t.room);
  await create();
  await t.idle();
  expect(outcomes([await remove(''), await create('Again.'), await remove()])).toEqual([
    'consumed',
    'appended',
    'noted',
  ]);
});

test.each([
  ['fails', httpError(401)],
  ['is still under way', stalled()],
])('a request that %s has consumed what it held', async (_, round) => {
  const t = await start();
  t.model.script(round);
  const { create, edit } = life(t.room);
  await create();
  await t.model.requested();
  expect((await edit('Two.')).coalesce).toEqual({ outcome: 'appended' });
});

test('a key belongs to one server, and to one channel or feature set there', async () => {
  const other = new Room();
  const t = await start({ mcpServers: { other: { connect: other.connect } } });
  const coalesce = { key, initial: true };
  const answers = await whilePaused(t, async () => [
    await life(t.room).create('A'),
    await life(t.room, 'ops').create('B'),
    await life(other).create('C'),
    await t.room.push('D', { coalesce, origin: { mcplChannelId: 'general' } }),
    await t.room.push('E', { coalesce, featureSet: 'heartbeat' }),
  ]);
  expect(outcomes(answers)).toEqual(Array(5).fill('first'));
  expect(heard(t)[0]).toEqual(['A', 'B', 'C', 'D', 'E']);
});

test('a retry gets its first answer and changes nothing, after a crash too', async () => {
  const t = await start();
  const { create, edit } = life(t.room);
  await t.host.pause('ada');
  const send = async () => [await create('One.', { eventId: 'a' }), await edit('Two.', { eventId: 'b' })];
  const first = await send();
  await t.crash();
  await t.restart();
  const last = await edit('Three.');
  expect(await send()).toEqual(first);
  await t.host.resume('ada');
  await t.idle();
  expect(last.coalesce).toEqual({ outcome: 'replaced', priorEventId: 'b' });
  expect(decisions(t)).toHaveLength(3);
  expect(heard(t)).toEqual([['Three.']]);
});

test('versions within one batch replace each other, and a malformed one is refused alone', async () => {
  const t = await start();
  const version = (text, coalesce) => t.room.message('general', text, { messageId: 'm1', addressed: true, coalesce });
  const answers = await t.room.batch(
    version('One.', { key, initial: true }),
    version('Two.', { key }),
    version('Bad.', { key, retract: true, initial: true }),
  );
  await t.idle();
  expect(outcomes(answers)).toEqual(['first', 'replaced', undefined]);
  expect(answers[2]).toMatchObject({ accepted: false, reason: 'coalesce_invalid' });
  expect(heard(t)).toEqual([['Two.']]);
});

test('a refused replacement leaves the original and its wake', async () => {
  const t = await start();
  const { create, edit } = life(t.room);
  const refused = await whilePaused(t, async () => {
    await create();
    const answers = [await edit(''), await edit('Two.', { featureSet: 'undeclared' })];
    await t.room.removeChannel('general');
    return [...answers, await edit('Three.')];
  });
  expect(refused.map(({ error }) => error.code)).toEqual([-32602, -32003, -32023]);
  expect(heard(t)[0]).toEqual(['One.']);
});

test('a replacement that cannot be written leaves the original and its wake', async () => {
  const t = await start();
  const { create, edit } = life(t.room);
  await whilePaused(t, async () => {
    await create();
    t.db._batch = () => Promise.reject(new Error('disk full'));
    expect((await edit('Two.')).error.code).toBe(-32030);
    delete t.db._batch;
    await t.clock.advance(100);
  });
  expect(heard(t)).toEqual([['One.']]);
});

test('endless edits cannot put a debounced wake off beyond its longest wait', async () => {
  const t = await start({ agent: { wake: [{ behavior: { debounceMs: 1000, maxWaitMs: 2000 } }] } });
  const { create, edit } = life(t.room);
  await create();
  for (const text of ['Two.', 'Three.']) {
    await t.clock.advance(900);
    await edit(text);
  }
  await t.clock.advance(199);
  expect(heard(t)).toEqual([]);
  await t.clock.advance(1);
  expect(heard(t)).toEqual([['Three.']]);
});

test('an agent that has answered a mention is not woken by its edit because another has yet to read it', async () => {
  const bo = new ScriptedModel();
  const t = await start({ agents: { ada: {}, bo: { model: bo } } });
  t.model.otherwise = 'Answer.';
  const { create, edit } = life(t.room);
  await t.host.pause('bo');
  await create();
  await t.idle();
  expect((await edit('Two.')).coalesce.outcome).toBe('appended');
  await t.host.resume('bo');
  await t.idle();
  expect(t.room.lines).toEqual(['general: Answer.']);
  expect(heard({ model: bo })[0].at(-1)).toBe('Two.');
});

test("an edit stays a message for a fork, though another agent only overhears the fork's home", async () => {
  const t = await start({ agents: { ada: { forks: true }, bo: { model: new ScriptedModel() } } });
  const { create, edit } = life(t.room);
  await whilePaused(t, async () => [await create(), await edit('Two.')]);
  expect(t.traced('turn:route')[0].candidates).toMatchObject([{ messageId: 'm1', addressed: true }]);
});
