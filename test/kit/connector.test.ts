import { connector, Unavailable } from '../../connectors/index.ts';
import { openStore } from '../../index.ts';
import { ScriptedModel, VirtualClock } from '../../testing/index.ts';
import { start } from '../start.ts';
import { newFolder } from '../store/folders.ts';

const question = (id, more = {}) => ({
  channelId: 'garden',
  id,
  author: { id: 'noor', name: 'Noor' },
  text: `Question ${id}`,
  tags: ['chat:mention'],
  ...more,
});

/** A platform that the test plays. `listeners` has one entry for each connection that listens. */
function garden(clock, more = {}) {
  const platform = {
    channels: [{ id: 'garden', label: '#garden' }],
    posts: [],
    listeners: [],
    attempts: 0,
    down: null,
  };
  platform.connect = connector({
    name: 'garden',
    clock,
    connect() {
      platform.attempts++;
      if (platform.down) throw platform.down;
      return {
        channels: () => platform.channels,
        listen: (listener) => new Promise((_, fail) => platform.listeners.push({ ...listener, fail })),
        publish: async ({ threadId, text }) => ({ messageId: `p${platform.posts.push([threadId, text])}` }),
        ...more,
      };
    },
  });
  return platform;
}

async function hosted(more) {
  const clock = new VirtualClock();
  const platform = garden(clock, more);
  const t = await start({ clock, agent: { forks: false }, mcpServers: { garden: { connect: platform.connect } } });
  return Object.assign(t, { platform, listener: () => platform.listeners.at(-1) });
}

const diagnostics = (t) => t.traced('mcpl:server-diagnostic').map(({ text }) => text);

test('a question in a thread is answered there, and the cursor survives a crash', async () => {
  const t = await hosted();
  t.model.script('Yes.');
  expect(t.listener().cursor).toBeUndefined();
  await t.listener().deliver([question('m1', { threadId: 't1' })], { after: 'm1' });
  await t.idle();
  await t.crash();
  await t.restart();
  expect([t.platform.posts, t.listener().cursor]).toEqual([[['t1', 'Yes.']], { after: 'm1' }]);
});

test('while the store is down a message is offered again, and the cursor waits for it', async () => {
  const t = await hosted();
  t.model.script('Yes.');
  await t.listener().deliver([], 1);
  const { batch } = t.db;
  t.db.batch = () => {
    throw new Error('no space left');
  };
  let done = false;
  const delivering = t.listener().deliver([question('m1')], 2);
  void delivering.then(() => (done = true));
  await t.clock.advance(5000);
  expect(done).toBe(false);
  t.db.batch = batch;
  await t.clock.advance(10_000);
  await delivering;
  await t.restart();
  expect([t.platform.posts, t.listener().cursor]).toEqual([[[null, 'Yes.']], 2]);
});

test('a message that is refused for good is skipped with a trace, and those beside it arrive', async () => {
  const t = await hosted();
  await t.listener().deliver([question('m1', { channelId: 'gone' }), question('m2')], 2);
  await t.idle();
  expect(t.traced('gate:decision').map(({ messageId }) => messageId)).toEqual(['m2']);
  expect(diagnostics(t)).toContainEqual(expect.stringMatching(/m1 is skipped.*"gone" is not registered/));
});

test('a message in a channel that the host has not heard of registers that channel first', async () => {
  const t = await hosted();
  t.platform.channels = [{ id: 'shed', label: '#shed' }];
  await t.listener().deliver([question('m1', { channelId: 'shed' })]);
  expect(t.traced('gate:decision')).toMatchObject([{ conversation: { label: '#shed' }, decision: 'wake' }]);
});

test('after a failure to read, no later cursor is stored', async () => {
  const t = await hosted();
  const unreadable = { [Symbol.iterator]: () => JSON.parse('{') };
  await t.listener().deliver([], 1);
  const results = await Promise.allSettled([t.listener().deliver(unreadable, 2), t.listener().deliver([], 3)]);
  await t.restart();
  expect([...results.map(({ status }) => status), t.listener().cursor]).toEqual(['rejected', 'rejected', 1]);
});

test('an edit and a deletion reach messages that no model has read', async () => {
  const t = await hosted();
  await t
    .listener()
    .deliver([
      question('m1'),
      question('m2'),
      question('e1', { edits: 'm1', text: 'Mended', tags: [] }),
      question('e2', { deletes: 'm2', text: 'Deleted', tags: [] }),
    ]);
  expect((await t.model.requested()).text.match(/^> .*/gm)).toEqual(['> Mended']);
});

test('a lost platform is an outage with its reason, and an answer waits for its end', async () => {
  const t = await hosted();
  t.model.script(() => t.until(() => t.traced('mcpl:server-disconnected')[0] && 'Yes.'));
  await t.listener().deliver([question('m1')]);
  t.platform.down = new Error('still down');
  t.listener().fail(new Error('the socket broke'));
  await t.clock.advance(5000);
  expect(t.traced('mcpl:server-disconnected').map(({ reason }) => reason)).toEqual(['the socket broke', 'still down']);
  expect(t.platform.posts).toEqual([]);
  t.platform.down = null;
  await t.clock.advance(5000);
  expect(t.platform.posts).toEqual([[null, 'Yes.']]);
});

test('a post that is on its way when the platform is lost still gets its receipt', async () => {
  let finish;
  const t = await hosted({ publish: () => new Promise((resolve) => (finish = resolve)) });
  t.model.script('Yes.');
  await t.listener().deliver([question('m1')]);
  await t.clock.advance(0);
  t.listener().fail(new Error('the socket broke'));
  await t.clock.advance(0);
  finish({ messageId: 'p1' });
  await t.until(() => t.traced('mcpl:server-disconnected')[0]);
  await t.idle();
  expect([t.traced('inference:published').length, await t.host.drafts()]).toEqual([1, []]);
});

test('a platform that asks to be left alone is not tried again before its time', async () => {
  const t = await hosted();
  t.listener().fail(new Unavailable('the token is revoked', 300_000));
  await t.clock.advance(299_000);
  expect([t.platform.attempts, await t.host.findings()]).toEqual([
    1,
    [{ problem: '"garden": not connected: the token is revoked' }],
  ]);
  await t.clock.advance(20_000);
  expect([t.platform.attempts, await t.host.findings()]).toEqual([2, []]);
});

test("a check of a stopped store lists the platform's problems, and does not listen", async () => {
  const platform = garden(undefined, { problems: () => ['the gate is locked'] });
  const store = await openStore(
    {
      store: newFolder(),
      mcpServers: { garden: { connect: platform.connect } },
      agents: { ada: { model: new ScriptedModel() } },
    },
    { ifMissing: 'create' },
  );
  expect(await store.operator.findings()).toEqual([{ problem: '"garden": the gate is locked' }]);
  await store.close();
  expect(platform.listeners).toEqual([]);
});
