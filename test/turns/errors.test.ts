import { call, cutOff, httpError, ScriptedModel, stalled } from '../../testing/index.ts';
import { GENERAL, HOUR, MINUTE, read, send, start } from './kit.ts';

const NO_RETRIES = { retry: { attempts: 0 } };

/** When each stream began, counted from the first. */
const startTimes = (t) => t.traced('inference:started').map(({ timestamp }, _, all) => timestamp - all[0].timestamp);

/** Each stream began this long after the one before, less up to a quarter of jitter. */
function expectDelays(t, delays) {
  const times = startTimes(t);
  const gaps = times.slice(1).map((time, n) => time - times[n]);
  expect(gaps.map((gap, n) => (gap <= delays[n] && gap >= delays[n] * 0.75 ? delays[n] : gap))).toEqual(delays);
}

describe('retries', () => {
  test.each([
    ...[408, 409, 429, 500, 529].map((status) => [`HTTP ${status}`, httpError(status)]),
    ['a stream that ends without its finish', cutOff('Half a thought')],
  ])('%s is retried in a new stream, and nothing of the first is posted or drafted', async (_, failure) => {
    const t = await start();
    t.model.script(failure, 'Whole.');
    await t.room.mention('general');
    await t.wait(1000);
    expect(t.streams()).toEqual(['started 1', 'failed 1', 'started 2', 'completed 2']);
    expect(t.room.lines).toEqual(['general: Whole.']);
    expect(await t.drafts()).toEqual([]);
    expect(t.model.requests[1].prompt).toEqual(t.model.requests[0].prompt);
  });

  test('the delay doubles three times, and then the turn fails and says why', async () => {
    const t = await start();
    t.model.otherwise = httpError(503, { message: 'Overloaded.' });
    await t.room.mention('general');
    await t.wait(MINUTE);
    expectDelays(t, [1000, 2000, 4000]);
    expect(t.traced('inference:exhausted')).toMatchObject([{ reason: 'HTTP 503: Overloaded.' }]);
    expect(t.room.lines).toEqual([]);

    await t.play('general', 'Back.');
    expect(t.model.requests[4].tail).toMatch(/\[inference-failed\] Your last turn failed.*HTTP 503: Overloaded\./);
  });

  test('a finished round restores the allowance and the first delay', async () => {
    const t = await start({ agent: { retry: { attempts: 1, baseDelayMs: 50 } } });
    t.model.script(httpError(500), read, httpError(500), 'Done.');
    await t.room.mention('general');
    await t.wait(1000);
    expectDelays(t, [50, 50]);
    expect(t.room.lines).toEqual(['general: Done.']);
  });

  test('a stream that is silent for five minutes is retried', async () => {
    const t = await start();
    t.model.script(stalled('Hm'), 'Awake.');
    await t.room.mention('general');
    await t.wait(6 * MINUTE);
    expect(startTimes(t).map((time) => Math.ceil(time / 1000))).toEqual([0, 301]);
    expect(t.room.lines).toEqual(['general: Awake.']);
  });

  test.each([401, 403, 404])('HTTP %i fails the turn at once, and is tried again only by a re-arm', async (status) => {
    const t = await start();
    await t.play('general', httpError(status), 'Back.');
    await t.wait(MINUTE);
    expect(t.model.requests).toHaveLength(1);
    expect(t.endings()).toEqual(['failed']);
    expect(t.traced('inference:exhausted')).toHaveLength(1);
    await t.wait(MINUTE);
    expect([t.causes(), t.room.lines]).toEqual([['message', 're-arm'], ['general: Back.']]);
  });

  test('a 429 uses no attempt', async () => {
    const t = await start({ agent: { retry: { attempts: 1 } } });
    t.model.script(httpError(429), httpError(429), httpError(500), httpError(429), 'Back.');
    await t.room.mention('general');
    await t.wait(MINUTE);
    expect([t.endings(), t.room.lines]).toEqual([['finished'], ['general: Back.']]);
  });

  test('a delay outlasts a restart, to the millisecond', async () => {
    const t = await start();
    t.model.script(httpError(429, { retryAfter: 60 }), 'Back.');
    await t.room.mention('general');
    await t.clock.advance(10_000);
    await t.restart();
    await t.wait(MINUTE);
    expect(startTimes(t)).toEqual([0, MINUTE]);
    expect(t.room.lines).toEqual(['general: Back.']);
  });
});

describe('Retry-After', () => {
  test('it parks that model alone, and the prompt is built afresh at release', async () => {
    const bo = new ScriptedModel().script('Bo here.');
    const t = await start({ agents: { ada: {}, bo: { model: bo } } });
    t.model.script(httpError(429, { retryAfter: 90 }), 'Ada here.');
    const until = t.clock.now() + 90_000;
    await t.room.mention('general');
    await t.room.mention('general', 'And the invoice?');
    await t.clock.advance(89_999);
    expect(t.room.lines).toEqual(['general: Bo here.']);
    expect(await t.status()).toMatchObject({ state: 'inTurn', phase: 'retrying', until });

    await t.wait(1);
    expect(t.model.requests.map(({ text }) => text.includes('And the invoice?'))).toEqual([false, true]);
    expect(t.room.lines).toEqual(['general: Bo here.', 'general: Ada here.']);
  });

  test.each([
    ['between retries', {}],
    ['after the last attempt', NO_RETRIES],
  ])('%s it lasts an hour at most', async (_, agent) => {
    const t = await start({ agent });
    t.model.script(httpError(503, { retryAfter: 86_400 }), 'Back.');
    await t.room.mention('general');
    await t.wait(HOUR);
    expect(startTimes(t)).toEqual([0, HOUR]);
  });

  test('a nudge ends the wait between retries, and causes no turn of its own', async () => {
    const t = await start();
    t.model.script(httpError(429, { retryAfter: 600 }), 'Back.');
    await t.room.mention('general');
    await t.until(() => t.traced('inference:failed').length);
    await t.host.nudge('ada');
    await t.idle();
    await t.wait(HOUR);
    expect(t.causes()).toEqual(['message']);
    expect(t.room.lines).toEqual(['general: Back.']);
  });

  test('after the last attempt it parks new messages too, until a nudge', async () => {
    const t = await start({ agent: NO_RETRIES });
    await t.play('general', httpError(503, { retryAfter: 600 }));
    await t.play('general', 'Back.');
    expect(await t.status()).toMatchObject({ state: 'coolingDown', until: t.clock.now() + 600_000 });
    await t.host.nudge('ada');
    await t.idle();
    expect(t.room.lines).toEqual(['general: Back.']);
  });
});

describe('re-arming', () => {
  test('a transient failure is tried again after 2, 8 and then every 10 minutes, for a day', async () => {
    const t = await start({ agent: NO_RETRIES });
    t.model.otherwise = httpError(500);
    await t.room.mention('general');
    await t.wait(30 * HOUR);
    const times = startTimes(t);
    expectDelays(t, [2 * MINUTE, 8 * MINUTE, ...Array(times.length - 3).fill(10 * MINUTE)]);
    expect(times.slice(-2).map((time) => time >= 24 * HOUR)).toEqual([false, true]);
    expect(await t.status()).toMatchObject({ wakes: [{ cause: 're-arm', dueAt: null }] });
  });

  test('the re-armed turn answers the same thread, whatever was said elsewhere', async () => {
    const t = await start({ agent: NO_RETRIES });
    t.model.script(httpError(500), 'Sorry for the wait.');
    await t.room.mention('general', 'Well?', { thread: 't1' });
    await t.room.say('ops', 'Lunch?');
    await t.wait(2 * MINUTE);
    expect(t.model.requests[1].tail).toContain('[wake] Your last turn was not finished.');
    expect(t.room.lines).toEqual(['general/t1: Sorry for the wait.']);
  });

  test('the next turn takes over the failed conversation, and cancels the re-arm', async () => {
    const t = await start({ agent: NO_RETRIES });
    await t.play('general', httpError(500));
    await t.play('ops', 'For whom?');
    expect(t.model.requests[1].tail).toContain(`${GENERAL}, as your last turn was about it`);
    expect(await t.drafts()).toEqual(['ambiguous: For whom?']);
    await t.wait(HOUR);
    expect(t.causes()).toEqual(['message', 'message+re-arm', 'follow-up']);
  });

  test('a silent tick neither takes the failed conversation nor changes its schedule', async () => {
    const t = await start({ agent: NO_RETRIES });
    t.model.script(httpError(500), 'All quiet.', httpError(500), 'At last.');
    await t.room.mention('general');
    await t.idle();
    await t.room.heartbeat({ silent: true });
    await t.wait(HOUR);
    expect(t.room.lines).toEqual(['general: At last.']);
    expectDelays(t, [0, 2 * MINUTE, 8 * MINUTE]);
  });
});

describe.each([
  ['a retry', {}, [httpError(500)]],
  ['a compaction', { compact: async () => 'Earlier.' }, [httpError(400, { message: 'prompt is too long' })]],
])('the stream after %s', (_, settings, trouble) => {
  async function play(before, after, agent = {}) {
    const t = await start({ agent: { ...settings, ...agent } });
    t.model.script(...before(t), ...trouble, ...after);
    await t.room.mention('general');
    await t.wait(1000);
    expect(t.streams()).toContain('completed 2');
    return t;
  }

  test('keeps the place that the agent chose', async () => {
    const t = await play(() => [call('channel_open', { channelId: 'ops' })], ['Here.']);
    expect(t.room.lines).toEqual(['ops: Here.']);
  });

  test('keeps the hold', async () => {
    const t = await play(({ room }) => [async () => (await room.mention('ops'), read)], ['For whom?']);
    expect(await t.drafts()).toEqual(['ambiguous: For whom?']);
  });

  test('keeps the pin', async () => {
    const t = await play(() => [['>>>#ops One.', read]], ['Two.'], { proseRouting: 'hybrid' });
    expect(t.room.lines).toEqual(['ops: One.', 'ops: Two.']);
  });

  test('keeps the silence', async () => {
    const t = await play(() => [send('Sent.')], ['I sent it.']);
    expect(await t.drafts()).toEqual(['explicit-send: I sent it.']);
  });

  test('keeps the engagement', async () => {
    const answered = async () => (await t.room.say('ops', 'Thanks!'), read);
    const t = await start({ agent: settings });
    t.model.script(send('Sent.'), ...trouble, answered, 'For whom?');
    await t.room.mention('general');
    await t.wait(1000);
    expect(await t.drafts()).toEqual(['ambiguous: For whom?']);
  });

  test('keeps the receipt, and completes each stream under its own id', async () => {
    const t = await play(() => [['One.', read]], ['Two.']);
    expect(t.traced('inference:published_complete').map(({ text }) => text)).toEqual(['One.', 'Two.']);
    await t.play('general');
    expect(t.model.requests.at(-1).tail).toContain(`[delivered] Your earlier text: 2× posted to ${GENERAL}.`);
  });
});
