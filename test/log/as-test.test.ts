import { execFile } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Project } from '../cli/project.ts';

jest.setTimeout(240_000);

let project;
beforeEach(() => (project = new Project()));
afterEach(() => project.dispose());

const file = (name) => join(project.folder, name);

/** Runs jest in the user's folder, with no secret and no flag. `sayso/testing` is this checkout's source. */
function runJest() {
  const config = {
    rootDir: project.folder,
    moduleNameMapper: { '^sayso/testing$': resolve('testing/index.ts') },
    transform: { '\\.ts$': [require.resolve('@swc/jest'), { jsc: { target: 'es2022' } }] },
  };
  const args = [require.resolve('jest/bin/jest'), '-i', '--config', JSON.stringify(config)];
  return new Promise((done) =>
    execFile(process.execPath, args, { cwd: project.folder, env: {} }, (error, _, output) =>
      done({ passed: !error, output }),
    ),
  );
}

test('an exported test passes, fails once its expectation is edited, and passes once the config is mended', async () => {
  await project.configure({ agent: { proseRouting: 'locus' } });
  writeFileSync(file('package.json'), '{}');
  const host = await project.run();
  project.replies.push('>>>#ops The deploy is done.');
  await project.room.mention('general', 'Tell ops, please.', { messageId: 'asked' });
  await host.until(() => host.stdout.includes('agent:idle'));
  expect(await project.sayso('export --as-test asked')).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^Wrote a test of 3 events to incident.test.js.*\nIt passes as it stands/),
    stderr: '',
  });
  host.child.kill('SIGTERM');
  await host.closed;
  const used = () => [project.room.connections, project.requests.length];
  const before = used();
  expect(await runJest()).toMatchObject({ passed: true, output: expect.stringContaining('1 passed') });

  const written = readFileSync(file('incident.test.js'), 'utf8');
  const recorded = '{ to: "chat/general", text: ">>>#ops The deploy is done." }';
  expect(written).toContain(`expect(posted).toEqual([${recorded}]);`);
  writeFileSync(file('incident.test.js'), written.replace(recorded, '{ to: "chat/ops", text: "The deploy is done." }'));
  expect(await runJest()).toMatchObject({ passed: false, output: expect.stringContaining('"to": "chat/general"') });

  await project.configure({ agent: { proseRouting: 'hybrid', forks: false, apologies: false } });
  expect(await runJest()).toMatchObject({ passed: true, output: expect.stringContaining('1 passed') });
  expect(used()).toEqual(before);

  expect(await project.sayso('export --as-test asked')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('incident.test.js exists'),
  });
  expect(await project.sayso('export --as-test asked --redact -o masked.test.ts')).toMatchObject({
    status: 0,
    stderr: expect.stringContaining('The test fails as it stands'),
  });
  const masked = readFileSync(file('masked.test.ts'), 'utf8');
  expect(masked).toContain('const incident: Incident');
  expect(masked).not.toMatch(/deploy|ops|general|noor|asked/i);
});

test('a missing or unfit --out is a usage error, and an unknown id writes nothing', async () => {
  await project.configure();
  expect(await project.sayso('export')).toMatchObject({ status: 2, stderr: expect.stringContaining('--out') });
  expect(await project.sayso('export --as-test m1 -o log.jsonl')).toMatchObject({ status: 2 });
  expect(await project.sayso('export --as-test m1')).toMatchObject({ status: 1 });
  expect(existsSync(file('incident.test.js'))).toBe(false);
});
