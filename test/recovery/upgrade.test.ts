import { CHART_VERSION } from '../../machines/charts.ts';
import { table } from '../../store/table.ts';
import { assertReplays, call, stalled } from '../../testing/index.ts';
import { start } from '../admission/start.ts';

/** Makes the journal look like that of other charts, whose states had other names. */
async function ageJournal({ db }) {
  for (const [key, text] of await db.iterator(table('step')).all()) {
    const step = { ...JSON.parse(text), states: { agent: 'aStateThatIsGone' } };
    if (step.checkpoint) step.checkpoint.chartVersion = CHART_VERSION - 1;
    await db.put(key, JSON.stringify(step));
  }
}

async function upgradeAfter(round, begin = ({ room }) => room.mention('general')) {
  const t = await start({ agent: { proseRouting: 'hybrid' } });
  t.model.script(round, stalled(), 'Afterwards.');
  await begin(t);
  await t.model.requested(2);
  await t.clock.advance(0);
  await t.crash();
  const oldSteps = t.steps.length;
  await ageJournal(t);
  await t.restart();
  await t.idle();
  expect(await assertReplays(t.host)).toMatchObject({ acrossVersions: oldSteps, steps: t.steps.length });
  return t;
}

test('a turn that had gone private stays private under new charts', async () => {
  const t = await upgradeAfter(['>>>skip_reply A secret.', call('think')]);
  expect(t.traced('prose:withheld')).toMatchObject([{ cause: 'envelope' }, { cause: 'envelope' }]);
  expect([t.room.lines, t.traced('inference:published'), await t.host.drafts()]).toEqual([[], [], []]);
});

test('a silent tick stays silent under new charts', async () => {
  const t = await upgradeAfter(call('think'), async ({ room }) => {
    await room.say('ops', 'Chatter.');
    await room.heartbeat({ silent: true });
  });
  expect(t.traced('prose:withheld')).toMatchObject([{ cause: 'silent-tick' }]);
  expect(t.room.lines).toEqual([]);
});

test('a pin holds under new charts', async () => {
  const t = await upgradeAfter(['>>>ops Before.', call('think')]);
  expect(t.room.lines).toEqual(['ops: Before.', 'ops: Afterwards.']);
});

test("a send's silence holds under new charts", async () => {
  const t = await upgradeAfter(call('chat--send_message', { channelId: 'general', content: 'Sent.' }));
  expect(t.room.lines).toEqual(['general: Sent.']);
  expect(await t.host.drafts()).toMatchObject([{ text: 'Afterwards.', reason: 'explicit-send' }]);
});
