import { keyOf } from '../../adapters/models/vendors.ts';
import { KEY, PROVIDERS, useProvider } from './fixtures.ts';

const world = useProvider();

describe.each(PROVIDERS)('an error from %s', (provider) => {
  async function failure(status, message, { code, headers, config } = {}) {
    world.server.answer({ status, headers, body: { type: 'error', error: { type: 'some_error', message, code } } });
    return (await world.infer(provider, { tools: [] }, config)).failure;
  }

  test.each(
    [
      ...[408, 409, 429, 500, 503, 529].map((status) => ['transient', status, 'Try later.']),
      ['transient', 429, 'You exceeded your current quota, please check your plan and billing details.'],
      ['transient', 429, 'Too many tokens, please wait before trying again.'],
      ['too-long', 400, 'prompt is too long: 210000 tokens > 200000 maximum'],
      ['too-long', 400, 'input length and `max_tokens` exceed context limit: 190000 + 20000 > 200000'],
      ['too-long', 400, "This model's maximum context length is 8192 tokens."],
      ['too-long', 400, 'Shorten it.', 'context_length_exceeded'],
      ['too-long', 500, 'the request exceeds the available context size'],
      ['too-long', 500, 'Context size has been exceeded.'],
      ['too-long', 500, 'input is too large to process'],
      ['transient', 500, 'context deadline exceeded'],
      ['transient', 429, 'Input tokens per minute limit exceeded.'],
      ['too-long', 429, 'Request too large for gpt-4o in organization org-1 on tokens per min (TPM): Limit 30000'],
      ['rejected', 400, 'messages.3.content.0.image.source.base64: invalid base64 data'],
      ['rejected', 400, 'messages.1.content.0.thinking.signature: Field required'],
      ['rejected', 413, 'Request exceeds the maximum allowed number of bytes.'],
      ['rejected', 422, 'Could not process image'],
      ...[401, 402, 403, 404].map((status) => ['fatal', status, 'No.']),
      ['fatal', 429, 'You exceeded your current quota.', 'insufficient_quota'],
      ['fatal', 400, 'Your credit balance is too low to access the Anthropic API.'],
      ['fatal', 400, 'max_tokens: 999999 > 64000, which is the maximum allowed'],
      ['fatal', 400, "Unsupported value: 'temperature' does not support 0 with this model."],
      ['rejected', 400, 'tools.0.custom.input_schema: JSON schema is invalid'],
      ['rejected', 400, '`inputs` tokens + `max_tokens` must be <= 8192'],
      ['rejected', 400, "Invalid 'tools[13].function.description': string too long.", 'string_above_max_length'],
      ['fatal', 400, 'tools: Tool names must be unique.'],
      ['fatal', 400, 'context_management: Extra inputs are not permitted'],
      ['rejected', 400, 'messages.1.thinking_blocks: Extra inputs are not permitted'],
      ['fatal', 400, 'adaptive thinking is not supported on this model'],
      ['fatal', 400, 'This model does not support the effort parameter.'],
      ['fatal', 400, 'The model `nope` does not exist'],
    ].map(([kind, status, message, code]) => ({ kind, status, message, code })),
  )('is $kind for $status "$message"', async ({ kind, status, message, code }) => {
    const hint = status === 404 ? ` (check the model's "id", and its "baseURL", which usually ends in /v1)` : '';
    const busy = (kind === 'transient' && status === 429) || undefined;
    expect(await failure(status, message, { code })).toEqual({
      kind,
      busy,
      detail: `HTTP ${status}: ${message}${hint}`,
    });
    expect(world.server.requests).toHaveLength(1);
  });

  test('is fatal, and names the setting, when there are too many tools', async () => {
    const message = "Invalid 'tools': array too long. Expected an array with maximum length 128";
    expect(await failure(400, message)).toEqual({ kind: 'fatal', detail: expect.stringContaining('"allowedTools"') });
  });

  test('says when to retry, in any of the three forms', async () => {
    const wait = async (headers) => (await failure(429, 'Slow down.', { headers })).retryAfterMs;
    const date = (ms) => new Date(world.clock.now() + ms).toUTCString();
    expect(await wait({ 'retry-after': '1.5' })).toBe(1500);
    expect(await wait({ 'retry-after': '2', 'retry-after-ms': '1250' })).toBe(1250);
    expect(await wait({ 'retry-after': date(90_000) })).toBe(90_000);
    expect(await wait({ 'retry-after': date(-5000) })).toBe(0);
    expect(await wait({ 'retry-after': 'soon' })).toBeUndefined();
    expect(await wait({ 'retry-after': '-1' })).toBeUndefined();
  });

  test('repeats neither the key nor a header value', async () => {
    const config = { headers: { proxy: 'Bearer (proxy+token)', debug: 'on' } };
    const { detail } = await failure(401, `Wrong: ${KEY}, (proxy+token), on.`, { config });
    expect(detail).toBe('HTTP 401: Wrong: [hidden], [hidden], [hidden].');
  });

  test('is fatal, and does not repeat the key, when the key cannot be a header', async () => {
    const { failure } = await world.infer(provider, {}, { apiKey: 'first-half\nsecond-half' });
    expect(failure).toEqual({ kind: 'fatal', detail: expect.not.stringContaining('half') });
  });

  test("is one short line when it is a proxy's page", async () => {
    world.server.answer({ status: 502, body: `<html>\n\x1b[31mBad gateway${'.'.repeat(5000)}` });
    const { failure } = await world.infer(provider);
    expect(failure).toEqual({
      kind: 'transient',
      detail: expect.stringMatching(/^HTTP 502: <html> \[31mBad.{0,500}$/),
    });
  });

  test('is read by its message when it comes inside the stream', async () => {
    world.server.answer({ error: { type: 'invalid_request_error', message: 'prompt is too long' } });
    expect((await world.infer(provider)).failure.kind).toBe('too-long');
  });

  test('is transient when nothing listens', async () => {
    await world.server.close();
    const { failure } = await world.infer(provider);
    expect(failure).toEqual({ kind: 'transient', detail: expect.stringContaining('ECONNREFUSED') });
  });
});

test.each([
  ['anthropic', { apiKey: undefined }, 'ANTHROPIC_API_KEY'],
  ['openai', { apiKey: '' }, 'OPENAI_API_KEY'],
  ['openai-compatible', { baseURL: undefined }, 'baseURL'],
])('a missing setting for %s is fatal, and is named', async (provider, config, name) => {
  const { failure } = await world.infer(provider, {}, config);
  expect(failure).toEqual({ kind: 'fatal', detail: expect.stringContaining(name) });
  expect(world.server.requests).toEqual([]);
});

test('a key from the environment is concealed too', async () => {
  Object.assign(process.env, { ANTHROPIC_API_KEY: KEY, ANTHROPIC_BASE_URL: world.server.baseURL });
  world.server.answer({ status: 401, body: `Bad ${KEY}` });
  const { failure } = await world.infer('anthropic', {}, { apiKey: undefined, baseURL: undefined });
  expect(failure.detail).toBe('HTTP 401: Bad [hidden]');
});

test.each([
  ['anthropic', 'ANTHROPIC_API_KEY', 'https://api.anthropic.com'],
  ['openai', 'OPENAI_API_KEY', 'https://api.openai.com'],
  ['google', 'GEMINI_API_KEY', 'https://generativelanguage.googleapis.com'],
  ['google', 'GOOGLE_GENERATIVE_AI_API_KEY', 'https://generativelanguage.googleapis.com'],
  ['openrouter', 'OPENROUTER_API_KEY', 'https://openrouter.ai'],
])("%s's key in %s is not read for another address", async (provider, variable, own) => {
  process.env[variable] = KEY;
  const { failure } = await world.infer(provider, {}, { apiKey: undefined });
  expect(failure).toEqual({ kind: 'fatal', detail: expect.stringContaining('needs an "apiKey"') });
  expect(world.server.requests).toEqual([]);

  const keyAt = (baseURL) => keyOf({ provider, id: 'm', baseURL });
  expect([undefined, `${own}/v1`, `${own}.example/v1`].map(keyAt)).toEqual([KEY, KEY, undefined]);
});

test('a response that fills the context window counts as too long a prompt', async () => {
  world.server.answer({ blocks: ['Half a sen'], end: 'window' });
  expect((await world.infer('anthropic')).failure.kind).toBe('too-long');
});
