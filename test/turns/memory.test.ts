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
