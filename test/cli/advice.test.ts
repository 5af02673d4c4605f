import { Room } from '../../testing/index.ts';
import { start } from '../start.ts';
import { KEYS, Project } from './project.ts';

jest.setTimeout(120_000);

const marked = (annotations) => ({ annotations, handler: () => 'Done.' });
const tools = {
  wipe: marked({ destructiveHint: true, title: 'Marzipan' }),
  peek: marked({ destructiveHint: true, readOnlyHint: true }),
  add: marked({ destructiveHint: false }),
  odd: marked('destructive'),
  plain: () => 'Done.',
};

test('only a tool that is marked as destructive is pointed out, and the model sees no mark', async () => {
  const t = await start({ room: { tools } });
  expect(await t.host.advice()).toMatchObject([{ problem: expect.stringMatching(/destructive: chat--wipe\.$/) }]);
  expect(await t.host.findings()).toEqual([]);
  t.model.script('Hello.');
  await t.room.mention('general');
  await t.idle();
  expect(t.model.requests[0].tools).toEqual(expect.arrayContaining(['chat--wipe', 'chat--odd']));
  expect(JSON.stringify(t.model.requests[0].options)).not.toMatch(/destructive|Marzipan/);
});

test.each([
  { toolRules: [{ tools: ['chat--w*'], approvers: ['chat/noor'] }] },
  { toolRules: [{ tools: ['chat--wipe'], onlyFor: ['chat/noor'] }] },
  { allowedTools: ['chat--peek'] },
])('with %j there is no advice', async (agent) => {
  expect(await (await start({ room: { tools }, agent })).host.advice()).toEqual([]);
});

test('an agent that is given forks is said to leave its history behind, until the first of them starts', async () => {
  const t = await start({ agent: { forks: false } });
  t.model.otherwise = 'Hello.';
  await t.room.mention('general');
  await t.idle();
  expect(await t.host.advice()).toEqual([]);
  await t.restart({ agent: { forks: true } });
  expect(await t.host.advice()).toMatchObject([{ fix: expect.stringContaining('agents.ada: "forks": false') }]);
  await t.room.mention('general');
  await t.idle();
  expect(await t.host.advice()).toEqual([]);
});

test.each([
  ['was only ever asked by a program', (t) => t.host.ask('ada', 'Hi')],
  [
    'first overheard a long chat',
    async (t) => {
      for (let n = 0; n < 100; n++) await t.room.say('general', `Line ${n}.`);
      await t.room.mention('general');
    },
  ],
])('so is one that %s', async (_, talk) => {
  const t = await start({ agent: { forks: false } });
  t.model.otherwise = 'Hello.';
  await talk(t);
  await t.idle();
  await t.restart({ agent: { forks: true } });
  expect(await t.host.advice()).toMatchObject([{ fix: expect.stringContaining('"forks": false') }]);
});

test('doctor prints the advice, and neither it nor status --check fails', async () => {
  const project = Object.assign(new Project(), { room: new Room({ tools }) });
  try {
    await project.configure();
    const advised = { status: 0, stdout: expect.stringMatching(/^advice .*chat--wipe\.\n +Fix: .*toolRules/m) };
    expect(await project.sayso('doctor', KEYS)).toMatchObject(advised);
    await project.run();
    expect(await project.sayso('doctor', KEYS)).toMatchObject(advised);
    expect(await project.sayso('status --check')).toMatchObject({ status: 0 });
  } finally {
    await project.dispose();
  }
});
