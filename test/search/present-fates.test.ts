import { chatsIn } from '../../journal/scanned-lines.ts';
import { why } from '../../journal/why.ts';
import { call } from '../../testing/index.ts';
import { start } from '../turns/kit.ts';
import { ask, flood } from './kit.ts';

/** A journal alone, as a log is. */
const journalOf = (host) => ({
  spans: () => host.spans(),
  steps: (...span) => host.steps(...span),
  mentions: (id) => host.mentions(id),
});

async function fatesOf({ host }) {
  const stories = await Promise.all([host, journalOf(host)].map((reader) => why(reader, 'm1')));
  return stories.map(([{ turns }]) => turns[0].segments[0].fate);
}

test.each([
  ['resend', 'published', 'later', 'done'],
  ['dismiss', 'dismissed', 'never', 'silent'],
])(
  'after a %s, a story and a search have the segment as %s, in a store and in a log',
  async (act, fate, posted, mood) => {
    const t = await start();
    t.room.failNextPublish('refuse');
    await ask(t, 'general', 'Paid?', ['Paid.', call('skip_reply')]);
    expect(await fatesOf(t)).toEqual(['drafted', 'drafted']);
    await t.host[act]((await t.host.drafts())[0].id);
    await t.idle();
    expect(await fatesOf(t)).toEqual([fate, fate]);
    for (const reader of [t.host, chatsIn(journalOf(t.host))])
      expect((await reader.search('paid')).items.slice(-2)).toMatchObject([{ posted }, { text: 'Paid?', mood }]);
  },
);

test('after a late receipt, a story has the segment as published', async () => {
  const t = await start();
  t.model.script('Slow.', call('skip_reply'));
  const held = t.room.holdNextPublish();
  await t.room.mention('general');
  await held.reached;
  await t.clock.advance(120_000);
  await t.idle();
  expect(await fatesOf(t)).toEqual(['drafted', 'drafted']);
  held.release();
  await t.until(() => t.steps.some(({ event }) => event.type === 'receipt-late'));
  expect(await fatesOf(t)).toEqual(['published', 'published']);
});

test('a chat opens near a time, however much has been said since', async () => {
  const t = await start();
  const times = [];
  for (const text of ['a', 'b', 'c', 'd', 'e', 'f']) {
    times.push(t.clock.now());
    await t.room.say('general', text);
    await t.clock.advance(1000);
    if (text === 'c') await flood(t, 'ops');
  }
  const { conversation } = (await t.host.chats()).items[0];
  for (const reader of [t.host, chatsIn(journalOf(t.host))]) {
    const near = async (index) => {
      const { items, hasLater } = await reader.chat(conversation, { near: times[index], limit: 4 });
      return [items.map(({ text }) => text).join(''), hasLater];
    };
    expect([await near(1), await near(2), await near(3)]).toEqual([
      ['dcba', true],
      ['edcb', true],
      ['fedc', undefined],
    ]);
    await expect(reader.chat(conversation, { near: 'noon' })).rejects.toThrow('page.near');
  }
}, 60_000);
