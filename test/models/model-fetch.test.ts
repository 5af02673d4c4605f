import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import { getGlobalDispatcher, ProxyAgent, setGlobalDispatcher } from 'undici';
import { KEY, text, useProvider } from './fixtures.ts';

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

  test('follows a redirect, and keeps its key from another origin', async () => {
    const location = `${world.server.baseURL}/chat/completions`;
    const result = await answeredBy((response) => response.writeHead(307, { location }).end());
    expect(result).toMatchObject({ content: [text('Hi.')] });
    expect(JSON.stringify(world.server.requests[0].headers)).not.toContain(KEY);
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

test('a password in the address is a mistake that is named, and not repeated', async () => {
  const baseURL = world.server.baseURL.replace('//', '//ada:made-up-password@');
  const { failure } = await world.infer('openai-compatible', {}, { baseURL });
  expect(failure).toEqual({ kind: 'fatal', detail: expect.stringContaining('includes credentials') });
  expect(failure.detail).not.toContain('made-up-password');
});
