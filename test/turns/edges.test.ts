import { Store } from '../../store/store.ts';
import { call, httpError, thought, truncated } from '../../testing/index.ts';
import { slowTool, start } from './kit.ts';

test('an abort from tool:started keeps the tool from running', async () => {
  const slow = slowTool();
  const t = await start({ agent: { tools: [slow.tool] } });
  const ran = jest.fn();
  void slow.reached.then(ran);
  t.host.traces$.subscribe(({ type }) => type === 'tool:started' && t.host.abort('ada'));
  await t.play('general', [call('channel_publish', { channelId: 'ops', content: 'Vetoed.' })]);
  await t.play('general', [slow.call]);
  expect([t.room.lines, t.endings(), ran.mock.calls]).toEqual([[], ['aborted', 'aborted'], []]);
});

test("a server's secret that it repeats in a refusal or a tool's error is hidden everywhere", async () => {
  const token = 'made-up-token-123';
  const t = await start({ server: { token } });
  t.room.on('channels/publish', () => ({ delivered: false, reason: `401 for ${token}` }));
  t.room.on('tools/call', () => ({ isError: true, content: [{ type: 'text', text: `401 for ${token}` }] }));
  await t.play('general', ['Hello.', call('chat--read')], []);
  const everything = JSON.stringify([t.traces, t.steps, await t.host.drafts(), t.model.requests.at(-1).text]);
  expect(everything).not.toContain(token);
  expect(t.traced('tool:failed')[0].reason).toBe('401 for [hidden]');
  expect(t.traced('mcpl:speech-route-failed')[0].reason).toBe('the server refused: 401 for [hidden]');
});

test('a second forget joins the first, and status works meanwhile', async () => {
  const t = await start();
  await t.play('general', 'One.');
  const clear = jest.spyOn(Store.prototype, 'clear');
  const both = Promise.all([t.host.forget('ada'), t.host.forget('ada')]);
  expect((await t.host.status()).agents).toEqual([]);
  await both;
  const ranges = clear.mock.calls.map(([{ gte }]) => gte);
  clear.mockRestore();
  expect([ranges.length > 0, ranges]).toEqual([true, [...new Set(ranges)]]);
  await t.play('general', 'Two.');
  expect(t.model.requests.at(-1).text).not.toContain('One.');
});

test('a paused agent keeps a bounded number of waiting conversations, the addressed ones first', async () => {
  const t = await start({ agent: { wake: [{ behavior: 'wake' }] } });
  await t.host.pause('ada');
  await t.room.mention('ops');
  await t.room.batch(...Array.from({ length: 300 }, (_, n) => t.room.message('general', 'Hm.', { thread: `t${n}` })));
  expect((await t.status()).wakes).toHaveLength(200);
  t.model.script('For ops.');
  await t.host.resume('ada');
  await t.idle();
  expect(t.room.lines).toEqual(['ops: For ops.']);
});

test('a round that hits the token limit is traced', async () => {
  const t = await start();
  await t.play('general', truncated(thought('Hm.')));
  expect(t.traced('inference:truncated')).toHaveLength(1);
});

describe('a summary that runs out of tokens', () => {
  const tooLong = httpError(400, { message: 'prompt is too long' });

  test('is asked for again without the limit', async () => {
    const t = await start();
    await t.play('general', 'One.');
    await t.play('general', tooLong, truncated('Half a sum'), 'A whole summary.', 'Two.');
    expect(t.model.requests.at(-1).text).toMatch(/^\[summary\].*\nA whole summary\./);
  });

  test('twice, with nothing written, loses no history', async () => {
    const t = await start({ agent: { retry: { attempts: 0 } } });
    await t.play('general', 'One.');
    await t.play('general', tooLong, truncated(thought('Hm.')), truncated(thought('Hm.')));
    await t.play('general', 'Two.');
    expect([t.endings()[1], t.model.requests.at(-1).text]).toEqual(['failed', expect.stringContaining('One.')]);
  });
});

test('reading from a server stops while too much of it waits for the store, and then goes on', async () => {
  const t = await start();
  const reading = [];
  const connect = async (...args) => ({ ...(await t.room.connect(...args)), read: (on) => reading.push(on) });
  await t.restart({ server: { connect } });
  await Promise.all(Array.from({ length: 300 }, () => t.room.say('ops', 'Hm.')));
  expect(reading).toEqual([false, true]);
});
