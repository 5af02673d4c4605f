import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { serveVisualiser } from '../../visualiser/index.ts';
import { readerOf } from './incident.ts';

const source = readerOf([{ agent: 'secret-agent', seq: 1 }]);

let visualiser, url;
beforeAll(async () => {
  visualiser = await serveVisualiser(source);
  url = new URL(visualiser.url);
});
afterAll(() => visualiser.close());

async function send(path, { body = '{"filter":""}', method = 'POST', ...headers } = {}) {
  const sent = request(new URL(path, url), { method, headers }).end(method === 'POST' ? body : undefined);
  const [response] = await once(sent, 'response');
  return { status: response.statusCode, headers: response.headers, body: await text(response) };
}

test('it listens on loopback, with a token of its own', async () => {
  const other = await serveVisualiser(source);
  await other.close();
  expect(visualiser.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/[0-9a-f]{36}\/$/);
  expect(new URL(other.url).pathname).not.toBe(url.pathname);
});

test.each([[{}], [{ host: 'localhost:8000', origin: 'http://localhost:8000' }]])(
  'its own page is answered, also through a tunnel: %j',
  async (headers) => {
    const response = await send('agent', headers);
    expect(response.body).toContain('secret-agent');
    expect(response.headers['content-security-policy']).toContain("default-src 'none'");
    expect(response.headers['cache-control']).toBe('no-store');
  },
);

test.each([
  ['no token', '/overview', {}],
  ['no token for the page', '/', { method: 'GET' }],
  ['a wrong token', `/${'0'.repeat(36)}/overview`, {}],
  ['another host name', 'overview', { host: 'example.test' }],
  ['a host name that only starts well', 'overview', { host: 'localhost.example.test' }],
  ['another origin', 'overview', { origin: 'http://example.test' }],
  ['another local origin', 'overview', { origin: 'http://127.0.0.1:1' }],
  ['a hidden origin', 'overview', { origin: 'null' }],
])('a request with %s is forbidden', async (_, path, headers) => {
  const { status, body } = await send(path, headers);
  expect(status).toBe(403);
  expect(body).not.toContain(url.pathname.slice(1, -1));
});

test.each([
  ['overview', { body: '{' }, 400, 'expected object'],
  ['step', { body: '{"agent":"ada","seq":-1}' }, 400, 'seq'],
  ['overview', { body: ' '.repeat(70_000) }, 413, 'at most'],
  ['overview', { method: 'GET' }, 404, 'Not found'],
  ['constructor', {}, 404, 'Not found'],
  ['..%2F..%2Fpackage.json', { method: 'GET' }, 404, 'Not found'],
  ['room', { body: '{}' }, 422, 'no room'],
])('a bad request to %s is told why (%#)', async (path, options, status, words) => {
  expect(await send(path, options)).toMatchObject({ status, body: expect.stringContaining(words) });
});

test('a port that is taken is refused by its number', async () => {
  await expect(serveVisualiser(source, { port: Number(url.port) })).rejects.toThrow(`port ${url.port}`);
});
