import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { never, rpcError, settle, started, text } from './rig.ts';

const PROGRAM = 'test/connector/stateless-server.mjs';
const children = [];
afterEach(() => children.splice(0).forEach((child) => child.kill()));

async function overHttp() {
  const child = spawn(process.execPath, [PROGRAM, 'http']);
  children.push(child);
  const [port] = await once(child.stdout, 'data');
  return { url: `http://127.0.0.1:${Number(port)}/mcp` };
}

describe.each([
  ['stdio', () => ({ command: process.execPath, args: [PROGRAM] })],
  ['HTTP', overHttp],
])('a server on the official SDK that speaks only MCP 2026-07-28, over %s', (_, configure) => {
  it('serves its tools, whatever an argument that is repeated in a header holds', async () => {
    const { connector } = await started({ config: await configure() });
    expect([connector.state, connector.findings()]).toEqual(['ready', []]);
    for (const loft of ['north', '', ' Zürich\n', '=?base64?eA==?=']) {
      expect((await connector.callTool('coo', { loft })).content).toEqual(text(`Coo from ${loft}.`));
    }
  });

  it('tells of a new tool', async () => {
    const { connector, host } = await started({ config: await configure() });
    // The second listing follows the acknowledgement of the subscription.
    await host.until('toolsListed', () => host.seen('toolsListed').length === 2);
    await connector.callTool('hatch', {});
    await host.until('toolsListed', (tools) => tools.some(({ name }) => name === 'chick'));
    expect((await connector.callTool('chick', {})).content).toEqual(text('Peep.'));
  });

  it('learns that a call was cancelled', async () => {
    const { connector } = await started({ config: await configure() });
    const stop = new AbortController();
    const call = connector.callTool('wait', {}, stop.signal);
    await connector.callTool('began', {});
    stop.abort();
    expect((await call).doubt).toBe(true);
    expect((await connector.callTool('cancelled', {})).content).toEqual(text('It was cancelled.'));
  });
});

const unsupported = (supported) => Promise.reject({ code: -32022, message: 'Unsupported', data: { supported } });
const answering = (protocolVersion, more) => () => ({ protocolVersion, capabilities: { tools: {}, ...more } });
const stateless = (on, tools = {}) =>
  started({
    on: {
      initialize: () => rpcError(-32601, 'Method not found'),
      'server/discover': () => ({ supportedVersions: ['2026-07-28'], capabilities: { tools } }),
      ...on,
    },
  });

describe('the revision of MCP', () => {
  it.each(['2025-11-25', '2025-06-18', '2025-03-26', '2024-11-05'])('may be %s', async (revision) => {
    const { server } = await started({ on: { initialize: answering(revision) } });
    expect(server.methods()).toEqual(['initialize', 'notifications/initialized', 'tools/list']);
  });

  it.each([
    ['in its result', { initialize: answering('2031-01-01') }],
    ['in its refusal', { initialize: () => unsupported(['2031-01-01']) }],
    ['when it is asked', { 'server/discover': () => ({ supportedVersions: ['2031-01-01'] }) }],
    ['as it refuses to be asked', { 'server/discover': () => unsupported(['2031-01-01']) }],
  ])('is refused, naming both sides, when the server names an unknown one %s', async (_, on) => {
    const { server, connector } = await stateless(on);
    expect(connector.findings()[0].problem).toMatch(/speaks MCP 2031-01-01, and Sayso speaks 2026-07-28, 2025-11-25/);
    expect(server.methods()).not.toContain('notifications/initialized');
  });

  it('is an older one if the server refuses the newest and lists that', async () => {
    const initialize = ({ protocolVersion }) =>
      protocolVersion === '2025-03-26' ? answering(protocolVersion)() : unsupported(['2024-11-05', '2025-03-26']);
    const { server, connector } = await started({ on: { initialize } });
    expect(server.sent('initialize').map((params) => params.protocolVersion)).toEqual(['2025-11-25', '2025-03-26']);
    expect(connector.state).toBe('ready');
  });

  it('is not held against an MCPL connector, whose calls carry no _meta', async () => {
    const initialize = answering('0.5', { experimental: { mcpl: {} } });
    const { server, connector } = await started({ on: { initialize } });
    await connector.callTool('read', {});
    expect(server.sent('tools/call')).toEqual([{ name: 'read', arguments: {} }]);
  });

  it('is not asked of a server whose handshake fails for another reason', async () => {
    const { server, connector } = await started({ on: { initialize: () => rpcError(-32603, 'Login failed') } });
    expect(server.methods()).toEqual(['initialize']);
    expect(connector.findings()).toEqual([{ problem: 'not connected: the handshake failed: Login failed' }]);
  });
});

describe('a stateless server', () => {
  it('is given back the state of an unfinished call', async () => {
    const call = ({ requestState }) =>
      requestState ? { content: text(requestState) } : { resultType: 'input_required', requestState: 'half' };
    const { connector } = await stateless({ 'tools/call': call });
    expect((await connector.callTool('read', {})).content).toEqual(text('half'));
  });

  it.each([
    [{ resultType: 'input_required', inputRequests: { name: { method: 'elicitation/create' } } }, 'asked for input'],
    [{ resultType: 'input_required', requestState: 'again' }, 'after 10 continuations'],
    [{ resultType: 'task' }, 'does not know'],
  ])('has not succeeded when it answers %j', async (result, cause) => {
    const { connector } = await stateless({ 'tools/call': () => result });
    expect(await connector.callTool('read', {})).toMatchObject({
      isError: true,
      content: text(expect.stringContaining(cause)),
    });
  });

  it('is subscribed to again when it ends the subscription, which has no timeout', async () => {
    const listen = jest.fn(never).mockReturnValueOnce({});
    const { clock, connector } = await stateless({ 'subscriptions/listen': listen }, { listChanged: true });
    await settle();
    await clock.advance(3_600_000);
    await connector.close();
    expect([listen.mock.calls.length, clock.pending]).toEqual([2, 0]);
  });
});

describe('a tool that reports progress', () => {
  async function calling() {
    const { server, clock, connector } = await started({ manifest: null, on: { 'tools/call': never } });
    const ended = jest.fn();
    void connector.callTool('read', {}).then(({ content }) => ended(content[0].text));
    await settle();
    const [{ _meta }] = server.sent('tools/call');
    const reportAfter = async (ms, progressToken = _meta.progressToken) => {
      await clock.advance(ms);
      server.notify('notifications/progress', { progressToken, progress: clock.now() });
      await settle();
    };
    return { ended, reportAfter, clock };
  }

  it('times out only once it has stopped', async () => {
    const { ended, reportAfter } = await calling();
    for (let report = 0; report < 3; report++) await reportAfter(59_000);
    await reportAfter(59_000, 'of another call');
    expect(ended).not.toHaveBeenCalled();
    await reportAfter(1000);
    expect(ended.mock.calls).toEqual([[expect.stringContaining('within 60000 ms of its last report')]]);
  });

  it('cannot go on for ever', async () => {
    const { ended, reportAfter, clock } = await calling();
    for (let report = 0; report < 12; report++) await reportAfter(50_000);
    expect([ended.mock.calls, clock.pending]).toEqual([[[expect.stringContaining('within 600000 ms')]], 0]);
  });
});
