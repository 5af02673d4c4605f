import { call } from '../../testing/index.ts';
import { heard, start } from '../admission/start.ts';

/** Fails each write that `fails` picks, after letting it land or not. Returns a function that mends the disk. */
function breakDisk({ db }, { landed = false, fails = () => true } = {}) {
  const write = db._batch.bind(db);
  db._batch = async (operations, options) => {
    const failing = fails();
    if (landed || !failing) await write(operations, options);
    if (failing) throw new Error('No space left on device');
  };
  return () => delete db._batch;
}

test('while the store cannot be written, input is refused and nothing is sent; then all is as before', async () => {
  const t = await start();
  let mend;
  t.model.script(() => ((mend = breakDisk(t)), ['Lost.', call('chat--send_message')]), 'Here.');
  await t.room.mention('ops', 'First.');
  await t.clock.advance(10_000);
  const { error } = await t.room.mention('ops', 'Second.');
  expect(error).toMatchObject({ code: -32030, data: { refusal: 'unavailable', retryable: true } });
  await expect(t.host.send('ada', 'Third.')).rejects.toMatchObject({ code: 'unavailable' });
  expect(t.traced('store:failed')).toMatchObject([{ reason: expect.stringContaining('No space left on device') }]);
  expect([t.room.lines, t.room.calls, t.model.requests.length]).toEqual([[], [], 1]);

  mend();
  await t.clock.advance(30_000);
  expect(t.traced('store:recovered')).toHaveLength(1);
  expect(t.room.lines).toEqual(['ops: Here.']);
  expect(heard(t)).toEqual([['First.'], []]);
});

test.each([false, true])('a failure of any write of a turn (landed: %s) loses and repeats nothing', async (landed) => {
  let nth = 0;
  for (let failed = true; failed;) {
    const t = await start({ room: { tools: { read: () => 'Data.' } } });
    t.model.otherwise = ({ text }) => (/Data|interrupted/.test(text) ? 'Two.' : ['One.', call('chat--read')]);
    let left = ++nth;
    const mend = breakDisk(t, { landed, fails: () => --left === 0 });
    const mention = () => t.room.mention('general', 'Hello?', { messageId: 'm1' });
    const { accepted } = await mention();
    await t.clock.advance(1000);
    if (!accepted) await mention();
    await t.clock.advance(1000);
    mend();
    failed = left <= 0;

    const posted = t.room.posts.map(({ text }) => text);
    const drafted = (await t.host.drafts()).map(({ text }) => text);
    expect([...new Set([...posted, ...drafted])].sort()).toEqual(['One.', 'Two.']);
    expect(posted).toEqual(['One.', 'Two.'].filter((text) => posted.includes(text)));
    expect(t.room.calls.length).toBeLessThanOrEqual(1);
    expect(t.model.requests.at(-1).text.match(/Hello\?/g)).toHaveLength(1);
    expect(t.traced('host:error')).toEqual([]);
  }
  expect(nth).toBeGreaterThan(5);
});

test('failed writes do not count as crashes', async () => {
  const t = await start();
  let failNext = false;
  breakDisk(t, { fails: () => failNext && !(failNext = false) });
  t.model.script(...Array(4).fill(() => ((failNext = true), 'Lost.')), 'Here.');
  await t.room.mention('ops');
  await t.clock.advance(10_000);
  expect(t.traced('store:failed')).toHaveLength(4);
  expect(t.room.lines).toEqual(['ops: Here.']);
});

test('a channel that is announced while the store is down is kept', async () => {
  const t = await start();
  const mend = breakDisk(t);
  await t.room.setChannel({ id: 'new' });
  mend();
  await t.clock.advance(1000);
  expect(t.room.sent('channels/open').at(-1).channelId).toBe('new');
  t.room.offline();
  await t.restart();
  expect((await t.host.status()).servers).toMatchObject([{ state: 'down', channels: 4 }]);
});

test('a host whose store is down still stops, and its turn goes on at the next start', async () => {
  const t = await start();
  let mend;
  t.model.script(() => ((mend = breakDisk(t)), 'Lost.'), 'Here.');
  await t.room.mention('ops');
  await t.until(() => t.traced('store:failed').length);
  await t.host.stop();
  expect(t.clock.pending).toBe(0);
  mend();
  await t.restart();
  await t.idle();
  expect(t.room.lines).toEqual(['ops: Here.']);
});
