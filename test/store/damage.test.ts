import fc from 'fast-check';
import { Level } from 'level';
import {
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { repairStore, verifyStore } from '../../index.ts';
import { Store } from '../../store/store.ts';
import { history } from '../../store/tables/history.ts';
import { newFolder, spawnHost } from './folders.ts';
import { contentsOf, copy, hostOn } from './on-a-folder.ts';

/** `DAMAGE_RUNS=1000 npx jest test/store/damage` is the long run. */
const RUNS = Number(process.env.DAMAGE_RUNS ?? 25);
const QUIET = { failed: () => undefined, threw: () => undefined };

const root = mkdtempSync(join(tmpdir(), 'sayso-test-'));
const stores = { stopped: join(root, 'stopped'), killed: join(root, 'killed') };
const rows = {};

async function rowsOf(folder) {
  const store = await Store.open(folder, QUIET);
  let text = '';
  for await (const chunk of store.rows()) text += chunk;
  await store.close();
  return text;
}

function copyOf(kind) {
  const folder = join(newFolder(), 'data');
  copy(stores[kind], folder);
  return folder;
}

const named = (folder, pattern) =>
  join(
    folder,
    readdirSync(folder).findLast((name) => pattern.test(name)),
  );

function flip(path, at, bit = 0) {
  const bytes = readFileSync(path);
  bytes[at] ^= 1 << bit;
  writeFileSync(path, bytes);
}

// Two runs, so that there are tables, and a log with newer versions of their rows.
beforeAll(async () => {
  for (const run of [1, 2]) {
    const { host, ask } = await hostOn(stores.stopped);
    for (let n = 0; n < 8; n++) await ask(n % 2 ? 'ops' : 'general', `Pay EUR${run}00${n}.`);
    await host.drafts();
    if (run === 2) copy(stores.stopped, stores.killed);
    await host.stop();
  }
  for (const kind in stores) {
    copy(stores[kind], join(root, `${kind}-read`));
    rows[kind] = await rowsOf(join(root, `${kind}-read`));
  }
});
afterAll(() => rmSync(root, { recursive: true }));

test(
  'after any part of any file is flipped, cut or removed, a store has all its data or is refused, and a repair posts nothing again',
  async () => {
    const seen = new Set();
    const fraction = fc.nat(99_999).map((n) => n / 100_000);
    const harm = fc.noBias(
      fc.tuple(
        fc.constantFrom('stopped', 'killed'),
        fraction,
        fc.constantFrom('flip', 'flip', 'cut', 'hole', 'remove'),
        fraction,
        fc.nat(7),
      ),
    );
    for (const [kind, which, how, where, bit] of fc.sample(harm, { seed: 20, numRuns: RUNS })) {
      const folder = copyOf(kind);
      const names = readdirSync(folder).filter((name) => !/^LO/.test(name) && statSync(join(folder, name)).size > 0);
      const path = join(folder, names[Math.floor(which * names.length)]);
      const bytes = readFileSync(path);
      const at = Math.floor(where * bytes.length);
      if (how === 'flip') flip(path, at, bit);
      if (how === 'cut') truncateSync(path, at);
      if (how === 'hole') writeFileSync(path, Buffer.concat([bytes.subarray(0, at), bytes.subarray(at + 4 ** bit)]));
      if (how === 'remove') rmSync(path);

      const before = contentsOf(folder);
      const outcome = await rowsOf(folder).then(
        (text) => (text === rows[kind] ? 'whole' : 'changed'),
        ({ code }) => code,
      );
      const story = `${kind}: ${how} ${path} at ${at}`;
      seen.add(outcome);
      expect([story, outcome]).toEqual([story, expect.stringMatching(/^(whole|damaged)$/)]);
      if (outcome === 'whole') continue;

      const lost = await repairStore(folder, `${folder}-new`);
      const kept = (contents) => contents.filter(([name]) => !/^LO/.test(name));
      expect([story, kept(contentsOf(folder)), await verifyStore(`${folder}-new`)]).toEqual([story, kept(before), []]);
      const { host, room, ask } = await hostOn(`${folder}-new`);
      const errors = [];
      host.traces$.subscribe(({ type, reason }) => type === 'host:error' && errors.push(reason));
      for (const channel of ['general', 'ops']) await ask(channel, 'Still there?');
      await host.stop();
      expect([story, lost.length > 0, room.lines, errors]).toEqual([story, true, ['general: Yes.', 'ops: Yes.'], []]);
    }
    expect([...seen].sort()).toEqual(['damaged', 'whole']);
  },
  RUNS * 5000,
);

test.each([
  ['CURRENT is missing', (folder) => rmSync(join(folder, 'CURRENT'))],
  ['writes are gone from its log', (folder) => truncateSync(named(folder, /\.log$/), 40_000)],
  ['log is not as it was written, and has lost', (folder) => flip(named(folder, /\.log$/), 20_000)],
  ['ldb is not as it was written, among the rows up to "#Step', (folder) => flip(named(folder, /\.ldb$/), 100)],
])('the refusal says that %s', async (words, harm) => {
  const folder = copyOf('killed');
  harm(folder);
  await expect(hostOn(folder)).rejects.toThrow(words);
  expect((await verifyStore(folder)).join()).toContain(words);
});

test('half a commit at the end of the log, as a power cut leaves it, is no damage', async () => {
  const folder = copyOf('killed');
  const log = named(folder, /\.log$/);
  writeFileSync(log, Buffer.concat([readFileSync(log), readFileSync(log).subarray(0, 50)]));
  expect(await rowsOf(folder)).toBe(rows.killed);
});

test('a store that has lost only CURRENT is repaired whole', async () => {
  const folder = copyOf('killed');
  rmSync(join(folder, 'CURRENT'));
  expect(await repairStore(folder, `${folder}-new`)).toEqual(['the file CURRENT is missing']);
  const data = (text) => text.replace(/^(Identity|Restoration|Search).*\n/gm, '');
  expect(data(await rowsOf(`${folder}-new`))).toBe(data(rows.killed));
});

test('a table that rots under a running host fails its store for good, and the next opening too', async () => {
  const folder = copyOf('stopped');
  const store = await Store.open(folder, QUIET);
  flip(named(folder, /\.ldb$/), 100);
  utimesSync(named(folder, /\.ldb$/), 1, 1);
  await store.scrub();
  expect(store.failure).toMatchObject({ code: 'damaged' });
  await expect(store.recover()).rejects.toMatchObject({ code: 'damaged' });
  await store.close();
  expect(statSync(join(folder, 'COMMITTED')).mtimeMs).toBe(0);
});

test('a missing row is found by verify, and a repair keeps the history after it', async () => {
  const folder = copyOf('stopped');
  const db = new Level(folder);
  await db.del(history.key('ada/chat/general', 4));
  await db.close();
  expect(await verifyStore(folder)).toEqual(['ada/chat/general has lost part of its history']);
  await repairStore(folder, `${folder}-new`);
  const { host, model, ask } = await hostOn(`${folder}-new`);
  await ask('general', 'How much?');
  await host.stop();
  expect(model.requests[0].text).toMatch(/^\[summary\][^]*were lost[^]*EUR2006/);
});

test('a program that copies its own store keeps its lock', async () => {
  const folder = copyOf('stopped');
  const { host } = await hostOn(folder);
  copy(folder, `${folder}-copy`);
  expect(await spawnHost(folder).said()).toMatch(/in.use/);
  await host.stop();
});
