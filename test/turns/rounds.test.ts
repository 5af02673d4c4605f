import { call, stalled, thought } from '../../testing/index.ts';
import { HOUR, read, skip, slowTool, start } from './kit.ts';

/** Rounds that differ, and so are not taken for a loop. */
const reads = (length) => Array.from({ length }, (_, page) => call('chat--read', { page }));

describe('a turn', () => {
  test('is the only one of its agent, and the next takes every wake that waited', async () => {
    const slow = slowTool();
    const t = await start({ agent: { tools: [slow.tool] } });
    t.model.script([slow.call, call('skip_reply')], 'All three.');
    await t.room.mention('general');
    await slow.reached;
    for (const text of ['ONE', 'TWO', 'THREE']) await t.room.mention('ops', text);
    expect(t.model.requests).toHaveLength(1);
    slow.release();
    await t.idle();
    expect(t.causes()).toEqual(['message', 'message']);
    expect(t.model.requests[1].tail).toMatch(/ONE[^]*TWO[^]*THREE/);
    expect(t.room.lines).toEqual(['ops: All three.']);
  });

  test("runs a round's tools at once, and gives each call one result, in the order of the calls", async () => {
    const [first, second] = [slowTool('first'), slowTool('second')];
    const t = await start({ agent: { tools: [first.tool, second.tool] } });
    t.model.script([call('first', {}, 'same'), call('second', {}, 'same'), call('missing')]);
    await t.room.mention('general');
    await Promise.all([first.reached, second.reached]);
    second.release('B');
    await t.until(() => t.traced('tool:completed').length);
    first.release('A');
    await t.idle();
    const texts = t.model.requests[1].results.map(({ text }) => text);
    expect(texts).toEqual(['A', 'B', 'missing was not run. There is no such tool.']);
  });

  test('gets a last round after its 100th, whose prose is posted and whose calls are not run', async () => {
    const t = await start();
    await t.play('general', ...reads(100), ['So far.', read]);
    expect([t.model.requests.length, t.room.calls.length, t.endings()]).toEqual([101, 100, ['round-limit']]);
    expect(t.model.requests[99].text).not.toContain('[loop]');
    expect(t.model.requests[100].tail).toContain('[loop] This is the last round');
    expect(t.room.lines).toEqual(['general: So far.']);
    await t.play('general');
    expect(t.model.requests[101].tail).toMatch(/\[turn\] Your last turn was ended.*used all its rounds/);
  });

  test('gets only that last round from a restart during the one before', async () => {
    const slow = slowTool();
    const t = await start({ agent: { tools: [slow.tool], maxRounds: 3 } });
    t.model.script(...reads(2), slow.call, read);
    await t.room.mention('general');
    await slow.reached;
    await t.restart();
    await t.idle();
    expect([t.model.requests.length, t.room.calls.length, t.endings()]).toEqual([4, 2, ['round-limit']]);
  });
});

describe('the history', () => {
  test('each request extends the last, across routes, days, empty replies, unloading and restarts', async () => {
    const t = await start();
    await t.play('general', [thought('Hm.'), 'One.', read], []);
    await t.wait(48 * HOUR);
    await t.play('dm-noor', [thought('Again.'), '  ', call('skip_reply')]);
    await t.restart();
    await t.play('ops', 'Two.');
    await t.crash();
    await t.restart();
    await t.play('general', 'Three.');

    const blocks = ({ prompt }) => prompt.slice(1).flatMap(({ role, content }) => content.map((part) => [role, part]));
    expect(t.model.requests).toHaveLength(5);
    t.model.requests.reduce((before, request) => {
      expect(blocks(request).slice(0, blocks(before).length)).toEqual(blocks(before));
      expect([request.system, request.options.tools]).toEqual([before.system, before.options.tools]);
      return request;
    });
  });

  test('the tool list stands while a server is away, across a restart too', async () => {
    const t = await start();
    await t.play('general', skip);
    t.room.offline();
    await t.host.ask('ada', 'Hello?');
    await t.restart();
    await t.host.ask('ada', 'Hello?');
    const [first, ...later] = t.model.requests.map(({ tools }) => tools);
    expect(later).toEqual([first, first]);
  });
});

describe('what servers hear of a turn', () => {
  const typing = (t) => t.room.sent('channels/typing').map(({ op, channelId }) => `${op} ${channelId}`);

  test('typing follows the route from the start to the end', async () => {
    const t = await start();
    await t.play('general', call('channel_open', { channelId: 'ops' }), 'Here.');
    expect(typing(t)).toEqual(['start general', 'stop general', 'start ops', 'stop ops']);
  });

  test('typing is renewed during a long turn, and ends with an abort', async () => {
    const t = await start();
    t.model.script(stalled());
    await t.room.mention('general');
    await t.clock.advance(7000);
    await t.host.abort('ada');
    await t.wait(HOUR);
    expect(typing(t)).toEqual(['start general', 'start general', 'stop general']);
  });

  test('a held turn shows no typing, and nor does its follow-up', async () => {
    const t = await start();
    await t.room.batch(...['general', 'ops'].map((id) => t.room.message(id, 'Hi', { addressed: true })));
    await t.idle();
    expect([t.endings(), typing(t)]).toEqual([['finished', 'finished'], []]);
  });

  test('a context hook gets the place of the publish, and a reply edge only where there is one', async () => {
    const manifest = { contextHooks: { beforeInference: true } };
    const t = await start({ room: { manifest } });
    t.room.on('context/beforeInference', () => ({}));
    t.model.otherwise = skip;
    await t.room.mention('general', 'Hi', { thread: 't1' });
    await t.idle();
    await t.play('ops');
    await t.host.nudge('ada');
    await t.idle();
    await t.room.heartbeat({ silent: true });
    await t.idle();
    const thread = { channelId: 'general', threadId: 't1' };
    const root = { channelId: 'ops', threadId: null };
    expect(t.room.sent('context/beforeInference').map(({ channels }) => channels)).toEqual([
      { defaultOutgoing: thread, incoming: { ...thread, messageId: 'm1' } },
      { defaultOutgoing: root, incoming: { channelId: 'ops', messageId: 'm2' } },
      { defaultOutgoing: root },
      undefined,
    ]);
  });
});
