import { Level } from 'level';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { buildHost } from '../../actors/host/host.ts';
import { withoutNames } from '../../actors/servers/without-names.ts';
import { tool } from '../../index.ts';
import { ERASED_SUMMARY } from '../../prompt/erased.ts';
import { assertReplays, call, Room, ScriptedModel, stalled } from '../../testing/index.ts';
import { HOUR, start, startPaired } from '../people/kit.ts';
import { entriesWith, exchange } from './erasure-kit.ts';
import { newFolder, startHost } from './folders.ts';

const NOOR = { person: 'chat/noor' };
const OONA = { author: 'Oona' };
/** Her words, her name and her id. The id of her direct channel stays in its registration and in dedupe keys. */
const OF_NOOR = /Marzipan|Noor|(?<!dm-)noor/;

const lastRequest = (t) => t.model.requests.at(-1).text;

describe.each([
  ['forks', true],
  ['a resident', false],
])('forgetting a person, with %s', (_, forks) => {
  const lookup = tool({
    name: 'lookup',
    description: 'Looks up.',
    input: z.object({ word: z.string() }),
    run: ({ word }) => `All about ${word}.`,
  });
  const begin = (agent = {}, options = {}) => start({ agent: { forks, tools: [lookup], ...agent }, ...options });

  test("leaves nothing of them in any row, keeps everyone else's, and the journal replays", async () => {
    const t = await begin({ limits: { turnsPerPersonPerHour: 100 } });
    await exchange(t, 'general', 'I like otters.', 'Otters it is.', OONA);
    await exchange(t, 'dm-noor', 'I have Marzipan.', [
      call('lookup', { word: 'Marzipan' }),
      'Sorry about the Marzipan, Noor.',
    ]);
    t.room.failNextPublish('refuse');
    await exchange(t, 'dm-noor', 'And?', 'Marzipan, held.');
    await t.host.resend((await t.host.drafts())[0].id);
    t.room.failNextPublish('no-echo');
    await exchange(t, 'dm-noor', 'Well?', 'Marzipan, in doubt.');
    await exchange(t, 'general', 'Marzipan in public.', 'Noted.', { messageId: 'parent' });
    await exchange(t, 'general', 'What about herons?', [call('channel_history', { limit: 20 }), 'Herons too.'], {
      ...OONA,
      thread: 'parent',
    });
    await t.say('ops', 'Marzipan, retracted.', { coalesce: { key: 'k', initial: true } });
    await t.say('ops', '', { coalesce: { key: 'k', retract: true } });
    await t.say('general', 'Marzipan, unread.');
    await t.say('general', 'Voles, unread.', OONA);

    await t.host.forget(NOOR);
    expect(await entriesWith(t, OF_NOOR)).toEqual([]);
    await exchange(t, 'general', 'What do I like?', 'Otters.', OONA);
    expect(lastRequest(t)).toMatch(/I like otters[^]*Otters it is[^]*Voles, unread/);
    await exchange(t, 'general', 'Again?', 'Yes.', { ...OONA, thread: 'parent' });
    expect(lastRequest(t)).toMatch(/What about herons[^]*Herons too/);
    expect(await t.host.drafts()).toEqual([]);
    expect(await entriesWith(t, OF_NOOR)).toEqual([]);
    await exchange(t, 'dm-noor', 'Hello again.', 'Hello.');
    expect(t.room.lines.at(-1)).toBe('dm-noor: Hello.');
    expect(await assertReplays(t.host)).toMatchObject({ joinedLate: 0 });
  });

  test('their images go', async () => {
    const t = await begin();
    const attachments = [{ type: 'image', mimeType: 'image/png', data: 'iVBORw0KGgoAAAAA' }];
    for (const channel of ['dm-noor', 'general']) await exchange(t, channel, 'Look.', 'Nice.', { attachments });
    await exchange(t, 'general', 'Mine.', 'Nice.', { attachments, ...OONA });
    expect(await t.rows('Media')).toHaveLength(3);
    await t.host.forget(NOOR);
    expect(await t.rows('Media')).toHaveLength(1);
  });

  test('the files that tools made for them go', async () => {
    const data = 'iVBORw0KGgoAAAAA';
    const draw = tool({
      name: 'draw',
      description: 'Draws.',
      input: z.object({}),
      run: () => ({ content: [{ type: 'image', mimeType: 'image/png', data }] }),
    });
    const t = await begin({ tools: [draw] });
    await t.room.setChannel({ id: 'general', posting: { maxFileBytes: 1000 } });
    await exchange(t, 'dm-noor', 'Draw me.', [call('draw'), 'There.']);
    await exchange(t, 'general', 'Draw an otter.', [call('draw'), 'There.'], OONA);
    expect(await t.rows('File', 'Media')).toHaveLength(4);
    await t.host.forget(NOOR);
    expect(await t.rows('File', 'Media')).toHaveLength(2);
  });

  test('what was scheduled or waiting for them never happens, and others are still answered', async () => {
    const t = await begin();
    await exchange(t, 'general', 'Remind me of Marzipan.', call('skip_reply', { wake_in_seconds: 600 }));
    await t.host.pause('ada');
    await t.mention('dm-noor', 'Marzipan?');
    await t.mention('general', 'Marzipan?');
    await t.mention('ops', 'Otters?', OONA);
    await t.host.forget(NOOR);
    expect((await t.host.status()).waiting.map(({ person }) => person)).toEqual(['chat/oona']);
    t.model.script('Otters.');
    await t.host.resume('ada');
    await t.pass(HOUR);
    expect(t.room.lines).toEqual(['ops: Otters.']);
    expect(t.model.requests).toHaveLength(2);
    expect(await entriesWith(t, OF_NOOR)).toEqual([]);
  });

  test("a turn for them ends, and someone else's goes on", async () => {
    const t = await begin();
    t.model.script(stalled());
    await t.room.mention('general', 'Marzipan?');
    await t.clock.advance(0);
    await t.host.forget(NOOR);
    await t.pass(HOUR);
    expect(t.model.requests).toHaveLength(1);

    await t.say('general', 'More Marzipan.');
    t.model.script(stalled(), 'Otters.');
    await t.room.mention('general', 'Otters?', OONA);
    await t.clock.advance(0);
    await t.host.forget(NOOR);
    await t.idle();
    expect(t.room.lines).toEqual(['general: Otters.']);
    expect(lastRequest(t)).not.toMatch(OF_NOOR);
  });

  test('what others write at any point of it is answered once', async () => {
    const t = await begin();
    await exchange(t, 'dm-noor', 'Marzipan.', 'Yes.');
    await exchange(t, 'general', 'Marzipan.', 'Yes.');
    t.model.otherwise = 'Noted.';
    const sent = [];
    const write = () => sent.length < 30 && sent.push(t.room.mention('general', `Otter ${sent.length}.`, OONA));
    t.db.on('write', write);
    await t.host.forget(NOOR);
    t.db.off('write', write);
    await Promise.all(sent);
    await t.pass(HOUR);
    expect(
      t
        .heard()
        .filter((line) => line.startsWith('Otter'))
        .sort(),
    ).toEqual(sent.map((_, n) => `Otter ${n}.`).sort());
    expect(await t.host.status()).toMatchObject({ waiting: [], givenUp: [] });
    expect(await t.host.drafts()).toEqual([]);
    expect(await entriesWith(t, OF_NOOR)).toEqual([]);
  });

  test('text that is queued for them is never posted', async () => {
    const t = await begin();
    t.model.script(() => (t.room.offline(), 'Marzipan.'));
    await t.room.mention('dm-noor', 'Hello?');
    await t.clock.advance(0);
    await t.host.forget(NOOR);
    expect(await entriesWith(t, OF_NOOR)).toEqual([]);
    t.room.online();
    await t.clock.advance(HOUR);
    expect(t.room.lines).toEqual([]);
    expect(await entriesWith(t, /Marzipan/)).toEqual([]);
  });

  test.each([
    ['are made again from what is left', 6, false],
    ['leave a gap where there are too many to make again', 30, true],
  ])('summaries that they went into %s', async (_, later, hasGap) => {
    const compact = async ({ summary = '', messages }) =>
      [...new Set(`${summary} ${JSON.stringify(messages)}`.match(/Marzipan|otters|summary has been erased/g))].join(
        ' ',
      ) || 'Nothing.';
    const t = await begin({ contextBudgetTokens: 6000, compact });
    const chat = async (times) => {
      for (let n = 0; n < times; n++) await exchange(t, 'general', 'word '.repeat(600), 'Yes.', OONA);
    };
    await exchange(t, 'general', 'I like otters.', 'Yes.', OONA);
    await chat(8);
    await exchange(t, 'general', 'Marzipan.', 'Yes.');
    await exchange(t, 'dm-noor', 'Hello.', 'Hello.');
    await chat(later);
    expect(await entriesWith(t, /^Summary[^]*Marzipan/)).not.toEqual([]);
    await t.host.forget(NOOR);
    expect(await entriesWith(t, OF_NOOR)).toEqual([]);
    expect(await entriesWith(t, new RegExp(ERASED_SUMMARY))).toHaveLength(Number(hasGap));
    await exchange(t, 'general', 'What do I like?', 'Otters.', OONA);
    expect(lastRequest(t)).toMatch(/\[summary\][^]*otters/);
    expect(t.room.lines.at(-1)).toBe('general: Otters.');
  });

  test('a crash at any of its writes is finished by the next start', async () => {
    for (let writes = 0, isDone = false; !isDone; writes++) {
      const t = await begin();
      await exchange(t, 'dm-noor', 'Marzipan.', 'Marzipan indeed.');
      await exchange(t, 'general', 'Marzipan.', 'Yes.');
      await exchange(t, 'general', 'Otters.', 'Yes.', OONA);
      let [left, hasBegun] = [writes, false];
      const crashed = new Promise((resolve) =>
        t.db.on('write', (operations) => {
          hasBegun ||= operations.some(({ key }) => key.startsWith('Erasure'));
          if (hasBegun && left-- === 0) resolve(t.crash());
        }),
      );
      isDone = await Promise.race([
        t.host.forget(NOOR).then(
          () => true,
          () => false,
        ),
        crashed.then(() => false),
      ]);
      left = -1;
      await t.restart();
      // The room lists its direct channels, so it registers her name again as it reconnects.
      const rows = (await entriesWith(t, OF_NOOR)).filter(([key]) => !key.startsWith('Channel'));
      expect([writes, rows, await t.rows('Erasure')]).toEqual([writes, [], []]);
      await exchange(t, 'general', 'Still there?', 'Yes.', OONA);
      expect(lastRequest(t)).toContain('Otters.');
    }
  });

  test("their words and name leave LevelDB's files", async () => {
    const folder = newFolder();
    const filesWith = (word) =>
      readdirSync(folder).filter(
        (file) => statSync(join(folder, file)).isFile() && readFileSync(join(folder, file)).includes(word),
      );
    const room = new Room();
    const model = new ScriptedModel().script('Sorry about the Marzipan.', 'Noted.', 'Good.');
    // Compression could hide a word from this search.
    const store = new Level(folder, { compression: false });
    const host = await startHost({
      store,
      mcpServers: { chat: { connect: room.connect, access: 'open' } },
      agents: { ada: { model, forks } },
    });
    const said = [
      ['dm-noor', 'Marzipan.'],
      ['general', 'Marzipan.'],
      ['general', 'Otters.', OONA],
    ];
    for (const [index, message] of said.entries()) {
      await room.mention(...message);
      await room.until(() => room.posts.length > index);
    }
    expect(filesWith('Marzipan')).not.toEqual([]);
    await host.forget(NOOR);
    expect([...filesWith('Marzipan'), ...filesWith('Noor'), ...filesWith('chat/noor')]).toEqual([]);
    expect(filesWith('Otters.')).not.toEqual([]);
  });
});

describe('forgetting a person', () => {
  test("takes a stranger's kept messages, and the pairing of someone who was let in", async () => {
    const t = await startPaired();
    await t.say('dm-noor', 'Marzipan.');
    await t.host.forget(NOOR);
    expect(await entriesWith(t, OF_NOOR)).toEqual([]);
    expect(await t.host.allow('chat/noor')).toBe(0);
    await t.host.forget(NOOR);
    await t.say('dm-noor', 'Hello?');
    expect(t.model.requests).toEqual([]);
    expect(await t.host.access()).toMatchObject({ known: [], strangers: [{ person: 'chat/noor', messages: 1 }] });
  });

  test('leaves someone whose id begins with theirs, and the others in a direct channel of several', async () => {
    const t = await start();
    await t.say('dm-noor', 'Marzipan.');
    await t.say('dm-noor', 'Otters.', { author: { id: 'noor2', name: 'Oona' } });
    await t.host.forget(NOOR);
    await t.say('dm-noor', 'Hello.', OONA);
    expect(t.heard()).toEqual(['(erased)', 'Otters.', 'Hello.']);
    expect(lastRequest(t)).toContain('by "Oona" (chat/noor2)');
  });

  test('takes what a resident sent them from another conversation', async () => {
    const t = await start({ agent: { forks: false } });
    await exchange(t, 'dm-noor', 'Hello.', 'Hello.');
    await exchange(
      t,
      'general',
      'Tell her.',
      [call('channel_publish', { channelId: 'dm-noor', content: 'Marzipan.' }), call('skip_reply')],
      OONA,
    );
    await t.host.forget(NOOR);
    expect(await entriesWith(t, /Marzipan/)).toEqual([]);
  });

  test('works on a store whose host is stopped, in the middle of a turn for them', async () => {
    const t = await start({ agent: { forks: false } });
    await exchange(t, 'general', 'Otters.', 'Yes.', OONA);
    t.model.script(stalled());
    await t.room.say('dm-noor', 'Marzipan?');
    await t.clock.advance(0);
    await t.crash();
    const stopped = buildHost({ store: t.db, agents: { ada: { model: t.model, forks: false } } }, false);
    await stopped.start();
    await stopped.forget(NOOR);
    expect(await entriesWith(t, OF_NOOR)).toEqual([]);
    await stopped.stop();
    await t.restart();
    await t.mention('general', 'Again.', OONA);
    expect(t.model.requests).toHaveLength(3);
    expect(t.heard()).toEqual(['Otters.', '(erased)', 'Again.']);
  });

  test('refuses a name that matches nobody', async () => {
    const t = await start();
    await t.mention('general');
    await expect(t.host.forget({ person: 'chat/Noor' })).rejects.toThrow('Nothing is stored of chat/Noor');
    await expect(t.host.forget({ person: 'noor' })).rejects.toThrow('not SERVER/ID');
    await expect(t.host.forget({})).rejects.toThrow('forget takes');
  });

  test("takes their name out of a connector's cursor, and nothing else", () => {
    const cursor = (name) => ({
      offset: 7,
      session: null,
      chats: [
        { id: '1', name },
        { id: '2', name: 'Oona' },
      ],
      dms: { d: { with: { id: '1', name } } },
    });
    expect(withoutNames(cursor('Noor'), new Set(['1']))).toEqual(cursor('(erased)'));
  });
});
