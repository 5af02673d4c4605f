import { deferred, message, nested, never, rig, rpcError, settle, started } from './rig.ts';

describe('a request to the server', () => {
  it('times out, and hands a late response to whoever asked for it', async () => {
    const slow = deferred();
    const { clock, connector } = await started({ on: { slow: () => slow } });
    const late = jest.fn();
    const answer = connector.request('slow', {}, { late });
    await clock.advance(60_000);
    expect(await answer).toEqual({ kind: 'timeout', detail: 'no answer to slow within 60000 ms' });
    await settle(slow.resolve({ delivered: true }));
    expect(late.mock.calls).toEqual([[{ kind: 'result', result: { delivered: true } }]]);
  });

  it('is remembered after its timeout only among the newest thousand', async () => {
    const slow = deferred();
    const { clock, connector } = await started({ on: { slow: () => slow } });
    const heard = [];
    for (let n = 0; n < 1010; n++) void connector.request('slow', {}, { late: () => heard.push(n) });
    await clock.advance(60_000);
    await settle(slow.resolve({}));
    expect([heard.length, heard[0]]).toEqual([1000, 10]);
  });

  it('is unsent only when nothing was written', async () => {
    const { server, connector } = await started({ on: { slow: never } });
    expect(await connector.request('slow', {}, { signal: AbortSignal.abort() })).toMatchObject({ kind: 'unsent' });
    const answer = connector.request('slow', {});
    server.listener.closed('gone');
    expect(await answer).toEqual({ kind: 'lost', detail: 'gone' });
    expect(await connector.request('slow', {})).toMatchObject({ kind: 'unsent' });
    expect(server.sent('slow')).toHaveLength(1);
  });

  it("is not settled by the server's own request with the same id, nor by a log line", async () => {
    const { server, connector } = await started();
    server.on.ask = (_, id) => {
      server.write({ jsonrpc: '2.0', id, method: 'ping' });
      server.write({ id, error: 'a structured log line' });
      return 'mine';
    };
    expect(await connector.request('ask', {})).toEqual({ kind: 'result', result: 'mine' });
    expect(server.frames.at(-1)).toEqual({ jsonrpc: '2.0', id: 4, result: {} });
  });

  it('fails by name when its response nests over 64 levels', async () => {
    const { connector } = await started({ on: { deep: ({ levels }) => nested(levels) } });
    expect(await connector.request('deep', { levels: 63 })).toMatchObject({ kind: 'result' });
    expect(await connector.request('deep', { levels: 64 })).toMatchObject({
      kind: 'error',
      detail: expect.stringContaining('64 levels'),
    });
  });
});

describe('a request from the server', () => {
  it.each(['state/update', 'branches/list', 'host/command', 'constructor'])('gets -32601 for %s', async (method) => {
    const { server } = await started();
    expect((await server.request(method, {})).error.code).toBe(-32601);
  });

  it('gets -32600 when it is malformed or in a batch', async () => {
    const { server } = await started();
    for (const frame of [
      { id: 'a', method: 'ping' },
      { jsonrpc: '2.0', id: 'b' },
      [{ jsonrpc: '2.0', id: 'c', method: 'ping' }],
      null,
      7,
    ])
      server.write(frame);
    await settle();
    expect(server.frames.slice(4).map(({ id, error }) => `${id} ${error.code}`)).toEqual([
      'a -32600',
      'b -32600',
      'c -32600',
    ]);
  });

  it('is answered when the host throws', async () => {
    const { server } = await started({ host: { descriptors: () => JSON.parse('{') } });
    expect((await server.request('channels/list', {})).error.code).toBe(-32603);
  });

  it('is answered once, as unavailable, when the connector closes first', async () => {
    const storing = deferred();
    const { server, connector } = await started({ host: { admit: () => storing } });
    const answer = server.request('channels/incoming', { messages: [message()] });
    await connector.close();
    await settle(storing.resolve([{ accepted: true }]));
    expect((await answer).error.code).toBe(-32030);
    expect(server.frames.filter(({ method }) => !method)).toHaveLength(1);
  });
});

describe('the connection', () => {
  it('is retried with a doubling delay, up to a cap', async () => {
    const times = [];
    const { clock, connector } = rig({
      connect: () => (times.push(clock.now()), Promise.reject(new Error('refused'))),
    });
    await connector.start();
    expect([connector.state, connector.findings()]).toEqual(['down', [{ problem: 'not connected: refused' }]]);
    await clock.advance(60_000);
    expect(times.slice(1).map((time, at) => time - times[at])).toEqual([
      200, 400, 800, 1600, 3200, 6400, 12_800, 15_000, 15_000,
    ]);
  });

  it('starts its back-off again only after it has been steady', async () => {
    const { server, host, clock, connector } = await started();
    const stateAfter = async (ms) => (await clock.advance(ms), connector.state);
    server.listener.closed('first');
    expect([connector.can('tools'), await stateAfter(200)]).toEqual([false, 'ready']);
    server.listener.closed('second');
    expect([await stateAfter(200), await stateAfter(5200)]).toEqual(['down', 'ready']);
    server.listener.closed('third');
    expect([await stateAfter(200), host.seen('disconnected')]).toEqual(['ready', ['first', 'second', 'third']]);
  });

  it.each([
    ['dial', { connect: never }, 'no connection within 60000 ms'],
    ['handshake', { on: { initialize: never } }, 'the handshake failed: no answer to initialize within 60000 ms'],
  ])('gives up on a %s that hangs', async (_, options, reason) => {
    const { host, clock, connector } = rig(options);
    const starting = connector.start();
    await clock.advance(60_000);
    await starting;
    expect(host.seen('disconnected')).toEqual([reason]);
  });

  it.each([
    ['dialling', { connect: never }],
    ['shaking hands', { on: { 'featureSets/update': never } }],
    ['backing off', { connect: () => Promise.reject(new Error('refused')) }],
    ['waiting to list tools again', { on: { 'tools/list': () => rpcError(-32603, 'broken') } }],
  ])('leaves no timer when closed while %s', async (_, options) => {
    const { clock, connector } = rig(options);
    const starting = connector.start();
    await settle();
    expect(clock.pending).toBe(1);
    await connector.close();
    await starting;
    expect([connector.state, clock.pending]).toEqual(['closed', 0]);
  });

  it('closes a link that arrives after the connector has closed', async () => {
    const dialled = deferred();
    const link = { send: jest.fn(), close: jest.fn() };
    const { connector } = rig({ connect: () => dialled });
    void connector.start();
    await connector.close();
    await settle(dialled.resolve(link));
    expect([link.send.mock.calls.length, link.close.mock.calls.length]).toEqual([0, 1]);
  });
});

describe('what the operator is told', () => {
  it('holds no secret, in any form that a server repeats it', async () => {
    const config = {
      token: 'tok/en"1',
      headers: { 'X-Key': 'Basic aGVhZGVy' },
      env: { KEY: 'line-one\nline-two', DEBUG: '1' },
    };
    const leak = 'tok/en"1 tok%2Fen%221 tok/en\\"1 aGVhZGVy line-two port 1';
    const hidden = `${'[hidden] '.repeat(5)}port 1`;
    const { server, host, connector } = await started({ config, on: { ask: () => rpcError(-1, leak) } });
    expect((await connector.request('ask', {})).detail).toBe(hidden);
    server.listener.noise(`\x1b[31m${leak}\x07`);
    server.listener.noise(`${'x'.repeat(996)}aGVhZGVy`);
    server.listener.closed(leak);
    expect(host.seen('diagnostic')).toEqual([hidden, `${'x'.repeat(996)}[hid…`]);
    expect([host.seen('disconnected'), connector.findings()]).toEqual([
      [hidden],
      [{ problem: `not connected: ${hidden}` }],
    ]);
  });

  it("is rationed, and a server's chatter does not drown a refusal", async () => {
    const { server, host, clock } = await started();
    for (let line = 0; line < 80; line++) server.listener.noise('chatter');
    await server.push({ featureSet: 'other' });
    await clock.advance(10_000);
    server.notify('notifications/message', { data: 'more' });
    expect(host.seen('diagnostic').slice(50)).toEqual([
      expect.stringContaining('never declared'),
      'more (after 30 lines that were left out)',
    ]);
  });
});
