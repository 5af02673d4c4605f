import { seal } from '../../store/checksum.ts';
import { steps as stepTable } from '../../store/tables/journal.ts';
import { call, createTestHost, DivergenceError, httpError, ScriptedModel, stalled } from '../../testing/index.ts';

test('a test host answers in its room, and is idle only once the reply has settled', async () => {
  const { room, model, idle, traced, stop } = await createTestHost();
  model.script(['Looking.', call('think')], 'Found it.');
  await room.mention('general');
  await idle();
  expect(room.lines).toEqual(['general: Looking.', 'general: Found it.']);
  expect(traced('agent:idle')).toHaveLength(1);
  await stop();
});

test('several agents all hear the room, each with its own model if it has one', async () => {
  const other = new ScriptedModel().script('Bo here.');
  const { room, model, idle, stop } = await createTestHost({ agents: { ada: {}, bo: { model: other } } });
  model.script('Ada here.');
  await room.mention('ops');
  await idle();
  expect(room.lines.sort()).toEqual(['ops: Ada here.', 'ops: Bo here.']);
  await stop();
});

test('a turn that backs off goes on when the clock is advanced', async () => {
  const { room, model, clock, idle, stop } = await createTestHost();
  model.script(httpError(503), 'Back.');
  await room.mention('general');
  await clock.advance(749);
  expect(room.lines).toEqual([]);
  await clock.advance(251);
  await idle();
  expect(room.lines).toEqual(['general: Back.']);
  await stop();
});

test('a restart keeps the store, takes new settings and does not move the clock', async () => {
  const t = await createTestHost();
  const start = t.clock.now();
  t.model.script(stalled('Half'), 'Unsaid.');
  await t.room.mention('general', 'Marzipan?');
  await t.model.requested();
  await t.restart({ agent: { proseRouting: 'disabled' } });
  await t.idle();
  expect(JSON.stringify(t.model.requests[1].options.prompt)).toContain('Marzipan?');
  expect(t.traced('prose:withheld')).toMatchObject([{ cause: 'disabled' }]);
  expect(t.clock.now()).toBe(start);
  await t.stop();
});

test('a crash records nothing, says nothing and leaves no timer, so a publish under way comes back in doubt', async () => {
  const t = await createTestHost();
  const held = t.room.holdNextPublish();
  t.model.script('Maybe.');
  await t.room.mention('general');
  await held.reached;
  const seen = [t.room.frames.length, t.steps.length, t.clock.now()];
  await t.crash();
  expect([t.room.frames.length, t.steps.length, t.clock.now()]).toEqual(seen);
  expect(t.clock.pending).toBe(0);

  await t.restart();
  await t.idle();
  expect(t.steps[seen[1]].event).toMatchObject({ type: 'restored', crashed: true });
  expect(await t.host.drafts()).toMatchObject([{ text: 'Maybe.', state: 'unconfirmed' }]);
  await t.stop();
});

test('stop runs out the time for a receipt that never comes', async () => {
  const { room, model, steps, stop } = await createTestHost();
  const held = room.holdNextPublish();
  model.script('Maybe.');
  await room.mention('general');
  await held.reached;
  await stop();
  expect(steps.at(-1).event.type).toBe('halt');
});

test('stop throws when the stored journal does not replay', async () => {
  const { room, model, db, steps, idle, stop } = await createTestHost();
  model.script('Hello.');
  await room.mention('general');
  await idle();
  const [, key] = await db.keys(stepTable.range()).all();
  await db.put(key, seal(key, { ...steps[1], effects: [] }));
  await expect(stop()).rejects.toThrow(DivergenceError);
});

test('stop throws what went wrong inside a scripted round', async () => {
  const { room, model, idle, stop } = await createTestHost();
  model.script(() => {
    throw new Error('not the prompt I wanted');
  });
  await room.mention('general');
  await idle();
  await expect(stop()).rejects.toThrow('not the prompt I wanted');
});
