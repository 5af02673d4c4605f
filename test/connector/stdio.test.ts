import { spawnSync } from 'node:child_process';
import { mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { started } from './rig.ts';

const node = (args, more) => started({ config: { command: process.execPath, args, ...more } });
const pigeon = (more) => node(['test/connector/stdio-server.mjs'], more);
const reference = (name, ...args) => node([`node_modules/@modelcontextprotocol/server-${name}/dist/index.js`, ...args]);
const textOf = async (output) => (await output).content.map((part) => part.text).join('\n');

describe('a server on stdio', () => {
  it("gets its configured environment, and none of the host's secrets", async () => {
    const { host, connector } = await pigeon({ env: { API_KEY: 'for-the-pigeon' } });
    const env = JSON.parse(await textOf(connector.callTool('env', {})));
    expect(env).toMatchObject({ API_KEY: 'for-the-pigeon', PATH: process.env.PATH });
    expect([process.env.JEST_WORKER_ID, env.JEST_WORKER_ID]).toEqual([expect.any(String), undefined]);
    expect(host.seen('diagnostic')).toEqual(['[pigeon] starting']);
  });

  it('is sent line separators as escapes', async () => {
    const { connector } = await pigeon();
    expect(await textOf(connector.callTool('echo', { text: 'a\u2028b\u2029' }))).toContain(String.raw`a\u2028b\u2029`);
  });

  it('can send a line of 50 MB, and loses only a frame that is over the limit', async () => {
    const { connector } = await pigeon();
    expect((await textOf(connector.callTool('big', { bytes: 50e6 }))).length).toBe(50e6);
    expect(await textOf(connector.callTool('big', { bytes: 2 ** 26 }))).toContain('64 MiB');
    expect(await textOf(connector.callTool('big', { bytes: 1 }))).toBe('x');
  });

  it('is started again after a crash, whose reason has its status and its error but not its key', async () => {
    const { host, clock, connector } = await pigeon({ env: { API_KEY: 'for-the-pigeon' } });
    expect(await connector.callTool('crash', {})).toMatchObject({ isError: true, doubt: true });
    expect(host.seen('disconnected')).toEqual(['the server exited with status 3: Error: the key [hidden] is wrong']);
    await clock.advance(200);
    await host.until('connected', () => host.seen('connected').length === 2);
    expect(await textOf(connector.callTool('big', { bytes: 1 }))).toBe('x');
  });

  it('is ended with its own children, although they ignore being asked', async () => {
    const { connector } = await pigeon();
    const pids = JSON.parse(await textOf(connector.callTool('linger', {})));
    const running = () =>
      spawnSync('ps', ['-o', 'stat=', '-p', pids.join()], { encoding: 'utf8' }).stdout.match(/^\s*[^Z\s]/gm) ?? [];
    expect(running()).toHaveLength(2);
    await connector.close();
    expect(running()).toEqual([]);
  });

  it.each([
    [{ command: 'no-such-pigeon' }, 'cannot start no-such-pigeon: no such program was found; install it'],
    [
      { command: 'node server.js --key=abc' },
      'cannot start node: no such program was found; its arguments belong in "args"',
    ],
    [{ command: 'node', cwd: 'no-such-loft' }, 'the folder no-such-loft does not exist'],
    [{ command: './package.json' }, 'it is not executable'],
  ])('explains why %j cannot start', async (config, cause) => {
    expect((await started({ config })).connector.findings()).toEqual([{ problem: expect.stringContaining(cause) }]);
  });
});

describe("MCP's reference servers", () => {
  it('server-everything gives text, images, links, structured results and errors, and can be cancelled', async () => {
    const { host, connector } = await reference('everything', 'stdio');
    expect(host.seen('connected')).toEqual([['tools']]);
    expect(await textOf(connector.callTool('echo', { message: 'coo' }))).toBe('Echo: coo');
    expect((await connector.callTool('get-tiny-image', {})).content).toContainEqual({
      type: 'image',
      mimeType: 'image/png',
      data: expect.any(String),
    });
    expect(await textOf(connector.callTool('get-resource-links', { count: 1 }))).toMatch(/\[resource_link: .*demo:/);
    expect(
      JSON.parse(await textOf(connector.callTool('get-structured-content', { location: 'Chicago' }))),
    ).toHaveProperty('temperature');
    expect(await connector.callTool('echo', {})).toMatchObject({ isError: true, doubt: false });
    const turn = new AbortController();
    const slow = connector.callTool('trigger-long-running-operation', { duration: 20 }, turn.signal);
    turn.abort();
    expect(await slow).toMatchObject({ isError: true, doubt: true });
    expect(await textOf(connector.callTool('echo', { message: 'still here' }))).toBe('Echo: still here');
  });

  it('server-filesystem reads a file, and reports one that is missing', async () => {
    const folder = realpathSync(mkdtempSync(join(tmpdir(), 'sayso-files-')));
    try {
      writeFileSync(join(folder, 'note.txt'), 'Feed the pigeons.');
      const { connector } = await reference('filesystem', folder);
      expect(await textOf(connector.callTool('read_text_file', { path: join(folder, 'note.txt') }))).toBe(
        'Feed the pigeons.',
      );
      expect(await connector.callTool('read_text_file', { path: join(folder, 'none.txt') })).toMatchObject({
        isError: true,
        doubt: false,
      });
    } finally {
      rmSync(folder, { recursive: true });
    }
  });
});
