import { call, httpError, refusal, thought } from '../../testing/index.ts';
import { GENERAL, HOUR, MINUTE, read, start } from './kit.ts';

const BUDGET = 4000;
const TOO_LONG = httpError(400, { message: 'prompt is too long' });
const LONG = 'word '.repeat(300);

const isSummaryRequest = ({ tools }) => tools.length === 0;
const summarisingOr = (round) => (request) => (isSummaryRequest(request) ? 'THE SUMMARY' : round(request));
const largestPrompt = (t) => Math.max(...t.model.requests.map(({ system, text }) => (system + text).length / 4));

/** A host with one finished exchange, which a compaction can take. */
async function withPast(agent = {}) {
  const t = await start({ agent });
  t.model.script('Noted.');
  await t.room.mention('general', `The password is marzipan. ${LONG}`);
  await t.idle();
  return t;
}

describe('the budget', () => {
  test('a long life stays within it, in valid requests, and no summary is posted', async () => {
    const t = await start({ agent: { contextBudgetTokens: BUDGET } });
    t.model.otherwise = summarisingOr(({ results }) => (results.length ? 'Done.' : [thought('Let me look.'), read]));
    for (let n = 0; n < 20; n++) {
      await t.room.mention('general', LONG);
      await t.idle();
    }
    expect(t.room.lines).toEqual(Array(20).fill('general: Done.'));
    expect(t.traced('context:compacted').length).toBeGreaterThan(2);
    expect(largestPrompt(t)).toBeLessThan(BUDGET);
    expect(t.model.requests.at(-1).text).toMatch(/^\[summary\] Of what came before:\nTHE SUMMARY\n/);
    expect(t.traced('inference:tokens').map(({ text }) => text)).toEqual(Array(20).fill('Done.'));
  });

  test('a long run of ticks with no message between them stays within it', async () => {
    const t = await start({ agent: { contextBudgetTokens: BUDGET } });
    await t.play('general', 'Hello.');
    t.model.otherwise = summarisingOr(() => LONG);
    for (let n = 0; n < 20; n++) {
      await t.room.heartbeat({ silent: true });
      await t.idle();
    }
    expect(largestPrompt(t)).toBeLessThan(BUDGET);
  });

  test('so does a long run of ticks that the model leaves unanswered', async () => {
    const t = await start({ agent: { contextBudgetTokens: 2000, allowedTools: ['think'] } });
    t.model.otherwise = summarisingOr(() => []);
    for (let n = 0; n < 300; n++) {
      await t.room.heartbeat({ silent: true });
      await t.idle();
    }
    expect(largestPrompt(t)).toBeLessThan(2000);
  });

  test('one long turn is compacted between its rounds, as often as it needs', async () => {
    const t = await start({ agent: { contextBudgetTokens: BUDGET }, room: { tools: { read: () => LONG + LONG } } });
    let rounds = 0;
    t.model.otherwise = summarisingOr(() => (++rounds < 15 ? read : 'Done.'));
    await t.play('general');
    expect(t.traced('context:compacted').length).toBeGreaterThan(2);
    expect(largestPrompt(t)).toBeLessThan(BUDGET);
    expect(t.streams().filter((line) => !/^(started|completed)/.test(line))).toEqual([]);
    expect(t.room.lines).toEqual(['general: Done.']);
  });

  test('a message that is larger than the budget is cut to fit, and keeps its start and its end', async () => {
    const t = await start({ agent: { contextBudgetTokens: BUDGET } });
    await t.room.mention('general', `FIRST ${'x'.repeat(100_000)} LAST`);
    expect((await t.model.requested()).text).toMatch(/FIRST x+\n> … cut to .* of 100,011 characters …\n> x+ LAST/);
    expect(largestPrompt(t)).toBeLessThan(BUDGET);
  });
});

describe('compaction', () => {
  test('a prompt that the provider finds too long is summarised, and the route is told again', async () => {
    const t = await withPast();
    await t.play('general', TOO_LONG, 'THE SUMMARY', 'Shorter now.');
    const [, , summarising, after] = t.model.requests;
    expect(summarising.tools).toEqual([]);
    expect(summarising.text).toContain('marzipan');
    expect(after.text).not.toContain('marzipan');
    expect(after.text).toContain('THE SUMMARY');
    expect(after.text).toContain(`[routing] Your plain text goes to ${GENERAL}.`);
    expect(t.room.lines).toEqual(['general: Noted.', 'general: Shorter now.']);
    const stored = await t.db.values().all();
    expect(stored.filter((value) => value.includes(`marzipan. ${LONG}`))).toHaveLength(1);
  });

  test('the summary outlives a restart', async () => {
    const t = await withPast();
    await t.play('general', TOO_LONG, 'THE SUMMARY', 'Shorter now.');
    await t.restart();
    await t.play('general');
    expect(t.model.requests[4].text.startsWith(t.model.requests[3].text)).toBe(true);
  });

  test('a crash while the summary is being written leaves the history whole', async () => {
    const t = await withPast();
    t.model.script(TOO_LONG, () => new Promise(() => {}), 'Still here.');
    await t.room.mention('general');
    await t.model.requested(3);
    await t.crash();
    await t.restart();
    await t.idle();
    expect(t.model.requests[3].text).toBe(t.model.requests[1].text);
    expect(t.room.lines.at(-1)).toBe('general: Still here.');
  });

  test.each([
    ['refuses', refusal()],
    ['rejects', httpError(400)],
  ])('old messages that the provider %s are dropped, and the model is told', async (_, trouble) => {
    const t = await withPast();
    await t.play('general', TOO_LONG, trouble, 'Still here.');
    expect(t.model.requests[3].text).toContain('Some earlier messages could not be summarised');
    expect(t.room.lines.at(-1)).toBe('general: Still here.');
  });

  test('a provider error during it is retried as any other', async () => {
    const t = await withPast();
    t.model.script(TOO_LONG, httpError(503), TOO_LONG, 'THE SUMMARY', 'Shorter now.');
    await t.room.mention('general');
    await t.wait(1000);
    expect(t.room.lines).toEqual(['general: Noted.', 'general: Shorter now.']);
  });

  test("its tokens count in the agent's usage", async () => {
    const t = await withPast();
    await t.play('general', TOO_LONG, 'one two three four five', 'Shorter.');
    expect((await t.status()).usage.outputTokens).toBe(7);
  });
});

describe('a custom compactor', () => {
  test('gets the oldest whole rounds and its own last summary, and the model is not asked', async () => {
    const jobs = [];
    const t = await withPast({ compact: async (job) => `Summary ${jobs.push(job)}.` });
    await t.play('general', TOO_LONG, `Second. ${LONG}`);
    await t.play('general', TOO_LONG, 'Third.');
    expect(jobs).toMatchObject([{ summary: undefined }, { summary: 'Summary 1.' }]);
    expect(JSON.stringify(jobs[0].messages)).toContain('marzipan');
    expect(t.model.requests.filter(isSummaryRequest)).toEqual([]);
    expect(t.model.requests.at(-1).text).toContain('Summary 2.');
    expect(t.model.requests.at(-1).text).not.toContain('Summary 1.');
  });

  test.each([
    ['throws', () => Promise.reject(new Error('disk full')), 'compaction failed: disk full'],
    ['returns nothing', async () => {}, 'compaction failed: it returned no summary'],
    ['returns a failure', async () => ({ kind: 'fatal', detail: 'no licence' }), 'no licence'],
  ])('that %s fails the turn and changes no history', async (_, compact, reason) => {
    const t = await withPast({ compact, retry: { attempts: 0 } });
    await t.play('general', TOO_LONG);
    expect(t.traced('inference:exhausted')).toMatchObject([{ reason }]);
    await t.play('general');
    expect(t.model.requests.at(-1).text).toContain('marzipan');
  });

  test('that never returns does not hold the agent for good', async () => {
    const t = await withPast({ compact: () => new Promise(() => {}), retry: { attempts: 0 } });
    t.model.script(TOO_LONG);
    await t.room.mention('general');
    await t.clock.advance(HOUR);
    expect(t.endings()[1]).toBe('failed');
  });

  test('is told of an abort, and its late summary is not used', async () => {
    let job, finish;
    const t = await withPast({ compact: (given) => new Promise((resolve) => ([job, finish] = [given, resolve])) });
    t.model.script(TOO_LONG);
    await t.room.mention('general');
    await t.clock.advance(0);
    await t.host.abort('ada');
    expect(job.signal.aborted).toBe(true);
    finish('Too late.');
    await t.play('general');
    expect(t.model.requests.at(-1).text).toContain('marzipan');
  });
});

describe('a request that is rejected for its content', () => {
  const rejectPoison = ({ text }) => (text.includes('POISON') ? httpError(400) : 'Fine.');

  test('is tried once more with a placeholder for the message, which stays, across restarts too', async () => {
    const t = await withPast();
    t.model.otherwise = rejectPoison;
    await t.room.mention('general', 'POISON');
    await t.idle();
    await t.restart();
    await t.play('general');
    expect(t.model.requests.at(-1).text).toMatch(/marzipan[^]*id m2.*\n\(not shown: the model's provider rejected/);
    expect(t.room.lines).toEqual(['general: Noted.', 'general: Fine.', 'general: Fine.']);
  });

  test('is tried once more with a placeholder for the result, and the tool is not run again', async () => {
    const t = await start({ room: { tools: { read: () => 'POISON' } } });
    t.model.otherwise = rejectPoison;
    await t.play('general', call('chat--read'));
    expect(t.model.requests.at(-1).results[0].text).toContain('The tool did run.');
    expect(t.room.calls).toHaveLength(1);
    expect(t.room.lines).toEqual(['general: Fine.']);
  });

  test('fails the turn the second time', async () => {
    const t = await start();
    t.model.otherwise = httpError(400);
    await t.play('general');
    await t.wait(MINUTE);
    expect(t.streams()).toEqual(['started 1', 'failed 1', 'started 2', 'failed 2']);
    expect(t.endings()).toEqual(['failed']);
  });
});
