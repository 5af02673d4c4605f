import { createAnthropic } from '@ai-sdk/anthropic';
import { createModel } from '../../adapters/models/create-model.ts';
import { KEY, called, PROVIDERS, request, text, useProvider } from './fixtures.ts';

const world = useProvider();
const MINUTE = 60_000;

describe.each(PROVIDERS)('a response from %s', (provider) => {
  /** Without what the provider attached to each part. */
  const answered = async (answer, more) => {
    world.server.answer(answer);
    const result = await world.infer(provider, more);
    return result.ok
      ? { ...result, content: result.content.map((part) => ({ ...part, provider: undefined })) }
      : result;
  };

  test('keeps prose and calls in order, streams only the prose, and reports usage', async () => {
    const deltas = [];
    const blocks = [
      'Let me look.',
      { name: 'read', json: '{"path":"a b"}' },
      ' \n',
      { name: 'read', json: '' },
      'Bye.',
    ];
    expect(await answered({ blocks }, { onText: (delta) => deltas.push(delta) })).toEqual({
      ok: true,
      finish: 'stop',
      content: [text('Let me look.'), called('id1', 'read', { path: 'a b' }), called('id3'), text('Bye.')],
      usage: {
        inputTokens: 100,
        outputTokens: 7,
        cacheReadTokens: 80,
        cacheWriteTokens: provider === 'anthropic' ? 10 : 0,
      },
    });
    expect(deltas.join('')).toBe('Let me look. \nBye.');
    expect(world.clock.pending).toBe(0);
  });

  test('keeps blocks of prose apart, but not a run that reasoning merely interrupts', async () => {
    const deltas = [];
    const blocks = ['One, ', { think: 'Hm.', signature: 's' }, 'two.'];
    const { content } = await answered({ blocks }, { onText: (delta) => deltas.push(delta) });
    const hasBlocks = provider !== 'openai-compatible';
    expect(content.map(({ type, text }) => (type === 'text' ? text : type))).toEqual(
      hasBlocks ? ['One, ', 'reasoning', 'two.'] : ['One, two.', 'reasoning'],
    );
    expect(deltas.join('')).toBe(hasBlocks ? 'One, \n\ntwo.' : 'One, two.');
  });

  test.each(['{"a":', '[1]', 'null', '"text"'])('marks the arguments %s as unparsable', async (json) => {
    const { content } = await answered({ blocks: [{ name: 'read', json }] });
    expect(content).toEqual([{ ...called('id0'), flaw: 'unparsable' }]);
  });

  test.each([
    ['inside its arguments', { json: '{"reason":"it is' }],
    ['before its arguments', { json: '' }],
    ['and never closed', { json: '{"rea', unfinished: true }],
  ])('keeps the name of a call that is cut off %s', async (_, cut) => {
    const blocks = [
      { name: 'read', json: '' },
      { name: 'skip_reply', ...cut },
    ];
    const { content, finish } = await answered({ blocks, end: 'length' });
    expect(finish).toBe('length');
    expect(content).toEqual([called('id0'), { ...called('id1', 'skip_reply'), flaw: 'cut-off' }]);
  });

  test('keeps a whole call that ends just at the token limit', async () => {
    const { content } = await answered({ blocks: [{ name: 'read', json: '{"a":1}' }], end: 'length' });
    expect(content).toEqual([called('id0', 'read', { a: 1 })]);
  });

  test('is a refusal when the provider filters it', async () => {
    expect(await answered({ end: 'refusal' })).toMatchObject({ ok: true, finish: 'refusal' });
  });

  test.each([
    ['ends with no finish', { end: 'early' }],
    ['loses its connection', { end: 'reset' }],
    ['carries an error', { error: { type: 'overloaded_error', message: 'Overloaded' } }],
  ])('is a transient failure when the stream %s', async (_, answer) => {
    expect(await answered(answer)).toMatchObject({ ok: false, failure: { kind: 'transient' } });
  });

  test.each([
    ['five silent minutes', () => world.clock.advance(5 * MINUTE), /silent/],
    ['an abort', (controller) => controller.abort(), /aborted/],
  ])('ends, and hangs up, after %s', async (_, interrupt, detail) => {
    const controller = new AbortController();
    let pending;
    await new Promise((onText) => (pending = answered({ end: 'stall' }, { onText, signal: controller.signal })));
    await interrupt(controller);
    expect((await pending).failure).toEqual({ kind: 'transient', detail: expect.stringMatching(detail) });
    await world.server.requests[0].closed;
    expect(world.clock.pending).toBe(0);
  });
});

describe('a model object', () => {
  const adapt = (doStream) =>
    createModel({ provider: 'mine.chat', modelId: 'm', doStream }, { clock: world.clock, toolMode: 'native' });
  const streaming = (...parts) => adapt(async () => ({ stream: ReadableStream.from(parts) })).infer(request());
  const finish = (unified, raw) => ({
    type: 'finish',
    finishReason: { unified, raw },
    usage: { inputTokens: {}, outputTokens: {} },
  });

  test('has its silence counted from its last token, with no timer for each', async () => {
    let source;
    let outcome;
    const at = jest.spyOn(world.clock, 'at');
    const stream = new ReadableStream({ start: (controller) => (source = controller) });
    const model = adapt(async () => ({ stream }));
    model.infer(request()).then((result) => (outcome = result));
    await world.clock.advance(4 * MINUTE);
    for (let i = 0; i < 50; i++) source.enqueue({ type: 'text-delta', id: '0', delta: 'a' });
    await world.clock.advance(5 * MINUTE - 1);
    expect(outcome).toBeUndefined();
    await world.clock.advance(1);
    expect(outcome.failure.detail).toMatch(/silent/);
    expect(at).toHaveBeenCalledTimes(2);
  });

  test.each([
    [3, 5],
    [14, 4],
  ])("is not silent while Anthropic's pings come, for an hour at most (%i)", async (count, minutesLeft) => {
    let source;
    let outcome;
    const body = new ReadableStream({ start: (controller) => (source = controller) }).pipeThrough(
      new TextEncoderStream(),
    );
    const write = (event) => source.enqueue(`data: ${JSON.stringify(event)}\n\n`);
    const claude = createAnthropic({ apiKey: KEY, fetch: async () => new Response(body) })('some-model');
    const model = createModel(claude, { clock: world.clock, toolMode: 'native' });
    model.infer(request({ maxOutputTokens: 100 })).then((result) => (outcome = result));
    write({ type: 'message_start', message: { id: 'msg_1', role: 'assistant', usage: { input_tokens: 1 } } });
    await world.clock.advance(0);
    for (let pings = 0; pings < count; pings++) {
      await world.clock.advance(4 * MINUTE);
      write({ type: 'ping' });
    }
    await world.clock.advance(minutesLeft * MINUTE - 1);
    expect(outcome).toBeUndefined();
    await world.clock.advance(1);
    expect(outcome.failure.detail).toMatch(/silent/);
  });

  test('cannot outlast an abort by ignoring it', async () => {
    const controller = new AbortController();
    const pending = adapt(() => new Promise(() => {})).infer(request({ signal: controller.signal }));
    controller.abort();
    expect(await pending).toMatchObject({ ok: false });
  });

  test('gets distinct ids for calls that it gave one id', async () => {
    const call = { type: 'tool-call', toolCallId: 'same', toolName: 'read', input: '{}' };
    const { content } = await streaming(call, call, finish('tool-calls'));
    expect(new Set(content.map(({ id }) => id)).size).toBe(2);
  });

  test.each([
    ['eos', 'stop'],
    ['sensitive', 'refusal'],
    ['model_length', 'length'],
    ['insufficient_system_resource', undefined],
  ])('that finishes with "%s" gives the finish %s', async (raw, expected) => {
    expect((await streaming(finish('other', raw))).finish).toBe(expected);
  });

  test("does not have Anthropic's compaction summary taken for prose", async () => {
    const { content } = await streaming(
      { type: 'text-start', id: '0', providerMetadata: { anthropic: { type: 'compaction' } } },
      { type: 'text-delta', id: '0', delta: 'A summary.' },
      { type: 'text-end', id: '0' },
      { type: 'text-delta', id: '1', delta: 'Hi.' },
      finish('stop'),
    );
    expect(content).toEqual([text('Hi.')]);
  });
});
