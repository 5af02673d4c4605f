import { KEYS, Project } from '../cli/project.ts';

jest.setTimeout(120_000);

let project;
beforeEach(() => (project = new Project()));
afterEach(() => project.dispose());

const said = async (line) => (await project.sayso(line)).stdout;

test('a first run says how to let yourself in, and allow works on a running and a stopped host', async () => {
  const { room, replies } = project;
  await project.configure();
  const host = await project.run('run');
  await host.until(() => host.stdout.includes('Nobody on chat has been let in yet'));
  await room.say('dm-noor', 'Hello?');
  await host.until(() => host.stdout.includes('To let them in: sayso allow chat/noor'));
  replies.push('Welcome.', 'Welcome back.');
  expect(await said('allow chat/noor')).toContain('reads their 1 message now');
  await room.until(() => room.lines.includes('dm-noor: Welcome.'));

  expect(await said('disallow chat/noor')).toContain('a stranger again');
  await room.say('dm-noor', 'Still there?');
  host.child.kill('SIGTERM');
  await host.closed;
  expect(await said('allow')).toMatch(/Stranger chat\/noor \("Noor"\): 1 message.*\nKnown: nobody/);
  expect(await said('allow chat/noor')).toContain('when the host starts');
  expect(await said('export --out log.jsonl --agent @noor')).toMatch(/1 agent/);
  await project.run();
  await room.until(() => room.lines.includes('dm-noor: Welcome back.'));
});

test('doctor says that a resident shares its history', async () => {
  await project.configure({ agent: { forks: false } });
  const { status, stdout } = await project.sayso('doctor', KEYS);
  expect([status, stdout]).toEqual([0, expect.stringContaining('shared by direct messages and channels')]);
});
