import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { SSEServerTransport } from '@modelcontextprotocol/sdk/server/sse.js';
import { deferred, listen, MANIFEST, settle, started, text } from './rig.ts';

/** A server with sessions. `tools` answers calls by name, and any other call is echoed. */
async function desk({ tools = {}, forgotten = 404, mcpl } = {}) {
  const site = { sessions: new Set(), ran: [], methods: [] };
  const { address } = await listen(async (request, response) => {
    if (request.method !== 'POST') return response.writeHead(405).end();
    const { id, method, params } = JSON.parse(Buffer.concat(await request.toArray()));
    const reply = (result, headers) =>
      response
        .writeHead(200, { 'content-type': 'application/json', ...headers })
        .end(JSON.stringify({ jsonrpc: '2.0', id, result }));
    site.methods.push(method);
    if (method === 'initialize') {
      const session = `s${site.methods.length}`;
      site.sessions.add(session);
      const capabilities = { tools: {}, experimental: { mcpl } };
      return reply({ protocolVersion: '2025-06-18', capabilities }, { 'mcp-session-id': session });
    }
    if (!site.sessions.has(request.headers['mcp-session-id'])) return response.writeHead(forgotten).end();
    if (id === undefined) return response.writeHead(202).end();
    if (method !== 'tools/call') return reply({ tools: [], accepted: true });
    if (await tools[params.name]?.(response)) return;
    site.ran.push(params.name);
    reply({ content: text(params.name) });
  });
  return { site, ...(await started({ config: { url: `http://${address}/mcp` } })) };
}

const done = (name) => ({ content: text(name), isError: false, doubt: false });
const failed = (doubt, cause) => ({ content: text(expect.stringMatching(cause)), isError: true, doubt });
const handshakes = ({ methods }) => methods.filter((method) => method === 'initialize').length;

describe('a session that has expired', () => {
  it.each([404, 400])('is replaced once, and each call that met the %d runs once', async (forgotten) => {
    const { site, connector } = await desk({ forgotten });
    for (const sessions of [2, 3]) {
      site.sessions.clear();
      const names = ['a', 'b', 'c'];
      expect(await Promise.all(names.map((name) => connector.callTool(name, {})))).toEqual(names.map(done));
      expect([site.ran.splice(0).sort(), handshakes(site)]).toEqual([names, sessions]);
    }
  });

  it('holds a call that is made while it is being replaced', async () => {
    const { site, host, connector } = await desk();
    site.sessions.clear();
    const first = connector.callTool('a', {});
    await host.until('disconnected');
    await settle();
    expect(connector.state).toBe('down');
    expect(await Promise.all([first, connector.callTool('b', {})])).toEqual([done('a'), done('b')]);
  });

  it('gives a connector its policy again before the call', async () => {
    const { site, connector } = await desk({ mcpl: MANIFEST });
    site.sessions.clear();
    expect(await connector.callTool('a', {})).toEqual(done('a'));
    expect(site.methods.slice(-3)).toEqual(['featureSets/update', 'tools/list', 'tools/call']);
  });

  it('does not repeat a call that was already running', async () => {
    const running = deferred();
    const slow = jest.fn(() => new Promise(() => running.resolve()));
    const { site, connector } = await desk({ tools: { slow } });
    const first = connector.callTool('slow', {});
    await running;
    site.sessions.clear();
    expect([await connector.callTool('a', {}), await first]).toEqual([done('a'), failed(true, /expired/)]);
    expect(slow).toHaveBeenCalledTimes(1);
  });

  it('is replaced only once for one call', async () => {
    const { site, connector } = await desk({ tools: { gone: (response) => response.writeHead(404).end() } });
    expect([await connector.callTool('gone', {}), handshakes(site)]).toEqual([failed(false, /not made.*404/), 2]);
  });
});

describe('one call', () => {
  const scope = { 'www-authenticate': 'Bearer error="insufficient_scope", scope="admin"' };
  const events = { 'content-type': 'text/event-stream' };

  it.each([
    [403, scope, failed(false, /not made: HTTP 403; the credential lacks the scope "admin"/)],
    [403, {}, failed(false, /not made: HTTP 403/)],
    [429, {}, failed(false, /not made: HTTP 429/)],
    [502, {}, failed(true, /may or may not.*HTTP 502/)],
    [200, events, failed(true, /may or may not.*cut off/)],
  ])('that gets a %d with %j fails alone', async (status, headers, outcome) => {
    const release = deferred();
    const tools = { slow: () => release, admin: (response) => response.writeHead(status, headers).end() };
    const { host, connector } = await desk({ tools });
    const beside = connector.callTool('slow', {});
    expect(await connector.callTool('admin', {})).toEqual(outcome);
    release.resolve();
    expect([await beside, host.seen('disconnected')]).toEqual([done('slow'), []]);
  });

  it('that gets a 401 was not made, and the credential is reported', async () => {
    const { host, connector } = await desk({ tools: { a: (response) => response.writeHead(401).end() } });
    expect(await connector.callTool('a', {})).toEqual(failed(false, /not made: HTTP 401/));
    expect(await host.until('disconnected')).toContain('check "token"');
  });
});

describe('a server on the older HTTP+SSE', () => {
  async function connect() {
    const site = { credentials: new Set() };
    const { address } = await listen((request, response) => {
      site.credentials.add(request.headers.authorization);
      if (request.url.startsWith('/messages')) return site.transport.handlePostMessage(request, response);
      if (request.method !== 'GET') return response.writeHead(404).end('{"error":{"code":-32000,"message":"No"}}');
      const mcp = new McpServer({ name: 'pigeon', version: '1' });
      mcp.registerTool('coo', {}, () => ({ content: text('coo') }));
      return mcp.connect((site.transport = new SSEServerTransport('/messages', response)));
    });
    return { site, ...(await started({ config: { url: `http://${address}/sse`, type: 'sse', token: 'hunter2' } })) };
  }

  it('serves its tools, and gets the token with every request', async () => {
    const { site, connector } = await connect();
    expect([await connector.callTool('coo', {}), [...site.credentials]]).toEqual([done('coo'), ['Bearer hunter2']]);
  });

  it('is greeted anew when its stream has ended', async () => {
    const { site, host, clock, connector } = await connect();
    await site.transport.close();
    expect(await host.until('disconnected')).toBe('the event stream was lost');
    await clock.advance(200);
    await host.until('connected', () => host.seen('connected').length === 2);
    expect(await connector.callTool('coo', {})).toEqual(done('coo'));
  });
});

describe('a server that cannot be used', () => {
  async function problemOf(handler) {
    const { address } = await listen(handler);
    return (await started({ config: { url: `http://${address}/mcp` } })).connector.findings()[0].problem;
  }
  const metadata = ({ headers }, response) => response.end(JSON.stringify({ resource: `http://${headers.host}/mcp` }));

  it('is said to need OAuth, with what to do, when its challenge says so', async () => {
    const problem = await problemOf(({ headers }, response) =>
      response.writeHead(401, { 'www-authenticate': `Bearer resource_metadata="http://${headers.host}/about"` }).end(),
    );
    expect(problem).toMatch(/needs OAuth.*"token".*mcp-remote/);
  });

  it('is said to need OAuth when only its well-known address says so', async () => {
    const problem = await problemOf((request, response) =>
      request.url === '/.well-known/oauth-protected-resource'
        ? metadata(request, response)
        : response.writeHead(request.url === '/mcp' ? 401 : 404).end(),
    );
    expect(problem).toContain('needs OAuth');
  });

  it('is reported by its status when the address serves neither transport', async () => {
    expect(await problemOf((_, response) => response.writeHead(404).end('No such page'))).toMatch(
      /HTTP 404 \(No such page\)$/,
    );
  });
});
