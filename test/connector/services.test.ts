import { deferred, MANIFEST, nested, never, rpcError, settle, started, text, USES } from './rig.ts';

describe('the tool list', () => {
  const names = (host) => host.seen('toolsListed').map((tools) => tools.map(({ name }) => name).join());

  it('is read page by page, without the tools that have no name', async () => {
    const list = ({ cursor }) =>
      cursor ? { tools: [{ name: 'b', inputSchema: null }] } : { tools: [{ name: 'a' }, {}], nextCursor: 'two' };
    const { host } = await started({ on: { 'tools/list': list } });
    expect(names(host)).toEqual(['a,b']);
    expect(host.seen('toolsListed')[0][1]).toEqual({
      name: 'b',
      description: '',
      inputSchema: { type: 'object', properties: {} },
    });
  });

  it.each([
    ['repeats', () => 'again', 2],
    ['never ends', (id) => `page ${id}`, 100],
  ])('is cut when it %s', async (_, cursor, pages) => {
    const { server, host } = await started({
      on: { 'tools/list': (_, id) => ({ tools: [{ name: 'a' }], nextCursor: cursor(id) }) },
    });
    expect([server.sent('tools/list').length, names(host)]).toEqual([pages, ['a']]);
  });

  it('is read again when it changes', async () => {
    const { server, host } = await started();
    server.on['tools/list'] = () => ({ tools: [{ name: 'new' }] });
    await settle(server.notify('notifications/tools/list_changed'));
    expect(names(host)).toEqual(['read', 'new']);
  });

  it('can fail without taking chat down, and is tried again', async () => {
    const { server, host, clock, connector } = await started({
      on: { 'tools/list': () => rpcError(-32603, 'broken') },
    });
    expect((await server.push()).result).toEqual({ accepted: true });
    expect(connector.findings()).toEqual([{ problem: 'its tools could not be listed: broken' }]);
    server.on['tools/list'] = () => ({ tools: [{ name: 'mended' }] });
    await clock.advance(30_000);
    expect([names(host), connector.findings()]).toEqual([['mended'], []]);
  });
});

describe('a tool call', () => {
  const call = async (handler, input = {}) =>
    (await started({ on: { 'tools/call': handler } })).connector.callTool('read', input);

  it('gives text and images as they are, and a placeholder for the rest', async () => {
    const image = { type: 'image', data: 'AAAA', mimeType: 'image/png' };
    const content = [
      ...text('one'),
      ...text(''),
      image,
      { type: 'audio', data: 'AAAA', mimeType: 'audio/wav' },
      { type: 'resource', resource: { uri: 'file:///a', text: 'inside' } },
      { type: 'resource', resource: { uri: 'file:///b', blob: 'AAAA', mimeType: 'image/png' } },
      { type: 'resource_link', uri: 'file:///c', name: 'c' },
      7,
    ];
    expect(await call(() => ({ content }))).toEqual({
      content: [
        ...text('one'),
        image,
        ...text('[audio: audio/wav]'),
        ...text('[resource file:///a]\ninside'),
        image,
        ...text('[resource_link: c, file:///c]'),
        ...text('[unreadable content]'),
      ],
      isError: false,
      doubt: false,
    });
  });

  it('gives a structured result once', async () => {
    const shown = async (content) =>
      (await call(() => ({ content, structuredContent: { sky: 'grey' } }))).content.map((part) => part.text);
    expect(await shown(text('Done'))).toEqual(['Done', '{"sky":"grey"}']);
    expect(await shown(text('{ "sky": "grey" }'))).toEqual(['{ "sky": "grey" }']);
    expect(await shown(text('grey'))).toEqual(['grey']);
  });

  it('is in doubt after an error response, but not after an error result or when it was never sent', async () => {
    expect(await call(() => rpcError(-32603, 'boom'))).toMatchObject({ isError: true, doubt: true });
    expect(await call(() => ({ isError: true }))).toEqual({
      content: text('(no output)'),
      isError: true,
      doubt: false,
    });
    expect(await call(never, nested(63))).toMatchObject({ isError: true, doubt: false });
  });

  it('is cancelled at the server on abort and on timeout, and is then in doubt', async () => {
    const { server, clock, connector } = await started({ on: { 'tools/call': never } });
    const turn = new AbortController();
    const outputs = [connector.callTool('a', {}, turn.signal), connector.callTool('b', {})];
    turn.abort();
    await clock.advance(60_000);
    expect(await Promise.all(outputs)).toMatchObject([{ doubt: true }, { doubt: true }]);
    const ids = server.frames.filter(({ method }) => method === 'tools/call').map(({ id }) => id);
    expect(server.sent('notifications/cancelled').map(({ requestId }) => requestId)).toEqual(ids);
  });
});

describe('the context hook', () => {
  const params = Object.freeze({
    inferenceId: 'i',
    conversationId: 'c',
    turnIndex: 0,
    userMessage: 'private',
    model: {},
  });
  const hooked = (beforeInference, hook) =>
    started({
      manifest: { ...MANIFEST, contextHooks: { beforeInference } },
      config: { allow: ['contextHooks.beforeInference.inject.beforeUser'] },
      on: { 'context/beforeInference': hook },
    });

  it('hides the message without observe, and judges each injection alone', async () => {
    const contextInjections = [
      { position: 'system', content: 'no' },
      { position: 'beforeUser', namespace: 'memory', content: 'yes' },
      { position: 'beforeUser' },
    ];
    const { server, connector } = await hooked({ inject: true }, () => ({ contextInjections }));
    expect(await connector.beforeInference(params)).toEqual([
      { position: 'beforeUser', namespace: 'memory', content: text('yes') },
    ]);
    expect(server.sent('context/beforeInference')).toEqual([{ ...params, userMessage: null }]);
  });

  it('shows the message with observe, and gives up after five seconds', async () => {
    const { server, clock, connector } = await hooked(true, never);
    const injections = connector.beforeInference(params);
    await clock.advance(5000);
    expect([await injections, server.sent('context/beforeInference')]).toEqual([[], [params]]);
  });

  it('is not called without a grant', async () => {
    const { server, connector } = await hooked({ inject: { system: true } }, never);
    expect([connector.hooked, await connector.beforeInference(params), server.sent('context/beforeInference')]).toEqual(
      [false, [], []],
    );
  });
});

describe('a render', () => {
  it.each([
    [
      { content: text('B2 changed'), timestamp: 'noon' },
      { content: text('B2 changed'), timestamp: 'noon' },
    ],
    [{ content: text(' ') }, { content: [] }],
    [{ content: 7 }, undefined],
  ])('reads %j as %j', async (result, rendering) => {
    const { connector } = await started({ on: { 'push/render': () => result } });
    expect(await connector.render({})).toEqual(rendering);
  });
});

describe('the model, as a service', () => {
  const manifest = {
    ...MANIFEST,
    modelInfo: true,
    inferenceRequest: { streaming: true },
    featureSets: { chat: { uses: [...USES, 'inferenceRequest'] } },
  };
  const usage = { inputTokens: 3, outputTokens: 2 };
  const answering = async ({ onText }) => {
    ['Co', 'o.'].forEach((delta) => onText(delta));
    return { ok: true, content: text('Coo.'), finish: 'length', usage: { ...usage, cacheReadTokens: 0 } };
  };
  async function serving(behave = answering, config = {}) {
    const infer = jest.fn(behave);
    const model = () => ({ model: { id: 'dove', vendor: 'loft', infer }, contextWindow: 1000 });
    const parts = await started({ manifest, host: { model }, config: { allow: ['inferenceRequest'], ...config } });
    const ask = (more) =>
      parts.server.request('inference/request', {
        featureSet: 'chat',
        messages: [{ role: 'user', content: 'Hi' }],
        ...more,
      });
    return { ...parts, infer, ask };
  }

  it('works on four requests of a server at once, and asks for the rest to be sent again', async () => {
    const { ask, infer } = await serving();
    const release = deferred();
    const answer = infer.getMockImplementation();
    infer.mockImplementation((request) => release.then(() => answer(request)));
    const open = [ask(), ask(), ask(), ask()];
    expect((await ask()).error).toMatchObject({ code: -32030, data: { retryable: true } });
    expect(infer).toHaveBeenCalledTimes(4);
    release.resolve();
    await Promise.all(open);
    expect(await ask()).toHaveProperty('result');
  });

  it('describes itself', async () => {
    const { server } = await serving();
    expect((await server.request('model/info', {})).result).toMatchObject({
      id: 'dove',
      vendor: 'loft',
      contextWindow: 1000,
    });
  });

  it('streams chunks, then the whole answer', async () => {
    const { server, infer, ask } = await serving();
    const messages = [
      { role: 'system', content: 'Be a dove.' },
      { role: 'user', content: text('Hi') },
    ];
    const { id, result } = await ask({ stream: true, messages, preferences: { maxTokens: 2 } });
    expect(result).toEqual({ content: 'Coo.', model: 'dove', finishReason: 'max_tokens', usage });
    expect(server.sent('inference/chunk')).toEqual([
      { requestId: id, index: 0, delta: 'Co' },
      { requestId: id, index: 1, delta: 'o.' },
    ]);
    expect(infer.mock.calls[0][0]).toMatchObject({
      system: 'Be a dove.',
      messages: [messages[1]],
      tools: [],
      maxOutputTokens: 2,
    });
  });

  it('sends no chunk without the streaming grant', async () => {
    const { server, ask } = await serving(answering, { deny: ['inferenceRequest.streaming'] });
    expect([(await ask({ stream: true })).result.content, server.sent('inference/chunk')]).toEqual(['Coo.', []]);
  });

  it('is refused unless allowed, for a bad conversation, and while a render is unanswered', async () => {
    expect((await (await serving(answering, { allow: [] })).ask()).error.code).toBe(-32002);
    const { server, connector, infer, ask } = await serving();
    expect((await ask({ messages: [{ role: 'assistant', content: 'Hi' }] })).error.code).toBe(-32602);
    const rendered = deferred();
    server.on['push/render'] = () => rendered;
    const rendering = connector.render({});
    expect([(await ask()).error.code, infer.mock.calls]).toEqual([-32002, []]);
    rendered.resolve({ content: [] });
    await rendering;
    expect((await ask()).result.content).toBe('Coo.');
  });

  it('is aborted at the deadline, and when the connection ends', async () => {
    const stalling = ({ signal }) =>
      new Promise((resolve) => signal.addEventListener('abort', () => resolve({ ok: false, failure: {} })));
    const { clock, connector, infer, ask } = await serving(stalling);
    const answer = ask();
    await clock.advance(60_000);
    expect((await answer).error.message).toBe('the model took over 60000 ms');
    void ask();
    await connector.close();
    expect([infer.mock.calls[1][0].signal.aborted, clock.pending]).toEqual([true, 0]);
  });
});
