import { join } from 'node:path';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { exportLog } from '../../index.ts';
import { whatIf } from '../../testing/index.ts';
import { start } from '../start.ts';

test('a wake rule can be tried on what was said', async () => {
  const t = await start();
  await t.room.say('ops', 'The disk is full.');
  await t.room.say('general', 'Coffee?');
  await t.room.mention('general', 'Beep.', { tags: ['chat:mention', 'chat:from-bot'] });
  await t.idle();
  const wake = [
    { match: { channel: '#ops' }, behavior: 'wake' },
    { match: { tagsAny: ['chat:from-bot'] }, behavior: 'store' },
  ];
  expect((await whatIf(t.host, { wake })).sort((a, b) => a.messageId.localeCompare(b.messageId))).toMatchObject([
    { messageId: 'm1', recorded: 'store', instead: 'wake' },
    { messageId: 'm3', recorded: 'wake', instead: 'store' },
  ]);
  expect(await whatIf(t.host, { wake: [] })).toEqual([]);
  await expect(whatIf(t.host, { wake: [{ behavior: 'shout' }] })).rejects.toThrow('wake:');
});

test('a log that has no tags is refused, since every rule would seem to miss', async () => {
  await expect(whatIf('test/fixtures/format-1/log.jsonl', { wake: [] })).rejects.toThrow(/^Step 1 .* kept no tags/);
});

test('a redacted log is refused for the same reason', async () => {
  const t = await start();
  await t.room.say('ops', 'The disk is full.');
  const folder = mkdtempSync(join(tmpdir(), 'sayso-what-if-'));
  try {
    await exportLog(t.host, join(folder, 'log.jsonl'), { redact: true });
    await expect(whatIf(join(folder, 'log.jsonl'), { wake: [] })).rejects.toThrow(/^The log is redacted/);
  } finally {
    rmSync(folder, { recursive: true });
  }
});
