import { call } from '../../testing/index.ts';
import { start } from './kit.ts';

const first = (key) => ({ messageId: key, coalesce: { key, initial: true } });

describe("a thread's new fork", () => {
  test("is shown the agent's own post, once, and nothing from another channel or thread", async () => {
    const t = await start();
    await t.say('dm-noor', 'Private');
    await t.say('ops', 'Elsewhere');
    await t.say('general', 'Aside', { thread: 'other' });
    t.model.script('One, two.', 'It is two.');
    await t.mention('general', 'List them');
    await t.say('general', 'Later');
    await t.say('general', 'Explain the second one', { thread: 'p1' });
    expect(t.heard()).toEqual(['List them', 'One, two.', 'Explain the second one']);
    expect(t.model.requests.at(-1).text).toMatch(/\[earlier\] by you · id p1/);
    await t.say('general', 'Thanks', { thread: 'p1' });
    expect(t.model.requests.at(-1).text.match(/\[thread\]/g)).toHaveLength(1);
  });

  test("is shown a person's post after the five before it, across a restart", async () => {
    const t = await start();
    for (let n = 1; n <= 8; n++) await t.say('general', `Text ${n}`);
    await t.restart();
    await t.mention('general', 'Why?', { thread: 'm7' });
    expect(t.heard()).toEqual([...[2, 3, 4, 5, 6, 7].map((n) => `Text ${n}`), 'Why?']);
    expect(t.model.requests[0].text).toContain('by "Noor" (chat/noor) · id m7');
  });

  test.each([
    ['an edit', { messageId: 'a', tags: ['chat:edited'] }],
    ['an edit with an id of its own', { messageId: 'b', tags: ['chat:mention'] }],
  ])('is shown a parent that was read and then changed by %s, as it is now', async (_, edit) => {
    const t = await start();
    await t.mention('general', 'Old', first('a'));
    await t.say('general', 'New', { coalesce: { key: 'a' }, ...edit });
    await t.mention('general', 'Why?', { thread: 'a' });
    expect(t.heard()).toEqual(['New', 'Why?']);
  });

  test('is shown nothing of a deleted parent, though the deletion names it only by its key', async () => {
    const t = await start();
    await t.say('general', 'Oops', first('a'));
    await t.push('', { coalesce: { key: 'a', channelId: 'general', retract: true } });
    await t.mention('general', 'Why?', { thread: 'a' });
    expect(t.heard()).toEqual(['Why?']);
    expect(t.model.requests[0].text).toContain('(deleted)');
  });

  test('gets a parent that the host never heard from the connector', async () => {
    const t = await start();
    await t.crash();
    for (const text of ['Before', 'Parent', 'After']) await t.room.say('general', text);
    await t.restart();
    await t.mention('general', 'Why?', { thread: 'm2' });
    expect(t.heard()).toEqual(['Before', 'Parent', 'Why?']);
  });

  test('answers without its parent if the connector does not give it in time', async () => {
    const t = await start();
    t.room.on('channels/open', () => new Promise(() => {}));
    await t.room.mention('general', 'Why?', { thread: 'old' });
    await t.clock.advance(3000);
    expect((await t.model.requested()).text).toContain('is not known');
  });
});

describe('a message with no mention, in a thread', () => {
  test('addresses the agent once it has posted there, until someone else joins in', async () => {
    const t = await start();
    t.model.otherwise = 'Yes.';
    const thread = 't1';
    await t.say('general', 'Before', { thread });
    expect(t.room.posts).toHaveLength(0);
    await t.mention('general', 'Ada?', { thread });
    await t.restart();
    await t.say('general', 'And then?', { thread });
    expect(t.room.posts).toHaveLength(2);
    await t.say('general', 'Me too', { thread, author: 'Tam' });
    await t.say('general', 'Hi Tam', { thread });
    expect(t.room.posts).toHaveLength(2);
  });

  test('still does after a bot has written there', async () => {
    const t = await start();
    t.model.otherwise = 'Yes.';
    await t.mention('general', 'Ada?', { thread: 't1' });
    await t.say('general', 'Ticket 1: open', {
      thread: 't1',
      author: 'Tracker',
      tags: ['chat:ambient', 'chat:from-bot'],
    });
    await t.say('general', 'And then?', { thread: 't1' });
    expect(t.room.posts).toHaveLength(2);
  });

  test('does not if it is a reaction, or from a bot', async () => {
    const t = await start();
    t.model.otherwise = 'Yes.';
    await t.mention('general');
    await t.say('general', '👍', { thread: 'p1', tags: ['chat:reaction'] });
    await t.say('general', 'Beep', { thread: 'p1', tags: ['chat:ambient', 'chat:from-bot'] });
    expect(t.model.requests).toHaveLength(1);
  });
});

describe('channel_history', () => {
  test("reads further back in the fork's own channel", async () => {
    const t = await start();
    await t.say('ops', 'Elsewhere');
    for (const text of ['One', 'Two', 'Three']) await t.say('general', text);
    t.model.script(call('channel_history', { limit: 1, beforeMessageId: 'm4', channelId: 'ops' }));
    await t.mention('general', 'Look back', { thread: 'm4' });
    expect(t.model.requests[1].results[0].text).toMatch(/^\[earlier\] by "Noor" \(chat\/noor\) · id m3 .*\n> Two$/);
  });

  test('is refused on a local surface, and not offered to a resident', async () => {
    const t = await start();
    t.model.script(call('channel_history'));
    await t.host.ask('ada', 'Look back');
    expect(t.model.requests[1].results).toMatchObject([{ isError: true }]);
    await t.restart({ agent: { forks: false } });
    await t.mention('general');
    expect(t.model.requests[2].tools).not.toContain('channel_history');
  });
});

test.each([true, false])("a template cannot read a direct chat's backscroll (heard: %s)", async (wasHeard) => {
  const t = await start();
  if (!wasHeard) await t.crash();
  await t.room.say('dm-noor', 'Private');
  await t.restart();
  await t.idle();
  t.model.script(call('channel_open', { channelId: 'dm-noor', backscroll: 5 }));
  await t.room.heartbeat();
  await t.idle();
  expect(t.model.requests.at(-1).results).toMatchObject([{ isError: true, text: expect.stringContaining('private') }]);
});
