import { z } from 'zod';
import { tool } from '../../index.ts';
import { agents } from '../../store/tables/agents.ts';
import { approvals } from '../../store/tables/approvals.ts';
import { steps } from '../../store/tables/journal.ts';
import { turns } from '../../store/tables/turns.ts';
import { call } from '../../testing/index.ts';
import { start } from '../start.ts';

const channels = Array.from({ length: 40 }, (_, n) => ({ id: `c${n}` }));

/** How many scans of a table `work` makes, and how many rows they give. */
async function scansOf({ db }, table, work) {
  const count = { scans: 0, rows: 0 };
  const iterator = db.iterator.bind(db);
  const spy = jest.spyOn(db, 'iterator').mockImplementation((options) => {
    const opened = iterator(options);
    if (!options.gte.startsWith(table.range().gte)) return opened;
    count.scans++;
    return { all: () => opened.all().then((rows) => ((count.rows += rows.length), rows)) };
  });
  await work().finally(() => spy.mockRestore());
  return count;
}

test("status reads a resident's record once, however many wait for it", async () => {
  const t = await start({ room: { channels }, agent: { forks: false } });
  await t.host.pause('ada');
  for (const { id } of channels) await t.room.mention(id);
  const spy = jest.spyOn(t.db, 'getSync');
  const { waiting } = await t.host.status();
  expect(waiting.map(({ cause }) => cause)).toEqual(channels.map(() => 'paused'));
  expect(spy.mock.calls.filter(([key]) => key === agents.key('ada'))).toHaveLength(1);
});

test('a page of turns reads no more than that page', async () => {
  const t = await start({ agent: { forks: false } });
  t.model.otherwise = 'Yes.';
  for (let n = 0; n < 12; n++) await t.host.ask('ada', 'Well?');
  expect(await scansOf(t, turns, () => t.host.turns('ada', { limit: 3 }))).toEqual({ scans: 1, rows: 4 });
});

describe('with an approval in each of many forks', () => {
  async function asked() {
    const deploy = tool({ name: 'deploy', description: 'Deploys.', input: z.object({}), run: () => 'Done.' });
    const toolRules = [{ tools: ['deploy'], approvers: ['chat/boss'] }];
    const t = await start({ room: { channels }, agent: { forks: true, tools: [deploy], toolRules } });
    t.model.otherwise = ({ results }) => (results.length > 0 ? 'Asked.' : call('deploy'));
    for (const { id } of channels) await t.room.mention(id);
    await t.idle();
    expect(await t.host.approvals()).toHaveLength(channels.length);
    return t;
  }

  test("erasing their person takes them all, and does not read every fork's for each", async () => {
    const t = await asked();
    const { rows } = await scansOf(t, approvals, () => t.host.forget({ person: 'chat/noor' }));
    expect(await t.host.approvals()).toEqual([]);
    expect(rows).toBeLessThan(4 * channels.length);
  });

  test('forgetting their agent scans no deleted chapter for the index', async () => {
    const t = await asked();
    await t.host.search('asked');
    expect(await scansOf(t, steps, () => t.host.forget('ada'))).toEqual({ scans: 0, rows: 0 });
  });
});
