import { Refused } from '../../index.ts';
import { call, httpError, stalled } from '../../testing/index.ts';
import { HOUR, read, send, slowTool, start } from './kit.ts';

test('status gives the state, route, wakes, drafts and usage of an agent, and the state of a server', async () => {
  const t = await start();
  await t.play('general', ['Two words.', send('Sent.')]);
  t.model.script(stalled());
  await t.room.mention('general');
  await t.room.mention('ops');
  await t.room.say('ops', 'Lunch?');
  expect(await t.host.status()).toMatchObject({
    running: true,
    agents: [
      {
        name: 'ada',
        state: 'inTurn',
        phase: 'inferring',
        route: { state: 'inferred', candidates: [{ conversation: { channelId: 'general' } }] },
        wakes: [{ cause: 'message', conversation: { channelId: 'ops' }, dueAt: 0 }],
        unread: 2,
        openDrafts: 1,
        usage: { outputTokens: 3, cacheReadTokens: 0 },
      },
    ],
    servers: [{ id: 'chat', state: 'ready', channels: 3, tools: 2 }],
  });
});

test.each(['nudge', 'abort', 'pause', 'resume', 'unstick'])('%s of an unknown agent lists the known', async (name) => {
  const t = await start({ agents: { ada: {}, bo: {} } });
  await expect(t.host[name]('eve')).rejects.toEqual(new Refused('No agent "eve". Known: ada, bo.'));
  await expect(t.host[name]('ada/chat/ops')).rejects.toThrow('No agent "ada/chat/ops". Known: ada, bo.');
});

describe('nudge', () => {
  test('starts a turn at the fallback', async () => {
    const t = await start();
    t.model.script('Yes?');
    await t.room.say('ops', 'Lunch?');
    await t.host.nudge('ada');
    await t.idle();
    expect(t.model.requests[0].tail).toContain('[wake] The operator has nudged you.');
    expect(t.room.lines).toEqual(['ops: Yes?']);
  });

  test('during a turn gives one more turn, however often it comes', async () => {
    const t = await start();
    await t.play('general', async () => (await t.host.nudge('ada'), await t.host.nudge('ada'), 'One.'));
    expect(t.causes()).toEqual(['message', 'nudge']);
  });
});

describe('abort', () => {
  test('drops the unfinished round, completes the stream, and passes no conversation on', async () => {
    const t = await start();
    t.model.script(['One.', read], stalled('Half'));
    await t.room.mention('general');
    const request = await t.model.requested(2);
    expect([await t.host.abort('ada'), await t.host.abort('ada')]).toEqual([true, false]);
    await t.wait(HOUR);
    expect(request.options.abortSignal.aborted).toBe(true);
    expect(t.streams()).toEqual(['started 1', 'aborted 1']);
    expect(t.traced('inference:published_complete')).toMatchObject([{ text: 'One.' }]);

    await t.play('ops', 'Two.');
    expect(t.model.requests[2].tail).toContain('[turn] The operator ended your last turn.');
    expect([t.room.lines, await t.drafts()]).toEqual([['general: One.', 'ops: Two.'], []]);
  });

  test('between two streams is reported once, and nothing is retried', async () => {
    const t = await start();
    t.model.script(httpError(500));
    await t.room.mention('general');
    await t.until(() => t.traced('inference:failed').length);
    await t.host.abort('ada');
    await t.wait(HOUR);
    expect(t.streams()).toEqual(['started 1', 'failed 1', 'aborted 1']);
  });

  test("does not let the next turn in before the provider's Retry-After", async () => {
    const t = await start();
    t.model.script(httpError(429, { retryAfter: 600 }));
    await t.room.mention('general');
    await t.until(() => t.traced('inference:failed').length);
    await t.host.abort('ada');
    await t.play('ops', 'Back.');
    expect(t.room.lines).toEqual([]);
    await t.wait(600_000);
    expect(t.room.lines).toEqual(['ops: Back.']);
  });

  test('cancels the sleep that its last round asked for', async () => {
    const slow = slowTool();
    const t = await start({ agent: { tools: [slow.tool] } });
    t.model.script([slow.call, call('sleep', { seconds: 60 })]);
    await t.room.mention('general');
    await slow.reached;
    await t.host.abort('ada');
    await t.idle();
    expect([(await t.status()).state, t.room.lines]).toEqual(['idle', []]);
  });
});

describe('pause', () => {
  test('lets the turn finish, and parks later wakes and nudges across a crash, until resume', async () => {
    const t = await start();
    await t.play('general', async () => (await t.host.pause('ada'), read), 'Finished.');
    await t.play('ops', 'Resumed.');
    await t.host.nudge('ada');
    await t.crash();
    await t.restart();
    await t.wait(HOUR);
    expect([(await t.status()).state, t.room.lines]).toEqual(['paused', ['general: Finished.']]);
    await t.host.resume('ada');
    await t.idle();
    expect(t.room.lines).toEqual(['general: Finished.', 'ops: Resumed.']);
  });

  test('keeps a timer that falls due meanwhile, even out of memory', async () => {
    const t = await start();
    await t.play('general', call('skip_reply', { wake_in_seconds: 600 }), 'Time.');
    await t.host.pause('ada');
    await t.wait(HOUR);
    expect(t.room.lines).toEqual([]);
    await t.host.resume('ada');
    await t.idle();
    expect(t.room.lines).toEqual(['general: Time.']);
  });

  test('and resume do not end a sleep', async () => {
    const t = await start();
    await t.play('general', call('sleep', { seconds: 60 }));
    await t.host.pause('ada');
    await t.host.resume('ada');
    expect(await t.status()).toMatchObject({ state: 'asleep' });
  });
});
