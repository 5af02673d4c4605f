import { call } from '../../testing/index.ts';
import { DAY, HOUR, MINUTE, spy, start } from './kit.ts';

const add = (when, note = 'The kettle.') => ({ action: 'add', note, ...when });

describe.each([true, false])('with forks: %s', (forks) => {
  test('a reminder outlives later talk and a crash, and speaks where it was set, for who asked', async () => {
    const deploy = spy();
    const t = await start({ agent: { forks, tools: [deploy.tool] } });
    await t.use('schedule', add({ in_seconds: 1200 }), 'general', { thread: 't1', author: 'ivo' });
    await t.mention('general', 'Thanks.', { thread: 't1' });
    await t.mention('ops');
    await t.crash();
    await t.restart();
    t.model.script(call('deploy'), 'Tea time.');
    await t.pass(DAY);
    expect([t.room.lines, t.fired(), deploy.people()]).toEqual([
      ['general/t1: Tea time.'],
      ['01-07T06:20'],
      [['chat/ivo']],
    ]);
    expect(await t.rows('Schedule', 'ScheduleTime', 'SchedulePlace', 'ScheduleOfModel')).toEqual([]);
  });

  test("a conversation lists and cancels its own schedules, and no other's", async () => {
    const t = await start({ agent: { forks } });
    await t.use('schedule', add({ cron: '* * * * *' }));
    const [{ id }] = await t.host.schedules();
    const both = [{ action: 'list' }, { action: 'cancel', id }];
    expect(await t.use('schedule', both, 'ops')).toMatchObject([
      { text: expect.stringContaining('no schedule') },
      { isError: true },
    ]);
    await t.pass(2 * MINUTE);
    expect(await t.use('schedule', both)).toMatchObject([{ text: expect.stringContaining(id) }, { isError: false }]);
    await t.pass(HOUR);
    expect(t.fired()).toEqual(['01-07T06:01', '01-07T06:02']);
  });
});

test("a time with no offset is read in the agent's zone", async () => {
  const t = await start({ agent: { timeZone: 'Asia/Tokyo' } });
  const results = await t.use(
    'schedule',
    ['2030-01-07 18:00', '2030-01-07T18:00Z', '2030-01-07T18:00:00+01:00'].map((at) => add({ at })),
  );
  expect(results[0].text).toContain('once, at 2030-01-07 18:00:00');
  await t.pass(DAY);
  expect(t.fired()).toEqual(['01-07T09:00', '01-07T17:00', '01-07T18:00']);
});

test('the twenty-first is refused, though all are asked for in one round', async () => {
  const t = await start();
  const results = await t.use(
    'schedule',
    Array.from({ length: 21 }, (_, n) => add({ in_seconds: 60 + n })),
  );
  expect(results.filter(({ isError }) => isError)).toMatchObject([
    { text: expect.stringContaining('Cancel one first') },
  ]);
  expect(await t.host.schedules()).toHaveLength(20);
});

test.each([
  [add({}), 'exactly one'],
  [add({ in_seconds: 5, cron: '* * * * *' }), 'exactly one'],
  [add({ in_seconds: -5 }), 'has passed'],
  [add({ in_seconds: 1e300 }), '100 years'],
  [add({ at: '2020-01-01T09:00' }), 'has passed'],
  [add({ at: '2031-02-30T09:00' }), 'such as'],
  [add({ at: 'tomorrow' }), 'such as'],
  [add({ cron: '*/5 * * * * *' }), 'five fields'],
  [add({ in_seconds: 5 }, ''), 'Give a note'],
  [{ action: 'cancel' }, 'Give the id'],
])('%j is refused with what to do', async (input, advice) => {
  const t = await start();
  expect(await t.use('schedule', input)).toMatchObject([{ isError: true, text: expect.stringContaining(advice) }]);
  expect(await t.host.schedules()).toEqual([]);
});

test('a one-off run is not offered the tool', async () => {
  const t = await start();
  await t.mention('general');
  await t.host.run('ada', 'Go');
  expect(t.model.requests.map(({ tools }) => tools.includes('schedule'))).toEqual([true, false]);
});
