import { LoopBrake } from '../../actors/servers/loop-brake.ts';
import { message, place, WAKE } from '../charts/drive.ts';

const STORE = { behavior: 'store', rule: 0 };
const BRAKED = { behavior: 'store', rule: 'brake' };
const BOT = 'chat/bot';

const bot = (channelId, changes) => message(1, channelId, { sender: 'bot', person: BOT, ...changes });
const hear = (brake, facts) => brake.heard({ facts, source: { acceptedAt: 0 } }, facts.gate);

function newStore() {
  const rows = new Map();
  return { get: (key) => rows.get(JSON.stringify(key)), put: (key, row) => rows.set(JSON.stringify(key), row) };
}

/** A brake after this many turns, each of which a bot in each of these channels has woken. */
function after(turns, channels = ['a'], store = newStore()) {
  const brake = new LoopBrake(store, 'ada');
  for (let n = 0; n < turns; n++)
    for (const channelId of channels) {
      hear(brake, bot(channelId));
      brake.countTurn(place(channelId));
    }
  return brake;
}

test.each([
  ['wakes after seven turns for bots', 7, ['a'], WAKE],
  ['is braked after eight', 8, ['a'], BRAKED],
  ['is braked after eight that bots elsewhere shared', 8, ['b', 'a'], BRAKED],
  ['wakes after eight elsewhere', 8, ['b'], WAKE],
  ['is still braked after bots in 200 other channels', 8, ['a', ...Array(200).keys()].map(String), BRAKED],
])("a bot's message %s", (_, turns, channels, verdict) => {
  expect(hear(after(turns, channels), bot('a'))).toEqual(verdict);
});

test.each([
  ['wakes after a person there, even one who is only stored', message(2, 'a', { gate: STORE }), WAKE],
  ['is braked after a person elsewhere', message(2, 'b'), BRAKED],
  ['is braked after a reaction', message(2, 'a', { conversational: false }), BRAKED],
  ["is braked after the agent's own echo", message(2, 'a', { sender: 'self' }), BRAKED],
])('it %s', (_, item, verdict) => {
  const brake = after(8);
  expect([hear(brake, item), hear(brake, bot('a'))]).toEqual([item.gate, verdict]);
});

test('a person frees only their own channel', () => {
  const brake = after(8, ['a', 'b']);
  hear(brake, message(2, 'b'));
  expect([hear(brake, bot('a')), hear(brake, bot('b'))]).toEqual([BRAKED, WAKE]);
});

test("the count is shared by a channel's threads, and not with another agent", () => {
  const store = newStore();
  const inThread = bot('a', { conversation: { ...place('a'), threadId: 't1' } });
  expect(hear(after(8, ['a'], store), inThread)).toEqual(BRAKED);
  expect(hear(new LoopBrake(store, 'bo'), inThread)).toEqual(WAKE);
});

test('sends count too, and only a turn that is answering the bot is stopped', () => {
  const brake = after(6);
  const answer = () => (hear(brake, bot('a')), brake.allowsSend(place('a'), [BOT]));
  expect([answer(), answer(), answer()]).toEqual([true, true, false]);
  expect([brake.allowsSend(place('a'), ['chat/noor']), hear(brake, bot('a'))]).toEqual([true, BRAKED]);
});
