import { Level } from 'level';
import { join } from 'node:path';
import { createHost, repairStore, verifyStore } from '../../index.ts';
import { FORMAT_KEY } from '../../store/format.ts';
import { agents } from '../../store/tables/agents.ts';
import { channels } from '../../store/tables/channels.ts';
import { due } from '../../store/tables/due.ts';
import { history } from '../../store/tables/history.ts';
import { mentions } from '../../store/tables/journal.ts';
import { owed } from '../../store/tables/owed.ts';
import { undelivered } from '../../store/tables/undelivered.ts';
import { Room, ScriptedModel } from '../../testing/index.ts';
import { newFolder } from './folders.ts';
import { hostOn } from './on-a-folder.ts';

const FORK = 'ada/chat/general';
const GARBLED = '00000000{}';

/** Two conversations, of which `change` damages one. */
async function storeWith(change) {
  const folder = join(newFolder(), 'data');
  const { host, ask } = await hostOn(folder);
  for (const channel of ['general', 'ops']) await ask(channel, 'Pay EUR1834.', { author: { id: 'u1', name: 'Noor' } });
  await host.stop();
  const db = new Level(folder);
  await change(db);
  await db.close();
  return folder;
}

async function expectOpsToGoOn(folder) {
  const { host, room, next } = await hostOn(folder);
  await Promise.all([next('turn:ended'), room.mention('ops', 'Still there?')]);
  await host.stop();
  expect(room.posts).toMatchObject([{ text: 'Yes.' }]);
}

async function errorsAtStart(store) {
  const host = createHost({
    store,
    agents: { ada: { model: new ScriptedModel() } },
    mcpServers: { chat: { connect: new Room().connect } },
  });
  const errors = [];
  host.traces$.subscribe((trace) => trace.type === 'host:error' && errors.push(trace.reason));
  await host.start();
  await host.stop();
  return errors.join('\n');
}

test.each([
  ['Due', due.key(FORK)],
  ['Undelivered', undelivered.key(FORK, '0000001')],
  ['Channel', channels.key('chat', 'general')],
  ['Owed', `${owed.range('chat').gte}s1\x1fgeneral\x1f`],
])('a damaged %s row of one conversation is reported at the start, and the other goes on', async (table, key) => {
  const folder = await storeWith((db) => db.put(key, GARBLED));
  expect(await errorsAtStart(folder)).toContain(`The store is damaged: ${table}`);
  await expectOpsToGoOn(folder);
});

test('an erasure that meets a damaged row lets the host start, and is finished after a repair', async () => {
  const folder = await storeWith((db) => db.put(history.key(FORK, 2), GARBLED));
  const first = await hostOn(folder);
  await expect(first.host.forget({ person: 'chat/u1' })).rejects.toThrow(/History.*not finished.*verify --repair/);
  await first.host.stop();
  expect(await errorsAtStart(folder)).toContain('an erasure is not finished');
  await expectOpsToGoOn(folder);

  await repairStore(folder, `${folder}-new`);
  expect(await verifyStore(`${folder}-new`)).toEqual([]);
  const db = new Level(`${folder}-new`);
  expect((await db.values().all()).join()).not.toContain('EUR1834');
  await db.close();
  const { host, model, ask } = await hostOn(`${folder}-new`);
  await ask('general', 'How much?');
  await host.stop();
  expect(model.requests[0].text).toMatch(/were lost[^]*How much/);
});

test('an agent whose erasure has met a damaged row takes in nothing that the erasure would later delete', async () => {
  const folder = await storeWith((db) => db.put(mentions.key('m1', FORK, 1), GARBLED));
  const { host } = await hostOn(folder);
  await expect(host.forget('ada')).rejects.toThrow('not finished');
  await expect(host.send('ada', 'Hello?')).rejects.toThrow('is being deleted');
  await host.stop();
});

test.each([FORK, 'ada/chat/ops'])('verify finds that the record of %s is gone', async (fork) => {
  const folder = await storeWith((db) => db.del(agents.key(fork)));
  const lost = [`${fork} has lost its record, and so its history`];
  expect(await verifyStore(folder)).toEqual(lost);
  expect(await repairStore(folder, `${folder}-new`)).toEqual(lost);
  expect(await verifyStore(`${folder}-new`)).toEqual([]);
});

test("a store without its format's row is damaged, and not another program's", async () => {
  const folder = await storeWith((db) => db.del(FORMAT_KEY));
  expect(await verifyStore(folder)).toEqual([expect.stringContaining('names its format is missing')]);
});
