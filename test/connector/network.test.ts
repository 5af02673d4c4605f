import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { once } from 'node:events';
import { WebSocketServer } from 'ws';
import { checkUrl, dialUrl } from '../../protocol/server-url.ts';
import { deferred, FakeServer, listen, started, text } from './rig.ts';

describe('a server URL', () => {
  it.each([
    ['chat.example', 'starts with'],
    ['ftp://chat.example', 'starts with'],
    ['mcpl:///x', 'no host'],
    ['mcpl://me:hunter2@chat.example', 'password'],
    ['wss://chat.example/#', 'fragment'],
    ['mcpl://chat.example/a/../b', 'segment'],
    ['mcpl://chat.example/.%2E?x', 'segment'],
    ['mcpl://chat.example/a\\..\\b', 'backslash'],
    ['mcpl://chat.example:99999', 'port'],
  ])('%s is refused', (url, mistake) => expect(checkUrl(url)).toContain(mistake));

  it.each([
    ['MCPL://Chat.Example:443?b=1&a=2', 'wss://chat.example/?b=1&a=2'],
    ['mcpl://localhost/a..b/.well?p=/../', 'wss://localhost/a..b/.well?p=/../'],
    ['ws://[::1]:9000', 'ws://[::1]:9000/'],
  ])('%s dials %s', (url, target) => expect([checkUrl(url), dialUrl(url).href]).toEqual([undefined, target]));
});

describe('a server on a WebSocket', () => {
  async function connect(config, options, path = '') {
    const { http, address } = await listen();
    const server = new FakeServer();
    const accepted = deferred();
    new WebSocketServer({ server: http, ...options }).on('connection', (socket, request) => {
      server.write = (frame) => socket.send(JSON.stringify(frame));
      socket.on('message', (data) => server.receive(JSON.parse(data)));
      accepted.resolve({ socket, request });
    });
    const parts = await started({ config: { url: `ws://${address}${path}`, ...config } });
    return { ...parts, ...(await accepted), server };
  }

  it('gets the token both ways, with the headers and the query as written', async () => {
    const { request } = await connect({ token: 'a/b c', headers: { 'X-Loft': 'north' } }, {}, '/mcpl?b=%7e');
    expect(request.url).toBe('/mcpl?b=%7e&token=a%2Fb+c');
    expect(request.headers).toMatchObject({ authorization: 'Bearer a/b c', 'x-loft': 'north' });
  });

  it('loses only the frames that are garbage, binary or over the limit', async () => {
    const { server, socket, host } = await connect();
    socket.send('not json');
    socket.send(Buffer.from('{}'));
    expect((await server.push({ filler: 'x'.repeat(2 ** 26) })).error).toMatchObject({
      code: -32031,
      message: expect.stringContaining('64 MiB'),
    });
    expect((await server.push()).result).toEqual({ accepted: true });
    expect(host.seen('diagnostic')).toEqual([
      'not json',
      'a binary message was ignored',
      expect.stringContaining('64 MiB'),
    ]);
  });

  it('is dropped, naming the limit, when it announces a frame far over it', async () => {
    const { request, host } = await connect();
    request.socket.write(Buffer.from([0x81, 127, 0, 0, 0, 0, 0x40, 0, 0, 0]));
    expect(await host.until('disconnected')).toContain('64 MiB');
  });

  it('is kept while it answers pings, and dropped when it does not', async () => {
    const { socket, clock, host, connector } = await connect({}, { autoPong: false });
    const pinged = () => Promise.all([once(socket, 'ping'), clock.advance(30_000)]);
    await pinged();
    // Frames arrive in order, so the host has read the pong once it has answered a ping of ours.
    socket.pong();
    socket.ping();
    await once(socket, 'pong');
    await pinged();
    expect(connector.state).toBe('ready');
    await clock.advance(30_000);
    expect(await host.until('disconnected')).toBe('the server did not answer a ping within 30 s');
  });

  it('gets what was sent just before the close', async () => {
    const { server, socket, clock, connector } = await connect();
    connector.notify('channels/typing', { op: 'stop' });
    const [[code]] = await Promise.all([once(socket, 'close'), connector.close()]);
    expect([server.sent('channels/typing'), code, clock.pending]).toEqual([[{ op: 'stop' }], 1000, 0]);
  });

  it('cannot hold up the close by not reading', async () => {
    const { socket, clock, connector } = await connect();
    socket.pause();
    await connector.close();
    socket.terminate();
    expect([connector.state, clock.pending]).toEqual(['closed', 0]);
  });
});

describe.each(['ws', 'http'])('a %s address', (scheme) => {
  const problemOf = async (address) =>
    (await started({ config: { url: `${scheme}://${address}/?key=sesame`, token: 'hunter2' } })).connector.findings()[0]
      .problem;

  it('that refuses the credential is explained without it', async () => {
    const { address } = await listen((request, response) =>
      response.writeHead(401).end(`${request.url} ${request.headers.authorization}`),
    );
    const problem = await problemOf(address);
    expect(problem).toMatch(/401; check "token"/);
    expect(problem).not.toMatch(/sesame|hunter2/);
  });

  it('that redirects to another origin is not followed', async () => {
    const visited = jest.fn();
    const other = await listen(visited);
    const { address } = await listen((_, response) =>
      response.writeHead(307, { location: `${scheme}://${other.address}` }).end(),
    );
    expect([await problemOf(address), visited.mock.calls]).toEqual([expect.stringContaining('not followed'), []]);
  });

  it('where nothing listens is named', async () => {
    const { http, address } = await listen();
    await once(http.close(), 'close');
    expect(await problemOf(address)).toMatch(new RegExp(`cannot reach ${address}: .*ECONNREFUSED`));
  });
});

describe('a server on streamable HTTP', () => {
  async function connect() {
    const mcp = new McpServer({ name: 'pigeon', version: '1' });
    mcp.registerTool('coo', {}, () => ({ content: text('Coo.') }));
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: () => 'one' });
    await mcp.connect(transport);
    const site = { requests: [], override: undefined, streaming: deferred() };
    const { http, address } = await listen((request, response) => {
      site.requests.push(request);
      if (request.method === 'GET') site.streaming.resolve(response);
      if (site.override && request.method === 'POST') site.override(response);
      else void transport.handleRequest(request, response);
    });
    return { site, http, ...(await started({ config: { url: `http://${address}/mcp`, token: 'hunter2' } })) };
  }

  it('serves tools in a session, which ends on close', async () => {
    const { site, connector } = await connect();
    expect((await connector.callTool('coo', {})).content).toEqual(text('Coo.'));
    await connector.close();
    const { method, headers } = site.requests.at(-1);
    expect([method, headers]).toMatchObject([
      'DELETE',
      { authorization: 'Bearer hunter2', 'mcp-session-id': 'one', 'mcp-protocol-version': '2025-11-25' },
    ]);
  });

  it('fails one request on a 500, and the connection when its session is gone', async () => {
    const { site, host, connector } = await connect();
    site.override = (response) => response.writeHead(500).end();
    expect([await connector.request('ping', {}), connector.state]).toMatchObject([{ kind: 'error' }, 'ready']);
    site.override = (response) => response.writeHead(404).end();
    expect(await connector.request('ping', {})).toMatchObject({ kind: 'unsent' });
    expect(await host.until('disconnected')).toBe('the session has expired: HTTP 404');
  });

  it('is known to be gone when its event stream cannot be opened again', async () => {
    const { site, http, host, connector } = await connect();
    await site.streaming;
    await connector.request('ping', {});
    http.close().closeAllConnections();
    expect(await host.until('disconnected')).toBe('the event stream was lost');
  });

  it('is cut off at a body over the limit', async () => {
    const { site, connector } = await connect();
    site.override = (response) =>
      response.writeHead(200, { 'content-type': 'application/json' }).end(Buffer.alloc(2 ** 26 + 1, ' '));
    expect(await connector.request('ping', {})).toEqual({ kind: 'lost', detail: expect.stringContaining('64 MiB') });
  });
});
