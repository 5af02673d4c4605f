import { MemoryLevel } from 'memory-level';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { backupStore, openStore, repairStore, restoreStore } from '../../index.ts';
import { salvage } from '../../store/leveldb/salvage.ts';
import { SearchIndex } from '../../store/search/search-index.ts';
import { Store } from '../../store/store.ts';
import { blocks, blockWords, chatLatest, SEARCH_TABLES, unindexed } from '../../store/tables/search.ts';
import { ScriptedModel } from '../../testing/index.ts';
import { stored } from '../admission/start.ts';
import { start } from '../start.ts';
import { entriesWith } from '../store/erasure-kit.ts';
import { newFolder, startHost } from '../store/folders.ts';
import { ask, DANA, DAY, flood, texts } from './kit.ts';

const postOf = (seq, text) => ({
  kind: 'post',
  agent: 'ada',
  seq,
  lead: seq,
  at: 0,
  ids: [],
  conversation: null,
  text,
});
const channels = async ({ host }) => (await host.chats()).items.map(({ conversation }) => conversation.channelId);

test('a turn writes no block, and what a crash or a stop leaves out is found afterwards, once', async () => {
  const t = await start();
  await ask(t, 'ops', 'Plum 1', 'Yes.');
  expect(await stored(t, blocks)).toEqual([]);
  await t.restart();
  await ask(t, 'ops', 'Plum 2', 'Yes.');
  expect(await texts(t.host, 'plum')).toEqual(['Plum 2', 'Plum 1']);
  await ask(t, 'general', 'Plum 3', 'Yes.');
  await t.crash();
  await t.restart();
  expect(await texts(t.host, 'plum')).toEqual(['Plum 3', 'Plum 2', 'Plum 1']);
  expect(await stored(t, unindexed)).toEqual([]);
});

test('what two stops have left out keeps its place around a block that was closed between them', async () => {
  const t = await start();
  await ask(t, 'general', 'Plum 1', 'Yes.');
  await t.restart();
  await ask(t, 'general', 'Plum 2', 'Yes.');
  await flood(t, 'ops');
  await t.clock.advance(1000);
  await ask(t, 'general', 'Plum 3', 'Yes.');
  await t.restart();
  expect(await texts(t.host, 'plum')).toEqual(['Plum 3', 'Plum 2', 'Plum 1']);
  expect(await channels(t)).toEqual(['general', 'ops']);
});

test('a damaged row of the index stops searches, and no conversation', async () => {
  const t = await start();
  await ask(t, 'ops', 'Plum', 'Yes.');
  await texts(t.host, 'plum');
  const [key] = await t.db.keys(chatLatest.range()).all();
  await t.db.put(key, 'damaged');
  await flood(t, 'ops');
  await ask(t, 'ops', 'Still there?', 'I am.');
  expect([t.traced('store:failed'), t.room.lines.at(-1)]).toEqual([[], 'ops: I am.']);
  await expect(t.host.search('plum')).rejects.toThrow('damaged');
});

test('a step that is undone leaves no word in the index', async () => {
  const store = await Store.open(new MemoryLevel({ storeEncoding: 'utf8' }), { failed() {}, threw() {} });
  const add = (seq, text) => store.index.add('1', [postOf(seq, text)]);
  store.atomically(() => add(1, 'Plum'));
  const failing = () => {
    add(2, 'Quince');
    throw new Error('A fault.');
  };
  expect(() => store.atomically(failing)).toThrow('A fault.');
  await store.committed();
  await store.index.update();
  expect(await store.page(blockWords.range(), 2)).toMatchObject([[expect.anything(), { words: 'plum' }]]);
  await store.close();
});

describe('the index forgets', () => {
  async function talked(agent = { forks: true }) {
    const t = await start({ agent });
    await ask(t, 'ops', 'Apricot', 'Yes.');
    await t.clock.advance(1000);
    await ask(t, 'general', 'Quince', 'Yes.', DANA);
    await flood(t, 'ops');
    await ask(t, 'general', 'Quince again', 'Yes.', DANA);
    expect(await texts(t.host, 'quince')).toHaveLength(2);
    await ask(t, 'general', 'Quince at last', 'Yes.', DANA);
    return t;
  }

  test.each([
    ['a person', { person: 'chat/u7' }, ['Apricot'], ['general', 'ops']],
    ['a channel', 'ada/#general', ['Apricot'], ['ops']],
    ['an agent', 'ada', [], []],
  ])('%s', async (_, what, left, listed) => {
    const t = await talked();
    await t.host.forget(what);
    expect(await entriesWith(t, /quince|dana|chat\/u7/i)).toEqual([]);
    expect(await texts(t.host, 'quince')).toEqual([]);
    expect(await texts(t.host, 'apricot')).toEqual(left);
    expect((await channels(t)).sort()).toEqual(listed);
  });

  test('a person whose erasure was cut off just before it', async () => {
    const t = await talked({ forks: false });
    const spy = jest.spyOn(SearchIndex.prototype, 'erase').mockRejectedValueOnce(new Error('Cut off.'));
    await expect(t.host.forget({ person: 'chat/u7' })).rejects.toThrow('Cut off.');
    spy.mockRestore();
    await t.restart();
    await t.host.brokenReferences();
    expect(await entriesWith(t, /quince/i)).toEqual([]);
  });

  test('what has expired', async () => {
    const t = await start({ retentionDays: 2 });
    const expire = async (ms) => {
      await t.clock.advance(ms);
      while (t.clock.pending === 0) await t.clock.advance(0);
      await t.host.brokenReferences();
    };
    await ask(t, 'ops', 'Plum 1', 'Yes.');
    await expire(1.5 * DAY);
    await ask(t, 'general', 'Plum 2', 'Yes.');
    await expire(DAY);
    await expire(DAY / 4);
    expect([await texts(t.host, 'plum'), await channels(t)]).toEqual([['Plum 2'], ['general']]);
    await expire(2 * DAY);
    await expire(DAY / 4);
    for (const table of SEARCH_TABLES) expect(await stored(t, table)).toEqual([]);
  });
});

describe('on disk', () => {
  const optionsOf = (store) => ({ store, agents: { ada: { model: new ScriptedModel() } } });
  async function search(store, query) {
    const { operator, close } = await openStore(optionsOf(store));
    return texts(operator, query).finally(close);
  }

  test('a running host, its stopped store, a backup and a repair all find a message', async () => {
    const folder = newFolder();
    const [store, file, restored, repaired] = ['store', 'backup', 'restored', 'repaired'].map((name) =>
      join(folder, name),
    );
    const model = new ScriptedModel();
    model.script('Yes.');
    const host = await startHost({ store, agents: { ada: { model } } });
    await host.ask('ada', 'Plum?');
    await backupStore(store, file);
    expect(await search(store, 'plum')).toEqual(['Plum?']);
    await host.stop();
    expect(await search(store, 'plum')).toEqual(['Plum?']);
    await restoreStore(restored, file);
    await repairStore(store, repaired);
    for (const copy of [restored, repaired]) expect(await search(copy, 'plum')).toEqual(['Plum?']);
  });

  test('the words of what has expired leave the files', async () => {
    const folder = newFolder();
    const store = await Store.open(folder, { failed() {}, threw() {} });
    const isInFiles = async () => {
      for await (const versions of salvage(folder))
        if (versions.some(({ value }) => value?.includes('quince'))) return true;
      return false;
    };
    store.index.add('1', [postOf(1, 'Quince')]);
    await store.committed();
    await store.index.update();
    await store.compact();
    expect(await isInFiles()).toBe(true);
    await store.index.expire(DAY);
    expect(await isInFiles().finally(() => store.close())).toBe(false);
  });

  test('erasing a person names the agents whose messages from format 1 may be theirs', async () => {
    const store = newFolder();
    cpSync('test/fixtures/format-1/store', store, { recursive: true });
    const { operator, close } = await openStore(optionsOf(store));
    expect(await operator.forget({ person: 'chat/noor' })).toEqual({ mayRemainIn: ['ada'] });
    await operator.forget('ada');
    await expect(operator.forget({ person: 'chat/noor' }).finally(close)).rejects.toThrow('Nothing is stored');
  });

  test('a store of format 1 is searchable, by author too', async () => {
    const store = newFolder();
    cpSync('test/fixtures/format-1/store', store, { recursive: true });
    const { operator, close } = await openStore(optionsOf(store));
    const { items } = await operator.search('m1').finally(close);
    expect(items).toMatchObject([{ id: 'm1', agent: 'ada', author: 'Noor', text: 'Which colour?' }]);
    expect(await search(store, '"which colour" from:noor')).toEqual(['Which colour?']);
  });
});
