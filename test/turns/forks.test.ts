import { call, httpError, ScriptedModel, stalled } from '../../testing/index.ts';
import { GENERAL, HOUR, MINUTE, read, send, skip, slowTool, start } from './kit.ts';

const agent = { forks: true };
const NOT_HOME = `You can reach only your own conversation, ${GENERAL}.`;

test('each conversation has its own fork and history, and none waits for another', async () => {
  const t = await start({ agent: { ...agent, system: 'You are Ada.' } });
  t.model.script(stalled(), 'In the thread.', 'In private.');
  await t.room.mention('general', 'ROOT');
  await t.room.mention('general', 'THREAD', { thread: 't1' });
  await t.room.say('dm-noor', 'DIRECT');
  await t.room.until(() => t.room.posts.length === 2);
  expect(t.room.lines).toEqual(['general/t1: In the thread.', 'dm-noor: In private.']);
  expect(t.model.requests.map(({ text }) => text.match(/ROOT|THREAD|DIRECT/g).join())).toEqual([
    'ROOT',
    'THREAD',
    'DIRECT',
  ]);
  expect(t.model.requests[2].system).toMatch(/^You are Ada\./);
  expect(await t.inMemory()).toEqual(['ada', 'ada/chat/general', 'ada/chat/general~t1', 'ada/chat/dm-noor']);
});

test('a mention elsewhere does not hold a fork', async () => {
  const t = await start({ agent });
  const interrupted = async () => (await t.room.mention('ops'), read);
  t.model.otherwise = ({ text }) => (text.includes(GENERAL) ? 'At home.' : []);
  await t.play('general', interrupted);
  expect(t.room.lines).toEqual(['general: At home.']);
});

test.each([
  ['channel_publish', { content: 'Hi', channelId: 'ops' }, NOT_HOME],
  ['channel_publish', { content: 'Hi', channelId: 'general', threadId: 't1' }, NOT_HOME],
  ['channel_close', { channelId: 'ops' }, NOT_HOME],
  ['channel_open', { channelId: 'ops' }, 'You are not allowed to use this tool.'],
  ['chat--send_message', { content: 'Hi', channelId: 'ops' }, 'You are not allowed to use this tool.'],
])("a fork's %s with %j is refused", async (name, input, reason) => {
  const t = await start({ agent });
  await t.play('general', call(name, input));
  expect(t.model.requests[1].results).toEqual([{ name, isError: true, text: expect.stringContaining(reason) }]);
  expect(t.room.lines).toEqual([]);
});

test('its envelopes and resends reach only its home', async () => {
  const t = await start({ agent: { ...agent, proseRouting: 'hybrid' } });
  const resend = (destination) => async () =>
    call('drafts', { action: 'resend', draftIds: [(await t.host.drafts())[0].id], destination });
  await t.play('general', '>>>#ops Hello.', resend('#ops'), resend('#general'));
  expect(t.model.requests[1].tail).toContain(NOT_HOME);
  expect(t.model.requests[2].results[0].text).toContain(NOT_HOME);
  expect(t.room.lines).toEqual(['general: Hello.']);
});

test.each([
  [['chat--send_message'], ['ops: Hi']],
  [['chat--*'], []],
])("with allowedTools %j a server's send gives %j", async (allowedTools, lines) => {
  const t = await start({ agent: { ...agent, allowedTools } });
  await t.play('general', send('Hi'));
  expect(t.room.lines).toEqual(lines);
});

test('the template has no fallback', async () => {
  const t = await start({ agent });
  await t.play('general', 'Hello.', 'Checking in.');
  await t.room.heartbeat();
  await t.idle();
  expect(t.room.lines).toEqual(['general: Hello.']);
  expect(await t.host.drafts()).toMatchObject([{ agent: 'ada', reason: 'no-destination', text: 'Checking in.' }]);
});

test("another agent gets no route, hold, fallback or typing from a fork's home", async () => {
  const slow = slowTool();
  const bo = new ScriptedModel().script(slow.call, 'For the console.', 'Checking in.');
  const t = await start({ agents: { ada: agent, bo: { model: bo, tools: [slow.tool] } } });
  const answer = t.host.ask('bo', 'Hello?');
  await slow.reached;
  t.model.script(skip);
  await t.room.mention('general');
  slow.release();
  expect(await answer).toBe('For the console.');
  await t.host.nudge('bo');
  await t.idle();
  expect(t.room.lines).toEqual([]);
  expect(t.room.sent('channels/typing').map(({ op }) => op)).toEqual(['start', 'stop']);
});

describe('leaving memory', () => {
  test('an idle fork leaves, and a message brings it back with its history', async () => {
    const t = await start({ agent, unloadAfterMs: 4000 });
    await t.play('general', 'Marzipan.');
    await t.wait(3999);
    expect(await t.inMemory()).toEqual(['ada', 'ada/chat/general']);
    await t.wait(1);
    expect(await t.inMemory()).toEqual(['ada']);
    await t.play('general', 'Again.');
    expect(t.model.requests[1].text).toContain('Marzipan.');
    expect(t.room.lines).toEqual(['general: Marzipan.', 'general: Again.']);
  });

  test('a fork in a turn stays', async () => {
    const slow = slowTool();
    const t = await start({ agent: { ...agent, tools: [slow.tool] } });
    t.model.script(slow.call, 'Done.');
    await t.room.mention('general');
    await t.clock.advance(5 * MINUTE);
    slow.release('the result');
    await t.idle();
    expect(t.model.requests[1].tail).toBe('the result');
  });

  test.each([
    ['a self-wake', call('skip_reply', { wake_in_seconds: 120 }), 120_000],
    ['a re-arm', httpError(500), 90_000],
  ])('%s brings it back on time, after a restart too', async (_, round, soonest) => {
    const t = await start({ agent: { ...agent, retry: { attempts: 0 } }, unloadAfterMs: 4000 });
    await t.play('general', round, 'Back.');
    const delay = (await t.status('ada/chat/general')).wakes[0].dueAt - t.clock.now();
    expect(delay).toBeGreaterThanOrEqual(soonest);
    expect(delay).toBeLessThanOrEqual(2 * MINUTE);
    await t.wait(MINUTE);
    await t.restart();
    await t.wait(delay - MINUTE - 1);
    expect([await t.inMemory(), t.room.lines]).toEqual([['ada'], []]);
    await t.wait(1);
    expect(t.room.lines).toEqual(['general: Back.']);
  });

  test('a plain agent comes back with its fallback, its unread messages and its usage', async () => {
    const t = await start();
    await t.play('general', 'Hello.', 'Checking in.');
    await t.room.say('ops', 'Lunch?');
    const before = await t.status();
    await t.wait(HOUR);
    expect(await t.status()).toEqual(before);
    await t.room.heartbeat();
    await t.idle();
    expect(t.model.requests[1].tail).toContain('Lunch?');
    expect(t.room.lines).toEqual(['general: Hello.', 'ops: Checking in.']);
  });
});

describe('controls', () => {
  test('pausing the template pauses its forks: those in memory, those that left, and new ones', async () => {
    const t = await start({ agent });
    t.model.otherwise = 'Here.';
    await t.play('general', skip);
    await t.wait(HOUR);
    await t.play('ops', skip);
    await t.host.pause('ada');
    for (const channel of ['general', 'ops', 'dm-noor']) await t.play(channel);
    await t.wait(HOUR);
    await t.restart();
    expect(t.room.lines).toEqual([]);
    await t.host.resume('ada');
    await t.idle();
    expect(t.room.lines.sort()).toEqual(['dm-noor: Here.', 'general: Here.', 'ops: Here.']);
  });

  test('one fork can be paused or nudged by its name', async () => {
    const t = await start({ agent });
    await t.play('general');
    await t.play('ops');
    await t.wait(HOUR);
    t.model.otherwise = 'Here.';
    await t.host.pause('ada/chat/general');
    await t.play('general');
    await t.host.nudge('ada/chat/ops');
    await t.idle();
    expect(t.room.lines).toEqual(['ops: Here.']);
  });

  test('aborting the template aborts its forks', async () => {
    const t = await start({ agent });
    t.model.otherwise = stalled();
    await t.room.mention('general');
    await t.room.mention('ops');
    expect(await t.host.abort('ada')).toBe(true);
    await t.idle();
    expect(t.endings()).toEqual(['aborted', 'aborted']);
  });
});
