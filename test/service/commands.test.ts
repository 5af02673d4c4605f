import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { openStore } from '../../index.ts';
import { KEYS, Project } from '../cli/project.ts';

jest.setTimeout(120_000);

let project;
beforeEach(() => (project = new Project()));
afterEach(() => project.dispose());

const hasStore = () => existsSync(join(project.folder, 'typo'));

test.each([
  ['inspect', 1],
  ['why m1', 1],
  ['drafts list', 1],
  ['export --out log.jsonl', 1],
  ['status --check', 1],
  ['status', 0],
  ['allow', 0],
  ['doctor', 0],
])('`%s` says that there is no store, and makes none', async (line, status) => {
  await project.configure({ host: { store: 'typo/data' } });
  const result = await project.sayso(line, KEYS);
  expect(result.stdout + result.stderr).toMatch(/no store at \S+typo.data|typo.data: there is none yet/);
  expect([result.status, readdirSync(project.folder)]).toEqual([status, ['sayso.json']]);
});

test('someone can be let in before the first run', async () => {
  await project.configure({ host: { store: 'typo' } });
  expect(await project.sayso('allow chat/noor')).toMatchObject({
    status: 0,
    stderr: expect.stringContaining('has been made'),
  });
  expect(hasStore()).toBe(true);
  expect(await project.sayso('allow')).toMatchObject({ stdout: expect.stringContaining('chat/noor'), stderr: '' });
});

test('an empty folder, such as a volume that is not mounted, is no store', async () => {
  const store = join(project.folder, 'typo');
  mkdirSync(store);
  await expect(openStore({ store })).rejects.toMatchObject({ name: 'StoreError', code: 'missing' });
  expect(readdirSync(store)).toEqual([]);
});

test('status --check passes a sound host, and names a refused key or a host that is down', async () => {
  await project.configure();
  const host = await project.run();
  expect(await project.sayso('status --check')).toMatchObject({ status: 0, stderr: '' });
  host.child.kill('SIGKILL');
  await host.closed;
  expect(await project.sayso('status --check --json')).toMatchObject({
    status: 1,
    stdout: expect.stringMatching(/"running": ?false/),
    stderr: expect.stringContaining('The host is not running'),
  });

  const model = { provider: 'openai-compatible', id: 'm', baseURL: await project.modelUrl(), apiKey: 'made-up-wrong' };
  await project.configure({ agent: { model } });
  const refused = await project.run();
  await project.room.mention('general');
  await refused.until(() => refused.stdout.includes('inference:failed'));
  const named = expect.stringMatching(/none has succeeded since: HTTP 401/);
  expect(await project.sayso('status --check')).toMatchObject({ status: 1, stderr: named });
  expect(await project.sayso('doctor')).toMatchObject({ status: 1, stdout: named });
});
