import { once } from 'node:events';
import { get } from 'node:http';
import { createServer } from 'node:net';
import { text } from 'node:stream/consumers';
import { MemoryLevel } from 'memory-level';
import { createHost } from '../../index.ts';
import { httpError, stalled } from '../../testing/index.ts';
import { MINUTE, start } from '../people/kit.ts';

async function listen() {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { port: server.address().port, close: () => new Promise((resolve) => server.close(resolve)) };
}

async function monitored(options = {}) {
  const { port, close } = await listen();
  await close();
  const t = await start({ metricsPort: port, ...options });
  const ask = async (path, headers = {}) => {
    const [response] = await once(get({ host: '127.0.0.1', port, path, headers, agent: false }), 'response');
    return { status: response.statusCode, body: await text(response) };
  };
  const scrape = async () => {
    const lines = (await ask('/metrics')).body.matchAll(/^sayso_(\S+) (\S+)$/gm);
    return Object.fromEntries(Array.from(lines, ([, name, value]) => [name.replaceAll('"', ''), Number(value)]));
  };
  return Object.assign(t, { ask, scrape });
}

test('the metrics count forks under their agent, and hold nothing of a conversation', async () => {
  const t = await monitored();
  t.model.script('Marzipan.', 'Marzipan.');
  await t.mention('general', 'Rhubarb?', { thread: 'custard' });
  await t.mention('ops', 'Rhubarb?');
  const [{ usage }] = (await t.host.status()).agents;
  const metrics = await t.scrape();
  expect(metrics).toMatchObject({
    [`turns_total{agent=ada,ending=${t.traced('turn:ended')[0].ending}}`]: 2,
    'questions_total{agent=ada,outcome=answered}': 2,
    'tokens_total{agent=ada,kind=input}': usage.inputTokens,
    'waiting{agent=ada}': 0,
    'server_state{server=chat,state=ready}': 1,
    'server_state{server=chat,state=down}': 0,
  });
  expect(usage.inputTokens).toBeGreaterThan(0);
  expect(metrics.commit_seconds_count).toBeGreaterThan(2);
  expect((await t.ask('/metrics')).body).not.toMatch(/marzipan|rhubarb|custard|general|noor/i);
});

test('a post that fails is counted as a draft', async () => {
  const t = await monitored();
  t.room.on('channels/publish', () => ({ delivered: false }));
  t.model.script('Hello.');
  await t.mention('general');
  const [draft, ...others] = await t.host.drafts();
  expect(others).toEqual([]);
  expect(await t.scrape()).toMatchObject({
    'open_drafts{agent=ada}': 1,
    [`drafts_total{agent=ada,reason=${draft.reason}}`]: 1,
  });
});

test('waits are counted across a restart and until an erasure, and a scrape loads no agent and scans nothing', async () => {
  const t = await monitored({ unloadAfterMs: 1000 });
  await t.host.pause('ada');
  await t.mention('general');
  await t.restart();
  await t.pass(MINUTE);
  expect(await t.scrape()).toMatchObject({ 'waiting{agent=ada}': 1, 'longest_wait_seconds{agent=ada}': 60 });
  await t.mention('ops');
  const [scans, steps] = [jest.spyOn(t.db, 'iterator'), t.steps.length];
  const metrics = await t.scrape();
  expect(metrics['waiting{agent=ada}']).toBe(2);
  expect((await t.scrape()).agents_in_memory).toBe(metrics.agents_in_memory);
  expect([scans.mock.calls.length, t.steps.length]).toEqual([0, steps]);
  await t.host.forget('ada');
  expect(await t.scrape()).toMatchObject({ 'waiting{agent=ada}': 0, agents_in_memory: 0 });
});

test('a 401 is a finding and a metric until a request succeeds, and leaves the host healthy', async () => {
  const t = await monitored();
  const failing = async () =>
    Object.entries(await t.scrape())
      .filter(([name, value]) => /^provider/.test(name) && value)
      .map(([name]) => name.replace(/,model=[^,}]+/, ''));
  t.model.script(httpError(401));
  await expect(t.host.run('ada', 'Hello?')).rejects.toThrow();
  expect(await t.host.findings()).toEqual([
    { problem: expect.stringMatching(/HTTP 401: Scripted failure/), fix: expect.stringContaining('agents.ada.model') },
  ]);
  expect(await failing()).toEqual(['provider_errors_total{agent=ada,kind=fatal}', 'provider_failing{agent=ada}']);
  expect(await t.ask('/healthz')).toEqual({ status: 200, body: 'ok\n' });
  t.model.script('Hello.');
  await t.host.run('ada', 'Hello?');
  expect(await t.host.findings()).toEqual([]);
  expect(await failing()).toEqual(['provider_errors_total{agent=ada,kind=fatal}']);
});

test('an aborted request is no error of the provider', async () => {
  const t = await monitored();
  t.model.script(stalled('Half'));
  await t.room.mention('general');
  await t.clock.advance(0);
  expect(await t.host.abort('ada')).toBe(true);
  await t.idle();
  expect(await t.host.findings()).toEqual([]);
});

test('the host is unhealthy while its store cannot be written', async () => {
  const t = await monitored();
  jest.spyOn(t.db, 'batch').mockImplementationOnce(() => {
    throw new Error('No space left');
  });
  await expect(t.host.pause('ada')).rejects.toThrow('No space left');
  expect(await t.ask('/healthz')).toEqual({ status: 503, body: 'The store cannot be written.\n' });
  await t.pass(1000);
  expect((await t.ask('/healthz')).status).toBe(200);
});

test('the port serves only its two pages, only under a loopback name, and only until the stop', async () => {
  const t = await monitored();
  expect((await t.ask('/status')).status).toBe(404);
  expect((await t.ask('/metrics', { host: 'elsewhere.example' })).status).toBe(403);
  await t.host.stop();
  await expect(t.ask('/healthz')).rejects.toMatchObject({ code: 'ECONNREFUSED' });
});

test('a port that is taken refuses the start, by name', async () => {
  const { port, close } = await listen();
  const host = createHost({ store: new MemoryLevel(), metricsPort: port });
  await expect(host.start().finally(close)).rejects.toThrow(`metricsPort ${port} cannot be used`);
});
