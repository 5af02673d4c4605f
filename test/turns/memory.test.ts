import { agents } from '../../store/tables/agents.ts';
import { segments } from '../../store/tables/segments.ts';
import { call } from '../../testing/index.ts';
import { stored } from '../admission/start.ts';
import { start } from './kit.ts';

test('beyond 500 idle forks the longest idle leave memory early, and come back with their history', async () => {
  const t = await start({ agent: { forks: true } });
  const ask = (thread) => t.room.message('general', `In ${thread}.`, { thread, addressed: true });
  await t.room.batch(ask('first'));
  await t.idle();
  await t.wait(1);
  for (let wave = 0; wave < 7; wave++) {
    await t.room.batch(
      ...Array.from({ length: 100 }, (_, n) => t.room.message('general', 'Hm.', { thread: `t${wave}-${n}` })),
    );
    await t.wait(1);
  }
  const loaded = await t.inMemory();
  expect(loaded.length).toBeLessThan(700);
  expect(loaded).toContain('ada/chat/general~t6-99');
  expect(loaded).not.toContain('ada/chat/general~first');

  await t.room.batch(ask('first'));
  await t.idle();
  expect(t.model.requests.at(-1).text.match(/In first\./g)).toHaveLength(2);
});

test("a long turn's record, which each commit rewrites, holds none of what it has posted and gains only ids", async () => {
  const t = await start();
  const records = [];
  const round = async () => {
    records.push(JSON.stringify(await stored(t, agents)));
    return ['A paragraph. '.repeat(100), call('chat--read', { page: records.length })];
  };
  t.model.script(...Array.from({ length: 30 }, () => round), []);
  await t.room.mention('general');
  await t.idle();
  expect(t.room.lines).toHaveLength(30);
  expect(records.join()).not.toContain('paragraph');
  expect((records[29].length - records[9].length) / 20).toBeLessThan(30);
  expect(await stored(t, segments)).toEqual([]);
});

test("in mid-turn a fork's record has none of the conversations that only another kind of turn could use", async () => {
  const t = await start({ agent: { forks: true } });
  await t.play('general', 'One.');
  let during;
  await t.play('general', async () => (([during] = await stored(t, agents)), 'Two.'));
  const [after] = await stored(t, agents);
  expect(Object.keys(during.charts.agent)).toEqual(['rearms']);
  expect(after.charts.agent.lastEndedWith).toHaveLength(1);
});
