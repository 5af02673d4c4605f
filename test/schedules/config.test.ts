import { createHost, describeMessage, why } from '../../index.ts';
import { ScriptedModel } from '../../testing/index.ts';
import { DAY, HOUR, start } from './kit.ts';

const SUMMARY = { cron: '0 9 * * 1-5', to: '#ops', note: 'Summarise yesterday.' };
const withSchedules = (...schedules) => ({ agent: { timeZone: 'Europe/Oslo', schedules } });

test("a 9:00 summary runs in the channel's fork, with its chatter, posts there, and is told by why", async () => {
  const t = await start(withSchedules(SUMMARY));
  await t.say('ops', 'The disk is full.');
  await t.say('general', 'Lunch?');
  t.model.script('The disk filled up.');
  await t.pass(2 * HOUR - 1);
  expect(t.model.requests).toEqual([]);
  await t.pass(1);
  expect(t.room.lines).toEqual(['ops: The disk filled up.']);
  const [{ text }] = t.model.requests;
  expect(text).toMatch(/The disk is full[^]*from your operator is due ·[^]*> Summarise yesterday/);
  expect(text).not.toContain('Lunch');
  const [{ agentName, noteId }] = t.traced('schedule:fired');
  expect(agentName).toBe('ada/chat/ops');
  expect((await why(t.host, noteId)).map((story) => describeMessage(story)).join()).toContain('The disk filled up.');
});

test.each([
  ['0 9 * * *', '2030-03-30', ['03-30T08:00', '03-31T07:00', '04-01T07:00']],
  ['30 2 * * *', '2030-03-30', ['03-30T01:30', '03-31T01:00', '04-01T00:30']],
  ['30 2 * * *', '2030-10-26', ['10-26T00:30', '10-27T00:30', '10-28T01:30']],
  ['30 2 * * 0,1,6', '2030-10-27', ['10-27T00:30', '10-28T01:30']],
  ['30 2,14 27 * *', '2030-10-26', ['10-27T00:30', '10-27T13:30']],
])('%s from %s fires once for each local time, across daylight saving', async (cron, day, times) => {
  const t = await start({ now: `${day}T00:00Z`, ...withSchedules({ ...SUMMARY, cron }) });
  await t.pass(3 * DAY);
  expect(t.fired()).toEqual(times);
});

test('one that fell due three times while the host was down fires once, says how late it is, and goes on', async () => {
  const t = await start(withSchedules(SUMMARY));
  await t.crash();
  await t.clock.advance(2 * DAY + 5 * HOUR);
  await t.restart();
  await t.idle();
  expect(t.model.requests.map(({ tail }) => tail)).toEqual([expect.stringContaining('is due, 51 hours late')]);
  await t.restart();
  await t.pass(DAY);
  expect(t.fired()).toEqual(['01-09T11:00', '01-10T08:00']);
});

test('a changed config is followed, and so is a changed time zone', async () => {
  const t = await start(withSchedules(SUMMARY));
  await t.host.addSchedule('ada', { cron: '0 12 * * *', to: '#general', note: 'Lunch.' });
  const schedules = [{ ...SUMMARY, cron: '0 10 * * *' }];
  await t.host.updateAgent('ada', { model: t.model, timeZone: 'UTC', schedules });
  await t.pass(DAY);
  expect(t.fired()).toEqual(['01-07T10:00', '01-07T12:00']);
  await t.host.updateAgent('ada', { model: t.model, timeZone: 'UTC' });
  await t.pass(DAY);
  expect(t.fired().slice(2)).toEqual(['01-08T12:00']);
});

test('a target that names no channel is a finding, and is looked up again the next time', async () => {
  const t = await start(withSchedules({ ...SUMMARY, to: '#later' }));
  const problems = async () => (await t.host.findings()).map(({ problem }) => problem);
  expect(await problems()).toEqual([expect.stringMatching(/agents\.ada\.schedules\[0\].*No channel matches "#later"/)]);
  await t.pass(DAY);
  expect([t.fired(), t.traced('schedule:skipped').length]).toEqual([[], 1]);
  await t.room.setChannel({ id: 'later' });
  await t.pass(DAY);
  expect([t.fired(), await problems()]).toEqual([['01-08T08:00'], []]);
});

test.each([
  [{ cron: '61 * * * *' }, 'cron: expected five fields'],
  [{ cron: '* * * * * *' }, 'cron: expected five fields'],
  [{ cron: '2030-01-01T09:00:00' }, 'cron: expected five fields'],
  [{ cron: '0 0 30 2 *' }, 'cron: no date matches it'],
  [{ to: '#' }, 'to: expected a target'],
  [{ note: ' ' }, 'note: expected some text'],
])('%j is a config error that names its path', (change, message) => {
  const ada = { model: new ScriptedModel(), schedules: [SUMMARY, { ...SUMMARY, ...change }] };
  expect(() => createHost({ agents: { ada } })).toThrow(`agents.ada.schedules[1].${message}`);
});

test('a schedule of an agent that has no server is a config error', async () => {
  const host = createHost({ agents: { ada: { model: new ScriptedModel(), schedules: [SUMMARY] } } });
  await expect(host.start()).rejects.toThrow('agents.ada.schedules[0].to: the agent has no server');
});
