import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { KEYS, Project } from './project.ts';

jest.setTimeout(120_000);

let project;
beforeEach(() => (project = new Project()));
afterEach(() => project.dispose());

const json = async (line) => JSON.parse((await project.sayso(`${line} --json`)).stdout);

test('init writes a config that doctor passes, and never overwrites it', async () => {
  expect((await project.sayso('init')).status).toBe(0);
  const written = readFileSync(join(project.folder, 'sayso.json'), 'utf8');
  expect(await project.sayso('init')).toMatchObject({ status: 1, stderr: expect.stringContaining('exists already') });
  expect(readFileSync(join(project.folder, 'sayso.json'), 'utf8')).toBe(written);

  const doctor = await project.sayso('doctor', { ANTHROPIC_API_KEY: 'made-up' });
  expect(doctor).toMatchObject({ status: 0, stdout: expect.stringContaining('No problems.') });
});

test('a mistake in the command line or the config exits with 2, and names itself without a stack trace', async () => {
  await project.configure({ agent: { forkz: true } });
  expect(await project.sayso('run --json')).toEqual({
    status: 2,
    stdout: '',
    stderr: 'agents.ada.model.apiKey: the environment variable MODEL_KEY is not set\n',
  });
  expect(await project.sayso('run', KEYS)).toEqual({
    status: 2,
    stdout: '',
    stderr: 'agents.ada.forkz: unknown key\n',
  });
  for (const line of ['forget --yes', 'forget ada --person chat/noor --yes'])
    expect(await project.sayso(line)).toMatchObject({ status: 2, stderr: expect.stringContaining('only one') });
  expect(await project.sayso('forget ada')).toMatchObject({ status: 2, stderr: expect.stringContaining('--yes') });
});

test('doctor gives the config that fixes each problem, and exits with 1', async () => {
  await project.configure({ server: { deny: ['channels.publish'] }, agent: { codeExecution: { python: './absent' } } });
  const { status, stdout } = await project.sayso('doctor', KEYS);
  expect(status).toBe(1);
  expect(stdout).toMatch(/Server chat: ready, with 3 channels/);
  expect(stdout).toMatch(/PROBLEM .*channels\.publish is denied.*\n +Fix: .*"deny": \[\]/);
  expect(stdout).toMatch(/PROBLEM .*agents\.ada\.codeExecution: Could not start Python/);
  expect(stdout).not.toContain(KEYS.MODEL_KEY);
});

test('drafts and controls work with no keys, through a running host and then on its stopped store', async () => {
  const { room, replies } = project;
  await project.configure({ agent: { forks: false } });
  const host = await project.run();
  replies.push('First \x1b[2Jdraft', 'Second draft');
  await room.batch(...['general', 'ops'].map((channel) => room.message(channel, 'May I?', { addressed: true })));
  await host.until(() => host.stdout.match(/question:apologised/g)?.length === 2);

  const [second, first] = await json('drafts list');
  expect([first.text, second.text]).toEqual(['First \x1b[2Jdraft', 'Second draft']);
  expect((await project.sayso(`drafts read ${first.id}`)).stdout).toContain('First \\u001b[2Jdraft');
  room.failNextPublish('refuse');
  expect((await project.sayso(`drafts resend ${second.id} --to #ops`)).status).toBe(1);
  expect((await project.sayso('pause ada')).status).toBe(0);

  host.child.kill('SIGTERM');
  expect(await host.closed).toEqual([0, null]);
  const traces = host.stdout.trimEnd().split('\n');
  expect(traces.map((line) => JSON.parse(line).type).at(-1)).toBe('host:stopped');

  expect(await json('status')).toMatchObject({
    running: false,
    agents: [{ state: 'paused', openDrafts: 2 }],
    givenUp: [{ messageId: 'm1' }, { messageId: 'm2' }],
  });
  expect((await project.sayso(`drafts resend ${second.id} --to #general --thread t1`)).status).toBe(0);
  const sorry = 'Sorry, I could not answer that. Please ask again.';
  expect(room.lines).toEqual([`general: ${sorry}`, `ops: ${sorry}`, 'general/t1: Second draft']);
  expect(await project.sayso('nudge eve')).toMatchObject({ status: 1, stderr: expect.stringMatching(/eve.*ada/) });
});

test('run tells of posts in words, warns of what is wrong, and stops cleanly when its reader goes', async () => {
  await project.configure({ server: { deny: ['channels.tiping'] } });
  const host = await project.run('run');
  project.replies.push('Here.', 'Still here.');
  await project.room.mention('general', 'Hello?', { thread: 't1' });
  await host.until(() => host.stdout.includes('ada posted in chat / general, thread t1: Here.'));
  await host.until(() => /^Warning: .*channels\.tiping.*\n.*Fix: .*\n$/.test(host.stderr));

  const warning = host.stderr;
  host.child.stdout.destroy();
  await project.room.mention('general');
  expect(await host.closed).toEqual([0, null]);
  expect(host.stderr).toBe(warning);
});

test('a second signal ends a stop that is waiting for a receipt', async () => {
  await project.configure();
  const host = await project.run();
  const publish = project.room.holdNextPublish();
  project.replies.push('Here.');
  await project.room.mention('general');
  await publish.reached;

  // Like a finger held on Ctrl-C. The first repeats pass for npm's echo.
  const pressing = setInterval(() => host.child.kill('SIGINT'), 50);
  expect(await host.closed.finally(() => clearInterval(pressing))).toEqual([130, null]);
});

test('the demo shows a reply in its thread, a private round and a draft, and removes its store', async () => {
  const temporary = join(project.folder, 'tmp');
  mkdirSync(temporary);
  const { status, stdout, stderr } = await project.sayso('demo', { TMPDIR: temporary });
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  expect(stdout).toMatch(/scripted[^]*\[#general › deploys\] ada: Only[^]*not posted \(skip_reply\)[^]*kept as draft/);
  expect(stdout).toMatch(/watch each decision at http:\/\/127\.0\.0\.1:\d+\//);
  expect(stdout).not.toMatch(/ada: (That is the third|Yes, go ahead)/);
  expect(readdirSync(temporary).filter((name) => name.startsWith('sayso'))).toEqual([]);
});

test('the demo puts a real model in the room, and fails if its key is refused', async () => {
  const line = `demo --model openai-compatible/team/m --base-url ${await project.modelUrl()}`;
  project.replies.push('From the endpoint.');
  expect(await project.sayso(line, { OPENAI_COMPATIBLE_API_KEY: KEYS.MODEL_KEY })).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('[#general › deploys] ada: From the endpoint.'),
  });
  expect(await project.sayso(line)).toMatchObject({ status: 1, stderr: expect.stringContaining('The model failed') });
});
