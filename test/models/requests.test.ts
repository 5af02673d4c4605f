import { createModel } from '../../adapters/models/create-model.ts';
import { objectSchema } from '../../adapters/models/object-schema.ts';
import { ScriptedModel } from '../../testing/scripted-model.ts';
import { assistant, called, KEY, READ, request, result, user, useProvider } from './fixtures.ts';

const world = useProvider();
const IMAGE = { type: 'image', mimeType: 'image/png', data: 'aW1hZ2U=' };
const roles = ({ messages }) => messages.map(({ role }) => role).filter((role) => role !== 'system');
const signed = { type: 'reasoning', text: 'Hm.', provider: { anthropic: { signature: 'sig' } } };

/** The next request's form of a response. */
async function echoed(provider, blocks) {
  world.server.answer({ blocks: [...blocks, { name: 'read', json: '{}', extra_content: blocks[0].extra }] });
  const { content } = await world.infer(provider);
  const stored = JSON.parse(JSON.stringify(assistant(...content)));
  const body = await world.sent(provider, { messages: [user('Go'), stored, result(content.at(-1).id, 'ok')] });
  return body.messages.find(({ role }) => role === 'assistant');
}

describe.each(['anthropic', 'openai-compatible', 'openrouter'])('a request to %s', (provider) => {
  test('alternates roles, with nothing blank and no message of reasoning alone', async () => {
    const messages = [
      user('a', ' '),
      user('b'),
      assistant(signed),
      user('c'),
      assistant('d'),
      assistant('e'),
      user(''),
    ];
    const body = await world.sent(provider, { system: ' ', messages });
    expect(roles(body)).toEqual(['user', 'assistant', 'user']);
    expect(JSON.stringify(body)).not.toMatch(/"(text|content)":" ?"|system|Hm/);
    expect(JSON.stringify(body.messages)).toMatch(/"a(\\n|").*b(\\n|").*c".*"d(\\n|").*e"/);
  });

  test('holds no lone surrogate', async () => {
    const half = '😀 \ud83d';
    const messages = [user(half), assistant(half, called('a', 'read', { [half]: [half] })), result('a', half)];
    const tools = [{ name: 'read', description: half, inputSchema: { description: half } }];
    await world.sent(provider, { system: half, messages, tools });
    expect(world.server.requests[0].raw).not.toMatch(/\\ud83d/);
    expect(world.server.requests[0].raw.match(/😀/g)).toHaveLength(8);
  });

  test('narrates past calls when it offers no tools', async () => {
    const messages = [user('Go'), assistant(signed, called('a', 'read', { page: 2 })), result('a', 'forty-two')];
    const body = await world.sent(provider, { messages, tools: [] });
    expect(JSON.stringify(body)).not.toMatch(/tool|thinking/);
    expect(JSON.stringify(body)).toMatch(/called read.*page.*forty-two/);
  });

  test('shows images as images, and names those that it cannot show', async () => {
    const odd = [
      { ...IMAGE, mimeType: 'image/svg+xml' },
      { ...IMAGE, data: 'https://example.invalid/a.png' },
    ];
    const results = [result('a', IMAGE), { ...result('b', 'Broke.', IMAGE), isError: true }, result('c')];
    const messages = [user('See', IMAGE, ...odd), assistant(called('a'), called('b'), called('c')), ...results];
    const body = await world.sent(provider, { messages });
    const json = JSON.stringify(body);
    expect(json.match(/aW1hZ2U=/g)).toHaveLength(3);
    expect(json.match(/("data":"|"url":"data:image\/png;base64,)aW1hZ2U=/g)).toHaveLength(3);
    expect(json.match(/cannot be shown/g)).toHaveLength(2);
    if (provider === 'anthropic') {
      const types = body.messages[2].content.map(({ type, is_error }) => (is_error ? 'error' : type));
      expect(types).toEqual(['tool_result', 'error', 'tool_result', 'text', 'image']);
    } else {
      expect(roles(body)).toEqual(['user', 'assistant', 'tool', 'tool', 'tool', 'user']);
      expect(body.messages[4].content).toMatch(/^Error: Broke/);
    }
  });

  test('gives a legal name to a call that the model misspelt', async () => {
    const messages = [user('Go'), assistant(called('a', 'chat.read now')), result('a', 'No such tool.')];
    expect(JSON.stringify(await world.sent(provider, { messages }))).toContain('"name":"chat_read_now"');
  });

  test('carries the key, headers, settings and an object schema, and asks for usage', async () => {
    const tools = [{ ...READ, inputSchema: { anyOf: [{ properties: { a: {} } }] } }];
    const body = await world.sent(provider, { tools, maxOutputTokens: 99, temperature: 0 }, { headers: { team: 'x' } });
    const { url, headers } = world.server.requests[0];
    const [tool] = body.tools;
    expect(body).toMatchObject({ model: 'some-model', max_tokens: 99, temperature: 0, stream: true });
    expect(tool.input_schema ?? tool.function.parameters).toEqual({ type: 'object', properties: { a: {} } });
    expect([headers['x-api-key'] ?? headers.authorization, headers.team]).toEqual([expect.stringContaining(KEY), 'x']);
    const openai = ['/v1/chat/completions', { include_usage: true }];
    expect([url, body.stream_options]).toEqual(provider === 'anthropic' ? ['/v1/messages', undefined] : openai);
    expect(body).not.toHaveProperty('store');
  });
});

describe('Anthropic', () => {
  test('gets signed and redacted reasoning back unchanged, and no other', async () => {
    const blocks = [{ think: ' Hm. ', signature: 'sig' }, { redacted: 'opaque' }, { think: 'Unsigned.' }];
    expect((await echoed('anthropic', blocks)).content).toEqual([
      { type: 'thinking', thinking: ' Hm. ', signature: 'sig' },
      { type: 'redacted_thinking', data: 'opaque' },
      { type: 'tool_use', id: 'id3', name: 'read', input: {} },
    ]);
  });

  test("has breakpoints at the system prompt, the previous request's end and the last stable message", async () => {
    const messages = [user('1'), assistant('2'), user('3'), assistant('4'), user('5'), user('6'), user('injected')];
    const body = await world.sent('anthropic', { messages, stable: 6 });
    const blocks = [...body.system, ...body.messages.flatMap(({ content }) => content)];
    expect(blocks.filter((block) => block.cache_control).map(({ text }) => text)).toEqual(['Be brief.', '3', '6']);
  });

  test('has a breakpoint on the tools when there is no system prompt', async () => {
    expect((await world.sent('anthropic', { system: '' })).tools[0].cache_control).toEqual({ type: 'ephemeral' });
  });

  test("gets legal, unique ids for another provider's calls", async () => {
    const round = () => [assistant(called('functions.read:0')), result('functions.read:0', 'ok')];
    const body = await world.sent('anthropic', { messages: [user('Go'), ...round(), ...round()] });
    const ids = body.messages.slice(1).map(({ content: [block] }) => block.id ?? block.tool_use_id);
    expect(ids).toEqual(['functions_read_0', 'functions_read_0', 'functions_read_0_1', 'functions_read_0_1']);
  });

  test('gets provider options', async () => {
    const providerOptions = { anthropic: { thinking: { type: 'enabled', budgetTokens: 1024 } } };
    expect((await world.sent('anthropic', {}, { providerOptions })).thinking.budget_tokens).toBe(1024);
  });
});

describe('an openai-compatible endpoint', () => {
  test('gets reasoning back only in the field that it used itself', async () => {
    expect((await echoed('openai-compatible', [{ think: 'Hm.' }])).reasoning_content).toBe('Hm.');
    const other = await echoed('openai-compatible', [{ think: 'Hm.', field: 'reasoning' }]);
    expect(other).not.toHaveProperty('reasoning_content');
  });

  test('gets reasoning back that followed its text', async () => {
    world.server.answer({ blocks: ['Hi.', { think: 'Hm.' }] });
    const { content } = await world.infer('openai-compatible');
    const { messages } = await world.sent('openai-compatible', {
      messages: [user('a'), assistant(...content), user('b')],
    });
    expect(messages[2]).toEqual({ role: 'assistant', content: 'Hi.', reasoning_content: 'Hm.' });
  });

  test("gets another provider's blocks of text with a blank line between them", async () => {
    const history = [user('a'), assistant('First.', signed, 'Second.'), user('b')];
    const { messages } = await world.sent('openai-compatible', { messages: history });
    expect(messages[2]).toEqual({ role: 'assistant', content: 'First.\n\nSecond.' });
  });

  test("gets a call's thought signature back", async () => {
    const extra = { google: { thought_signature: 'sig' } };
    const [call] = (await echoed('openai-compatible', [{ think: 'Hm.', extra }])).tool_calls;
    expect(call).toEqual({ id: 'id1', type: 'function', function: expect.anything(), extra_content: extra });
  });

  test('never gets a key from the environment', async () => {
    Object.assign(process.env, { OPENAI_API_KEY: KEY, ANTHROPIC_API_KEY: KEY });
    await world.sent('openai-compatible', {}, { apiKey: undefined });
    expect(JSON.stringify(world.server.requests[0].headers)).not.toContain(KEY);
  });
});

test('a message is converted once, however many requests repeat it', async () => {
  const scripted = new ScriptedModel();
  const model = createModel(scripted, { clock: world.clock, toolMode: 'native' });
  const history = [user('a'), user('b'), assistant('c'), user('d')];
  await model.infer(request({ messages: history }));
  await model.infer(request({ messages: [...history, assistant('e'), user('f')] }));
  const [first, second] = scripted.requests.map(({ prompt }) => prompt);
  for (const index of [1, 2, 3]) expect(second[index]).toBe(first[index]);
});

test('references and combinators fold into an object schema that allows every branch', () => {
  const branch = (kind, more) => ({ properties: { kind: { const: kind }, [more]: {} }, required: ['kind', more] });
  const $defs = { top: { oneOf: [branch('a', 'x'), branch('b', 'y')], allOf: [{ $ref: '#/$defs/top' }] } };
  expect(objectSchema({ $schema: 'draft-07', $ref: '#/$defs/top', $defs })).toEqual({
    type: 'object',
    properties: { kind: { anyOf: [{ const: 'a' }, { const: 'b' }] }, x: {}, y: {} },
    required: ['kind'],
    $defs,
  });
});
