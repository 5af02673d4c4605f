import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import { getGlobalDispatcher, ProxyAgent, setGlobalDispatcher } from 'undici';
import { classifyError } from '../../adapters/models/classify-error.ts';
import { createModel } from '../../adapters/models/create-model.ts';
import { ScriptedModel, stalled, VirtualClock } from '../../testing/index.ts';
import { KEY, request, text, useProvider } from './fixtures.ts';

const world = useProvider();
const EVENTS = ['Hel', 'lo.']
  .map((content, index) => ({ choices: [{ delta: { content }, finish_reason: index ? 'stop' : null }] }))
  .map((event) => `data: ${JSON.stringify(event)}\n\n`)
  .join('');

async function listening(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `http://127.0.0.1:${server.address().port}`;
}

describe.each([
  ['watched', { onText() {} }],
  ['unwatched', {}],
])('a %s round', (_, more) => {
  async function answeredBy(respond) {
    const server = createServer((request, response) => request.resume().on('end', () => respond(response)));
    const baseURL = await listening(server);
    return world.infer('openai-compatible', more, { baseURL }).finally(() => server.close().closeAllConnections());
  }
  const encoded = (encoding, bytes) => (response) =>
    response.writeHead(200, { 'content-type': 'text/event-stream', 'content-encoding': encoding }).end(bytes);

  test.each([
    ['gzip', gzipSync],
    ['deflate', deflateSync],
    ['br', brotliCompressSync],
  ])('reads a response in %s', async (encoding, compress) => {
    expect(await answeredBy(encoded(encoding, compress(EVENTS)))).toMatchObject({ content: [text('Hello.')] });
  });

  test('fails, to be tried again, on a response that does not decompress', async () => {
    expect(await answeredBy(encoded('gzip', EVENTS))).toMatchObject({ failure: { kind: 'transient' } });
  });

  test('loses no word after a byte order mark', async () => {
    expect(await answeredBy(encoded('identity', `\ufeff${EVENTS}`))).toMatchObject({ content: [text('Hello.')] });
  });

  test('reads a response with a header that is not ASCII', async () => {
    const headers = { 'content-type': 'text/event-stream', 'x-region': Buffer.from('東京').toString('latin1') };
    const result = await answeredBy((response) => response.writeHead(200, headers).end(Buffer.from(EVENTS)));
    expect(result).toMatchObject({ content: [text('Hello.')] });
  });

  test('names the status of an error that has no body', async () => {
    const { failure } = await answeredBy((response) => response.writeHead(502).end());
    expect(failure.detail).toBe('HTTP 502: Bad Gateway');
  });

  test('follows a redirect to another origin', async () => {
    const location = `${world.server.baseURL}/chat/completions`;
    const result = await answeredBy((response) => response.writeHead(307, { location }).end());
    expect(result).toMatchObject({ content: [text('Hi.')] });
  });

  test('fetches the answer that a 303 points to', async () => {
    const [methods, location] = [[], Buffer.from('/réponse').toString('latin1')];
    const result = await answeredBy((response) => {
      if (methods.push(`${response.req.method} ${response.req.url}`) === 1)
        response.writeHead(303, { location }).end(Buffer.from('See other'));
      else encoded('identity', EVENTS)(response);
    });
    expect([result.content, methods]).toEqual([[text('Hello.')], ['POST /chat/completions', 'GET /r%C3%A9ponse']]);
  });

  test.each([
    ['/again', 'too many redirects'],
    ['data:,Hello', 'not HTTP'],
  ])('names what is wrong with a redirect to %s', async (location, cause) => {
    const { failure } = await answeredBy((response) => response.writeHead(307, { location }).end());
    expect(failure.detail).toContain(cause);
  });

  test('goes through the proxy that the program has set for fetch', async () => {
    const tunnels = [];
    const proxy = createServer().on('connect', ({ url }, socket) => {
      tunnels.push(url);
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      socket.pipe(connect(new URL(world.server.baseURL).port, '127.0.0.1')).pipe(socket);
    });
    const [direct, proxied] = [getGlobalDispatcher(), new ProxyAgent(await listening(proxy))];
    setGlobalDispatcher(proxied);
    const result = await world.infer('anthropic', more);
    setGlobalDispatcher(direct);
    await proxied.close();
    proxy.close();
    expect([result.ok, tunnels]).toEqual([true, [new URL(world.server.baseURL).host]]);
  });
});

test.each(['anthropic', 'openai', 'google', 'openrouter', 'ollama', 'openai-compatible'])(
  "a redirect takes %s's key and headers along within their origin, and not beyond it",
  async (provider) => {
    const carried = [];
    const serve = (respond) =>
      createServer(({ headers }, response) => {
        carried.push([KEY, 'made-up-gate'].filter((secret) => JSON.stringify(headers).includes(secret)).length);
        respond(response);
      });
    const other = serve((response) => response.writeHead(401).end());
    const locations = ['/moved', await listening(other)];
    const own = serve((response) => response.writeHead(307, { location: locations.shift() }).end());
    await world.infer(provider, {}, { baseURL: await listening(own), headers: { 'x-gateway-key': 'made-up-gate' } });
    for (const server of [own, other]) server.close().closeAllConnections();
    expect(carried).toEqual([2, 2, 0]);
  },
);

test('a password in the address is a mistake that is named, and not repeated', async () => {
  const baseURL = world.server.baseURL.replace('//', '//ada:made-up-password@');
  const { failure } = await world.infer('openai-compatible', {}, { baseURL });
  expect(failure).toEqual({ kind: 'fatal', detail: expect.stringContaining('includes credentials') });
  expect(failure.detail).not.toContain('made-up-password');
});

test('a name whose every address refuses is a failure that says so', () => {
  const refused = new AggregateError(['::1', '127.0.0.1'].map((host) => new Error(`connect ECONNREFUSED ${host}:80`)));
  for (const error of [refused, new TypeError('fetch failed', { cause: refused })])
    expect(classifyError(error, 0, [])).toEqual({
      kind: 'transient',
      detail: expect.stringContaining('ECONNREFUSED ::1:80; connect ECONNREFUSED 127.0.0.1:80'),
    });
});

test('only the monotonic clock times a silence', async () => {
  const clock = Object.assign(new VirtualClock(), { monotonic: new VirtualClock() });
  const round = createModel(new ScriptedModel().script(stalled()), { clock, toolMode: 'native' }).infer(request());
  await clock.advance(3_600_000);
  expect(await Promise.race([round, Promise.resolve('open')])).toBe('open');
  await clock.monotonic.advance(300_000);
  expect((await round).failure.detail).toContain('silent');
});
