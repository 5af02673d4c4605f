/**
 * Writes test/fixtures/format-N for today's format: two LevelDB stores as a crash left them, and an exported log.
 * Run it once for each new format: `npx tsx tools/make-fixtures.ts`. A released format's fixtures never change.
 */
import { Level } from 'level';
import { mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { exportLog } from '../journal/export-log.ts';
import { STORE_FORMAT } from '../store/format.ts';
import { call, createTestHost, ScriptedModel, stalled, type Round, type TestHost } from '../testing/index.ts';

const folder = fileURLToPath(new URL(`../test/fixtures/format-${STORE_FORMAT}`, import.meta.url));

async function saveAfterCrash({ crash, db }: TestHost, name: string) {
  await crash();
  await db.open();
  const path = join(folder, name);
  await rm(path, { recursive: true, force: true });
  const store = new Level(path);
  const entries = await db.iterator().all();
  await store.batch(entries.map(([key, value]) => ({ type: 'put', key, value })));
  await store.close();
  // LevelDB's own log tells of the machine that it ran on.
  for (const file of ['LOG', 'LOCK']) await rm(join(path, file));
}

const bo = new ScriptedModel();
const t = await createTestHost({
  agents: {
    ada: { forks: false, proseRouting: 'hybrid' },
    bo: { forks: false, model: bo, servers: [] },
    cy: { forks: false, servers: [] },
  },
});

async function exchange(channel: string, question: string, ...rounds: Round[]) {
  t.model.script(...rounds);
  await t.room.mention(channel, question);
  await t.idle();
}

// History, an open draft and an unconfirmed one.
await exchange('general', 'Which colour?', 'Teal.');
t.room.failNextPublish('refuse');
await exchange('ops', 'Which day?', 'Tuesday.', call('skip_reply')); // It declines its follow-up.
t.room.failNextPublish('no-echo');
await exchange('ops', 'Which hour?', 'Noon.');

// A timer, and a pause with a wake behind it.
bo.script(call('skip_reply', { wake_in_seconds: 3600 }));
await t.host.ask('bo', 'Look again in an hour.');
await t.host.pause('cy');
await t.host.send('cy', 'When you are back.');

// A live turn that has streamed, and so owes a complete, and has then gone private.
t.model.script(['Looking.\n>>>skip_reply A private thought.', call('think')], stalled());
await t.room.mention('general', 'Which room?');
await t.clock.advance(0);

await mkdir(folder, { recursive: true });
await exportLog(t.host, join(folder, 'log.jsonl'), { clock: t.clock });
await saveAfterCrash(t, 'store');

// Forks, with a call that awaits approval, a schedule, a stranger's message, and a question that the model has not answered.
const shop = await createTestHost({
  server: { access: 'paired' },
  room: { tools: { read: () => 'Paid in full.' } },
  agent: { toolRules: [{ tools: ['chat--read'], approvers: ['chat/boss'] }] },
});
shop.model.script(call('chat--read'), 'I have asked to read the invoice.', stalled());
await shop.room.mention('general', 'Is the invoice paid?');
await shop.idle();
await shop.host.addSchedule('ada', { to: '#general', inSeconds: 600, note: 'Chase the payment.' });
await shop.room.say('dm-noor', 'May I write here?');
await shop.room.mention('ops', 'Is the backup done?');
await shop.clock.advance(0);
await saveAfterCrash(shop, 'forks-store');
