import { call, whatIf } from '../../testing/index.ts';
import { useRecorder } from './record.ts';

const { start } = useRecorder();

/** #ops asks during a round for #general that calls a tool, and the DM asks when all is quiet again. */
async function overlapping(forks) {
  const t = await start({ agent: { forks } });
  let release;
  t.model.script(() => new Promise((resolve) => (release = resolve)));
  t.model.otherwise = 'Here.';
  await t.room.mention('general');
  await t.model.requested();
  await t.clock.advance(100);
  await t.room.mention('ops');
  await t.clock.advance(100);
  release(call('chat--read'));
  await t.idle();
  await t.clock.advance(100);
  await t.play([], () => t.room.mention('dm-noor'));
  return t;
}

const competing = (turns) => turns.map(({ conversations }) => conversations.map(({ channelId }) => channelId));

test('what it says of each setting of forks is what a host with that setting does', async () => {
  const [resident, forked] = [await overlapping(false), await overlapping(true)];
  expect(resident.traced('prose:drafts-held')[0]).toMatchObject({ reason: 'ambiguous' });
  expect(forked.traced('prose:drafts-held')).toEqual([]);

  const split = await whatIf(resident.host, { forks: true });
  expect(competing(split)[0]).toEqual(['general', 'ops']);
  expect(competing(split).flat()).not.toContain('dm-noor');
  expect(split[0]).toMatchObject({ agent: 'ada', seq: 2, summary: expect.stringContaining('a turn of its own') });

  const joined = await whatIf(forked.host, { forks: false });
  expect(competing(joined)).toEqual([['general', 'ops']]);
  expect(joined[0].agent).toBe('ada/chat/general');

  expect(await whatIf(resident.host, { forks: false })).toEqual([]);
  expect(await whatIf(forked.host, { forks: true })).toEqual([]);
});

test('forks is a boolean, and is tried alone', async () => {
  await expect(whatIf([], { forks: 'yes' })).rejects.toThrow('forks: expected true or false');
  await expect(whatIf([], { forks: true, fallback: 'none' })).rejects.toThrow('or wake or forks, alone');
});
