import { call, cutOff, httpError } from '../../testing/index.ts';
import { all, echo, look, outline, start } from './asking-kit.ts';

describe('a stream', () => {
  test.each([false, true])('has text, calls, usage and the end, for each reader, ephemeral: %s', async (ephemeral) => {
    const t = await start({ tools: [look()] });
    t.model.script(['Looking.', call('look')], 'Found.');
    const stream = t.host.stream('ada', 'Look.', { ephemeral });
    const events = [];
    for await (const event of stream) events.push(event);
    expect(outline(events)).toEqual(['started', 'text', 'completed', 'text', 'end']);
    expect(events.filter(({ type }) => type === 'usage')).toHaveLength(2);
    expect(events.at(-1).answer).toBe('Looking.\n\nFound.');
    expect([await all(stream), t.model.requests.length]).toEqual([events, 2]);
  });

  test('marks the tokens of a round that is broken off, and of one that is kept back', async () => {
    const t = await start();
    t.model.script(cutOff('Half'), 'Whole.', ['Not for you.', call('skip_reply')]);
    const retried = all(t.host.stream('ada', 'Hello.', { tokens: true }));
    await t.model.requested(1);
    await t.clock.advance(60_000);
    expect(outline(await retried)).toEqual(['tokens', 'discard', 'tokens', 'text', 'end']);
    const skipped = await all(t.host.stream('ada', 'Hello.', { tokens: true }));
    expect(outline(skipped).filter((type) => /tokens|discard|text/.test(type))).toEqual(['tokens', 'discard']);
  });

  test('has only the events of its own turn', async () => {
    const t = await start({ forks: false });
    t.model.script(echo, echo);
    const streams = [1, 2].map((n) => all(t.host.stream('ada', `Question ${n}`, { tokens: true })));
    const written = (events) => events.flatMap(({ type, text }) => (type === 'tokens' ? text : [])).join('');
    expect((await Promise.all(streams)).map(written)).toEqual(['Answer 1.', 'Answer 2.']);
  });

  test("has no tokens of a turn that is another conversation's too", async () => {
    const t = await start({ forks: false, tools: [look(() => t.room.mention('general').then(() => 'seen'))] });
    t.model.script(call('look'), 'For the channel.');
    const events = [];
    const read = async () => {
      for await (const event of t.host.stream('ada', 'Look.', { tokens: true })) events.push(event);
    };
    await expect(read()).rejects.toMatchObject({ name: 'TurnHeld' });
    expect(outline(events)).toEqual(['started', 'completed']);
  });

  test('tells of a call that waits for approval', async () => {
    const t = await start({ tools: [look()], toolRules: [{ tools: ['look'], approvers: ['chat/ivo'] }] });
    t.model.script(call('look'), 'Asked.');
    const events = await all(t.host.stream('ada', 'Look.'));
    expect(events.find(({ type }) => type === 'approval').approval).toEqual((await t.host.approvals())[0]);
  });

  test.each(['approve', 'deny'])("has nothing of another caller's approval, on %s", async (answer) => {
    const t = await start({ forks: false, tools: [look()], toolRules: [{ tools: ['look'], approvers: ['chat/ivo'] }] });
    const meanwhile = async () => {
      await t.host[answer]((await t.host.approvals())[0].id);
      await t.until(() => t.traced('approval:ended')[0]);
      return 'For b.';
    };
    t.model.script(call('look'), 'Asked.', meanwhile, 'For a.');
    await t.host.ask('ada', 'Look.', { surface: 'a' });
    expect(outline(await all(t.host.stream('ada', 'Hello.', { surface: 'b' })))).toEqual(['text', 'end']);
  });

  test('has nothing of the calls of a script that an earlier turn left running', async () => {
    let go;
    const gate = new Promise((resolve) => (go = resolve));
    const t = await start({ forks: false, codeExecution: true, tools: [look(), look(() => gate, 'wait')] });
    const meanwhile = async () => {
      go('open');
      await t.until(() => t.traced('tool:completed').some(({ tool }) => tool === 'look'));
      return 'For b.';
    };
    t.model.script(call('code_execution', { code: 'await wait({})\nawait look({})', background: true }), 'Begun.');
    await t.host.ask('ada', 'Watch it.', { surface: 'a' });
    t.model.script(meanwhile);
    expect(outline(await all(t.host.stream('ada', 'Hello.', { surface: 'b' })))).toEqual(['text', 'end']);
  });

  test('ends with the error of a turn that fails', async () => {
    const t = await start();
    t.model.script(httpError(401));
    await expect(all(t.host.stream('ada', 'Hello.'))).rejects.toThrow('The turn failed');
  });
});
