import { MemoryLevel } from 'memory-level';
import { z } from 'zod';
import { ConfigError, createHost } from '../../index.ts';
import { Room, ScriptedModel, stalled, VirtualClock } from '../../testing/index.ts';
import { start } from './kit.ts';

const model = new ScriptedModel();
const server = { connect: new Room().connect };
const own = (changes) => ({ name: 'mine', description: 'Mine.', input: z.object({}), run() {}, ...changes });
const ada = (settings) => ({ agents: { ada: { model, ...settings } } });

describe('option mistakes', () => {
  test.each([
    [{ agent: {} }, 'agent: unknown key'],
    [{ agents: { ada: {} } }, 'agents.ada.model: expected object'],
    [{ agents: { 'a/b': { model } } }, 'agents["a/b"]: a name is letters'],
    [ada({ model: { provider: 'openai-compatible', id: 'm' } }), 'agents.ada.model.baseURL: an openai-compatible'],
    [ada({ retry: { attempts: -1 } }), 'agents.ada.retry.attempts: Too small'],
    [ada({ contextBudgetTokens: 999 }), 'agents.ada.contextBudgetTokens: Too small'],
    [ada({ codeExecution: { timeLimit: 5 } }), 'agents.ada.codeExecution.timeLimit: unknown key'],
    [ada({ compact: 'short' }), 'agents.ada.compact: expected a function'],
    [ada({ tools: [own({ input: { type: 'object' } })] }), 'agents.ada.tools[0]'],
    [ada({ tools: [own({ input: z.string() })] }), 'agents.ada.tools[0]'],
    [ada({ tools: [own({ timeoutMs: NaN })] }), 'agents.ada.tools[0]'],
    [ada({ tools: [null] }), 'agents.ada.tools[0]'],
    [ada({ tools: [own({ name: 'sleep' })] }), 'that name belongs to a built-in tool'],
    [ada({ tools: [own({ name: 'chat--read' })] }), 'a name is a letter and up to 63 more'],
    [ada({ tools: [own(), own()] }), 'agents.ada.tools: two tools have the same name'],
    [{ mcpServers: { chat: {} } }, 'mcpServers.chat: give either "url" or "command"'],
    [{ mcpServers: { chat: server }, agents: { ada: { model }, bo: { model } } }, 'agents.bo.servers: required'],
    [{ clock: Date }, 'clock: expected a Clock'],
  ])('%#: the error names the place', (options, message) => {
    expect(() => createHost(options)).toThrow(ConfigError);
    expect(() => createHost(options)).toThrow(message);
  });

  test('a server that is not there is found at the start', async () => {
    const host = createHost({ store: new MemoryLevel(), mcpServers: { chat: server }, ...ada({ servers: ['caht'] }) });
    await expect(host.start()).rejects.toThrow('agents.ada.servers: no server "caht". Known: chat');
    await host.stop();
  });
});

test('a host takes calls only between its start and its stop, starts once, and leaves no timer', async () => {
  const clock = new VirtualClock();
  const host = createHost({ store: new MemoryLevel(), clock });
  await host.addAgent('ada', { model: new ScriptedModel().script('Hello.') });
  await expect(host.ask('ada', 'Hi')).rejects.toThrow('The host has not been started.');
  await host.start();
  await expect(host.start()).rejects.toThrow('A host starts once.');
  expect(await host.ask('ada', 'Hi')).toBe('Hello.');
  await Promise.all([host.stop(), host.stop()]);
  await expect(host.status()).rejects.toThrow('The host has stopped.');
  expect(clock.pending).toBe(0);
});

test('two hosts in one process share nothing, and one stops without the other', async () => {
  const [one, two] = await Promise.all([start(), start()]);
  await one.play('general', 'Marzipan.');
  await two.play('ops', 'Nougat.');
  await one.host.stop();
  await two.play('ops', 'Still here.');
  expect([one.room.lines, two.room.lines]).toEqual([['general: Marzipan.'], ['ops: Nougat.', 'ops: Still here.']]);
  expect(two.model.requests[1].text).not.toContain('Marzipan');
});

describe('a running host', () => {
  test('takes a new agent, which hears its servers from then on', async () => {
    const t = await start({ agent: { servers: ['chat'] } });
    await t.host.addAgent('bo', { model: new ScriptedModel().script('Bo here.'), servers: ['chat'], forks: false });
    await t.play('general', 'Ada here.');
    expect(t.room.lines.sort()).toEqual(['general: Ada here.', 'general: Bo here.']);
  });

  test('lets a new agent take up the turn that the store holds for it', async () => {
    const t = await start();
    t.model.script(stalled(), 'Back.');
    await t.room.mention('general');
    await t.model.requested();
    await t.restart({ agents: {} });
    await t.host.addAgent('ada', { model: t.model });
    await t.wait(0);
    expect(t.room.lines).toEqual(['general: Back.']);
  });

  test('takes a new server, offers its tools and answers there, until it is removed', async () => {
    const t = await start();
    const forum = new Room({ clock: t.clock });
    await t.host.addServer('forum', { connect: forum.connect });
    t.model.script('In the forum.');
    await forum.mention('general');
    await t.idle();
    await t.host.removeServer('forum');
    await t.play('general', 'In the chat.');
    expect([forum.lines, t.room.lines]).toEqual([['general: In the forum.'], ['general: In the chat.']]);
    expect(t.model.requests.map(({ tools }) => tools.includes('forum--send_message'))).toEqual([true, false]);
  });

  test('refuses a mistake in either, and is left as it was', async () => {
    const t = await start();
    const before = await t.host.status();
    await expect(t.host.addAgent('ada', { model })).rejects.toThrow('agents.ada: there is one of that name already');
    await expect(t.host.addAgent('bo', { model, servers: [] })).rejects.toThrow('agents.ada.servers: required');
    await expect(t.host.addServer('chat', server)).rejects.toThrow('mcpServers.chat: there is one of that id already');
    await expect(t.host.removeServer('forum')).rejects.toThrow('No server "forum". Known: chat.');
    expect(await t.host.status()).toEqual(before);
  });
});
