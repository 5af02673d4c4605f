import { Level } from 'level';
import { chmodSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { reachHost } from '../../adapters/control/reach-host.ts';
import { serveControl } from '../../adapters/control/serve-control.ts';
import { backupStore, openStore, restoreStore, verifyStore } from '../../index.ts';
import { readManifest } from '../../store/leveldb/read-manifest.ts';
import { salvage } from '../../store/leveldb/salvage.ts';
import { fill } from '../../store/fill.ts';
import { surveyAtRest } from '../../store/open-level.ts';
import { newFolder } from './folders.ts';
import { hostOn } from './on-a-folder.ts';

async function running() {
  const folder = join(newFolder(), 'data');
  const started = await hostOn(folder);
  for (const channel of ['general', 'ops']) await started.ask(channel, 'Hello.');
  return { folder, ...started };
}

/** All that `look` has resolved to, called over and over until `work` is done. */
async function during(work, look) {
  let isDone = false;
  const done = work.finally(() => (isDone = true));
  const seen = [];
  while (!isDone) seen.push(await look());
  await done;
  return seen;
}

test('a store that someone else keeps opening is not called damaged', async () => {
  const { folder, host } = await running();
  await host.stop();
  async function reopen() {
    for (let n = 0; n < 60; n++) {
      const db = new Level(folder);
      await db.open();
      await db.close();
    }
  }
  const manifests = await during(reopen(), () => readManifest(folder));
  expect(manifests.filter((found) => typeof found === 'string')).toEqual([]);
  expect((await during(reopen(), async () => (await surveyAtRest(folder))?.damage ?? [])).flat()).toEqual([]);
});

test.each(['ada', 'ada/chat/general'])(
  'what is half deleted while %s is forgotten is not called damaged',
  async (who) => {
    const { host } = await running();
    const pages = await during(host.forget(who), () => host.brokenReferences());
    await host.stop();
    expect(pages.flatMap(({ problems }) => problems)).toEqual([]);
  },
);

test('an erasure interrupts a backup, which would keep the words in the files', async () => {
  const { folder, host } = await running();
  const holders = async () => {
    const keys = [];
    for await (const versions of salvage(folder))
      keys.push(...versions.flatMap(({ key, value }) => (value?.includes('Hello.') ? key : [])));
    return keys;
  };
  const reader = host.rows()[Symbol.asyncIterator]();
  await reader.next();
  expect(await holders()).not.toEqual([]);
  await host.forget('ada');
  expect(await holders()).toEqual([]);
  await expect(reader.next()).rejects.toThrow('An erasure has interrupted');
  await host.stop();
});

test('a backup that begins during an erasure waits for it', async () => {
  const { host } = await running();
  const forgotten = host.forget('ada');
  let rows = '';
  for await (const page of host.rows()) rows += page;
  await forgotten;
  await host.stop();
  expect([rows.includes('Identity'), rows.includes('Hello.')]).toEqual([true, false]);
});

test('a host that cannot read out its rows says why', async () => {
  const folder = newFolder();
  const stop = await serveControl(folder, {
    async *rows() {
      yield await Promise.reject(new Error('The store cannot be written: no space left.'));
    },
  });
  const { rows } = await reachHost(folder);
  await expect(rows().next().finally(stop)).rejects.toThrow(/^The store cannot be written: no space left/);
});

test('a restore leaves alone one that is under way, and makes its folder private', async () => {
  const { folder, host } = await running();
  const [file, target] = [`${folder}.sayso`, newFolder()];
  await backupStore(folder, file);
  await host.stop();
  chmodSync(target, 0o755);
  const cutOff = fill(target, async function* () {
    await expect(restoreStore(target, file)).rejects.toThrow('Another restore or repair');
    await expect(openStore({ store: target })).rejects.toThrow('has not finished');
    yield await Promise.reject(new Error('Cut off.'));
  });
  await expect(cutOff).rejects.toThrow('Cut off.');
  await restoreStore(target, file);
  expect(statSync(target).mode & 0o777).toBe(0o700);
  expect(await verifyStore(target)).toEqual([]);
});
