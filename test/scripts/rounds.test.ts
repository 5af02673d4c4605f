import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { call } from '../../testing/index.ts';
import { MINUTE, read, slowTool, start } from '../turns/kit.ts';

const python = (code, more = {}) => call('code_execution', { code, ...more });
const OK = 'exit status: 0 (finished)';
const SEND = 'await chat__send_message({"channelId": "ops", "content": "Sent."})';

/** A host whose scripts can stop at `await slow({})` until the test lets them go on. */
async function withScripts(agent = {}) {
  const slow = slowTool();
  const t = await start({ agent: { codeExecution: true, tools: [slow.tool], ...agent } });
  // An empty response would earn a follow-up.
  t.model.otherwise = call('skip_reply');
  return Object.assign(t, {
    slow,
    /** Runs each script in a round of its own, and gives what the model reads of them. */
    async run(...scripts) {
      const from = t.model.requests.length + 1;
      await t.play('general', ...scripts.map((code) => python(code)));
      return t.model.requests.slice(from).map(({ results }) => results[0].text);
    },
    /** Starts a turn, and waits until its script has stopped and nothing else moves. */
    async reach(...rounds) {
      t.model.script(...rounds);
      await t.room.mention('general');
      await slow.reached;
      await t.clock.advance(0);
    },
    async finish() {
      slow.release();
      await t.idle();
    },
  });
}

describe('the tool', () => {
  test('is off by default', async () => {
    const t = await start();
    await t.play('general', python('print(1)'));
    expect(t.model.requests[0].tools).not.toContain('code_execution');
    expect(t.model.requests[1].tail).toBe('code_execution was not run. There is no such tool.');
  });

  test('keeps globals, calls tools by both names, and reports both streams and the status', async () => {
    const t = await withScripts();
    expect(
      await t.run(
        'page = await chat__read({})',
        'print(page, await tools["chat--read"]({}))',
        'import sys; print("oh", file=sys.stderr); sys.exit(3)',
        'print(page)',
      ),
    ).toEqual([
      OK,
      `stdout:\nthe page the page\n\n${OK}`,
      'stderr:\noh\n\nexit status: 3 (failed)',
      `stdout:\nthe page\n\n${OK}`,
    ]);
  });

  test('gives a script the allowed tools only, never itself, and an error as a string', async () => {
    const t = await withScripts({ allowedTools: ['code_execution', 'chat--send_message'] });
    const [names, error] = await t.run('print(sorted(tools))', 'print(await chat__send_message({"channelId": "ops"}))');
    expect(names).toContain("['chat--send_message', 'skip_reply', 'think']");
    expect(error).toContain('Error: The message is empty.');
  });

  test("runs a round's scripts one after another, and each agent's in its own interpreter", async () => {
    const t = await withScripts({ forks: true });
    await t.reach([python('await slow({}); x = 1'), python('print(x)')]);
    await t.finish();
    await t.play('ops', python('print(x)'));
    expect(t.model.requests[1].results[1].text).toBe(`stdout:\n1\n\n${OK}`);
    expect(t.model.requests[3].tail).toContain("NameError: name 'x' is not defined");
  });

  test.each([
    [5000, undefined],
    [2000, 2000],
    [5000, 9000],
  ])('stops a script after %i ms when it asks for %s, and keeps the globals', async (ms, time_limit_ms) => {
    const t = await withScripts({ codeExecution: { timeLimitMs: 5000 } });
    await t.reach(python('x = 1; await slow({})', { time_limit_ms }), python('print(x)'));
    await t.wait(ms);
    expect(t.model.requests[1].tail).toContain('exit status: none (stopped at its time limit)');
    expect(t.model.requests[2].tail).toContain('stdout:\n1');
  });

  test('reclaims the interpreter 300 s after its last script', async () => {
    const t = await withScripts();
    await t.run('x = 1');
    for (let n = 0; n < 2; n++) {
      await t.wait(5 * MINUTE - 1);
      expect(await t.run('x')).toEqual([OK]);
    }
    await t.wait(5 * MINUTE);
    expect(await t.run('x')).toEqual([expect.stringContaining('NameError')]);
  });

  test('says when the interpreter has died, and the next script runs', async () => {
    const t = await withScripts();
    const [died, next] = await t.run('import os; os._exit(7)', 'pass');
    expect(died).toContain('exit status: 7 (the interpreter died; its globals are gone)');
    expect(next).toBe(OK);
  });

  test('an abort interrupts a script, and its result lists what it had called', async () => {
    const t = await withScripts();
    await t.reach(python('x = 1; await slow({}); x = 2'));
    await t.host.abort('ada');
    expect(await t.run('print(x)')).toEqual([`stdout:\n1\n\n${OK}`]);
    expect(t.model.requests[1].results[0].text).toMatch(/outcome unknown.* The script had called: slow\.$/);
  });

  test('says when there is no Python', async () => {
    const t = await withScripts({ codeExecution: { python: '/nonexistent/python3' } });
    expect(await t.run('pass')).toEqual([expect.stringMatching(/"\/nonexistent\/python3"[^]*could not be started/)]);
  });
});

describe('inner calls', () => {
  test('skip_reply keeps the round private, and ends the turn once the script has returned', async () => {
    const t = await withScripts();
    await t.reach(['SECRET', python('await skip_reply({"wake_in_seconds": 5}); await slow({})')], 'Later.');
    expect(t.endings()).toEqual([]);
    await t.finish();
    expect([t.endings(), t.room.lines, await t.drafts()]).toEqual([['skipped'], [], []]);
    await t.wait(5000);
    expect(t.room.lines).toEqual(['general: Later.']);
  });

  test.each([
    ['a send', {}, SEND, ['ops: Sent.'], ['One.', 'Two.']],
    ['a send that fails', {}, 'await chat__send_message({"channelId": "x"})', ['general: Two.'], ['One.']],
    ['a send that is not reached', {}, `if False: ${SEND}`, ['general: One.', 'general: Two.'], []],
    ['a send and skip_reply', {}, `${SEND}; await skip_reply({})`, ['ops: Sent.'], []],
    [
      'think under the private policy',
      { sameRoundThinkTextPolicy: 'private' },
      'await think({})',
      ['general: Two.'],
      [],
    ],
    ['skip_reply, not allowed', { allowedTools: ['code_execution'] }, 'await skip_reply({})', ['general: Two.'], []],
    ['sleep', {}, 'await sleep({"seconds": 5, "message": "Zzz."})', ['general: One.', 'general: Zzz.'], []],
    ['skip_reply before a crash', {}, 'await skip_reply({}); 1 / 0', [], []],
    ['channel_open', {}, 'await channel_open({"channelId": "ops"})', ['general: One.', 'ops: Two.'], []],
  ])('%s counts as a direct call does', async (_, agent, code, lines, drafts) => {
    const t = await withScripts(agent);
    await t.play('general', ['One.', python(code)], 'Two.');
    expect(t.room.lines).toEqual(lines);
    expect(await t.drafts()).toEqual(drafts.map((text) => `explicit-send: ${text}`));
  });

  test('are on disk before they leave, so a crash keeps their silence and lists them', async () => {
    const t = await withScripts();
    await t.reach(python(`${SEND}\nfor _ in "ab": await chat__read({})\nawait slow({})`), 'I sent it.');
    await t.crash();
    await t.restart();
    await t.model.requested(2);
    await t.idle();
    expect(t.model.requests[1].tail).toMatch(
      /outcome unknown.*had called: chat--send_message, chat--read \(2×\), slow\./,
    );
    expect([t.room.lines, await t.drafts()]).toEqual([['ops: Sent.'], ['explicit-send: I sent it.']]);
  });

  test('a send that the gate could not see is refused once the prose has gone', async () => {
    const t = await withScripts();
    const folder = await mkdtemp(join(tmpdir(), 'sayso-'));
    await writeFile(
      join(folder, 'helper.py'),
      'import sys\ndef post(text): return sys._getframe(1).f_globals["channel_publish"]({"content": text})',
    );
    const code = `import sys; sys.path.append(${JSON.stringify(folder)}); import helper; print(await helper.post("Hi"))`;
    await t.play('general', ['One.', python(code)], 'Two.');
    await rm(folder, { recursive: true });
    expect(t.model.requests[1].tail).toContain("was not run. This round's text has already been posted");
    expect(t.room.lines).toEqual(['general: One.', 'general: Two.']);
  });
});

describe('the gate', () => {
  test.each([
    ['goes', 'only reads', {}, 'await chat__read({})  # skip_reply'],
    ['waits', 'names skip_reply', {}, 'if False: await skip_reply({})'],
    ['waits', 'names a send', {}, `if False: ${SEND}`],
    ['waits', 'names channel_publish', {}, 'if False: await channel_publish({})'],
    ['waits', 'names drafts', {}, 'if False: await drafts({})'],
    ['goes', 'names think', {}, 'if False: await think({})'],
    ['waits', 'names a private think', { sameRoundThinkTextPolicy: 'private' }, 'if False: await think({})'],
    ['waits', 'names a send in hybrid mode', { proseRouting: 'hybrid' }, `if False: ${SEND}`],
    ['goes', 'names a send in explicit mode', { proseRouting: 'explicit' }, `if False: ${SEND}`],
    ['waits', 'names skip_reply in explicit mode', { proseRouting: 'explicit' }, 'if False: await skip_reply({})'],
  ])('prose %s beside a script that %s', async (verdict, _, agent, code) => {
    const t = await withScripts(agent);
    const marker = { hybrid: '>>>#general ', explicit: '>>#general ' }[agent.proseRouting] ?? '';
    await t.reach([`${marker}Working.`, python(`await slow({})\n${code}`)]);
    expect(t.room.lines).toEqual(verdict === 'waits' ? [] : ['general: Working.']);
    await t.finish();
    expect(t.room.lines).toEqual(['general: Working.']);
  });

  test('disabled mode never waits', async () => {
    const t = await withScripts({ proseRouting: 'disabled' });
    await t.reach(['Working.', python('await slow({}); await skip_reply({})')]);
    expect(t.traced('prose:withheld')).toMatchObject([{ cause: 'disabled' }]);
  });

  test('a waiting round waits for all its scripts', async () => {
    const t = await withScripts();
    await t.reach(['SECRET', python('hush = skip_reply'), python('await slow({}); await hush({})')]);
    await t.finish();
    expect([t.room.lines, t.endings()]).toEqual([[], ['skipped']]);
  });

  test('it waits for no other tool', async () => {
    const t = await withScripts();
    await t.reach(['Working.', t.slow.call, python('if False: await skip_reply({})')]);
    await t.room.until(() => t.room.posts.length);
    expect([t.room.lines, t.model.requests.length]).toEqual([['general: Working.'], 1]);
  });

  test('it holds no place in the queue', async () => {
    const t = await withScripts({ proseRouting: 'explicit' });
    const code = 'await channel_publish({"channelId": "ops", "content": "First."})\nif False: await skip_reply({})';
    await t.play('general', ['>>#ops Second.', python(code)]);
    expect(t.room.lines).toEqual(['ops: First.', 'ops: Second.']);
  });

  test('its words go where the route stood when it ended', async () => {
    const t = await withScripts();
    await t.play('general', ['One.', python('await channel_open({"channelId": "ops"}); x = skip_reply')], 'Two.');
    expect(t.room.lines).toEqual(['general: One.', 'ops: Two.']);
  });

  test.each([
    ['an abort', (t) => t.host.abort('ada')],
    ['a stop', (t) => t.restart()],
    ['a crash', (t) => t.crash().then(() => t.restart())],
  ])('after %s it is withheld: not posted, not drafted, and in the receipt', async (_, interrupt) => {
    const t = await withScripts();
    await t.reach(['SECRET', python('await slow({}); await skip_reply({})')]);
    await interrupt(t);
    await t.until(() => t.endings().length);
    await t.finish();
    await t.play('general');
    expect([t.room.lines, await t.drafts()]).toEqual([[], []]);
    expect(t.model.requests.at(-1).tail).toContain('Your earlier text: withheld, as its round was interrupted.');
  });

  test("an aborted script's result does not settle a later round that reuses its call id", async () => {
    const later = slowTool('later');
    const first = slowTool();
    const t = await withScripts({ tools: [first.tool, later.tool] });
    const script = (code) => call('code_execution', { code }, 'same');
    t.model.script(script('await slow({})'), ['SECRET', script('await later({}); await skip_reply({})')], read);
    await t.room.mention('general');
    await first.reached;
    await t.room.mention('general');
    await t.host.abort('ada');
    await later.reached;
    later.release();
    await t.idle();
    expect([t.room.lines, t.endings()]).toEqual([[], ['aborted', 'skipped']]);
  });
});

describe('the mark', () => {
  const ALIAS = 'hush = skip_reply';

  test.each([
    ['waits', 'an alias', ALIAS],
    ['waits', 'an alias in a script that then failed', `${ALIAS}; 1 / 0`],
    ['waits', 'an alias, and then a script that did not compile', ALIAS, (t) => t.run('def')],
    ['goes', 'a call that is awaited on the spot', 'if False: await skip_reply({})'],
    ['goes', 'an alias in a script that did not compile', `${ALIAS}\ndef`],
    ['goes', 'an alias, and a reclaim', ALIAS, (t) => t.wait(5 * MINUTE)],
    ['goes', 'an alias, and a restart', ALIAS, (t) => t.restart()],
    ['goes', "an alias, and the interpreter's death", ALIAS, (t) => t.run('import os; os._exit(1)')],
  ])('prose beside a harmless script %s after %s', async (verdict, _, code, then = () => {}) => {
    const t = await withScripts();
    await t.run(code);
    await then(t);
    await t.reach(['Working.', python('await slow({})')]);
    expect(t.room.lines).toEqual(verdict === 'waits' ? [] : ['general: Working.']);
  });
});
