import { readFileSync } from 'node:fs';
import { deferred, MANIFEST, never, rig, rpcError, settle, started, USES } from './rig.ts';

const INJECT = 'contextHooks.beforeInference.inject';
const LEGACY = '"legacyPolicy": true';
const withManifest = (more, config) => started({ manifest: { ...MANIFEST, ...more }, config });
const policy = (server) => server.sent('featureSets/update').at(-1);

describe('the handshake', () => {
  it('goes initialize, initialized, policy, tools, and names this release', async () => {
    const { server, host, connector } = await started();
    expect(server.methods()).toEqual(['initialize', 'notifications/initialized', 'featureSets/update', 'tools/list']);
    const [{ clientInfo, capabilities }] = server.sent('initialize');
    expect(clientInfo.version).toBe(JSON.parse(readFileSync('package.json', 'utf8')).version);
    expect(capabilities.experimental.mcpl).toMatchObject({
      eventCoalescing: true,
      eventAdmission: { structuredRefusals: true },
    });
    expect(capabilities.experimental.mcpl.eventAdmission.maxContentBytes).toBeGreaterThan(47 * 2 ** 20);
    expect(host.calls.map(([name]) => name)).toEqual(['connected', 'toolsListed']);
    expect([connector.state, connector.findings()]).toEqual(['ready', []]);
  });

  it('makes the grant live on the receipt, before the next frame', async () => {
    const { server, connector } = rig({ on: { 'featureSets/update': never } });
    void connector.start();
    await settle();
    expect([connector.state, connector.can('tools'), connector.notify('channels/typing', {})]).toEqual([
      'connecting',
      false,
      false,
    ]);
    expect(await connector.request('channels/publish', {})).toMatchObject({ kind: 'unsent' });
    server.write({ jsonrpc: '2.0', id: server.frames.at(-1).id, result: { accepted: true } });
    expect(connector.can('channels.register')).toBe(true);
  });

  it('keeps a mention that is pushed before the policy, and admits it after its channel is registered', async () => {
    const receipt = deferred();
    const { server, host, connector } = rig({ on: { 'featureSets/update': () => receipt } });
    const starting = connector.start();
    await settle();
    const pushed = server.push({ origin: { mcplChannelId: 'loft' } });
    receipt.resolve({ accepted: true });
    await starting;
    expect(host.seen('admit')).toEqual([]);
    await server.request('channels/register', { channels: [{ id: 'loft' }] });
    expect((await pushed).result).toEqual({ accepted: true });
    expect(host.calls.slice(-2).map(([name]) => name)).toEqual(['channelsChanged', 'admit']);
  });

  it('admits an early mention after a short wait if no registration comes', async () => {
    const receipt = deferred();
    const { server, clock, connector } = rig({ on: { 'featureSets/update': () => receipt } });
    void connector.start();
    await settle();
    const pushed = server.push();
    receipt.resolve({ accepted: true });
    await clock.advance(3000);
    expect((await pushed).result).toEqual({ accepted: true });
  });

  it('does not deadlock with a server that wants an answer before it reads the policy', async () => {
    const { server, clock, connector } = rig();
    let early;
    server.on['featureSets/update'] = async () => {
      early = await server.request('channels/register', { channels: [] });
      return { accepted: true };
    };
    void connector.start();
    await clock.advance(3000);
    expect(early.error).toMatchObject({ code: -32002, data: { refusal: 'not_permitted' } });
    expect(connector.state).toBe('ready');
  });

  it('gives a plain MCP server its tools and no MCPL', async () => {
    const { server, host } = await started({ manifest: null });
    expect(server.methods()).toEqual(['initialize', 'notifications/initialized', 'tools/list']);
    expect(host.seen('connected')).toEqual([['tools']]);
    expect((await server.push()).error.code).toBe(-32002);
  });

  it('takes tools from the MCP capabilities and never from the manifest', async () => {
    const initialize = () => ({ capabilities: { experimental: { mcpl: { tools: true, modelInfo: true } } } });
    const { server, host, connector } = await started({ on: { initialize } });
    expect([host.seen('connected'), host.seen('toolsListed')]).toEqual([[['modelInfo']], [[]]]);
    expect(await connector.callTool('read', {})).toMatchObject({ isError: true, doubt: false });
    expect(server.methods().filter((method) => method.startsWith('tools/'))).toEqual([]);
  });
});

describe('the grant', () => {
  const powers = { contextHooks: true, inferenceRequest: { streaming: true } };

  it('withholds injection and inference until they are allowed', async () => {
    const { server } = await withManifest(powers);
    expect(policy(server).deniedCapabilities).toEqual([
      'inferenceRequest',
      'inferenceRequest.streaming',
      `${INJECT}.system`,
      `${INJECT}.beforeUser`,
      `${INJECT}.afterUser`,
    ]);
    const allowed = await withManifest(powers, {
      allow: ['inferenceRequest', `${INJECT}.*`],
      deny: [`${INJECT}.system`],
    });
    expect(policy(allowed.server).deniedCapabilities).toEqual([`${INJECT}.system`]);
  });

  it('says how to mend a pattern that matches nothing', async () => {
    const { connector } = await withManifest(powers, {
      deny: ['channels.typing', 'contextHooks.*'],
      disabledFeatureSets: ['caht'],
    });
    expect(connector.can('contextHooks.beforeInference.observe')).toBe(true);
    expect(connector.findings()).toEqual([
      {
        problem: '"contextHooks.*" in "deny" matches no capability',
        fix: expect.stringMatching(/^"deny": \["channels.typing", ".*observe", .*afterUser"\]$/),
      },
      { problem: '"caht" in "disabledFeatureSets" matches no feature set', fix: '"disabledFeatureSets": []' },
    ]);
  });

  it('turns off a set whose uses are invalid, unadvertised, denied or disabled, and says why', async () => {
    const featureSets = {
      chat: { uses: USES },
      ticks: { uses: ['pushEvents'] },
      wild: { uses: ['channels.*'] },
      bare: {},
      info: { uses: ['modelInfo'] },
      'extra.one': { uses: ['tools'] },
    };
    const { server, connector } = await withManifest(
      { featureSets },
      { deny: ['channels.publish', 'channels.typing'], disabledFeatureSets: ['extra.*'] },
    );
    expect(policy(server)).toMatchObject({
      enabled: ['ticks'],
      disabled: ['chat', 'wild', 'bare', 'info', 'extra.one'],
    });
    expect((await server.push()).error).toMatchObject({ code: -32001, data: { featureSet: 'chat' } });
    expect(connector.findings().map(({ problem, fix }) => [problem.split(/[:,]/)[0], fix])).toEqual([
      ['channels.publish is denied', '"deny": ["channels.typing"]'],
      ['the feature set "chat" is off', '"deny": ["channels.typing"]'],
      ['the feature set "wild" is off', LEGACY],
      ['the feature set "bare" is off', LEGACY],
      ['the feature set "info" is off', LEGACY],
    ]);
  });

  it("keeps chat on for discord's voice manifest, which uses more than it advertises", async () => {
    const uses = [...USES, 'channels.lifecycle', 'channels.streaming', 'channels.acknowledge', 'channels.typing'];
    const { server, connector } = await withManifest({
      version: '0.4',
      channels: { register: true, publish: true, streaming: true },
      featureSets: [{ name: 'chat', uses }],
    });
    expect([...policy(server).effectiveCapabilities].sort()).toEqual([...uses].sort());
    expect([(await server.push()).result, connector.findings()]).toEqual([{ accepted: true }, []]);
  });

  it('refuses a push from a set that does not declare pushes', async () => {
    const { server, connector } = await withManifest({ featureSets: { chat: { uses: ['tools'] } } });
    expect((await server.push()).error).toMatchObject({ code: -32002, message: expect.stringContaining('mismatch') });
    expect(connector.findings()).toEqual([{ problem: expect.stringContaining('pushEvents'), fix: LEGACY }]);
  });
});

describe('a server that gives no receipt', () => {
  const heartbeat = {
    manifest: { version: '0.4', pushEvents: true, channels: false, featureSets: [{ name: 'chat', uses: ['tools'] }] },
    on: { 'featureSets/update': () => rpcError(-32601, 'Method not found') },
  };

  it('keeps only its tools, and the finding names legacyPolicy', async () => {
    const { server, host, connector } = await started(heartbeat);
    expect(host.seen('connected')).toEqual([['tools']]);
    expect((await server.push()).error.code).toBe(-32002);
    expect(connector.findings()[0]).toEqual({ problem: expect.stringContaining('Method not found'), fix: LEGACY });
  });

  it('is heard under legacyPolicy', async () => {
    const { server, host, connector } = await started({ ...heartbeat, config: { legacyPolicy: true } });
    expect((await server.push()).result).toEqual({ accepted: true });
    expect([connector.findings(), host.seen('regranted')]).toEqual([[], []]);
  });

  it('gets its grant when the receipt comes late', async () => {
    const receipt = deferred();
    const { host, clock, connector } = rig({ on: { 'featureSets/update': () => receipt } });
    void connector.start();
    await clock.advance(60_000);
    expect(host.seen('connected')).toEqual([['tools']]);
    receipt.resolve({ accepted: true });
    expect(await host.until('regranted')).toContain('channels.publish');
    expect(connector.findings()).toEqual([]);
  });
});

describe('a refused policy', () => {
  const refusing = (fallback) => ({
    manifest: { ...MANIFEST, inferenceRequest: true },
    on: { 'featureSets/update': () => ({ accepted: false, fallback, missingCapabilities: ['inferenceRequest'] }) },
  });
  const finding = {
    problem: expect.stringContaining('it needs inferenceRequest'),
    fix: '"allow": ["inferenceRequest"]',
  };

  it('leaves only tools under mcp-only, and never widens the grant', async () => {
    const { host, connector } = await started(refusing('mcp-only'));
    expect([host.seen('connected'), connector.findings()]).toEqual([[['tools']], [finding]]);
  });

  it('ends the connection under close', async () => {
    const { host, connector } = await started(refusing('close'));
    expect([connector.state, host.seen('connected'), connector.findings()]).toEqual(['down', [], [finding]]);
  });
});

describe('a manifest change', () => {
  const changed = { version: '0.5', channels: true, modelInfo: true, featureSets: {} };

  it('narrows at once, and widens only on the receipt', async () => {
    const { server, host, connector } = await started({ on: { 'mcpl/manifest': () => changed } });
    const receipt = deferred();
    server.on['featureSets/update'] = () => receipt;
    server.notify('mcpl/manifestChanged', {});
    await settle();
    expect([connector.can('pushEvents'), connector.mayPush('chat', false), connector.can('modelInfo')]).toEqual([
      false,
      false,
      false,
    ]);
    receipt.resolve({ accepted: true });
    await settle();
    expect([connector.can('modelInfo'), connector.can('tools'), host.seen('regranted').length]).toEqual([
      true,
      true,
      2,
    ]);
    expect(host.seen('diagnostic')).toEqual([
      'the manifest changed: revoked pushEvents, the set "chat"; granted modelInfo',
    ]);
  });

  it('leaves the old manifest in force when the new one is unreadable', async () => {
    const { server, host, connector } = await started({ on: { 'mcpl/manifest': () => 'soon' } });
    server.notify('mcpl/manifestChanged', {});
    await host.until('diagnostic');
    expect([connector.can('pushEvents'), host.seen('regranted')]).toEqual([true, []]);
  });

  it('is fetched at a capped rate, and the last hint is not lost', async () => {
    const { server, clock, connector } = await started({ on: { 'mcpl/manifest': () => MANIFEST } });
    for (let hint = 0; hint < 50; hint++) await settle(server.notify('mcpl/manifestChanged', {}));
    expect([server.sent('mcpl/manifest').length, server.sent('featureSets/update').length]).toEqual([5, 1]);
    server.on['mcpl/manifest'] = () => changed;
    await clock.advance(10_000);
    expect([server.sent('mcpl/manifest').length, connector.can('modelInfo')]).toEqual([6, true]);
  });
});
