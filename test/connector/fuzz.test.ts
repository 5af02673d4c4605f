import fc from 'fast-check';
import { readFrame, refuseFrame, writeFrame } from '../../adapters/mcpl/frames.ts';
import { LineReader } from '../../adapters/mcpl/line-reader.ts';
import { event, MANIFEST, message, rig, settle, started, text } from './rig.ts';

const RUNS = { seed: 6, numRuns: 300 };
const json = fc.jsonValue({ maxDepth: 3 }).map((value) => JSON.parse(JSON.stringify(value)));

/** `sample` with any of its parts replaced or left out, so that the deep branches of a schema are reached. */
function damaged(sample) {
  let whole = fc.constant(sample);
  if (Array.isArray(sample)) whole = fc.tuple(...sample.map(damaged));
  else if (typeof sample === 'object')
    whole = fc.record(Object.fromEntries(Object.entries(sample).map(([key, value]) => [key, damaged(value)])));
  return fc.oneof(
    { arbitrary: whole, weight: 20 },
    { arbitrary: json, weight: 1 },
    { arbitrary: fc.constant(undefined), weight: 1 },
  );
}

const content = [
  ...text('Hi'),
  { type: 'image', data: 'AAAA', mimeType: 'image/png' },
  { type: 'resource', resource: { uri: 'a:b', blob: 'AAAA', mimeType: 'image/png' } },
];
const channel = {
  id: 'loft',
  type: 'chat',
  label: '#loft',
  direction: 'inbound',
  capabilities: { publish: { target: 'exact' } },
};
const manifest = {
  ...MANIFEST,
  modelInfo: true,
  inferenceRequest: true,
  contextHooks: true,
  featureSets: { chat: { uses: ['pushEvents', 'inferenceRequest'] } },
};
const config = { allow: ['inferenceRequest', 'contextHooks.*.*.*'] };
const SAMPLES = {
  'channels/incoming': {
    messages: [
      message({ content, eventId: 'e', threadId: 't', author: { id: 'u' }, tags: ['a'], coalesce: { key: 'k' } }),
    ],
  },
  'push/event': event({
    payload: { content },
    origin: { mcplChannelId: 'loft' },
    coalesce: { key: 'k', channelId: 'loft', deferred: true, data: {} },
  }),
  'channels/register': { channels: [channel] },
  'channels/changed': { added: [channel], updated: [channel], removed: ['old'] },
  'inference/request': { featureSet: 'chat', messages: [{ role: 'user', content }], preferences: { maxTokens: 1 } },
  'notifications/message': { data: 'log' },
};

it.each(Object.keys(SAMPLES))('answers any %s exactly once, and never with an internal error', async (method) => {
  const { server } = await started({ manifest, config });
  const property = fc.asyncProperty(damaged(SAMPLES[method]), async (params) => {
    server.frames = [];
    const { error } = await server.request(method, params);
    await settle();
    expect(error?.code).not.toBe(-32603);
    expect(server.frames).toHaveLength(1);
  });
  await fc.assert(property, RUNS);
});

it('stays connected through any frame, and answers each one that asks', async () => {
  const { server, connector } = await started();
  const property = fc.asyncProperty(
    fc.oneof(json, damaged({ jsonrpc: '2.0', id: 1, method: 'ping', params: {} })),
    async (frame) => {
      server.frames = [];
      await settle(server.write(frame));
      if (frame?.id !== undefined && frame.method !== undefined) expect(server.frames).toHaveLength(1);
      expect(connector.state).toBe('ready');
    },
  );
  await fc.assert(property, RUNS);
});

it('finishes starting, and serves its callers, whatever the server answers', async () => {
  const answers = damaged({
    initialize: { capabilities: { tools: {}, experimental: { mcpl: manifest } } },
    'featureSets/update': { accepted: true, fallback: 'mcp-only', missingCapabilities: ['tools'], notes: ['a'] },
    'tools/list': { tools: [{ name: 'read', inputSchema: {} }] },
    'tools/call': { content, structuredContent: {} },
    'context/beforeInference': { contextInjections: [{ position: 'system', content }] },
    'push/render': { content },
  });
  const property = fc.asyncProperty(answers, async (results) => {
    const on = Object.fromEntries(Object.entries(results ?? {}).map(([method, result]) => [method, () => result]));
    const { clock, connector } = rig({ on, config });
    await connector.start();
    const [output] = await Promise.all([
      connector.callTool('read', {}),
      connector.beforeInference({}),
      connector.render({}),
    ]);
    expect(output.content.length).toBeGreaterThan(0);
    if (connector.state !== 'ready') expect(connector.findings()).not.toEqual([]);
    await connector.close();
    expect(clock.pending).toBe(0);
  });
  await fc.assert(property, RUNS);
});

it('reads the same frames however the bytes are cut, among garbage and overlong lines', () => {
  const frame = fc.record({
    text: fc.string({ unit: fc.constantFrom('a', '\n', '\u2028', '\u2029', '🕊', '"'), maxLength: 20 }),
  });
  const garbage = fc
    .uint8Array({ maxLength: 600, size: 'max' })
    .map((bytes) => Buffer.from([0x3e, ...bytes.filter((byte) => byte !== 0x0a), 0x0a]));
  const property = fc.property(fc.array(fc.tuple(garbage, frame)), fc.integer({ min: 1, max: 400 }), (pairs, size) => {
    const bytes = Buffer.concat(
      pairs.flatMap(([junk, sent]) => [junk, Buffer.from(`\ufeff${writeFrame(sent)}\r\n\n`)]),
    );
    const messages = [];
    let noises = 0;
    const listener = { message: (read) => messages.push(read), noise: () => noises++ };
    const reader = new LineReader(
      300,
      (line) => readFrame(line, listener),
      (head, tail) => refuseFrame(head, tail, listener, {}),
    );
    for (let at = 0; at < bytes.length; at += size) reader.push(bytes.subarray(at, at + size));
    expect([messages, noises]).toEqual([pairs.map(([, sent]) => sent), pairs.length]);
    for (const [, sent] of pairs) expect(writeFrame(sent)).not.toMatch(/[\n\u2028\u2029]/);
  });
  fc.assert(property, { ...RUNS, numRuns: 100 });
});

it('finds the id of an oversized frame in any order of its members, and never one from inside it', () => {
  const body = { id: 'inner', filler: 'x'.repeat(5000), last: { a: 1, id: 'inner' } };
  const property = fc.property(fc.oneof(fc.nat(), fc.string()), fc.boolean(), fc.gen(), (id, asks, draw) => {
    const members = Object.entries({
      jsonrpc: '2.0',
      id,
      ...(asks ? { method: 'push/event', params: body } : { result: body }),
    });
    const bytes = Buffer.from(
      JSON.stringify(Object.fromEntries(draw(fc.shuffledSubarray, members, { minLength: members.length }))),
    );
    const told = [];
    const tell = (whom) => (frame) => told.push([whom, frame.id, frame.error.code]);
    refuseFrame(
      bytes.subarray(0, 2048),
      bytes.subarray(-2048),
      { noise() {}, message: tell('host') },
      { send: tell('server') },
    );
    expect(told).toEqual([[asks ? 'server' : 'host', id, -32031]]);
  });
  fc.assert(property, RUNS);
});
