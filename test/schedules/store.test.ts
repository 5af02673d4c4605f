import { schedules } from '../../store/tables/schedules.ts';
import { Store } from '../../store/store.ts';
import { restoration } from '../../store/tables/restoration.ts';
import { entriesWith } from '../store/erasure-kit.ts';
import { DAY, HOUR, MINUTE, start } from './kit.ts';

const remind = (t, fields = {}) => t.host.addSchedule('ada', { to: '#ops', note: 'The kettle.', ...fields });
const notesShown = (t) => t.model.requests.at(-1).text.split('> The kettle.').length - 1;
const notes = async (t) => (await t.host.schedules()).map(({ note }) => note);

test('the library adds, lists in pages and cancels, on a channel or a local surface', async () => {
  const t = await start({ agent: { schedules: [{ cron: '@yearly', to: '#ops', note: 'Happy new year.' }] } });
  const first = await remind(t, { inSeconds: 60 });
  const second = await remind(t, { inSeconds: 90, to: undefined, surface: 'desk' });
  const [configured, ...others] = await t.host.schedules();
  expect([configured.by, others]).toEqual(['config', [first, second]]);
  expect(await t.host.schedules({ after: configured.id, limit: 1 })).toEqual([first]);
  expect(await t.host.schedules({ agent: 'ada/chat/ops' })).toEqual([first]);
  await t.host.cancelSchedule(first.id);
  await expect(t.host.cancelSchedule(first.id)).rejects.toThrow('No schedule');
  await expect(t.host.cancelSchedule(configured.id)).rejects.toThrow('agents.ada.schedules');
  await expect(remind(t, { inSeconds: 60, to: '#nowhere' })).rejects.toThrow('No channel matches');
  await expect(remind(t, { inSeconds: '60' })).rejects.toThrow('inSeconds');
  t.model.script('Tea time.');
  await t.pass(HOUR);
  expect([t.room.lines, t.traced('surface:reply')]).toMatchObject([[], [{ surface: 'desk', text: 'Tea time.' }]]);
});

test.each([false, true])('a failure of any write of a firing (landed: %s) delivers the note once', async (landed) => {
  for (let failing = 1; failing <= 4; failing++) {
    const t = await start();
    await remind(t, { inSeconds: 60 });
    const write = t.db._batch.bind(t.db);
    let writes = 0;
    t.db._batch = async (operations, options) => {
      const fails = t.clock.now() >= Date.parse('2030-01-07T06:01Z') && ++writes === failing;
      if (landed || !fails) await write(operations, options);
      if (fails) throw new Error('No space left on device');
    };
    await t.pass(HOUR);
    expect([t.traced('store:failed').length, notesShown(t), await notes(t)]).toEqual([1, 1, []]);
  }
});

test('a damaged schedule is reported, and those after it still fire', async () => {
  const t = await start();
  const { id } = await remind(t, { inSeconds: 60 });
  const sound = await remind(t, { inSeconds: 90 });
  const row = await t.db.get(schedules.key(id));
  await t.db.put(schedules.key(id), 'damaged');
  await t.pass(2 * MINUTE);
  expect(t.traced('schedule:fired')).toMatchObject([{ scheduleId: sound.id }]);
  expect(t.traces.splice(0).find(({ type }) => type === 'host:error').reason).toContain(id);
  await t.db.put(schedules.key(id), row);
});

test('a crash just after it has fired delivers the note once', async () => {
  const t = await start();
  await remind(t, { inSeconds: 60 });
  let crashed;
  t.host.traces$.subscribe(({ type }) => type === 'schedule:fired' && (crashed = t.crash()));
  await t.clock.advance(MINUTE);
  await crashed;
  expect(t.model.requests).toEqual([]);
  await t.restart();
  await t.pass(HOUR);
  expect([t.model.requests.length, notesShown(t)]).toEqual([1, 1]);
});

test('more than fit in one commit all fire, and until then a start loads no agent', async () => {
  const t = await start();
  await Promise.all(Array.from({ length: 450 }, () => remind(t, { inSeconds: 3600 })));
  await t.restart();
  expect(t.steps).toEqual([]);
  await t.pass(HOUR);
  await t.until(() => t.fired().length >= 450);
  expect([new Set(t.traced('schedule:fired').map(({ noteId }) => noteId)).size, await notes(t)]).toEqual([450, []]);
});

test('what fell due before a restore does not fire, and what fell due since does', async () => {
  const t = await start({ agent: { timeZone: 'UTC' } });
  for (const when of [{ inSeconds: 60 }, { cron: '0 7 * * *' }, { inSeconds: 9000 }]) await remind(t, when);
  await t.crash();
  await t.clock.advance(2 * HOUR);
  const store = await Store.open(t.db, { failed: () => undefined, threw: () => undefined });
  store.put(restoration.key(), t.clock.now());
  await store.committed();
  await store.close();
  await t.clock.advance(HOUR);
  await t.restart();
  await t.pass(DAY);
  expect([t.fired(), t.traced('schedule:skipped').length]).toEqual([['01-07T09:00', '01-08T07:00'], 2]);
});

test("a removed agent's schedule waits, and fires once when the agent is back", async () => {
  const t = await start();
  await remind(t, { cron: '0 * * * *' });
  await t.host.removeAgent('ada');
  await t.pass(DAY + MINUTE);
  await t.host.addAgent('ada', { model: t.model });
  await t.pass(0);
  expect([t.fired(), notesShown(t)]).toEqual([['01-08T06:01'], 1]);
});

test('a paused agent is shown only the newest run of a cron, which pushes out no other note', async () => {
  const t = await start({ agent: { timeZone: 'UTC' } });
  await t.host.pause('ada');
  await remind(t, { inSeconds: 30, note: 'The oven.' });
  await remind(t, { cron: '* * * * *' });
  await t.pass(4 * HOUR);
  await t.host.resume('ada');
  await t.pass(0);
  expect([t.model.requests.length, t.heard()]).toEqual([1, ['The oven.', 'The kettle.']]);
  expect(t.model.requests[0].text).toMatch(/239 earlier messages[^]*T10:00:00Z\n> The kettle/);
});

test('the turns of a schedule do not count as answers to a bot in its channel', async () => {
  const t = await start();
  const alert = (text) => t.mention('ops', text, { tags: ['chat:mention', 'chat:from-bot'] });
  await alert('Disk full.');
  await remind(t, { cron: '0 * * * *' });
  await t.pass(9 * HOUR);
  await alert('Disk gone.');
  expect(t.heard().at(-1)).toBe('Disk gone.');
});

describe('forget', () => {
  const daily = { action: 'add', cron: '@daily' };

  test.each(['ada', 'ada/#general'])("%s removes its schedules, and leaves the config's", async (name) => {
    const t = await start({ agent: { schedules: [{ cron: '@daily', to: '#general', note: 'Good night.' }] } });
    await t.use('schedule', { ...daily, note: 'The kettle.' });
    await t.host.forget(name);
    expect([await entriesWith(t, /kettle|ScheduleOfModel/), await notes(t)]).toEqual([[], ['Good night.']]);
    await t.pass(DAY);
    expect(t.fired()).toHaveLength(1);
  });

  test.each([true, false])(
    'a person removes theirs and its notes, and a shared one goes on (forks: %s)',
    async (forks) => {
      const t = await start({ agent: { forks } });
      await t.use('schedule', { ...daily, note: 'My pills.' }, 'dm-noor');
      await remind(t, { cron: '@daily', note: 'My rent.', people: ['chat/noor'] });
      await remind(t, { cron: '@daily', note: 'Our lunch.', people: ['chat/noor', 'chat/ivo'] });
      await t.pass(DAY);
      await t.host.forget({ person: 'chat/noor' });
      expect([await entriesWith(t, /pills|My rent|chat\/noor/), await notes(t)]).toEqual([[], ['Our lunch.']]);
    },
  );
});

test('historyDays spares a fork that has a schedule, from the model or the config', async () => {
  const schedules = [{ cron: '@yearly', to: '#ops', note: 'Happy new year.' }];
  const t = await start({ historyDays: 1, agent: { schedules } });
  await t.use('schedule', { action: 'add', in_seconds: 1e7, note: 'The kettle.' });
  for (const channel of ['ops', 'dm-noor']) await t.mention(channel);
  for (let day = 0; day < 3; day++) {
    await t.pass(DAY);
    // Each waits behind one of upkeep's two jobs: the retention, and then the idle forks.
    await t.host.brokenReferences();
    await t.host.brokenReferences();
  }
  expect((await t.rows('Agent')).map((key) => key.split('\x1f')[1])).toEqual(['ada/chat/general', 'ada/chat/ops']);
});
