import { call } from '../../testing/index.ts';
import { bench, serve } from './bench.ts';
import { failing } from './fake-server.ts';
import { BOT, GARDEN, GUEST, NOOR, OUTSIDER, ROBOT } from './fake-slack.ts';

const PNG = Buffer.from(
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==',
  'base64',
);
const images = ({ prompt }) => prompt.flatMap(({ content }) => content).filter(({ type }) => type === 'file');

describe('what the agent hears', () => {
  test("chatter and other bots wake nobody, and are read as people see them, without Slack's notices", async () => {
    const b = await bench();
    b.slack.say(
      NOOR,
      `<@${GUEST}> 1 &lt; 2 &amp;lt; &lt;@${BOT}&gt; <!here> <#${GARDEN}|> <https://a.test/?a&amp;b|this>`,
    );
    b.slack.say(GUEST, 'has joined', { subtype: 'channel_join' });
    b.slack.say(undefined, '', { subtype: 'bot_message', bot_id: 'BCI', attachments: [{ fallback: 'Build failed' }] });
    await b.seen();
    expect(b.model.requests).toEqual([]);
    b.ask('Q1');
    await b.seen();
    expect(b.heard).toEqual([
      `@Gus 1 < 2 &lt; <@${BOT}> @here #garden [this](https://a.test/?a&b)`,
      'Build failed',
      '@ada Q1',
    ]);
  });

  test('a reply under its own post is answered there, and it does not hear itself', async () => {
    const b = await bench();
    b.ask('Q1');
    await b.seen();
    const { ts } = b.slack.channels.get(GARDEN).messages.at(-1);
    b.slack.say(NOOR, 'Q2', { thread_ts: ts });
    await b.seen();
    expect([b.posts(), b.heard]).toEqual([
      ['A1', ['A2', ts]],
      ['@ada Q1', 'Q2'],
    ]);
  });

  test.each([true, false])('people who talk under its post must mention it (forks: %s)', async (forks) => {
    const b = await bench({ agent: { forks } });
    b.ask('Q1');
    await b.seen();
    const { ts } = b.slack.channels.get(GARDEN).messages.at(-1);
    for (const [user, text] of [
      [NOOR, 'Q2'],
      [GUEST, 'Noor, is that so?'],
      [NOOR, 'It is.'],
    ]) {
      b.slack.say(user, text, { thread_ts: ts });
      await b.seen();
    }
    expect(b.model.requests).toHaveLength(2);
    b.slack.say(GUEST, `<@${BOT}> Q3`, { thread_ts: ts });
    await b.seen();
    expect(b.posts()).toEqual(['A1', [expect.stringContaining('A2'), ts], ['A3', ts]]);
  });

  test('a reply under a post of its own that the store does not know is answered', async () => {
    const b = await bench();
    const ts = b.slack.say(BOT, 'From an earlier host.');
    b.slack.say(NOOR, 'Q1', { thread_ts: ts });
    await b.seen();
    expect(b.posts().at(-1)).toEqual(['A1', ts]);
  });

  test('an edit or a deletion takes the place of what is unread, and an edit that adds a mention wakes it', async () => {
    const b = await bench();
    const [first, second, parent, third] = ['Tuesday', 'Secret', 'Parent', 'Q1'].map((text) => b.slack.say(NOOR, text));
    b.slack.say(NOOR, 'Child', { thread_ts: parent });
    b.slack.edit(first, 'Friday');
    b.slack.delete(second);
    b.slack.delete(parent);
    await b.seen();
    expect(b.model.requests).toEqual([]);
    b.slack.edit(third, `<@${BOT}> Q1`);
    await b.seen();
    expect(b.posts()).toEqual(['A1']);
    expect(b.heard.filter((line) => line !== 'Child')).toEqual(['Friday', '@ada Q1']);
  });

  test('a reply to its post wakes it, though it is also sent to the channel', async () => {
    const b = await bench();
    b.ask('Q1');
    await b.seen();
    const thread_ts = b.slack.channels.get(GARDEN).messages.at(-1).ts;
    b.slack.say(NOOR, 'Q2', { thread_ts });
    await b.seen();
    b.slack.say(NOOR, 'Q3', { thread_ts, subtype: 'thread_broadcast' });
    await b.seen();
    expect(b.posts()).toEqual(['A1', ['A2', thread_ts], ['A3', thread_ts]]);
  });

  test.each(['USLACKBOT', 'USLACK'])("a DM from Slack's own %s is neither heard nor answered", async (id) => {
    const b = await bench();
    b.slack.users.set(id, { id, name: 'slack', team_id: 'THOME', is_bot: false });
    const channel = b.slack.dm(id);
    b.slack.say(id, 'You have been removed from #Q1', { channel });
    await b.seen();
    await b.restart();
    expect([b.model.requests.length, b.posts(channel)]).toEqual([0, []]);
  });

  test("a link's preview is no edit, and a reaction that is taken back is not shown", async () => {
    const b = await bench();
    const ts = b.ask('Q1');
    await b.seen();
    b.slack.change(ts, { attachments: [{ text: 'Preview' }] });
    b.slack.react(NOOR, ts, 'tada');
    b.slack.react(NOOR, ts, 'x');
    b.slack.react(NOOR, ts, 'x', 'reaction_removed');
    b.ask('Q2');
    await b.seen();
    expect(b.heard).toEqual(['@ada Q1', 'Reacted with :tada:', '@ada Q2']);
  });

  test('an event that cannot be read is skipped with a line in the log, and the next is answered', async () => {
    const b = await bench();
    b.slack.push({ type: 'message', channel: GARDEN, ts: 'soon' });
    [...b.slack.sockets][0].send('{');
    b.ask('Q1', { files: 7 });
    await b.seen();
    expect([b.posts(), b.slack.connections]).toEqual([['A1'], 1]);
    expect(JSON.stringify(b.t.traces)).toContain('could not be read');
  });

  test('it can read earlier messages, and acknowledge one twice', async () => {
    const slack = await serve();
    slack.aheadMs = -60_000;
    const [, , before] = ['One', 'Two', 'Three'].map((text) => slack.say(NOOR, text));
    slack.aheadMs = 0;
    const b = await bench({}, slack);
    const acknowledge = () => call('channel_acknowledge', { channelId: GARDEN, messageId: before });
    b.model.script(call('channel_open', { channelId: GARDEN, backscroll: 3 }), acknowledge(), acknowledge(), 'Done');
    b.ask('Look');
    await b.seen();
    expect(b.model.requests[0].text).not.toContain('Three');
    expect(b.model.requests[1].tail).toMatch(/^(?![^]*One)[^]*Two[^]*Three/);
    expect(b.model.requests[3].tail).not.toContain('already');
    expect(slack.channels.get(GARDEN).messages[2].reactions).toEqual(['eyes']);
  });
});

describe('who is known', () => {
  test("a member's first DM is answered without allowFrom", async () => {
    const b = await bench();
    const channel = b.slack.dm(NOOR);
    b.slack.say(NOOR, 'Q1', { channel });
    await b.seen();
    expect(b.posts(channel)).toEqual(['A1']);
    expect(b.model.requests[0].text).toContain('DM: Noor');
    await expect(b.t.host.disallow(`slack/${NOOR}`)).rejects.toThrow('member of the workspace');
  });

  test.each([GUEST, OUTSIDER, ROBOT, 'UNOBODY'])('a DM from %s is kept until they are allowed', async (person) => {
    const b = await bench();
    b.slack.say(person, 'Q1', { channel: b.slack.dm(person) });
    await b.seen();
    expect(b.model.requests).toEqual([]);
    await b.t.host.allow(`slack/${person}`);
    await b.seen();
    expect(b.heard).toEqual(['Q1']);
  });

  test('a member who is made a guest is a stranger, and is heard in full once a member again', async () => {
    const b = await bench();
    const channel = b.slack.dm(NOOR);
    for (const [text, is_restricted, heard] of [
      ['Q1', false, ['Q1']],
      ['Q2', true, ['Q1']],
      ['Q3', false, ['Q1', 'Q2', 'Q3']],
    ]) {
      b.slack.emit({ type: 'user_change', user: Object.assign(b.slack.users.get(NOOR), { is_restricted }) });
      b.slack.say(NOOR, text, { channel });
      await b.seen();
      expect(b.heard).toEqual(heard);
    }
  });

  test('a group DM is served only if a known person has started it', async () => {
    const b = await bench();
    for (const creator of [NOOR, GUEST])
      b.ask('Q1', { channel: b.slack.create(`G${creator}`, 'mpim', { name: 'mpdm-ada--gus-1', creator }) }, GUEST);
    await b.seen();
    expect([b.posts(`G${NOOR}`), b.posts(`G${GUEST}`)]).toEqual([['A1'], []]);
    expect(b.t.traced('access:requested')).toMatchObject([{ person: `slack/${GUEST}`, by: 'invitation' }]);
    await b.t.host.allow(`slack/${GUEST}`);
    b.ask('Q2', { channel: `G${GUEST}` }, GUEST);
    await b.seen();
    expect(b.posts(`G${GUEST}`)).toEqual(['A2']);
  });

  test('the names for many DMs come from a listing, not from a call for each', async () => {
    const slack = await serve();
    for (let n = 0; n < 70; n++) slack.users.set(`U${n}`, { id: `U${n}`, name: `p${n}` }).has(slack.dm(`U${n}`));
    await bench({}, slack);
    expect(slack.called('users.list')).toHaveLength(2);
    expect(slack.called('users.info')).toHaveLength(25);
  });
});

describe('files that people attach', () => {
  test('an image and a text file reach the model, and an image that is too large as its scaled copy', async () => {
    const b = await bench();
    const small = b.slack.file('leaf.png', 'image/png', PNG);
    const large = b.slack.file('big.png', 'image/png', Buffer.of(), { size: 2 ** 25, thumb_1024: small.url_private });
    const { id } = b.slack.file('notes.txt', 'text/plain', Buffer.from('Water daily'));
    b.ask('Q1', { subtype: 'file_share', files: [small, large, { id, file_access: 'check_file_info' }] });
    await b.seen();
    expect(images(b.model.requests[0]).map(({ data }) => Buffer.from(data, 'base64'))).toEqual([PNG, PNG]);
    expect(b.heard).toContain('Water daily');
  });

  test('a file elsewhere is not fetched, even by a redirect, and a sign-in page is not taken for a file', async () => {
    const [b, elsewhere] = [await bench(), await serve()];
    const { url_private } = elsewhere.file('a.txt', 'text/plain', Buffer.from('Elsewhere'));
    const file = (name, more) => b.slack.file(name, 'text/plain', Buffer.from('Content'), more);
    const files = [file('a.txt', { url_private }), file('b.txt'), file('c.txt'), file('d.txt')];
    void b.slack.next('/files/F1', () => ({ status: 302, headers: { location: url_private }, bytes: '' }));
    void b.slack.next('/files/F2', () => ({ ...failing('')(), status: 500 }));
    b.slack.scopes = b.slack.scopes.filter((scope) => scope !== 'files:read');
    b.ask('Q1', { files });
    await b.seen();
    expect([b.posts(), elsewhere.calls]).toEqual([['A1'], []]);
    expect(b.heard.filter((line) => line.startsWith('(file not shown'))).toHaveLength(4);
  });
});

/** Answers none of these calls until all have been made. */
function onlyTogether(slack, ...methods) {
  let arrived = 0;
  const waitForAll = async (_, usual) => {
    slack.changed(++arrived);
    await slack.until(() => arrived === methods.length);
    return usual();
  };
  for (const method of methods) void slack.next(method, waitForAll);
}

test("a message's author, the people that it mentions and its files are fetched together", async () => {
  const b = await bench();
  const files = ['One', 'Two'].map((text) => b.slack.file(`${text}.txt`, 'text/plain', Buffer.from(text)));
  onlyTogether(b.slack, 'users.info', 'users.info', '/files/F0', '/files/F1');
  b.ask('Q1', { files });
  await b.seen();
  expect(b.model.requests[0].text).toMatch(/@ada Q1[^]*One[^]*Two/);
});

test('a first DM and its author are looked up together', async () => {
  const b = await bench();
  const channel = b.slack.dm(NOOR);
  onlyTogether(b.slack, 'conversations.info', 'users.info');
  b.slack.say(NOOR, 'Q1', { channel });
  await b.seen();
  expect(b.posts(channel)).toEqual(['A1']);
});
