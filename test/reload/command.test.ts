import { existsSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { KEYS, Project } from '../cli/project.ts';

jest.setTimeout(180_000);

let project;
const write = (name, text) => writeFileSync(join(project.folder, name), text);
const toolNamed = (name) => `{ name: '${name}', description: 'Mine.', input: z.object({}), run: () => 'done' }`;
const esm = (body) => `import { z } from 'zod';\n${body}`;
const cjs = (name) => `const { z } = require('zod');\nmodule.exports = { mine: ${toolNamed(name)} };`;

beforeEach(() => {
  project = new Project();
  symlinkSync(resolve('node_modules'), join(project.folder, 'node_modules'));
});
afterEach(() => project.dispose());

test('reload takes a new prompt, tools and .env, and a mistake changes nothing', async () => {
  const agent = { systemFile: './ada.md', toolsFrom: ['./tools.mjs', './more.cjs'], timeZone: '${ZONE}' };
  await project.configure({ agent });
  write('.env', 'ZONE=UTC');
  write('ada.md', 'Speak of herons.');
  write('tools.mjs', esm(`export const a = ${toolNamed('first')};\nexport default [a];`));
  write('more.cjs', cjs('old_common'));
  // A session of its own has no terminal.
  const host = await project.run('run', { detached: true });
  expect((await project.sayso('reload')).stdout).toBe('Reloaded. No agent or server has changed.\n');

  write('.env', 'ZONE=Europe/Oslo');
  write('ada.md', '\uFEFFSpeak of\r\notters.');
  write('tools.mjs', esm(`export default ${toolNamed('second')};`));
  write('more.cjs', cjs('new_common'));
  expect(await project.sayso('reload')).toEqual({
    status: 0,
    stdout: 'Reloaded:\n  agent ada: updated (system, timeZone, tools)\n',
    stderr: '',
  });

  rmSync(join(project.folder, 'ada.md'));
  write('tools.mjs', '\nthrow new Error("No luck.");');
  const failed = await project.sayso('reload');
  expect(failed.status).toBe(2);
  expect(failed.stderr).toMatch(/^agents.ada.systemFile: .*ada.md: there is no such file\n/);
  expect(failed.stderr).toMatch(/\nagents.ada.toolsFrom\[0]: .*tools.mjs: it could not be imported: No luck./);

  project.replies.push('Otters.');
  await project.room.mention('general');
  await host.until(() => host.stdout.includes('Otters.'));
  const { messages, tools } = JSON.parse(project.requests[0]);
  expect(messages[0].content).toMatch(/^Speak of\notters\./);
  expect(
    tools
      .map((tool) => tool.function.name)
      .filter((name) => /first|second|common/.test(name))
      .sort(),
  ).toEqual(['new_common', 'second']);

  host.child.kill('SIGHUP');
  await host.until(() => host.stderr.includes('The reload failed'));
  await project.configure({ host: { store: './elsewhere' } });
  host.child.kill('SIGHUP');
  await host.until(() => host.stdout.includes('Not applied until a restart: store.'));
  expect(host.stdout.match(/is connected/g)).toHaveLength(1);
});

test('with no host, reload says so, and neither opens a store nor imports a module', async () => {
  await project.configure({ agent: { systemFile: './absent.md', toolsFrom: ['./tools.mjs'] } });
  write('tools.mjs', 'process.exit(9);');
  expect(await project.sayso('reload')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('No host is running'),
  });
  expect(existsSync(join(project.folder, 'data'))).toBe(false);
  expect(await project.sayso('allow chat/noor')).toMatchObject({ status: 0 });
});

test('each mistake in the files of an agent is named with its path', async () => {
  const toolsFrom = ['a.mjs', 'b.mjs', 'c.mjs', 'd.mjs', 'absent.mjs', 7];
  await project.configure({ agent: { system: 'Both.', systemFile: 'ada.md', toolsFrom } });
  for (const name of ['a.mjs', 'b.mjs']) write(name, esm(`export default ${toolNamed('twin')};`));
  write('c.mjs', esm(`export const helper = () => 1, list = [${toolNamed('sleep')}];`));
  write('d.mjs', 'export {};');
  const { status, stderr } = await project.sayso('run', KEYS);
  expect(status).toBe(2);
  expect(
    stderr
      .replace(/\S*sayso-cli-\w+./g, '')
      .trimEnd()
      .split('\n'),
  ).toEqual([
    'agents.ada.systemFile: give either "system" or "systemFile"',
    'agents.ada.toolsFrom[1]: b.mjs: another tool is named "twin", in a.mjs',
    'agents.ada.toolsFrom[2]: c.mjs: the export helper is not a tool: expected { name, description, input, run }, or an array of those',
    'agents.ada.toolsFrom[2]: c.mjs: the export list[0] is not a tool: name: that name belongs to a built-in tool',
    'agents.ada.toolsFrom[3]: d.mjs: it exports no tool',
    'agents.ada.toolsFrom[4]: absent.mjs: there is no such file',
    'agents.ada.toolsFrom[5]: expected the path of a file',
  ]);
});
