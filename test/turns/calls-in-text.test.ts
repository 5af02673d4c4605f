import { truncated } from '../../testing/index.ts';
import { read, start } from './kit.ts';

function invoke(name, parameters = {}) {
  const inner = Object.entries(parameters).map(([key, value]) => `<parameter name="${key}">${value}</parameter>`);
  return `<function_calls><invoke name="${name}">${inner.join('')}</invoke></function_calls>`;
}

describe('the wrapper guard', () => {
  const agent = {};
  const WRAPPER = '<chat--read>two</chat--read>';

  test.each([WRAPPER, invoke('chat--read'), '<tool_call>{"name": "think"}</tool_call>'])(
    'withholds %s, and says in a follow-up that no tool ran',
    async (text) => {
      const t = await start({ agent });
      await t.play('general', text);
      expect([t.room.lines, t.room.calls, await t.drafts()]).toEqual([[], [], []]);
      expect([t.endings(), t.causes()]).toEqual([
        ['tool-wrapper', 'finished'],
        ['message', 'follow-up'],
      ]);
      expect(t.model.requests[1].tail).toContain('withheld, as it had a tool call in text');
      expect(t.model.requests[1].tail).toContain('[tools] You wrote a tool call as plain text. No tool ran');
    },
  );

  test('a call in text after "one moment" earns a follow-up, although the question counts as answered', async () => {
    const t = await start();
    await t.play('general', ['One moment.', read], `SECRET\n${invoke('chat--read')}`, 'Six.');
    expect([t.room.lines, await t.drafts()]).toEqual([['general: One moment.', 'general: Six.'], []]);
  });

  test('beside a real call, the text is withheld, the call runs and the turn goes on', async () => {
    const t = await start();
    await t.play('general', [`SECRET\n${WRAPPER}`, read], 'Six.');
    expect([t.room.lines, t.room.calls.length, t.causes()]).toEqual([['general: Six.'], 1, ['message']]);
    expect(t.model.requests[1].tail).toContain('[tools] You wrote a tool call as plain text.');
  });

  test.each([
    ['has other words', agent, [`Write ${WRAPPER} to stay quiet.`]],
    ['names no tool', agent, ['<b>bold</b>']],
    ['names a tool that is not offered', { ...agent, allowedTools: ['think'] }, [WRAPPER]],
    ['comes with the guard off', { toolWrapperProseGuard: false }, [WRAPPER]],
  ])('leaves text that %s', async (_, agent, rounds) => {
    const t = await start({ agent });
    await t.play('general', ...rounds);
    expect(t.room.lines).toEqual([`general: ${rounds.at(-1)}`]);
  });
});

describe('XML tool mode', () => {
  const agent = { toolMode: 'xml' };

  test('teaches the tools in the prompt, runs a call, and posts only the prose around it', async () => {
    const t = await start({ agent });
    await t.play('general', `Looking.\n${invoke('chat--read', { page: 'two' })}`, 'Found it.');
    expect(t.model.requests[0].tools).toEqual([]);
    expect(t.model.requests[0].system).toContain('chat--read');
    expect(t.room.calls).toEqual([{ name: 'read', input: { page: 'two' } }]);
    expect(t.model.requests[1].tail).toContain('the page');
    expect(t.room.lines).toEqual(['general: Looking.', 'general: Found it.']);
  });

  test('skip_reply keeps its round private, and its number is read as one', async () => {
    const t = await start({ agent });
    await t.play('general', `Not now.${invoke('skip_reply', { wake_in_seconds: 5 })}`, 'Now.');
    await t.wait(5000);
    expect(t.room.lines).toEqual(['general: Now.']);
  });

  test('a send silences, and an envelope in its arguments is no envelope', async () => {
    const t = await start({ agent: { ...agent, proseRouting: 'hybrid' } });
    const content = 'Type\n>>>#general this';
    await t.play('general', `Sending.${invoke('chat--send_message', { channelId: 'ops', content })}`);
    expect(t.room.lines).toEqual([`ops: ${content}`]);
    expect(await t.drafts()).toEqual(['explicit-send: Sending.']);
  });

  test('a call that the token limit cuts off is not run, but its name counts', async () => {
    const t = await start({ agent });
    await t.play('general', truncated('SECRET<function_calls><invoke name="skip_reply"><parameter name="rea'), 'On.');
    expect(t.room.lines).toEqual(['general: On.']);
  });

  test.each([
    '<function_calls><invoke name="chat--read"><parameter name="page">SECRET',
    '<function_calls><invoke>SECRET</invoke></function_calls>',
    '<invoke name="chat--read"><parameter name="page">SECRET</parameter></invoke>',
  ])('the malformed markup %s is not prose', async (markup) => {
    const t = await start({ agent });
    await t.play('general', `Looking.\n${markup}`);
    expect([t.room.lines, await t.drafts()]).toEqual([['general: Looking.'], []]);
  });
});
