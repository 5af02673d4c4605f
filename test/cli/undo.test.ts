import { Project } from './project.ts';

jest.setTimeout(120_000);

let project;
beforeEach(() => (project = new Project()));
afterEach(() => project.dispose());

const said = async (line) => (await project.sayso(line)).stdout;

test('turns, undo and checkout work on a running and on a stopped host', async () => {
  const { room, replies } = project;
  await project.configure();
  const host = await project.run();
  replies.push('Teal.');
  await room.mention('general', 'Which colour?');
  await room.until(() => room.lines.length === 1);
  const [{ id }] = JSON.parse(await said('turns #general --json'));
  expect(await said('undo #general')).toContain(`To go back, check out ${id}.`);
  host.child.kill('SIGTERM');
  await host.closed;
  expect(await said('turns #general')).toMatch(/abandoned +Which colour\?/);
  expect(await project.sayso('undo #general 2')).toMatchObject({ status: 1, stderr: expect.stringMatching(/no turn/) });
  expect(await said(`checkout #general ${id}`)).toContain(`goes on from the end of turn ${id}.`);
  expect(JSON.parse(await said('turns #general --json'))).toMatchObject([{ id, state: 'head' }]);
});
