import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { backupStore, restoreStore, verifyStore } from '../../index.ts';
import { assertReplays, call, stalled } from '../../testing/index.ts';
import { newFolder } from './folders.ts';
import { hostOn } from './on-a-folder.ts';

function paths() {
  const folder = newFolder();
  return { store: join(folder, 'data'), file: join(folder, 'backup'), restored: join(folder, 'restored') };
}

test.each(['running', 'stopped'])('a backup of a %s host restores its history', async (state) => {
  const { store, file, restored } = paths();
  const first = await hostOn(store);
  await first.ask('general', 'The word is\u2028heron 🌍.');
  if (state === 'stopped') await first.host.stop();
  await backupStore(store, file);
  expect([await verifyStore(store), statSync(file).mode & 0o777]).toEqual([[], 0o600]);
  await first.host.stop();

  await expect(restoreStore(store, file)).rejects.toThrow('is not empty');
  await restoreStore(restored, file);
  const { host, model, room, ask } = await hostOn(restored);
  await ask('general', 'Which word?');
  await assertReplays(host);
  await host.stop();
  expect(model.requests[0].text).toMatch(/heron 🌍[^]*memory was restored[^]*Which word/);
  expect([room.lines, await verifyStore(restored)]).toEqual([['general: Yes.'], []]);
});

test('what was under way in a backup is in doubt, and is done again only after a nudge', async () => {
  const { store, file, restored } = paths();
  const channels = ['thinking', 'posting', 'paused'].map((id) => ({ id }));
  const first = await hostOn(store, { channels });
  first.model.script(stalled('Hm'), ['One.', call('think'), 'Two.'], stalled('Hm'), 'Unused.');
  await Promise.all([first.next('inference:tokens'), first.room.mention('thinking')]);
  const held = first.room.holdNextPublish();
  await Promise.all([held.reached, first.room.mention('posting')]);
  await first.host.pause('ada');
  await first.room.mention('paused');
  await backupStore(store, file);
  await first.host.stop();

  await restoreStore(restored, file);
  const { host, model, room, next } = await hostOn(restored, { channels });
  await host.resume('ada');
  const { waiting, givenUp } = await host.status();
  expect([waiting, givenUp.map(({ conversation }) => conversation.channelId).sort()]).toEqual([
    [],
    ['paused', 'posting', 'thinking'],
  ]);
  expect((await host.drafts()).map(({ state, text }) => `${state}: ${text}`).sort()).toEqual([
    'unconfirmed: One.',
    'unconfirmed: Two.',
  ]);
  expect([model.requests, room.lines]).toEqual([[], []]);

  await Promise.all([next('question:ended'), host.nudge('ada/#thinking')]);
  await assertReplays(host);
  await host.stop();
  expect(room.lines[0]).toBe('thinking: Yes.');
});

test('a message from before the restore, which a connector catches up on, is stored and wakes nobody', async () => {
  const { store, file, restored } = paths();
  await (await hostOn(store)).host.stop();
  await backupStore(store, file);
  const before = Date.now() - 1;
  await restoreStore(restored, file);
  const { host, room, next } = await hostOn(restored, { clockOfRoom: { now: () => before } });
  const [decision] = await Promise.all([next('gate:decision'), room.mention('general')]);
  await host.stop();
  expect(decision).toMatchObject({ decision: 'store', rule: 'restore' });
});

test.each([
  ['is damaged or cut short', (bytes) => bytes.subarray(0, -20)],
  ['is not a backup', () => 'Dear diary'],
  ['is not a backup', () => gzipSync('Dear diary\n')],
  ['a newer release', () => gzipSync('{"backup":"sayso","format":99}\n')],
  ['a row is not as it was written', () => gzipSync('{"backup":"sayso","format":2}\nKey\t000000001\n')],
])('a file of which restore says "%s" leaves nothing behind', async (words, spoil) => {
  const { store, file, restored } = paths();
  await (await hostOn(store)).host.stop();
  await backupStore(store, file);
  writeFileSync(file, spoil(readFileSync(file)));
  await expect(restoreStore(restored, file)).rejects.toThrow(words);
  expect(existsSync(restored)).toBe(false);
});

test('a path with no store is not given one', async () => {
  const { store, file } = paths();
  await expect(backupStore(store, file)).rejects.toThrow('There is no store');
  await expect(verifyStore(store)).rejects.toThrow('There is no store');
  expect([existsSync(store), existsSync(file)]).toEqual([false, false]);
});
