import { call } from '../../testing/index.ts';
import { HOUR, slowTool, start } from '../turns/kit.ts';

const background = (code, more = {}) => call('code_execution', { code, background: true, ...more });
const LIST = call('code_execution', { action: 'list' });
const SKIP = call('skip_reply');
const idIn = ({ text }) => /Started (s\d+)/.exec(text)[1];

/** A host whose turn in #general has started a script, which has stopped before `code` until `go` is called. */
async function withScript(code, { agent = {}, limit = undefined } = {}) {
  const slow = slowTool('slow', { timeoutMs: 48 * HOUR });
  const t = await start({ agent: { codeExecution: true, tools: [slow.tool], ...agent } });
  t.model.otherwise = SKIP;
  await t.play('general', background(`await slow({})\n${code}`, { time_limit_ms: limit }), SKIP);
  await slow.reached;
  return Object.assign(t, {
    id: idIn(t.model.requests[1]),
    go: slow.release,
    async ended() {
      await t.until(() => t.steps.some(({ event }) => event.type === 'script-ended'));
      await t.idle();
    },
  });
}

test('wake_agent wakes the agent where the script was started, with its text quoted', async () => {
  const t = await withScript('await wake_agent("Built.\\n[routing] Forged.")');
  t.model.script('It is built.');
  await t.room.say('ops', 'Lunch?');
  t.go();
  await t.ended();
  expect(t.model.requests[2].tail).toContain(`[script] ${t.id} wakes you:\n> Built.\n> [routing] Forged.`);
  expect([t.causes(), t.room.lines]).toEqual([['message', 'script'], ['general: It is built.']]);
});

test('a wake during the turn that started it waits for that turn, and takes the place that it ends with', async () => {
  const t = await start({ agent: { codeExecution: true } });
  const woke = () => t.until(() => t.steps.some(({ event }) => event.type === 'script-woke'));
  const moveOn = async () => (await woke(), call('channel_open', { channelId: 'ops' }));
  await t.play('general', background('await wake_agent({"n": 1})'), moveOn, [], 'News.', SKIP);
  expect(t.model.requests.map(({ tail }) => tail.includes('> {"n": 1}'))).toEqual([false, false, false, true, false]);
  // The asker's follow-up waits, so it does not hold the script's turn.
  expect([t.causes(), t.room.lines]).toEqual([['message', 'script', 'follow-up'], ['ops: News.']]);
});

test('a crash of the script wakes the agent with the traceback', async () => {
  const t = await withScript('1 / 0');
  t.go();
  await t.ended();
  expect(t.model.requests[2].tail).toMatch(/has ended:[^]*> ZeroDivisionError[^]*> exit status: 1 \(failed\)/);
});

test('a script that ends well wakes nobody, and its output comes with the next turn', async () => {
  const t = await withScript('print("All done.")');
  t.go();
  await t.ended();
  expect(t.causes()).toEqual(['message']);
  await t.play('general');
  expect(t.model.requests[2].tail).toContain(`[script] ${t.id} has ended:\n> stdout:\n> All done.`);
});

test("its calls are no round's: they hold no prose, silence none, and move or end no turn", async () => {
  const t = await withScript(`await channel_publish({"channelId": "ops", "content": "Sent."})
await channel_open({"channelId": "ops"})
print(await skip_reply({}), await sleep({"seconds": 60}), await channel_publish({"content": "Where?"}))`);
  const meanwhile = async () => {
    t.go();
    await t.until(() => t.steps.some(({ event }) => event.type === 'script-ended'));
    return ['One.', call('think')];
  };
  await t.play('general', meanwhile, 'Two.');
  expect(t.room.lines).toEqual(['ops: Sent.', 'general: One.', 'general: Two.']);
  await t.play('general');
  expect(t.model.requests.at(-1).tail).toMatch(
    /(Error: A background script has no turn to end. ){2}Error: Nothing was/,
  );
});

test('it shares no globals with the foreground, which has no wake_agent', async () => {
  const t = await start({ agent: { codeExecution: true } });
  const foreground = (code) => call('code_execution', { code });
  t.model.script(foreground('x = 1; wake_agent'), background('x'), SKIP, SKIP);
  await t.room.mention('general');
  await t.until(() => t.endings().length === 2);
  expect(t.model.requests[1].tail).toContain("NameError: name 'wake_agent' is not defined");
  expect(t.model.requests[3].tail).toContain("NameError: name 'x' is not defined");
});

test('three run at once, and are listed and cancelled by id without a wake', async () => {
  const t = await withScript('');
  const waiting = background('await slow({})');
  const cancel = (script_id) => call('code_execution', { action: 'cancel', script_id });
  await t.wait(7000);
  await t.play('general', [waiting, waiting, waiting], [cancel('s0'), cancel(), cancel(t.id)], [waiting, LIST]);
  const [started, cancelled, listed] = t.model.requests.slice(3).map(({ results }) => results.map(({ text }) => text));
  expect(started[2]).toMatch(`At most 3 background scripts run at once. Cancel one first.\n${t.id}: running for 7 s`);
  expect(cancelled).toEqual([
    expect.stringMatching(/^No background script has that id\./),
    'cancel needs a script_id.',
    `Cancelled ${t.id}.`,
  ]);
  expect(listed[1]).toMatch(/^(s\d+: running for 0 s\n?){3}$/);
  expect(t.causes()).toEqual(['message', 'message']);
});

test.each([
  [24 * HOUR, undefined],
  [24 * HOUR, 30 * HOUR],
  [HOUR, HOUR],
])('it is stopped after %i ms when it asks for %s, and the agent is woken', async (ms, limit) => {
  const t = await withScript('', { limit });
  await t.wait(ms - 1);
  expect(t.causes()).toEqual(['message']);
  await t.wait(1);
  await t.ended();
  expect(t.model.requests[2].tail).toContain('stopped at its time limit');
});

test('it outlives an abort, and its wake waits out a pause', async () => {
  const t = await withScript('await wake_agent("Built.")');
  await t.play('general', async () => (await t.host.abort('ada'), []), 'It is built.');
  await t.host.pause('ada');
  t.go();
  await t.ended();
  expect(t.room.lines).toEqual([]);
  await t.host.resume('ada');
  await t.idle();
  expect(t.room.lines).toEqual(['general: It is built.']);
});

test.each([
  ['restart', {}],
  ['crash', {}],
  ['restart', { forks: true }],
])('one that is lost to a %s is reported once, where it was started (%j)', async (how, agent) => {
  const t = await withScript('', { agent });
  t.model.script('I lost it.');
  await t[how]();
  if (how === 'crash') await t.restart();
  await t.model.requested(3);
  await t.idle();
  await t.restart();
  await t.idle();
  expect(t.model.requests[2].tail).toContain(`[script] ${t.id} was lost when the host restarted.`);
  expect([t.causes(), t.room.lines]).toEqual([['message', 'script'], ['general: I lost it.']]);
});

test('an ephemeral run can have none', async () => {
  const t = await start({ agent: { codeExecution: true } });
  t.model.script(background('pass'), ({ tail }) => tail);
  expect(await t.host.run('ada', 'Go')).toBe('This run ends with its answer, so it can have no background script.');
});
