import { httpError, ScriptedModel } from '../../testing/index.ts';
import { startAsShipped } from '../start.ts';
import { apologies, DELAYED, FAILED, MINUTE, waiting } from './kit.ts';

const begin = (agent?) => startAsShipped({ agent: { apologies, ...agent } });
const after = (t, ms, reply) => new Promise((resolve) => t.clock.at(t.clock.now() + ms, () => resolve(reply)));
const answers = (t) => t.room.posts.filter(({ text }) => text === 'Here.').length;

function askInThreads(t, count) {
  const threads = Array.from({ length: count }, (_, n) => `t${n}`);
  return Promise.all(threads.map((thread) => t.room.mention('general', 'Hello?', { thread })));
}

test.each([503, 401])('a question outlasts 45 minutes of HTTP %i and a restart, with one apology', async (status) => {
  const t = await begin();
  const mendedAt = t.clock.now() + 45 * MINUTE;
  t.model.otherwise = () => (t.clock.now() < mendedAt ? httpError(status, { message: 'Secret detail' }) : 'Here.');
  await t.room.mention('general', 'Is it safe?');
  await t.clock.advance(5 * MINUTE);
  await t.restart();
  expect((await t.host.status()).waiting).toMatchObject([
    { agent: 'ada/chat/general', cause: 'provider', detail: expect.stringContaining(`HTTP ${status}`) },
  ]);
  await t.clock.advance(51 * MINUTE);
  expect(t.room.lines).toEqual([`general: ${DELAYED}`, 'general: Here.']);
});

test('it is tried within 2 minutes and then every 10 at most, and is given up after a day', async () => {
  const t = await begin();
  const times = [];
  t.model.otherwise = () => (times.push(t.clock.now()), httpError(401));
  await t.room.mention('general', 'Is it safe?');
  await t.clock.advance(26 * 60 * MINUTE);
  const gaps = times.slice(1).map((at, index) => at - times[index]);
  expect(gaps[0]).toBeLessThanOrEqual(2 * MINUTE);
  expect(Math.max(...gaps)).toBeLessThanOrEqual(10 * MINUTE);
  expect(new Set(gaps).size).toBeGreaterThan(20);
  expect(Math.floor((times.at(-1) - times[0]) / (60 * MINUTE))).toBe(24);
  expect([t.room.lines, await waiting(t)]).toEqual([[`general: ${DELAYED}`, `general: ${FAILED}`], []]);
});

test('a fallback model answers at once, and the next turn begins with the first again', async () => {
  const spare = new ScriptedModel().script('From the spare.');
  const t = await begin({ fallbackModels: [spare] });
  t.model.script(httpError(401), 'From the first.');
  for (const text of ['One?', 'Two?']) {
    await t.room.mention('general', text);
    await t.idle();
  }
  expect(t.room.lines).toEqual(['general: From the spare.', 'general: From the first.']);
});

test('a 429 uses up no attempt, and a long run of them is apologised for', async () => {
  const t = await begin({ retry: { attempts: 0 } });
  t.model.script(...Array(9).fill(httpError(429)), 'Here.');
  await t.room.mention('general', 'Well?');
  await t.clock.advance(10 * MINUTE);
  expect(t.traced('inference:exhausted')).toEqual([]);
  expect(t.room.lines).toEqual([`general: ${DELAYED}`, 'general: Here.']);
});

test("one fork's Retry-After holds back the others, until a nudge", async () => {
  const t = await begin();
  t.model.script(httpError(429, { retryAfter: 100 }));
  t.model.otherwise = 'Here.';
  await t.room.mention('general', 'One?');
  await t.clock.advance(1000);
  await t.room.mention('ops', 'Two?');
  await t.clock.advance(60_000);
  expect([t.model.requests.length, await waiting(t)]).toEqual([1, ['m1 provider', 'm2 queued']]);
  await t.host.nudge('ada');
  await t.idle();
  expect([t.model.requests.length, answers(t)]).toEqual([3, 2]);
});

test('a crowd is served at the pace of the provider, and those in line wait out of memory', async () => {
  const t = await startAsShipped({ agent: { apologies: false }, unloadAfterMs: 4000 });
  let open = 0;
  t.model.otherwise = async () => {
    if (open >= 20) return httpError(429);
    open++;
    await after(t, 10_000, undefined);
    open--;
    return 'Here.';
  };
  await askInThreads(t, 300);
  await t.clock.advance(30_000);
  const status = await t.host.status();
  expect(status.waiting.length).toBe(300 - answers(t));
  expect(status.agents.length).toBeLessThan(150);
  await t.clock.advance(150_000);
  expect(answers(t)).toBe(300);
  expect(t.model.requests.length).toBeLessThan(375);
  expect(t.steps.filter(({ event }) => event.type === 'restored')).toEqual([]);
}, 60_000);

test('while the model is down, one request at a time probes it for all', async () => {
  const t = await begin({ apologies: false });
  let [open, most] = [0, 0];
  t.model.otherwise = async () => {
    most = Math.max(most, ++open);
    await after(t, 30_000, undefined);
    open--;
    return httpError(503);
  };
  await askInThreads(t, 20);
  await t.clock.advance(MINUTE);
  const before = t.model.requests.length;
  most = 0;
  await t.clock.advance(10 * MINUTE);
  expect(most).toBe(1);
  expect(t.model.requests.length - before).toBeLessThanOrEqual(20);
  t.model.otherwise = 'Here.';
  await t.clock.advance(11 * MINUTE);
  expect(answers(t)).toBe(20);
}, 60_000);
