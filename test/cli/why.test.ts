import { Project } from './project.ts';

jest.setTimeout(120_000);

let project;
beforeEach(() => (project = new Project()));
afterEach(() => project.dispose());

const said = async (line) => (await project.sayso(line)).stdout;

test('why takes a search as well as an id, on a running and on a stopped host', async () => {
  const { room, replies } = project;
  await project.configure();
  const host = await project.run();
  replies.push('The invoice is paid.');
  await room.mention('ops', 'My invoice?', { author: 'Dana', messageId: 'asked' });
  await room.until(() => room.lines.length === 1);
  expect(await said('why invoice from:dana in:ops since:yesterday')).toMatch(
    /message asked in #ops[^]*Dana: "My invoice\?"[^]*\nMessage asked reached ada/,
  );
  host.child.kill('SIGTERM');
  await host.closed;
  expect(JSON.parse(await said('why asked --json'))).toMatchObject([{ messageId: 'asked', decision: 'wake' }]);
  expect(await project.sayso('why invoice --limit 1')).toMatchObject({
    stdout: expect.stringMatching(/^\S+ post .*\n {2}ada: "The invoice is paid\."\n {2}Published to #ops.*\n$/),
    stderr: expect.stringMatching(/the newest 1\./),
  });
  expect(await project.sayso('why zebra')).toMatchObject({ status: 1, stderr: expect.stringMatching(/"zebra"/) });
});
