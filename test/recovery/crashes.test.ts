import { call, httpError, stalled } from '../../testing/index.ts';
import { start } from '../admission/start.ts';

const never = () => new Promise(() => {});
const completes = ({ room }) => room.sent('channels/outgoing/complete').map(({ content }) => content[0].text);

async function crashAndStart(t) {
  await t.crash();
  await t.restart();
}

/** Crashes as the nth write from now begins, or once it has landed. Resolves to whether there were so many. */
async function crashAtWrite(t, nth, landed, play) {
  const write = t.db._batch.bind(t.db);
  let writes = 0;
  let crashed;
  t.db._batch = async (operations, options) => {
    const fatal = ++writes === nth;
    if (!fatal || landed) await write(operations, options);
    if (fatal) crashed = t.crash();
  };
  await play();
  await t.idle();
  await crashed;
  nth = 0;
  return crashed !== undefined;
}

test.each([false, true])('a crash at any write of a turn (landed: %s) loses and repeats nothing', async (landed) => {
  let nth = 0;
  for (let crashed = true; crashed;) {
    const t = await start({ room: { tools: { read: () => 'Data.' } } });
    t.model.otherwise = ({ text }) => (/Data|interrupted/.test(text) ? 'Two.' : ['One.', call('chat--read')]);
    const mention = () => t.room.mention('general', 'Hello?', { messageId: 'm1' });
    let answer;
    crashed = await crashAtWrite(t, ++nth, landed, async () => (answer = await mention()));
    await t.restart();
    if (!answer.accepted) await mention();
    await t.idle();

    const posted = t.room.posts.map(({ text }) => text);
    const drafts = await t.host.drafts();
    expect([...new Set([...posted, ...drafts.map(({ text }) => text)])].sort()).toEqual(['One.', 'Two.']);
    expect(posted).toEqual(['One.', 'Two.'].filter((text) => posted.includes(text)));
    expect(drafts.filter(({ state }) => state !== 'unconfirmed')).toEqual([]);
    expect(t.room.calls.length).toBeLessThanOrEqual(1);
    expect(t.model.requests.at(-1).text.match(/Hello\?/g)).toHaveLength(1);
    const streamsIn = (method) => new Set(t.room.sent(method).map(({ inferenceId }) => inferenceId));
    for (const id of streamsIn('channels/outgoing/chunk'))
      expect(streamsIn('channels/outgoing/complete')).toContain(id);
  }
  expect(nth).toBeGreaterThan(5);
});

test('a turn fails at its third crash, clean stops aside, and is tried again two minutes later', async () => {
  const t = await start();
  t.model.otherwise = stalled();
  await t.room.mention('ops');
  await t.model.requested();
  for (let n = 0; n < 3; n++) await t.restart();
  for (let n = 0; n < 2; n++) await crashAndStart(t);
  expect(t.traced('inference:exhausted')).toEqual([]);
  await crashAndStart(t);
  expect(t.traced('inference:exhausted')).toMatchObject([{ reason: 'the host crashed 3 times during this turn' }]);
  expect(t.model.requests).toHaveLength(6);

  t.model.script('At last.');
  await t.clock.advance(120_000);
  expect(t.model.requests[6].tail).toContain('[inference-failed]');
  expect(t.room.lines).toEqual(['ops: At last.']);
});

test('a call with a result keeps it, and one without is closed as interrupted and not run again', async () => {
  const t = await start({ room: { tools: { quick: () => 'Done.', slow: never } } });
  t.model.script([call('chat--slow'), call('chat--quick')]);
  await t.room.mention('ops');
  await t.until(() => t.traced('tool:completed').length);
  await crashAndStart(t);
  await t.idle();
  expect(t.model.requests[1].results).toEqual([
    { name: 'chat--slow', isError: true, text: expect.stringContaining('interrupted, outcome unknown') },
    { name: 'chat--quick', isError: false, text: 'Done.' },
  ]);
  expect(t.room.calls.map(({ name }) => name)).toEqual(['slow', 'quick']);
});

test('a round that had ended the turn is not followed by another request', async () => {
  const t = await start({ room: { tools: { slow: never } } });
  t.model.script(['Private.', call('skip_reply'), call('chat--slow')]);
  await t.room.mention('ops');
  await t.room.until(() => t.room.calls.length);
  await crashAndStart(t);
  await t.idle();
  expect([t.model.requests.length, t.room.lines]).toEqual([1, []]);
  expect(t.traced('turn:ended')).toMatchObject([{ ending: 'skipped' }]);
});

test('a held turn is still held', async () => {
  const t = await start();
  t.model.script(stalled(), 'For whom?');
  await t.room.batch(...['ops', 'general'].map((channel) => t.room.message(channel, 'Hi.', { addressed: true })));
  await t.model.requested();
  await crashAndStart(t);
  await t.idle();
  expect(t.room.lines).toEqual([]);
  expect(await t.host.drafts()).toMatchObject([{ text: 'For whom?', reason: 'ambiguous' }]);
});

test("a provider's Retry-After is still waited for", async () => {
  const t = await start();
  t.model.script(httpError(429, { retryAfter: 60 }), 'Back.');
  await t.room.mention('ops');
  await t.clock.advance(30_000);
  await crashAndStart(t);
  await t.clock.advance(29_999);
  expect(t.model.requests).toHaveLength(1);
  await t.clock.advance(1);
  expect(t.room.lines).toEqual(['ops: Back.']);
});

test('prose that was waiting for its channel to open is published and streamed, with no doubt about it', async () => {
  const t = await start({ room: { channels: [{ id: 'side', initiallyOpen: false }] } });
  const undo = t.room.on('channels/open', never);
  t.model.script('Here.');
  await t.room.mention('side');
  await t.room.until(() => t.room.sent('channels/open').length);
  undo();
  await crashAndStart(t);
  await t.idle();
  expect([t.room.lines, completes(t), await t.host.drafts()]).toEqual([['side: Here.'], ['Here.'], []]);
});

test("behind a lost attempt, prose still goes and a tool's publish does not", async () => {
  const t = await start({ agent: { proseRouting: 'explicit' } });
  const held = t.room.holdNextPublish();
  t.model.script(['>>ops One.\n>>ops Two.', call('channel_publish', { channelId: 'ops', content: 'Three.' })]);
  await t.room.mention('ops');
  await held.reached;
  await t.clock.advance(0);
  await crashAndStart(t);
  await t.idle();
  expect(t.room.lines).toEqual(['ops: Two.']);
  expect(await t.host.drafts()).toMatchObject([{ text: 'One.', state: 'unconfirmed' }]);
});

test('an owed complete waits for its server, and is sent once', async () => {
  const t = await start();
  t.model.script(['One.', call('think')], stalled());
  await t.room.mention('ops');
  await t.until(() => t.traced('inference:published').length);
  await t.crash();
  t.room.offline();
  await t.restart();
  await crashAndStart(t);
  expect(completes(t)).toEqual([]);
  t.room.online();
  await t.clock.advance(1000);
  await t.restart();
  expect(completes(t)).toEqual(['One.']);
});
