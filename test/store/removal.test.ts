import { chapters, mentions, showings, steps } from '../../store/tables/journal.ts';
import { seen } from '../../store/tables/seen.ts';
import { segments } from '../../store/tables/segments.ts';
import { subjects } from '../../store/tables/subjects.ts';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { forget } from '../../store/removal.ts';
import { Store } from '../../store/store.ts';
import { assertReplays, call, Room, ScriptedModel, stalled } from '../../testing/index.ts';
import { decisions, heard, quoted, start, stored } from '../admission/start.ts';
import { newFolder, startHost } from './folders.ts';
import { beforeClearing } from './rows.ts';

const DAY = 86_400_000;
const HOURS_6 = DAY / 4;

async function say(t, round, channel = 'ops', options = {}) {
  t.model.script(round);
  t.asked = (t.asked ?? 0) + 1;
  await t.room.mention(channel, `Question ${t.asked}?`, options);
  await t.idle();
}

async function draft(t, text, fault = 'refuse') {
  t.room.failNextPublish(fault);
  await say(t, text);
  return (await t.host.drafts({ all: true }))[0];
}

const entriesWith = async ({ db }, pattern) =>
  (await db.iterator().all()).filter((entry) => pattern.test(entry.join()));

/** Expiry takes many commits, and nothing announces its end but its next timer. */
async function letExpire({ clock }, ms) {
  await clock.advance(ms);
  while (clock.pending === 0) await clock.advance(0);
}

describe('expiry', () => {
  test('after 30 days the journal, dedupe keys and closed drafts go, and history and open drafts stay', async () => {
    const t = await start();
    await draft(t, 'Held.');
    await draft(t, 'Unconfirmed.', 'no-echo');
    await t.host.dismiss((await draft(t, 'Dismissed.')).id);
    await t.host.resend((await draft(t, 'Delivered.')).id);
    await t.room.say('ops', 'Unread.', { coalesce: { key: 'k' } });
    await t.clock.advance(30 * DAY);
    expect(await t.host.drafts({ all: true })).toHaveLength(4);
    expect(await t.host.mentions('m1')).toHaveLength(1);

    await letExpire(t, HOURS_6);
    expect((await t.host.drafts({ all: true })).map(({ text }) => text)).toEqual(['Unconfirmed.', 'Held.']);
    for (const table of [steps, chapters, seen, subjects, mentions, showings])
      expect(await stored(t, table)).toEqual([]);

    await say(t, 'Still me.');
    expect(quoted(t.model.requests.at(-1).text).join(' ')).toBe(
      'Question 1? Question 2? Question 3? Question 4? Unread. Question 5?',
    );
    expect(await assertReplays(t.host)).toMatchObject({ agents: 1, joinedLate: 1 });
  });

  test.each([60_000, 100 * DAY])('what is younger stays and replays (unloadAfterMs: %i)', async (unloadAfterMs) => {
    const t = await start({ retentionDays: 2, unloadAfterMs });
    for (let day = 0; day < 3; day++) {
      await say(t, 'Answer.');
      await t.clock.advance(DAY - HOURS_6 / 2);
    }
    const known = await Promise.all(['m1', 'm2', 'm3'].map(async (id) => (await t.host.mentions(id)).length));
    expect(known).toEqual([0, 1, 1]);
    expect(await assertReplays(t.host)).toMatchObject({ joinedLate: 1, steps: (t.steps.length * 2) / 3 });
  });

  test('a turn that is still live keeps its journal', async () => {
    const t = await start({
      retentionDays: 1,
      server: { requestTimeoutMs: 9 * DAY },
      room: { manifest: { channels: false }, tools: { slow: () => new Promise(() => {}) } },
    });
    t.model.script(call('chat--slow'));
    await t.room.heartbeat();
    await t.clock.advance(2 * DAY);
    expect(await t.host.spans()).toEqual([{ agent: 'ada', first: 1, last: t.steps.length }]);
  });

  test('a wake that has waited longer than the retention is still answered', async () => {
    const t = await start({ retentionDays: 1 });
    await t.host.pause('ada');
    await say(t, 'At last.');
    await t.clock.advance(2 * DAY);
    expect(await t.host.spans()).toEqual([]);
    await t.host.resume('ada');
    await t.idle();
    expect(t.room.lines).toEqual(['ops: At last.']);
  });

  test('a repeat is recognised for an hour, however short the retention', async () => {
    const t = await start({ retentionDays: 0.001 });
    const send = () => t.room.say('ops', 'Once.', { messageId: 'm1', eventId: 'e1', coalesce: { key: 'k' } });
    await send();
    await t.clock.advance(3_599_000);
    await send();
    expect(decisions(t)).toHaveLength(1);
  });

  test('an ephemeral run goes whole', async () => {
    const t = await start({ retentionDays: 1 });
    await t.host.run('ada', 'Marzipan?');
    await letExpire(t, DAY + HOURS_6);
    expect(await entriesWith(t, /run-|Marzipan/)).toEqual([]);
  });
});

describe('forget', () => {
  test('queued text goes too, when its agent is not in memory', async () => {
    const t = await start();
    t.model.script(() => (t.room.offline(), 'Marzipan.'));
    await t.room.mention('general');
    await t.clock.advance(0);
    const stopped = t.host.stop();
    await t.clock.advance(60_000);
    await stopped;
    const store = await Store.open(t.db, { failed() {}, threw() {} });
    expect(await stored(t, segments)).toEqual(['Marzipan.']);
    await forget(store, 'ada');
    expect(await entriesWith(t, /Marzipan/)).toEqual([]);
  });

  test('nothing of the agent or its forks is left in any key, and the others keep theirs', async () => {
    const other = new Room({ idPrefix: 'o' });
    const zeb = { servers: ['chat'], forks: true };
    const t = await start({
      mcpServers: { other: { connect: other.connect } },
      agents: { zeb, bo: { servers: ['other'] } },
    });
    await other.mention('ops', 'For bo.');
    await t.idle();
    await draft(t, 'Marzipan, held.');
    await draft(t, 'Marzipan, in doubt.', 'no-echo');
    await t.room.say('ops', 'Marzipan, unread.', { coalesce: { key: 'k' } });
    await say(t, call('skip_reply', { wake_in_seconds: 600 }), 'dm-noor');
    t.model.script(call('channel_open', { channelId: 'ops' }));
    await t.host.run('zeb', 'Marzipan?');
    t.model.script(['Marzipan, streamed.', call('think')], stalled());
    await t.room.mention('general');
    await t.clock.advance(0);
    t.room.offline();
    await t.host.pause('zeb');
    const requests = t.model.requests.length;

    await t.host.forget('zeb');
    await t.clock.advance(DAY);
    expect(await entriesWith(t, /zeb|Marzipan|Question/)).toEqual([]);
    expect(t.model.requests).toHaveLength(requests);
    expect(await assertReplays(t.host)).toMatchObject({ agents: 1, joinedLate: 0 });
    await t.host.ask('bo', 'Again.');
    expect(quoted(t.model.requests.at(-1).text)).toEqual(['For bo.', 'Again.']);
  });

  test('the agent starts afresh, and a repeat of an old message stays a repeat', async () => {
    const t = await start();
    await say(t, 'Answer.');
    await t.host.forget('ada');
    await t.room.mention('ops', 'Question 1?', { messageId: 'm1' });
    await say(t, 'Who?');
    expect(quoted(t.model.requests[1].text)).toEqual(['Question 2?']);
    expect(await assertReplays(t.host)).toMatchObject({ agents: 1, joinedLate: 0 });
  });

  test('one that a crash cuts off is finished at the next start', async () => {
    const t = await start();
    await say(t, 'Marzipan.');
    let restore;
    const crashed = new Promise(
      (resolve) => (restore = beforeClearing(() => (resolve(t.crash()), new Promise(() => {})))),
    );
    void t.host.forget('ada');
    await crashed;
    restore();
    expect(await entriesWith(t, /Marzipan/)).not.toEqual([]);
    await t.restart();
    expect(await entriesWith(t, /\bada\b|Marzipan/)).toEqual([]);
  });

  test('an agent that left the config long ago can be forgotten', async () => {
    const t = await start({ retentionDays: 1 });
    await say(t, 'Marzipan.');
    await t.restart({ agents: { bo: {} } });
    await t.clock.advance(2 * DAY);
    await t.host.forget('ada');
    expect(await entriesWith(t, /\bada\b|Marzipan/)).toEqual([]);
    await expect(t.host.forget('ada')).rejects.toThrow('No agent "ada"');
  });

  test('another agent on the same server goes on hearing meanwhile', async () => {
    const bo = new ScriptedModel().script(call('skip_reply'));
    const t = await start({ agents: { ada: {}, bo: { model: bo } } });
    await t.room.say('ops', 'Before.');
    let meanwhile;
    const restore = beforeClearing(() => (meanwhile ??= t.room.mention('ops', 'Meanwhile.')));
    await t.host.forget('ada');
    restore();
    expect(await meanwhile).toMatchObject({ accepted: true });
    await t.idle();
    expect(await entriesWith(t, /\bada\b/)).toEqual([]);
    expect(heard({ model: bo })).toEqual([['Before.', 'Meanwhile.']]);
  });

  test("the words leave LevelDB's files too", async () => {
    const store = newFolder();
    const secret = 'qZ7xW2vK9jP4';
    const paths = () => readdirSync(store).map((file) => join(store, file));
    const isOnDisk = () => paths().some((path) => statSync(path).isFile() && readFileSync(path).includes(secret));
    const host = await startHost({ store, agents: { ada: { model: new ScriptedModel() } } });
    await host.ask('ada', secret);
    expect(isOnDisk()).toBe(true);
    await host.forget('ada');
    await host.stop();
    expect(isOnDisk()).toBe(false);
  });
});
