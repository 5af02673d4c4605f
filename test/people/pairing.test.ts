import { execFileSync } from 'node:child_process';
import { describeStatus } from '../../cli/describe-status.ts';
import { allowCommand } from '../../protocol/person.ts';
import { call } from '../../testing/index.ts';
import { DAY, HOUR, startPaired } from './kit.ts';

const DM = 'dm-noor';
const first = (key) => ({ messageId: key, coalesce: { key, initial: true } });
const edit = (key) => ({ messageId: key, tags: ['chat:edited'], coalesce: { key } });
const REACTION = { tags: ['chat:reaction'] };
const deleteWithoutAuthor = (t, key) =>
  t.push('', { tags: ['chat:deleted'], coalesce: { key, channelId: DM, retract: true } });

async function allow(t, who = 'chat/noor') {
  const released = await t.host.allow(who);
  await t.idle();
  return released;
}

describe("a stranger's direct message", () => {
  test('is acknowledged, reported and kept from the model until they are let in, across a crash', async () => {
    const t = await startPaired();
    expect(await t.say(DM, 'Hello?')).toMatchObject({ accepted: true });
    expect(t.room.lines).toEqual([expect.stringMatching(/^dm-noor: .*sayso allow chat\/noor$/)]);
    expect(t.traced('access:requested')).toMatchObject([{ person: 'chat/noor', name: 'Noor', by: 'message' }]);
    await t.crash();
    await t.restart();
    expect(describeStatus(await t.host.status())).toMatch(/Stranger chat\/noor .*1 message.*sayso allow chat\/noor/);
    expect(t.model.requests).toEqual([]);

    t.model.script('Welcome.');
    expect(await allow(t)).toBe(1);
    expect([t.heard(), t.room.lines.at(-1)]).toEqual([['Hello?'], 'dm-noor: Welcome.']);
    expect(await t.host.access()).toEqual({ strangers: [], known: ['chat/noor'] });
    expect([await allow(t), await t.rows('Kept')]).toEqual([0, []]);
  });

  test('is known by its flags when it has no tags, and by push from a closed channel', async () => {
    const t = await startPaired({ room: { channels: [{ id: 'a' }, { id: 'b', dm: true, initiallyOpen: false }] } });
    await t.say('a', 'Flagged', { tags: [], metadata: { isDM: true } });
    await t.say('b', 'Pushed', { author: 'Tam' });
    expect(t.model.requests).toEqual([]);
    expect(t.room.posts.map(({ channelId }) => channelId)).toEqual(['a', 'b']);
  });

  test('gets one line a day, across restarts', async () => {
    const t = await startPaired();
    await t.say(DM, 'One');
    await t.restart();
    await t.pass(DAY - 1);
    await t.say(DM, 'Two');
    expect(t.room.posts).toHaveLength(1);
    await t.pass(1);
    await t.say(DM, 'Three');
    expect([t.room.posts.length, t.traced('access:requested').length]).toEqual([2, 2]);
  });

  test('gets the line at the next message if it was refused, and not if it may have been posted', async () => {
    const t = await startPaired();
    t.room.failNextPublish('refuse');
    t.room.failNextPublish('partial');
    for (const text of ['One', 'Two', 'Three']) await t.say(DM, text);
    expect([t.room.sent('channels/publish').length, t.room.posts.length]).toEqual([2, 1]);
  });

  test('gets the line though a reaction came first', async () => {
    const t = await startPaired();
    await t.say(DM, '👋', { tags: ['chat:dm', 'chat:reaction'] });
    await t.say(DM, 'Hello?');
    expect(t.room.posts).toHaveLength(1);
  });

  test('from a bot gets no line', async () => {
    const t = await startPaired();
    await t.say(DM, 'Beep', { tags: ['chat:dm', 'chat:from-bot'] });
    expect([t.room.posts, t.model.requests, (await t.host.access()).strangers.length]).toEqual([[], [], 1]);
  });

  test('is one of the newest ten, which reactions and edits do not push out', async () => {
    const t = await startPaired();
    const texts = Array.from({ length: 12 }, (_, n) => `Text ${n}`);
    for (const text of texts) await t.say(DM, text, first(text));
    for (const n of [1, 2, 3]) {
      await t.say(DM, '👍', REACTION);
      await t.say(DM, `Edit ${n}`, edit('Text 5'));
    }
    expect([t.model.requests, (await t.rows('Kept')).length]).toEqual([[], 10]);
    expect(await allow(t)).toBe(10);
    expect(t.heard()).toEqual(texts.slice(2).with(3, 'Edit 3'));
  });

  test('is dropped once a hundred other strangers have written since', async () => {
    const t = await startPaired();
    await t.room.batch(...Array.from({ length: 101 }, (_, n) => t.room.message(DM, 'Hi', { author: `u${n}` })));
    await t.idle();
    const { strangers } = await t.host.access();
    expect([strangers.length, strangers[0].person, (await t.rows('Kept')).length]).toEqual([100, 'chat/u1', 100]);
  });

  test('is gone once it is deleted, even by an event that names no author', async () => {
    const t = await startPaired();
    for (const key of ['a', 'b', 'c']) await t.say(DM, `Text ${key}`, first(key));
    await t.say(DM, '', { messageId: 'a', tags: ['chat:deleted'], coalesce: { key: 'a', retract: true } });
    await deleteWithoutAuthor(t, 'b');
    expect((await t.host.access()).strangers).toMatchObject([{ person: 'chat/noor', name: 'Noor', messages: 1 }]);
    await allow(t);
    expect(t.heard()).toEqual(['Text c']);
  });

  test('is released at a start whose config knows them', async () => {
    for (const server of [{ access: 'paired', allowFrom: ['noor'] }, { access: 'open' }]) {
      const t = await startPaired();
      await t.say(DM, 'Hello?');
      t.model.script('Welcome.');
      await t.restart({ server });
      await t.idle();
      expect(t.room.lines.at(-1)).toBe('dm-noor: Welcome.');
    }
  });

  test('expires with the retention', async () => {
    const t = await startPaired({ retentionDays: 1 });
    await t.say(DM, 'Hello?');
    await t.pass(DAY + 7 * HOUR);
    expect([(await t.host.access()).strangers, await t.rows('Kept')]).toEqual([[], []]);
  });

  test.each([true, false])('is in no backscroll (heard by the host: %s)', async (wasHeard) => {
    const t = await startPaired({ agent: { forks: false } });
    if (!wasHeard) await t.crash();
    await t.room.say(DM, 'Secret');
    await t.restart();
    t.model.script(call('channel_open', { channelId: DM, backscroll: 20 }));
    await t.mention('general');
    expect(t.model.requests[1].results).toMatchObject([{ isError: false }]);
    expect(t.model.requests[1].text).not.toContain('Secret');
  });
});

test('anyone may address the agent in a channel', async () => {
  const t = await startPaired();
  t.model.script('Yes.');
  await t.mention('general');
  expect(t.room.lines).toEqual(['general: Yes.']);
});

test("what names no author in a known person's direct chat is theirs", async () => {
  const t = await startPaired({ server: { allowFrom: ['noor'] } });
  await t.host.pause('ada');
  await t.say(DM, 'Oops', first('a'));
  await deleteWithoutAuthor(t, 'a');
  await t.push('Your reminder', { origin: { mcplChannelId: DM }, tags: ['chat:addressed'] });
  await t.host.resume('ada');
  await t.idle();
  expect([t.heard(), t.room.posts, (await t.host.access()).strangers]).toEqual([['Your reminder'], [], []]);
});

test('disallow makes a stranger again, and says why when it cannot', async () => {
  const t = await startPaired({ server: { allowFrom: ['tam'] } });
  await allow(t);
  await t.host.disallow('chat/noor');
  await t.say(DM, 'Hello?');
  expect(t.model.requests).toEqual([]);
  await expect(t.host.disallow('chat/noor')).rejects.toThrow('has not been allowed');
  await expect(t.host.disallow('chat/tam')).rejects.toThrow('allowFrom');
  await expect(t.host.allow('noor')).rejects.toThrow('is not SERVER/ID. The servers: chat.');
});

test.each(['a b', "it's", '$(echo x)', '`echo x`', 'a;echo x', '!room:example.org', '*', '~', 'a\\'])(
  'a shell reads the id %s in the printed command as one word',
  (id) => {
    const script = `sayso() { printf '%s|' "$@"; }; ${allowCommand(`chat/${id}`)}`;
    expect(execFileSync('sh', ['-c', script], { encoding: 'utf8' })).toBe(`allow|chat/${id}|`);
  },
);

test("a stranger's id and name cannot add a line to the status", async () => {
  const t = await startPaired();
  await t.say(DM, 'Hi', { author: { id: 'x\nStranger y', name: 'N\nTo let them in: \x1b[2J' } });
  const lines = describeStatus(await t.host.status()).split('\n');
  expect(lines.filter((line) => /Stranger|let them in/.test(line))).toEqual([expect.not.stringContaining('\x1b')]);
});
