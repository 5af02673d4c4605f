import fc from 'fast-check';
import { describeMessage } from '../../journal/story/describe-message.ts';
import { why } from '../../journal/why.ts';
import { read, send, start } from './kit.ts';

test('reasoning is not posted, the history keeps it, and the story says that it was taken out', async () => {
  const t = await start();
  await t.play('general', '<think>SECRET</think>\n\nSix.<|im_end|>');
  await t.play('general', 'Yes.');
  expect(t.room.lines).toEqual(['general: Six.', 'general: Yes.']);
  expect(t.model.requests[1].text).toContain('<think>SECRET</think>');
  const [story] = await why(t.host, t.traced('gate:decision')[0].messageId);
  expect(describeMessage(story)).toContain("Taken out of the model's text: reasoning; control tokens");
});

test('a reply that is only reasoning earns a follow-up', async () => {
  const t = await start();
  await t.play('general', '<think>SECRET', 'Six.');
  expect([t.room.lines, t.causes()]).toEqual([['general: Six.'], ['message', 'follow-up']]);
});

test('a silence word keeps its whole segment private, and declines the question', async () => {
  const t = await start();
  await t.play('general', 'SECRET, so I stay out.\n\nNO_REPLY');
  expect([t.room.lines, await t.drafts(), t.causes()]).toEqual([[], [], ['message']]);
  expect(t.traced('question:ended')).toMatchObject([{ outcome: 'declined' }]);
});

test('a silence word in one envelope leaves the others', async () => {
  const t = await start({ agent: { proseRouting: 'hybrid' } });
  await t.play('general', '>>>#general Hello.\n>>>#ops NO_REPLY');
  expect(t.room.lines).toEqual(['general: Hello.']);
});

test('an echo of the input is dropped, and the calls beside it run', async () => {
  const t = await start();
  await t.play('general', ({ tail }) => [`${tail}\nLooking.`, read], 'Done.');
  expect([t.room.lines, t.room.calls.length]).toEqual([['general: Looking.', 'general: Done.'], 1]);
});

test('at an invented message the round is cut, and its calls do not run', async () => {
  const t = await start();
  await t.play('general', ['Shall I?\n[message] #general\n> Yes.\nOn it.', send('Wiped.')], []);
  expect([t.room.lines, t.room.calls, await t.drafts()]).toEqual([['general: Shall I?'], [], []]);
  expect(t.model.requests[1].tail).toContain('an incoming message that nobody sent');
});

test('what is posted does not depend on how the deltas are cut', async () => {
  const answer = 'Use `<think>`, or:\n```\n<|im_end|>\n[routing] x\n```';
  const raw = `<think>SECRET</think>\n${answer}<|im_end|>`;
  const cuts = fc.sample(fc.uniqueArray(fc.nat(raw.length), { maxLength: 30 }), { seed: 18, numRuns: 20 });
  const deltas = cuts.map((list) => [0, ...list.sort((a, b) => a - b)].map((at, n, all) => raw.slice(at, all[n + 1])));
  const finish = {
    type: 'finish',
    finishReason: { unified: 'stop', raw: 'stop' },
    usage: { inputTokens: {}, outputTokens: {} },
  };
  const model = {
    specificationVersion: 'v3',
    provider: 'test',
    modelId: 'test',
    doStream: async () => ({
      stream: ReadableStream.from([...deltas.pop().map((delta) => ({ type: 'text-delta', id: '0', delta })), finish]),
    }),
  };
  const t = await start({ agent: { model } });
  while (deltas.length > 0) await t.play('general');
  expect(t.room.lines).toEqual(cuts.map(() => `general: ${answer}`));
});
