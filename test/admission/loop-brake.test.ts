import { LoopBrake } from '../../actors/servers/loop-brake.ts';

const place = (channelId, threadId = null) => ({
  kind: 'channel',
  serverId: 'chat',
  channelId,
  threadId,
  label: channelId,
});
const [a, b] = [place('a'), place('b')];
const WAKE = { behavior: 'wake', rule: 'addressed' };
const STORE = { behavior: 'store', rule: 'ambient' };
const BRAKED = { behavior: 'store', rule: 'brake' };
const bot = { sender: 'bot', person: 'chat/bot' };

/** A brake whose agent has answered a bot so many times in each of two channels. */
function afterAnswers(count) {
  const rows = new Map();
  const store = { get: (key) => rows.get(JSON.stringify(key)), put: (key, row) => rows.set(JSON.stringify(key), row) };
  const brake = new LoopBrake(store, 'ada');
  const hear = (facts, verdict = WAKE) =>
    brake.heard(
      { source: { acceptedAt: 0 }, facts: { conversation: a, conversational: true, sender: 'person', ...facts } },
      verdict,
    );
  for (let n = 0; n < count; n++)
    for (const conversation of [a, b]) {
      hear({ ...bot, conversation });
      brake.countTurn(conversation);
    }
  return { brake, hear };
}

test.each([
  [7, bot, WAKE, WAKE],
  [8, bot, WAKE, BRAKED],
  [8, bot, STORE, STORE],
  [8, { ...bot, conversation: place('a', 't1') }, WAKE, BRAKED],
  [8, { ...bot, conversation: place('c') }, WAKE, WAKE],
  [8, { ...bot, conversation: null }, WAKE, WAKE],
  [8, { sender: 'self' }, WAKE, WAKE],
])('after %i answers, %j with the verdict %j gets %j', (count, facts, verdict, expected) => {
  expect(afterAnswers(count).hear(facts, verdict)).toEqual(expected);
});

test.each([
  ['a person', {}, WAKE],
  ['a person in a thread', { conversation: place('a', 't1') }, WAKE],
  ['a reaction', { conversational: false }, BRAKED],
  ["the agent's own echo", { sender: 'self' }, BRAKED],
])('what a bot gets after %s has been heard, there and elsewhere', (_, facts, expected) => {
  const { hear } = afterAnswers(8);
  hear(facts, STORE);
  expect([hear(bot), hear({ ...bot, conversation: b })]).toEqual([expected, BRAKED]);
});

test('a send counts as an answer, unless its turn answers someone else', () => {
  const { brake, hear } = afterAnswers(7);
  hear(bot);
  expect(brake.allowsSend(a, ['chat/noor'])).toBe(true);
  expect(brake.allowsSend(a, [bot.person])).toBe(true);
  expect(hear(bot)).toEqual(BRAKED);
  expect([brake.allowsSend(a, [bot.person]), brake.allowsSend(a, ['chat/noor'])]).toEqual([false, true]);
});
