import { demoModel, SCENES } from '../../cli/demo/scenes.ts';
import { Room } from '../../testing/index.ts';
import { startAsShipped } from '../start.ts';

test('the demo apologises to nobody: its scenes are answered, and a drafted answer is followed up', async () => {
  const room = new Room();
  const t = await startAsShipped({ room, model: demoModel(room), agent: { forks: false } });
  for (const open of [...SCENES.map(({ open }) => open), () => room.mention('general', 'tell ops Lunch is here')]) {
    await open(room);
    await t.idle();
  }
  expect(room.lines.slice(-2)).toEqual(['ops: Lunch is here', expect.stringMatching(/^general: .*still waiting/)]);
  expect((await t.host.drafts()).map(({ reason }) => reason)).toEqual(['explicit-send', 'ambiguous']);
  expect([t.traced('question:apologised'), (await t.host.status()).waiting]).toEqual([[], []]);
});

test("the scripted model answers its own turn's message, whatever else the room has heard", async () => {
  const room = new Room();
  const t = await startAsShipped({ room, model: demoModel(room), agent: { forks: false } });
  for (const { open } of SCENES) {
    await open(room);
    await t.idle();
  }
  await room.batch(room.message('general', 'Mine.', { addressed: true }), room.message('ops', 'An aside.'));
  await t.idle();
  await room.batch(room.message('dm-noor', 'Private.'), room.message('ops', 'Another aside.'));
  await t.idle();
  expect(room.lines.slice(-2)).toEqual([
    expect.stringMatching(/^general: You said "Mine."/),
    expect.stringMatching(/^dm-noor: You said "Private."/),
  ]);
});
