import { describeMessage, why } from '../../index.ts';
import { call, httpError, Room } from '../../testing/index.ts';
import { MINUTE, spy, start } from './kit.ts';

const DEPLOY = call('deploy');
const IMPOSTOR = { author: { id: 'mallory', name: 'Noor' } };
const toolRules = [{ tools: ['dep*'], onlyFor: ['chat/noor'] }];

async function withTool(agent = {}) {
  const deploy = spy();
  return Object.assign(await start({ agent: { tools: [deploy.tool], ...agent } }), { deploy });
}

test('two accounts with one name differ to the model, to tools and in why', async () => {
  const t = await withTool();
  t.model.script(DEPLOY, 'Deployed.', DEPLOY, 'Deployed.');
  await t.mention('general');
  const { messageId } = await t.mention('general', 'Me', IMPOSTOR);
  expect(t.model.requests[2].text).toMatch(/by "Noor" \(chat\/noor\)[^]*by "Noor" \(chat\/mallory\)/);
  expect(t.deploy.people()).toEqual([['chat/noor'], ['chat/mallory']]);
  expect(t.deploy.calls.map(({ callId }) => callId)).toEqual(t.traced('tool:started').map(({ callId }) => callId));
  expect(t.deploy.calls[0].callId).not.toBe(t.deploy.calls[1].callId);
  expect(describeMessage((await why(t.host, messageId))[0])).toMatch(/By +chat\/mallory/);
});

describe('the people of a turn', () => {
  test('gain whoever addresses it meanwhile, and not those who only chat', async () => {
    const t = await withTool();
    await t.say('general', 'Chatter', { author: 'Kim' });
    const interrupted = async () => {
      await t.room.mention('general', 'Me too', { author: 'Tam' });
      await t.room.say('general', 'Chatter', { author: 'Kim' });
      return DEPLOY;
    };
    t.model.script(interrupted, DEPLOY);
    await t.mention('general');
    expect(t.deploy.people()).toEqual([['chat/noor'], ['chat/noor', 'chat/tam']]);
  });

  test.each([
    ['a self-wake', call('skip_reply', { wake_in_seconds: 60 })],
    ['a re-arm', httpError(500)],
  ])('pass to %s, across a restart', async (_, round) => {
    const t = await withTool({ retry: { attempts: 0 } });
    t.model.script(round, DEPLOY);
    await t.mention('general');
    await t.restart();
    await t.pass(2 * MINUTE);
    expect(t.deploy.people()).toEqual([['chat/noor']]);
  });

  test('pass to a background script, and to the turn that it wakes', async () => {
    const t = await withTool({ codeExecution: true });
    const code = 'await deploy({})\nawait wake_agent("Built")';
    t.model.script(call('code_execution', { code, background: true }), [], DEPLOY);
    await t.room.mention('general');
    await t.until(() => t.deploy.calls.length === 2);
    expect(t.deploy.people()).toEqual([['chat/noor'], ['chat/noor']]);
  });

  test('are the operator on a local surface, and nobody after a heartbeat', async () => {
    const t = await withTool();
    t.model.script(DEPLOY, [], DEPLOY, [], DEPLOY);
    await t.host.ask('ada', 'Go');
    await t.host.run('ada', 'Go');
    await t.room.heartbeat();
    await t.idle();
    expect(t.deploy.people()).toEqual([['operator'], ['operator'], []]);
  });
});

describe('onlyFor', () => {
  test('runs a tool for a listed person and the operator', async () => {
    const t = await withTool({ toolRules });
    t.model.script(DEPLOY, [], DEPLOY);
    await t.mention('general');
    await t.host.ask('ada', 'Go');
    expect(t.deploy.calls).toHaveLength(2);
  });

  test.each([
    ['someone with the same name', ({ room }) => room.mention('general', 'Go', IMPOSTOR)],
    ['nobody', ({ room }) => room.heartbeat()],
    [
      'a listed person together with another',
      ({ room }) =>
        room.batch(...['Noor', 'Tam'].map((author) => room.message('ops', 'Go', { author, addressed: true }))),
    ],
  ])('refuses it in a turn that answers %s', async (_, wake) => {
    const t = await withTool({ toolRules });
    t.model.script(DEPLOY);
    await wake(t);
    await t.idle();
    expect(t.model.requests[1].results).toMatchObject([
      { isError: true, text: expect.stringContaining('certain people') },
    ]);
    expect(t.deploy.calls).toEqual([]);
  });

  test.each([false, true])('holds in a script (background: %s)', async (background) => {
    const done = spy('done');
    const deploy = spy();
    const t = await start({ agent: { tools: [deploy.tool, done.tool], toolRules, codeExecution: true } });
    const code = 'try:\n  await deploy({})\nfinally:\n  await done({})';
    for (const [n, author] of ['Tam', 'Noor'].entries()) {
      t.model.script(call('code_execution', { code, background }));
      await t.room.mention(n ? 'ops' : 'general', 'Go', { author });
      await t.until(() => done.calls.length > n);
      await t.idle();
    }
    expect(deploy.people()).toEqual([['chat/noor']]);
  });

  test("holds for a server's tool, and a rule that names no tool is a finding", async () => {
    const rules = [{ tools: ['chat--send_message', 'send_mesage'], onlyFor: ['chat/noor'] }];
    const t = await start({ agent: { forks: false, toolRules: rules } });
    t.model.script(call('chat--send_message', { channelId: 'ops', content: 'Hi' }));
    await t.mention('general', 'Go', IMPOSTOR);
    expect(t.room.calls).toEqual([]);
    expect(await t.host.findings()).toMatchObject([{ problem: expect.stringContaining('"send_mesage"') }]);
  });
});

test.each(['tam', 'chat/tam', 't*'])('a wake rule matches the author %s by id, and not by name', async (author) => {
  const t = await start({ agent: { wake: [{ match: { author }, behavior: 'wake' }] } });
  await t.say('general', 'One', { author: { id: 'kim', name: 'tam' } });
  expect(t.model.requests).toHaveLength(0);
  await t.say('general', 'Two', { author: 'Tam' });
  expect(t.model.requests).toHaveLength(1);
});

test.each([
  [[], [false, true, false]],
  [['contextHooks.*'], [false, true, false]],
  [['contextHooks.beforeInference.observeAll'], [true, true, true]],
])("a hook with allow %j sees other servers' and the console's text only with observeAll", async (allow, sees) => {
  const hook = new Room({ manifest: { contextHooks: { beforeInference: true } } });
  const t = await start({ mcpServers: { notes: { connect: hook.connect, allow } } });
  await t.mention('general', 'Text');
  await hook.mention('general', 'Text');
  await t.idle();
  await t.host.ask('ada', 'Text');
  expect(hook.sent('context/beforeInference').map((sent) => JSON.stringify(sent).includes('Text'))).toEqual(sees);
});
