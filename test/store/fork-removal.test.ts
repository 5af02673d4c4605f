import { DAY, start } from '../people/kit.ts';
import { entriesWith, exchange } from './erasure-kit.ts';
import { beforeClearing } from './rows.ts';

describe('forgetting a conversation', () => {
  test.each(['ada/#general', 'ada/chat/general'])('%s goes, and the other forks stay', async (name) => {
    const t = await start();
    t.room.failNextPublish('refuse');
    await exchange(t, 'general', 'Marzipan.', 'Marzipan, held.');
    await exchange(t, 'general', 'Herons.', 'Yes.', { thread: 't1' });
    await exchange(t, 'ops', 'Otters.', 'Yes.');
    await t.host.forget(name);
    expect(await entriesWith(t, /Marzipan|ada\/chat\/general[^~]/)).toEqual([]);
    await t.mention('general', 'Again.');
    expect(t.heard()).toEqual(['Again.']);
    await t.mention('general', 'Again.', { thread: 't1' });
    expect(t.heard()).toEqual(['Herons.', 'Again.']);
  });

  test('a message that comes meanwhile begins it afresh', async () => {
    const t = await start();
    await t.mention('general', 'Marzipan.');
    let meanwhile;
    const restore = beforeClearing(() => (meanwhile ??= t.room.mention('general', 'Meanwhile.')));
    await t.host.forget('ada/#general');
    restore();
    await t.idle();
    expect(t.heard()).toEqual(['Meanwhile.']);
  });

  test('one that is not stored is refused, and a resident has none of its own', async () => {
    const t = await start({ agents: { ada: {}, bo: { forks: false } } });
    await expect(t.host.forget('ada/#general')).rejects.toThrow('No conversation "ada/#general"');
    await expect(t.host.forget('bo/#general')).rejects.toThrow('one history');
  });
});

describe('expiry', () => {
  test.each([30, 1])(
    'historyDays takes idle forks, and leaves those in use or with work ahead (retentionDays: %i)',
    async (retentionDays) => {
      const t = await start({ historyDays: 3, retentionDays });
      await t.mention('general', 'Marzipan.');
      await t.mention('ops', 'Otters.');
      await t.host.pause('ada/#ops');
      await t.mention('ops', 'Unanswered.');
      await t.mention('dm-noor', 'Herons.');
      await t.pass(2 * DAY);
      await t.mention('dm-noor', 'More.');
      expect(await entriesWith(t, /Marzipan/)).not.toEqual([]);
      await t.pass(2 * DAY);
      expect(await entriesWith(t, /Marzipan|ada\/chat\/general/)).toEqual([]);
      await t.host.resume('ada/#ops');
      await t.idle();
      expect(t.heard()).toEqual(['Otters.', 'Unanswered.']);
      await t.mention('dm-noor', 'Again.');
      expect(t.heard()).toEqual(['Herons.', 'More.', 'Again.']);
      await t.mention('general', 'Again.');
      expect(t.heard()).toEqual(['Again.']);
    },
  );

  test("the count of a bot's answers expires", async () => {
    const t = await start({ retentionDays: 1 });
    await t.mention('general', 'Beep.', { tags: ['chat:mention', 'chat:from-bot'] });
    await t.pass(DAY / 2);
    expect(await t.rows('BotRun')).toHaveLength(1);
    await t.pass(DAY);
    expect(await t.rows('BotRun')).toEqual([]);
  });

  test('only the ranges that have lost enough are compacted', async () => {
    const t = await start({ retentionDays: 2 });
    const compacted = [];
    t.db.compactRange = async (start) => void compacted.push(start.split('\x1f')[0]);
    await t.mention('general');
    await t.pass(DAY);
    for (let n = 0; n < 10; n++) await t.mention('ops');
    await t.pass(1.5 * DAY);
    expect(compacted.splice(0)).toEqual(['#Step', 'SearchWords']);
    await t.pass(DAY);
    expect(compacted.splice(0)).toEqual(['#Step', 'SearchWords', 'Mention', 'Shown', 'TopLevel', 'Seen']);
    await t.pass(DAY);
    expect(compacted).toEqual([]);
  });
});
