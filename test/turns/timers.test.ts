import { systemClock } from '../../adapters/clock.ts';
import { call, httpError } from '../../testing/index.ts';
import { HOUR, MINUTE, read, send, start } from './kit.ts';

const DAY = 24 * HOUR;
const wakeIn = (seconds) => call('skip_reply', { wake_in_seconds: seconds });

describe('a silent tick', () => {
  async function tick(t, ...rounds) {
    t.model.script(...rounds);
    await t.room.heartbeat({ silent: true });
    await t.clock.advance(0);
  }

  test('has private prose, envelopes included, no typing and no route, but its sends work', async () => {
    const t = await start({ agent: { proseRouting: 'hybrid' } });
    await t.room.say('general', 'UNREAD');
    const publish = call('channel_publish', { content: 'Where?' });
    await tick(t, ['Quiet.', publish], call('channel_open', { channelId: 'ops' }), send('Alert.'), '>>>#ops ! Psst.');
    expect(t.model.requests[0].tail).toContain('[routing] This turn is silent');
    expect(t.model.requests[1].results[0].text).toBe('Nothing was sent. This turn has no route, so name the place.');
    expect(t.model.requests[3].text).not.toContain('UNREAD');
    expect([t.room.lines, await t.drafts(), t.room.sent('channels/typing')]).toEqual([['ops: Alert.'], [], []]);
    expect(t.causes()).toEqual(['tick']);
  });

  test('is shown no arrival, which gets a turn of its own', async () => {
    const t = await start();
    await tick(t, async () => (await t.room.mention('ops', 'URGENT'), read), 'Quiet.', 'On it.');
    await t.idle();
    expect(t.model.requests.map(({ text }) => text.includes('URGENT'))).toEqual([false, false, true]);
    expect(t.room.lines).toEqual(['ops: On it.']);
  });

  test('stays silent through a retry, a restart and its re-arm', async () => {
    const t = await start({ agent: { retry: { attempts: 1 } } });
    await t.room.say('general', 'Lunch?');
    await tick(t, httpError(500), ['One.', read], httpError(500), httpError(500), 'Two.');
    await t.restart();
    await t.wait(HOUR);
    expect([t.causes(), t.room.lines]).toEqual([['tick', 're-arm'], []]);
    expect(t.traced('prose:withheld')).toMatchObject([{ cause: 'silent-tick' }, { cause: 'silent-tick' }]);
  });

  test('batched with a message is an ordinary turn', async () => {
    const t = await start();
    await t.host.pause('ada');
    await tick(t);
    await t.play('general', 'Hello.');
    await t.host.resume('ada');
    await t.idle();
    expect([t.causes(), t.room.lines]).toEqual([['tick+message'], ['general: Hello.']]);
  });

  test('is followed by an ordinary turn when it is unstuck', async () => {
    const t = await start();
    await tick(t, httpError(401), 'Free.');
    await t.host.unstick('ada');
    await t.idle();
    expect(await t.drafts()).toEqual(['no-destination: Free.']);
  });

  test('is not a heartbeat that has content, whatever it is marked', async () => {
    const t = await start();
    t.model.script('Hello.');
    await t.room.say('general', 'Lunch?');
    await t.room.push('Check in.', { featureSet: 'heartbeat', origin: { source: 'heartbeat', silent: true } });
    await t.idle();
    expect(t.room.lines).toEqual(['general: Hello.']);
  });
});

describe('a self-wake', () => {
  test.each([1, 3600])('comes after %i s, in the conversation that the turn ended with', async (seconds) => {
    const t = await start();
    await t.play('general', call('channel_open', { channelId: 'ops' }), wakeIn(seconds), 'Time.');
    await t.room.say('general', 'Lunch?');
    await t.wait(seconds * 1000 - 1);
    expect(t.room.lines).toEqual([]);
    await t.wait(1);
    expect(t.model.requests[2].tail).toContain('[wake] The time that you asked to be woken at has come.');
    expect(t.room.lines).toEqual(['ops: Time.']);
  });

  test.each([0, 3601, 'soon'])('of %s s is refused: the round is private, and the turn goes on', async (seconds) => {
    const t = await start();
    await t.play('general', ['SECRET', wakeIn(seconds)], 'Going on.');
    await t.wait(2 * HOUR);
    expect(t.model.requests[1].results).toMatchObject([{ isError: true, text: expect.stringMatching(/wake_in/) }]);
    expect([t.causes(), t.room.lines]).toEqual([['message'], ['general: Going on.']]);
  });

  test('is cancelled by any turn, which does not inherit its conversation', async () => {
    const t = await start();
    await t.play('general', wakeIn(60));
    await t.play('ops', 'Here.');
    await t.wait(HOUR);
    expect([t.causes(), t.room.lines]).toEqual([['message', 'message'], ['ops: Here.']]);
  });

  test('does not take the pin', async () => {
    const t = await start({ agent: { proseRouting: 'hybrid' } });
    await t.play('general', ['>>>#ops One.', read], wakeIn(1), 'Two.');
    await t.wait(1000);
    expect(t.room.lines).toEqual(['ops: One.', 'general: Two.']);
  });

  test('of a fallback turn keeps that place, though the fallback has moved', async () => {
    const t = await start();
    t.model.script(wakeIn(1), 'Time.');
    await t.room.say('general', 'Lunch?');
    await t.room.heartbeat();
    await t.idle();
    await t.room.say('ops', 'Dinner?');
    await t.wait(1000);
    expect(t.room.lines).toEqual(['general: Time.']);
  });

  test('that fell due while the host was down comes at the next start', async () => {
    const t = await start();
    await t.play('general', wakeIn(60), 'Late.');
    await t.crash();
    await t.clock.advance(DAY);
    await t.restart();
    await t.wait(0);
    expect(t.room.lines).toEqual(['general: Late.']);
  });
});

describe('sleep', () => {
  test('announces after the prose, unstreamed, and parks wakes until it is over, across a restart', async () => {
    const t = await start();
    await t.play('general', ['Good night.', call('sleep', { seconds: 600 })]);
    expect(t.room.lines).toEqual(['general: Good night.', 'general: I am away for 10 minutes.']);
    expect(t.room.sent('channels/outgoing/chunk').map(({ delta }) => delta)).toEqual(['Good night.']);
    await t.play('ops', 'Awake.');
    await t.restart();
    await t.wait(10 * MINUTE - 1);
    expect(await t.status()).toMatchObject({ state: 'asleep', until: t.clock.now() + 1, unread: 1 });
    await t.wait(1);
    expect(t.room.lines.slice(2)).toEqual(['ops: Awake.']);
  });

  test('lasts a day at most, and its end alone starts no turn', async () => {
    const t = await start();
    await t.play('general', call('sleep', { seconds: 1e9, announce: false }));
    expect(await t.status()).toMatchObject({ until: t.clock.now() + DAY });
    await t.wait(DAY);
    expect([(await t.status()).state, t.causes(), t.room.lines]).toEqual(['idle', ['message'], []]);
  });

  test('ends at a nudge', async () => {
    const t = await start();
    await t.play('general', call('sleep', { seconds: 600, message: 'Zzz.' }));
    await t.play('ops', 'Awake.');
    await t.host.nudge('ada');
    await t.idle();
    expect(t.room.lines).toEqual(['general: Zzz.', 'ops: Awake.']);
  });

  test.each([
    ['skip_reply', call('skip_reply'), []],
    ['a send', send('Sent.'), ['explicit-send: Zzz.']],
  ])('beside %s its announcement fares as prose does, and the agent still sleeps', async (_, other, drafts) => {
    const t = await start();
    await t.play('general', [call('sleep', { seconds: 600, message: 'Zzz.' }), other]);
    expect(t.room.lines).not.toContain('general: Zzz.');
    expect([await t.drafts(), (await t.status()).state]).toEqual([drafts, 'asleep']);
  });
});

describe('a timer longer than setTimeout can hold', () => {
  test('fires on the system clock at its time, and can be cancelled after it has been set again', () => {
    jest.useFakeTimers();
    try {
      const [fired, cancelled] = [jest.fn(), jest.fn()];
      systemClock.at(Date.now() + 60 * DAY, fired);
      const cancel = systemClock.at(Date.now() + 60 * DAY, cancelled);
      jest.advanceTimersByTime(60 * DAY - 1);
      cancel();
      expect(fired).not.toHaveBeenCalled();
      jest.advanceTimersByTime(DAY);
      expect([fired.mock.calls.length, cancelled.mock.calls.length, jest.getTimerCount()]).toEqual([1, 0, 0]);
    } finally {
      jest.useRealTimers();
    }
  });

  test('wakes an agent that has left memory and whose journal has expired', async () => {
    const t = await start({ agent: { wake: [{ behavior: { debounceMs: 40 * DAY } }] } });
    await t.play('general', 'At last.');
    await t.wait(40 * DAY - 1);
    expect(t.room.lines).toEqual([]);
    await t.wait(1);
    expect(t.room.lines).toEqual(['general: At last.']);
  });
});
