import { SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-base';
import { z } from 'zod';
import { recordSpans, tool } from '../../index.ts';
import { call, createTestHost, httpError, refusal, ScriptedModel, stalled } from '../../testing/index.ts';

let running;
afterEach(async () => {
  trace.disable();
  await running.stop();
});

async function start(options = {}, { global = false } = {}) {
  const exporter = new InMemorySpanExporter();
  const provider = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] });
  if (global) trace.setGlobalTracerProvider(provider);
  running = await createTestHost(options);
  const spans = () => exporter.getFinishedSpans();
  return Object.assign(running, {
    recording: await recordSpans(running.host, global ? undefined : provider.getTracer('test')),
    spans,
    /** Each span as `name`, or `name: error`, in the order of their ends. */
    outline: () => spans().map(({ name, attributes }) => [name, attributes['error.type']].filter(Boolean).join(': ')),
    async turn(...rounds) {
      running.model.script(...rounds);
      await running.room.mention('general');
      await running.idle();
    },
  });
}

const toolThat = (name, run) => tool({ name, description: 'For a test.', input: z.looseObject({}), run });
const millis = ([seconds, nanos]) => seconds * 1000 + nanos / 1e6;

test('a turn is a root span, and its model calls, tool calls and publishes are its children', async () => {
  const t = await start({ room: { tools: { read: () => 'A page.' } } });
  await t.turn(call('chat--read'), 'Done.');

  expect(t.outline()).toEqual([
    'chat scripted',
    'execute_tool chat--read',
    'chat scripted',
    'publish',
    'invoke_agent ada',
  ]);
  const [chat, , , publish, turn] = t.spans();
  expect(turn.parentSpanContext).toBeUndefined();
  for (const child of t.spans().slice(0, -1)) expect(child.parentSpanContext).toEqual(turn.spanContext());
  for (const { status } of t.spans()) expect(status.code).toBe(SpanStatusCode.UNSET);
  expect(turn.attributes).toMatchObject({
    'gen_ai.agent.name': 'ada',
    'sayso.turn.id': t.traced('turn:started')[0].turnId,
    'sayso.turn.causes': ['message'],
  });
  expect(chat.attributes['gen_ai.usage.input_tokens']).toBeGreaterThan(0);
  expect(publish.attributes).toMatchObject({ 'sayso.server.id': 'chat', 'sayso.publish.source': 'prose' });
});

test('a model call is a client span that names the provider and the model that it went to', async () => {
  const named = (provider, modelId) => Object.assign(new ScriptedModel(), { provider, modelId });
  const [model, fallback] = [named('anthropic.messages', 'claude'), named('mistral.chat', 'small')];
  const t = await start({ model, agent: { fallbackModels: [fallback] } });
  fallback.script('Hello.');
  await t.turn(httpError(401));
  const facts = ({ name, kind, attributes }) => [
    name,
    kind,
    attributes['gen_ai.provider.name'],
    attributes['gen_ai.request.model'],
  ];
  expect(t.spans().map(facts)).toEqual([
    ['chat claude', SpanKind.CLIENT, 'anthropic', 'claude'],
    ['chat small', SpanKind.CLIENT, 'mistral_ai', 'small'],
    ['publish', SpanKind.INTERNAL, undefined, undefined],
    ['invoke_agent ada', SpanKind.INTERNAL, 'anthropic', 'claude'],
  ]);
});

test('by default spans go to the SDK that is registered, each turn in a trace of its own', async () => {
  const t = await start({}, { global: true });
  await t.turn('One.');
  await t.turn('Two.');
  expect(t.spans()).toHaveLength(6);
  expect(new Set(t.spans().map((span) => span.spanContext().traceId)).size).toBe(2);
});

test("a span's times are the host's", async () => {
  const slow = toolThat('slow', () => new Promise((resolve) => t.clock.at(t.clock.now() + 1500, () => resolve('ok'))));
  const t = await start({ agent: { tools: [slow] } });
  const began = t.clock.now();
  t.model.script(call('slow'));
  await t.room.mention('general');
  await t.until(() => t.traced('tool:started').length);
  await t.clock.advance(1500);
  await t.idle();
  const span = t.spans().find(({ name }) => name === 'execute_tool slow');
  expect([millis(span.startTime), millis(span.duration)]).toEqual([began, 1500]);
});

test.each([
  ['a fatal request', [httpError(401)], ['chat scripted: fatal', 'invoke_agent ada: failed']],
  ['a refusal', [refusal()], ['chat scripted: refused', 'invoke_agent ada: refused']],
  [
    'an unknown tool',
    [call('nothing'), 'Done.'],
    ['chat scripted', 'execute_tool (refused): failed', 'chat scripted', 'publish', 'invoke_agent ada'],
  ],
  ['a skipped reply', [call('skip_reply')], ['chat scripted', 'execute_tool skip_reply', 'invoke_agent ada']],
])('%s ends each span, with an error on those that failed', async (_, rounds, outline) => {
  const t = await start({ agent: { autoRewind: false, apologies: false } });
  await t.turn(...rounds);
  expect(t.outline()).toEqual(outline);
  expect(t.spans().map(({ status }) => status.code === SpanStatusCode.ERROR)).toEqual(
    outline.map((line) => line.includes(':')),
  );
});

test('each attempt at a request has a span', async () => {
  const t = await start();
  t.model.script(httpError(503), 'Back.');
  await t.room.mention('general');
  await t.until(() => t.traced('inference:failed').length);
  await t.clock.advance(5000);
  await t.idle();
  expect(t.outline()).toEqual(['chat scripted: transient', 'chat scripted', 'publish', 'invoke_agent ada']);
});

test.each([
  ['refuse', 'publish: failed'],
  ['no-echo', 'publish: unknown'],
])('a publish that meets the fault %s is an error', async (fault, line) => {
  const t = await start();
  t.room.failNextPublish(fault);
  await t.turn('Hello.');
  expect(t.outline()).toContain(line);
});

test('a publish that outlasts its turn ends with its receipt', async () => {
  const t = await start();
  const held = t.room.holdNextPublish();
  t.model.script('Hello.');
  await t.room.mention('general');
  await held.reached;
  await t.clock.advance(5000);
  held.release();
  await t.idle();
  expect(t.outline()).toEqual(['chat scripted', 'invoke_agent ada', 'publish']);
  expect(millis(t.spans()[2].duration)).toBe(5000);
});

test('a publish that waits behind another is a child of its own turn, though that has ended', async () => {
  const t = await start();
  const held = t.room.holdNextPublish();
  t.model.script(['One.', call('think')], 'Two.');
  await t.room.mention('general');
  await held.reached;
  await t.clock.advance(5000);
  held.release();
  await t.idle();
  const turn = t
    .spans()
    .find(({ name }) => name === 'invoke_agent ada')
    .spanContext();
  const publishes = t.spans().filter(({ name }) => name === 'publish');
  expect(publishes.map(({ parentSpanContext }) => parentSpanContext)).toEqual([turn, turn]);
});

test("an operator's resend is no part of the turn that happens to be running", async () => {
  const t = await start();
  t.room.failNextPublish('refuse');
  await t.turn('Hello.');
  t.model.script(stalled());
  await t.room.mention('general');
  await t.clock.advance(0);
  const [draft] = await t.host.drafts({});
  await t.host.resend(draft.id, {});
  expect(t.spans().at(-1)).toMatchObject({
    attributes: { 'sayso.publish.source': 'resend' },
    parentSpanContext: undefined,
  });
});

test('a publish whose server never comes back has a span that fails', async () => {
  const t = await start();
  t.model.script(async () => {
    t.room.offline();
    await t.until(() => t.traced('mcpl:server-disconnected').length);
    return 'Hello.';
  });
  await t.room.mention('general');
  await t.clock.advance(60_000);
  expect(t.outline()).toContain('publish: failed');
});

test.each([
  ['an abort', (t) => t.host.abort('ada')],
  ['a stop', (t) => t.host.stop()],
  ['the end of the recording', (t) => t.recording.unsubscribe()],
])('%s leaves no span open', async (_, interrupt) => {
  const t = await start();
  t.model.script(stalled());
  await t.room.mention('general');
  await t.model.requested();
  await interrupt(t);
  await t.clock.advance(0);
  expect(t.outline()).toEqual(['chat scripted: interrupted', expect.stringMatching(/^invoke_agent ada/)]);
});

test('no span holds anything that a person, a model, a tool, a provider or a channel says', async () => {
  const fails = toolThat('fails', () => Promise.reject(new Error('SECRET error')));
  const t = await start({
    agent: { forks: true, system: 'SECRET system', tools: [fails, toolThat('works', () => 'SECRET result')] },
    room: { channels: [{ id: 'SECRET-channel' }], idPrefix: 'SECRET' },
  });
  t.model.script(
    ['SECRET prose', call('works', { a: 'SECRET' }, 'SECRET-id'), call('fails'), call('SECRET'), call('chat--SECRET')],
    call('channel_publish', { content: 'SECRET post' }),
    httpError(401, { message: 'SECRET reason' }),
  );
  await t.room.mention('SECRET-channel', 'SECRET question', { thread: 'SECRET-thread', author: 'SECRET' });
  await t.idle();

  expect(t.outline()).toEqual(
    expect.arrayContaining(['execute_tool works', 'execute_tool fails: doubt', 'publish', 'invoke_agent ada: failed']),
  );
  const exported = t
    .spans()
    .map(({ name, attributes, status, events, links }) => [name, attributes, status, events, links]);
  expect(JSON.stringify(exported)).not.toMatch(/secret/i);
});
