import { createModel } from '../../adapters/models/create-model.ts';
import * as kit from '../../testing/scripted-model.ts';
import { VirtualClock } from '../../testing/virtual-clock.ts';
import { assistant, called, READ, request, result, text, user } from '../models/fixtures.ts';

const { call, cutOff, httpError, refusal, ScriptedModel, stalled, thought, truncated } = kit;

function scripted(...rounds) {
  const model = new ScriptedModel().script(...rounds);
  const adapter = createModel(model, { clock: new VirtualClock(), toolMode: 'native' });
  return { model, infer: (more) => adapter.infer(request(more)) };
}

test('rounds answer in order, and then `otherwise` does', async () => {
  const { model, infer } = scripted('One.', ['Two.', call('read', { page: 2 })], async ({ tail }) => `${tail}?`);
  expect(model.remaining).toBe(3);
  expect((await infer()).content).toEqual([text('One.')]);
  expect((await infer()).content).toEqual([text('Two.'), called('call_1', 'read', { page: 2 })]);
  expect((await infer()).content).toEqual([text('Hello?')]);
  expect(await infer()).toMatchObject({ ok: true, content: [] });
  model.otherwise = 'Again.';
  expect((await infer()).content).toEqual([text('Again.')]);
});

test.each([
  ['a refusal', refusal('No.'), { finish: 'refusal' }],
  ['the token limit', truncated(call('read')), { finish: 'length', content: [{ name: 'read', flaw: 'cut-off' }] }],
  ['bad arguments', call('read', '{oops'), { content: [{ flaw: 'unparsable' }] }],
  ['an early end', cutOff('Hal'), { failure: { kind: 'transient' } }],
  ['a rate limit', httpError(429, { retryAfter: 3 }), { failure: { kind: 'transient', retryAfterMs: 3000 } }],
  ['a long prompt', httpError(400, { message: 'prompt is too long' }), { failure: { kind: 'too-long' } }],
])('it can play %s', async (_, round, expected) => {
  expect(await scripted(round).infer()).toMatchObject(expected);
});

test('a stalled round streams its words and then waits for the abort', async () => {
  const controller = new AbortController();
  const deltas = [];
  const onText = (delta) => deltas.push(delta) === 2 && controller.abort();
  const { failure } = await scripted(stalled('Two words')).infer({ signal: controller.signal, onText });
  expect([deltas, failure.detail]).toEqual([['Two ', 'words'], 'The request was aborted.']);
});

test('a request can be awaited, and read through its views', async () => {
  const { model, infer } = scripted([thought('Hm.'), 'Looking.', call('read')]);
  const second = model.requested(2);
  const { content } = await infer();
  const failed = { ...result('call_1', 'Gone.'), isError: true };
  await infer({ messages: [user('Hello'), assistant(...content), failed, user('Well?')] });
  const { system, tools, text, tail, results } = await second;
  expect({ system, tools, text, tail, results }).toEqual({
    system: 'Be brief.',
    tools: ['read'],
    text: 'Hello\nLooking.\nGone.\nWell?',
    tail: 'Gone.\nWell?',
    results: [{ name: 'read', text: 'Gone.', isError: true }],
  });
  expect(model.faults).toEqual([]);
});

test.each([
  [/first message/, { messages: [assistant('a'), user('b')] }],
  [/last message/, { messages: [user('a'), assistant('b')] }],
  [/not followed by its result/, { messages: [user('a'), assistant(called('x')), user('b'), result('x', 'c')] }],
  [/answers no call/, { messages: [user('a'), assistant('b'), result('x', 'c')] }],
  [/signature/, { messages: [user('a'), assistant({ type: 'reasoning', text: 'Hm.' }, 'b'), user('c')] }],
  [/tool name/, { tools: [{ ...READ, name: 'chat.read' }] }],
  [/repeated/, { tools: [READ, READ] }],
])('a malformed request is refused as %s, and uses no round', async (fault, more) => {
  const { model, infer } = scripted('Unused.');
  const { ok, remedies } = await infer(more);
  expect([...new Set(model.faults)]).toEqual([expect.stringMatching(fault)]);
  // Only the request that a remedy has mended gets the round.
  expect([ok, model.remaining]).toEqual(remedies ? [true, 0] : [false, 1]);
});

test('an error inside a round is a fault, and is not worth a retry', async () => {
  const { model, infer } = scripted(() => Promise.reject(new Error('Expected more.')));
  expect((await infer()).failure.kind).toBe('fatal');
  expect(model.faults).toEqual([expect.stringContaining('Expected more.')]);
});
