import { bench, reporting, serve } from './bench.ts';
import { cut, failing, hang } from './fake-server.ts';
import { GARDEN, NOOR } from './fake-slack.ts';

const drafts = async (b) => (await b.t.host.drafts()).map(({ text, state }) => `${state}: ${text}`);
const routed = (b) => () => b.t.traced('mcpl:speech-routed').length + b.t.traced('prose:drafts-held').length;

describe('a post in doubt', () => {
  test('is not repeated while Slack may still be at work on it', async () => {
    const b = await bench();
    let finish;
    void b.slack.next('chat.postMessage', (response, usual) => void response.destroy(void (finish = usual)));
    const looks = b.slack.called('conversations.history').length;
    b.ask('Q1');
    await b.until(() => b.slack.called('conversations.history').length >= looks + 2);
    finish();
    await b.until(routed(b));
    expect([b.posts(), await drafts(b)]).toEqual([['A1'], []]);
  });

  test.each([
    ['a dropped connection', (response) => void response.destroy()],
    ['an internal error', failing('internal_error')],
    ["a gateway's page", () => ({ status: 502, bytes: '<html>' })],
  ])('is made half a minute after %s that posted nothing', async (_, fault) => {
    const b = await bench();
    const failed = b.slack.next('chat.postMessage', fault);
    b.ask('Q1');
    await failed;
    const at = b.t.clock.now();
    await b.until(routed(b), 500);
    expect([b.posts(), await drafts(b)]).toEqual([['A1'], []]);
    expect(b.t.clock.now() - at).toBeGreaterThanOrEqual(30_000);
  });

  test("is found behind pages of chatter, when Slack's clock is an hour behind the host's", async () => {
    const slack = await serve();
    slack.aheadMs = -3_600_000;
    const b = await bench({}, slack);
    const lost = slack.next('chat.postMessage', cut);
    b.ask('Q1');
    await lost;
    for (let n = 0; n < 30; n++) slack.say(NOOR, 'joined', { subtype: 'channel_join' });
    await b.until(routed(b));
    expect([b.posts(), await drafts(b)]).toEqual([['A1'], []]);
  });
});

describe('a parent that is deleted between the check and the post', () => {
  test.each([
    ['with a receipt', (_, usual) => usual(), 'held'],
    ['whose receipt is lost', cut, 'unconfirmed'],
  ])('leaves no stray post %s', async (_, fault, state) => {
    const b = await bench();
    const thread_ts = b.slack.say(NOOR, 'Topic');
    const question = b.ask('Q1', { thread_ts });
    void b.slack.next('chat.postMessage', (...call) => {
      for (const ts of [question, thread_ts]) b.slack.delete(ts);
      return fault(...call);
    });
    await b.until(routed(b));
    expect([b.posts(), await drafts(b)]).toEqual([[], [`${state}: A1`]]);
    expect(b.slack.called('chat.delete')).toHaveLength(1);
  });
});

describe('a file', () => {
  async function posting(fault) {
    const b = await bench({ agent: reporting.agent });
    const thread = b.slack.say(NOOR, 'Topic');
    const completed = b.slack.next('files.completeUploadExternal', fault);
    b.model.script(...reporting.rounds);
    b.ask('Report', { thread_ts: thread });
    await completed;
    return Object.assign(b, { expected: ['Here.', 'q3.zip'].map((text) => [text, thread]) });
  }

  test('is uploaded without the token, and lands in its thread', async () => {
    const b = await posting((_, usual) => usual());
    await b.seen();
    expect(b.posts()).toEqual(b.expected);
    expect(b.slack.called('/upload/F0')).toMatchObject([{ token: undefined, body: Buffer.from('BYTES') }]);
  });

  test.each(['a lost receipt', 'a crash'])('is there once after %s', async (trouble) => {
    const b = await posting(trouble === 'a crash' ? hang : cut);
    if (trouble === 'a crash') await b.t.crash().then(b.t.restart);
    let isIdle = false;
    void b.t.idle().then(() => (isIdle = true));
    await b.until(() => isIdle);
    expect([b.posts(), await drafts(b), b.slack.files.size]).toEqual([b.expected, [], 1]);
  });
});

test('typing is a status in a thread, and is cleared', async () => {
  const b = await bench();
  const thread_ts = b.slack.say(NOOR, 'Topic');
  const statuses = () => b.slack.called('assistant.threads.setStatus').map(({ args }) => args);
  b.ask('Q1', { thread_ts });
  await b.slack.until(() => statuses().length === 2);
  expect(statuses()).toEqual(['is typing…', ''].map((status) => ({ channel_id: GARDEN, thread_ts, status })));
});
