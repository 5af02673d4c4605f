import { call, httpError } from '../../testing/index.ts';
import { DAY, DELAYED, HOUR, start } from './kit.ts';

const traced = (t) => t.traced('inference:usage').reduce((sum, { usage }) => sum + usage.inputTokens, 0);
const inStatus = async (t) => (await t.host.status()).agents.find(({ name }) => name === 'ada').usage.inputTokens;

test('each round of a failed turn is traced and counted', async () => {
  const t = await start();
  t.model.script(call('think'), call('think'), httpError(401));
  await t.mention('general');
  expect([t.traced('inference:usage').length, t.traced('inference:exhausted').length]).toEqual([2, 1]);
  expect(traced(t)).toBeGreaterThan(0);
  expect(await inStatus(t)).toBe(traced(t));
});

test('status sums forks and one-off runs that have left memory', async () => {
  const t = await start();
  for (const channel of ['general', 'ops']) await t.mention(channel);
  await t.host.run('ada', 'Go');
  await t.pass(HOUR);
  await t.restart();
  expect([(await t.host.status()).agents.length, t.traced('inference:usage').length]).toEqual([1, 3]);
  expect(await inStatus(t)).toBe(traced(t));
});

describe('tokensPerDay', () => {
  const limited = async () => {
    const t = await start({ agent: { limits: { tokensPerDay: 1 } } });
    t.model.otherwise = 'Yes.';
    return t;
  };

  test("makes every fork's messages wait for the next day, across a restart, and refuses a caller", async () => {
    const t = await limited();
    await t.mention('general');
    await t.mention('ops');
    expect(t.traced('limit:reached')).toMatchObject([{ agentName: 'ada/chat/ops', limit: 'tokensPerDay' }]);
    await expect(t.host.ask('ada', 'Go')).rejects.toThrow('tokensPerDay');
    await expect(t.host.run('ada', 'Go')).rejects.toThrow('tokensPerDay');
    await t.restart();
    await t.pass(DAY - 1);
    expect(t.room.lines).toEqual(['general: Yes.', `ops: ${DELAYED}`]);
    await t.pass(1);
    expect(t.room.lines.slice(2)).toEqual(['ops: Yes.']);
  });

  test('stops a turn between its rounds, which goes on once the limit is raised', async () => {
    const t = await limited();
    t.model.script(call('think'));
    await t.room.mention('general');
    await t.until(() => t.traced('limit:reached').length);
    await t.clock.advance(HOUR);
    expect([t.model.requests.length, t.room.sent('channels/typing').at(-1).op]).toEqual([1, 'stop']);
    await t.restart({ agent: {} });
    await t.pass(HOUR);
    expect(t.room.lines).toEqual([`general: ${DELAYED}`, 'general: Yes.']);
  });
});

test('turnsPerPersonPerHour makes that person wait in every conversation, and nobody else', async () => {
  const t = await start({ agent: { limits: { turnsPerPersonPerHour: 2 } } });
  t.model.otherwise = 'Yes.';
  for (const channel of ['general', 'ops', 'dm-noor']) await t.mention(channel);
  await t.mention('general', 'Me', { author: 'Tam' });
  for (let n = 0; n < 3; n++) expect(await t.host.ask('ada', 'Go')).toBe('Yes.');
  await t.pass(HOUR - 1);
  expect(t.room.lines).toEqual(['general: Yes.', 'ops: Yes.', 'general: Yes.', `dm-noor: ${DELAYED}`]);
  await t.pass(1);
  expect(t.room.lines.slice(4)).toEqual(['dm-noor: Yes.']);
});
