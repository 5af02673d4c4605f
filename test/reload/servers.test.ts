import { MemoryLevel } from 'memory-level';
import { filter, firstValueFrom } from 'rxjs';
import { ConfigError, createHost } from '../../index.ts';
import { Room, ScriptedModel, VirtualClock } from '../../testing/index.ts';
import { Conditions } from '../../testing/conditions.ts';
import { slowTool } from '../turns/kit.ts';

const hosts = [];
afterEach(() => Promise.all(hosts.splice(0).map((host) => host.stop())));

/** A plain host, since the test kit wraps each `connect`, which a reload would take for a change. */
async function start(agent = {}, server = {}) {
  const clock = new VirtualClock();
  const [room, model, conditions, traces] = [new Room({ clock }), new ScriptedModel(), new Conditions(), []];
  const chat = { connect: room.connect, access: 'open', ...server };
  const ada = { model, ...agent };
  const options = { store: new MemoryLevel(), clock, agents: { ada }, mcpServers: { chat } };
  const host = createHost(options);
  hosts.push(host);
  host.traces$.subscribe((trace) => (traces.push(trace), conditions.changed()));
  await host.start();
  await room.ready();
  const count = (type) => traces.filter((trace) => trace.type === type).length;
  return {
    ...{ host, room, model, clock, chat, ada, count },
    reload: (changes) => host.reload({ ...options, ...changes }),
    waitsForServer: () =>
      firstValueFrom(host.steps$.pipe(filter(({ states }) => states.deliveries?.includes('awaitingServer')))),
    traced: (type, times = 1) => conditions.until(() => count(type) >= times),
  };
}

test('the same options change nothing, and the settings of the host itself are left for a restart', async () => {
  const t = await start();
  expect(await t.reload({})).toEqual({ changes: [], needsRestart: [] });
  const again = { store: './elsewhere', retentionDays: 3 };
  for (let times = 0; times < 2; times++)
    expect(await t.reload(again)).toEqual({ changes: [], needsRestart: ['store', 'retentionDays'] });
  expect(t.count('mcpl:server-connected')).toBe(1);
});

test('a mistake anywhere changes nothing', async () => {
  const t = await start({ system: 'herons' });
  const otters = { ...t.ada, system: 'otters' };
  for (const [changes, message] of [
    [{ agents: { ada: otters }, mcpServers: { chat: {} } }, 'mcpServers.chat: give either'],
    [{ agents: { ada: { ...otters, servers: ['caht'] } } }, 'agents.ada.servers: no server "caht"'],
    [{ agents: { ada: otters, bo: otters } }, 'agents.bo.servers: required'],
  ]) {
    await expect(t.reload(changes)).rejects.toThrow(ConfigError);
    await expect(t.reload(changes)).rejects.toThrow(message);
  }
  expect((await t.reload({})).changes).toEqual([]);
});

test('a new allowFrom releases what a stranger wrote, on the same connection', async () => {
  const t = await start({}, { access: 'paired' });
  t.model.script('Welcome.');
  await t.room.mention('dm-noor');
  const { changes } = await t.reload({ mcpServers: { chat: { ...t.chat, allowFrom: ['noor'] } } });
  expect(changes).toEqual([{ kind: 'server', name: 'chat', action: 'updated', keys: ['allowFrom'] }]);
  await t.traced('inference:published');
  expect(t.room.lines).toContain('dm-noor: Welcome.');
  expect(t.count('mcpl:server-connected')).toBe(1);
});

test('a changed server reconnects once the turn under way has had its receipt', async () => {
  const slow = slowTool();
  const t = await start({ tools: [slow.tool] });
  t.model.script(slow.call, 'One.', 'Two.');
  const held = t.room.holdNextPublish();
  await t.room.mention('general');
  await slow.reached;
  const reloading = t.reload({ mcpServers: { chat: { ...t.chat, requestTimeoutMs: 5000 } } });
  slow.release();
  await held.reached;
  expect(t.count('mcpl:server-disconnected')).toBe(0);
  held.release();
  expect((await reloading).changes).toEqual([
    { kind: 'server', name: 'chat', action: 'reconnected', keys: ['requestTimeoutMs'] },
  ]);
  await t.room.ready();
  await t.room.mention('general');
  await t.traced('inference:published', 2);
  expect([t.room.lines, await t.host.drafts()]).toEqual([['general: One.', 'general: Two.'], []]);
  expect(t.count('mcpl:server-connected')).toBe(2);
});

test('a post that waits for a lost server goes out at its new address', async () => {
  const slow = slowTool();
  const t = await start({ tools: [slow.tool] });
  t.model.script(slow.call, 'Kept.');
  await t.room.mention('general');
  await slow.reached;
  t.room.offline();
  await t.traced('mcpl:server-disconnected');
  slow.release();
  await t.waitsForServer();
  const moved = new Room({ clock: t.clock });
  await t.reload({ mcpServers: { chat: { ...t.chat, connect: moved.connect } } });
  await t.traced('inference:published');
  expect(moved.lines).toEqual(['general: Kept.']);
});

test('agents and servers come and go in one reload', async () => {
  const t = await start();
  const forum = new Room({ clock: t.clock });
  const { changes } = await t.reload({
    agents: { bo: { model: new ScriptedModel().script('Bo here.') } },
    mcpServers: { forum: { connect: forum.connect } },
  });
  expect(changes.map(({ name, action }) => `${name} ${action}`)).toEqual([
    'bo added',
    'ada removed',
    'forum added',
    'chat removed',
  ]);
  await forum.ready();
  await forum.mention('general');
  await t.traced('inference:published');
  expect([forum.lines, t.room.isReady]).toEqual([['general: Bo here.'], false]);
});

test("a provider's key that has changed in the environment is a change of model", async () => {
  const env = jest.replaceProperty(process, 'env', { ANTHROPIC_API_KEY: 'made-up-1' });
  const t = await start({ model: { provider: 'anthropic', id: 'never-called' } });
  process.env.ANTHROPIC_API_KEY = 'made-up-2';
  const { changes } = await t.reload({}).finally(() => env.restore());
  expect(changes).toEqual([{ kind: 'agent', name: 'ada', action: 'updated', keys: ['model'] }]);
});
