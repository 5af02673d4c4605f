import { abortConsole } from '../../cli/abort-console.ts';
import { call, httpError, stalled } from '../../testing/index.ts';
import { DELAYED, HOUR, MINUTE, start } from './kit.ts';

const GENERAL = 'ada/chat/general';

test('by default no request holds text from another conversation, and a heartbeat posts nowhere', async () => {
  const t = await start();
  t.model.otherwise = 'Yes.';
  await t.say('dm-noor', 'Private');
  await t.mention('general', 'Public');
  await t.room.heartbeat();
  await t.idle();
  expect(t.model.requests.map(({ text }) => text.match(/Private|Public/g))).toEqual([['Private'], ['Public'], null]);
  expect(t.room.lines).toEqual(['dm-noor: Yes.', 'general: Yes.']);
});

describe("a fork is named by its conversation's label", () => {
  test('in memory or out of it', async () => {
    const t = await start();
    await t.mention('general');
    await t.mention('general', 'Hi', { thread: 't1' });
    await t.say('dm-noor', 'Hi');
    await t.host.ask('ada', 'Hi');
    await t.pass(HOUR);
    const names = ['ada/#general', '#general', GENERAL, 'ada/#general~t1', 'ada/@noor', 'ada/api', 'ada'];
    expect(await Promise.all(names.map((name) => t.host.agentId(name)))).toEqual([
      ...[GENERAL, GENERAL, GENERAL, `${GENERAL}~t1`, 'ada/chat/dm-noor'],
      ...[expect.stringMatching(/surface\/api$/), 'ada'],
    ]);
    await expect(t.host.nudge('ada/#nowhere')).rejects.toThrow('#nowhere');
  });

  test('in pause, resume, nudge, unstick and steps', async () => {
    const t = await start();
    t.model.otherwise = 'Yes.';
    await t.mention('general');
    await t.host.pause('ada/#general');
    await t.mention('general');
    await t.mention('ops');
    expect(t.room.lines).toEqual(['general: Yes.', 'ops: Yes.']);
    for (const control of ['resume', 'nudge', 'unstick']) {
      await t.host[control]('ada/#general');
      await t.idle();
    }
    expect(t.room.lines.slice(2)).toEqual(Array(3).fill('general: Yes.'));
    expect(await t.host.steps('ada/#general', 1, 1)).toMatchObject([{ agent: GENERAL }]);
  });

  test('in abort, which leaves the others running, as the console does', async () => {
    const t = await start();
    t.model.otherwise = stalled('Hm');
    expect(await abortConsole(t.host, 'ada', {})).toBe(false);
    for (const channel of ['general', 'ops']) await t.room.mention(channel);
    await t.host.send('ada', 'Hi', { surface: 'console' });
    await t.model.requested(3);
    expect([await t.host.abort('ada/#general'), await abortConsole(t.host, 'ada', {})]).toEqual([true, true]);
    const { agents } = await t.host.status();
    expect(agents.filter(({ phase }) => phase === 'inferring')).toMatchObject([{ name: 'ada/chat/ops' }]);
  });

  test('in drafts', async () => {
    const t = await start();
    for (const channel of ['general', 'ops']) {
      t.model.script(`For ${channel}`);
      t.room.failNextPublish('refuse');
      await t.mention(channel);
    }
    expect(await t.host.drafts({ agent: 'ada/#ops' })).toMatchObject([{ text: 'For ops' }]);
    expect(await t.host.drafts({ agent: 'ada' })).toHaveLength(2);
  });
});

describe.each([true, false])('a store whose "forks" is changed to %s', (forks) => {
  const before = () => start({ agent: { forks: !forks } });
  const change = async (t) => {
    await t.restart({ agent: { forks } });
    await t.idle();
  };

  test('answers the wakes that were waiting', async () => {
    const t = await before();
    await t.host.pause('ada');
    await t.mention('general', 'Waiting');
    await change(t);
    t.model.script('Here.');
    await t.host.resume('ada');
    await t.idle();
    expect([t.heard(), t.room.lines]).toEqual([['Waiting'], ['general: Here.']]);
  });

  test('goes on with a turn that was cut off', async () => {
    const t = await before();
    t.model.script(stalled('Hm'), 'Here.');
    await t.room.mention('general', 'Cut off', { thread: 'm1' });
    await t.model.requested();
    await t.crash();
    await change(t);
    expect(t.room.lines).toEqual(['general/m1: Here.']);
  });

  test('fires a self-wake and a re-arm where they were set', async () => {
    for (const [round, apologies] of [
      [call('skip_reply', { wake_in_seconds: 600 }), []],
      [httpError(500), [`general: ${DELAYED}`]],
    ]) {
      const t = await start({ agent: { forks: !forks, retry: { attempts: 0 } } });
      t.model.script(round, 'Here.');
      await t.mention('general');
      await change(t);
      await t.pass(10 * MINUTE);
      expect(t.room.lines).toEqual([...apologies, 'general: Here.']);
    }
  });

  test('can resend its drafts, and gives new messages to the new kind of agent', async () => {
    const t = await before();
    t.model.script('Kept.');
    t.room.failNextPublish('refuse');
    await t.mention('general');
    await change(t);
    const [draft] = await t.host.drafts({ agent: 'ada' });
    t.model.script('New.');
    await t.mention('general');
    await t.host.resend(draft.id);
    expect(t.room.lines).toEqual(['general: New.', 'general: Kept.']);
    expect(t.traced('inference:published')[0].agentName).toBe(forks ? GENERAL : 'ada');
  });
});

test("forget leaves none of an agent's spend, turn times or thread rows", async () => {
  const t = await start({ agent: { limits: { turnsPerPersonPerHour: 5 } } });
  t.model.otherwise = 'Yes.';
  await t.mention('general');
  await t.mention('general', 'And?', { thread: 'p1' });
  const tables = ['Spend', 'TurnTimes', 'TopLevel', 'NewestAtTop', 'Thread'];
  for (const table of tables) expect(await t.rows(table)).not.toEqual([]);
  await t.host.forget('ada');
  expect(await t.rows(...tables)).toEqual([]);
});

test('where plain replies cannot be posted, doctor says how a fork gets a send tool, and that works', async () => {
  const t = await start({ room: { channels: [{ id: 'a', target: 'none' }] } });
  expect(await t.host.findings()).toMatchObject([{ fix: expect.stringContaining('["*", "chat--TOOL"]') }]);
  await t.restart({ agent: { allowedTools: ['*', 'chat--send_message'] } });
  t.model.script(call('chat--send_message', { channelId: 'a', content: 'Here.' }));
  await t.mention('a');
  expect(t.room.lines).toEqual(['a: Here.']);
});
