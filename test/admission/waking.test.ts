import { call } from '../../testing/index.ts';
import { decisions, heard, start } from './start.ts';

const debounced = (behavior) => ({ agent: { wake: [{ match: { tagsAny: ['chat:ambient'] }, behavior }] } });

async function botSays(t, times, channel = 'ops', options = {}) {
  for (let n = 0; n < times; n++) {
    await t.room.say(channel, 'Beep.', { tags: ['chat:mention', 'chat:from-bot'], ...options });
    await t.idle();
  }
}

test("chatter and the agent's own echo are stored, and shown with the next wake", async () => {
  const t = await start();
  await t.room.say('ops', 'Chatter.');
  await t.room.say('dm-noor', 'Echo.', { tags: ['chat:dm', 'chat:from-self'] });
  await t.room.heartbeat();
  await t.idle();
  expect(t.traced('gate:decision').map(({ decision, rule }) => `${rule}: ${decision}`)).toEqual([
    'ambient: store',
    'own: store',
    'unscoped: wake',
  ]);
  expect(heard(t)).toEqual([['Chatter.', 'Echo.', 'Time for a check-in.']]);
});

test('an item that is stored in mid-turn is shown at the next tool boundary', async () => {
  const t = await start();
  t.model.script(() => t.room.say('general', 'Chatter.').then(() => call('think')));
  await t.room.mention('ops', 'Go.');
  await t.idle();
  expect(heard(t)).toEqual([['Go.'], ['Chatter.']]);
});

test('a local surface wakes an agent whose rules store everything', async () => {
  const t = await start({ agent: { wake: [{ behavior: 'store' }] } });
  t.model.script('Here.');
  await t.room.mention('ops');
  expect(await t.host.ask('ada', 'Hello?')).toBe('Here.');
  expect(decisions(t)).toEqual(['store', 'wake']);
});

test("each message restarts the pause of its own conversation, and of no other's", async () => {
  const t = await start(debounced({ debounceMs: 1000 }));
  await t.room.say('ops', 'A');
  await t.clock.advance(600);
  await t.room.say('ops', 'B');
  await t.clock.advance(600);
  await t.room.say('general', 'C');
  await t.clock.advance(399);
  expect(heard(t)).toEqual([]);
  await t.clock.advance(1);
  await t.clock.advance(10_000);
  expect(heard(t)).toEqual([['A', 'B', 'C']]);
});

test('a mention does not wait for the pause, and takes the burst with it', async () => {
  const t = await start(debounced({ debounceMs: 1000 }));
  await t.room.say('ops', 'A');
  await t.room.mention('ops', 'B');
  await t.idle();
  expect(heard(t)).toEqual([['A', 'B']]);
  await t.clock.advance(10_000);
  expect(heard(t)).toHaveLength(1);
});

test.each([
  ['a crash', (t) => t.crash().then(t.restart)],
  ['a clean stop', (t) => t.restart()],
  ['leaving memory', (t) => t.clock.advance(100_000)],
])('a debounced wake keeps its time through %s', async (_, interrupt) => {
  const t = await start(debounced({ debounceMs: 200_000 }));
  const dueAt = t.clock.now() + 200_000;
  await t.room.say('ops', 'A');
  await interrupt(t);
  await t.clock.advance(dueAt - t.clock.now() - 1);
  expect(heard(t)).toEqual([]);
  await t.clock.advance(1);
  expect(heard(t)).toEqual([['A']]);
});

test('the ninth bot message in a row is only stored, across a crash, until a person speaks there', async () => {
  const t = await start();
  await botSays(t, 8);
  await t.crash();
  await t.restart();
  await t.room.say('general', 'Elsewhere.');
  await t.room.say('ops', '👍', { tags: ['chat:reaction', 'chat:from-human'] });
  await botSays(t, 1);
  await botSays(t, 1, 'general');
  await t.room.say('ops', 'Carry on.');
  await botSays(t, 1);
  expect(decisions(t).slice(7)).toEqual(['wake', 'store', 'store', 'braked', 'wake', 'store', 'wake']);
  expect(t.model.requests).toHaveLength(10);
});

test('bots that talk in two conversations at once are braked too', async () => {
  const t = await start();
  const beep = (channel) => t.room.message(channel, 'Beep.', { tags: ['chat:mention', 'chat:from-agent'] });
  for (let n = 0; n < 10; n++) {
    await t.room.batch(beep('ops'), beep('general'));
    await t.idle();
  }
  expect(t.model.requests).toHaveLength(8);
});
