import { BotApi } from '../../connectors/telegram/bot-api.ts';
import { Chats } from '../../connectors/telegram/chats.ts';
import { UpdateReader } from '../../connectors/telegram/read-update.ts';
import { RecentMessages } from '../../connectors/telegram/recent.ts';
import { Sender } from '../../connectors/telegram/sender.ts';
import { VirtualClock } from '../../testing/index.ts';
import { answer, BOT, NOOR, TAM } from './fake-telegram.ts';
import { garden, plant } from './garden.ts';

/** The connector's parts with no host. */
async function parts() {
  const { fake, group } = await plant();
  const [clock, recent, log] = [new VirtualClock(), new RecentMessages(), []];
  const api = new BotApi(fake, clock, new AbortController().signal);
  const chats = new Chats({ knows: () => true }, () => 0);
  const chat = chats.seen(fake.rooms.get(group).chat);
  const sender = new Sender(api, chats, recent);
  const reader = new UpdateReader(api, BOT, recent, (line) => log.push(line));
  await api.call('getUpdates', { allowed_updates: ['message', 'edited_message', 'message_reaction'] });
  const place = { channelId: chat.id, threadId: null };
  const publish = (post) => sender.publish({ ...place, text: 'Hello', ...post });
  const last = () => reader.withFile(reader.read(chat, fake.pending.at(-1)), fake.pending.at(-1));
  const hear = (...said) => (fake.say(group, ...said), last());
  return { fake, group, clock, log, sender, place, publish, last, hear };
}

test('a mention, a command and a reply wake the agent, and its answer is a reply', async () => {
  const g = await garden();
  g.fake.say(g.group, TAM, 'Q0 is for @ada_bottle');
  expect(await g.answers()).toEqual([]);
  g.model.script('one', 'two', 'three');
  const question = g.fake.say(g.group, TAM, '🌱 @Ada_Bot?');
  await g.settled();
  g.fake.say(g.group, TAM, '/help@ada_bot');
  await g.settled();
  // Without topics, a chain of replies has a thread id and is no thread.
  g.fake.say(g.group, TAM, 'Why?', { reply_to_message: g.fake.posts(g.group)[0], message_thread_id: 1 });
  expect(await g.answers()).toEqual(['one', 'two', 'three']);
  expect(g.fake.posts(g.group)[0].reply_to_message).toEqual(question);
});

test('an edit replaces what is unread, and wakes the agent only if it adds a mention', async () => {
  const g = await garden();
  const message = g.fake.say(g.group, TAM, 'Q1');
  g.fake.edit(message, 'Q2');
  expect(await g.answers()).toEqual([]);
  g.fake.edit(message, '@ada_bot Q3');
  expect(await g.answers()).toEqual(['A3']);
  expect(g.heard()).toEqual(['@ada_bot Q3']);
  g.fake.edit(message, '@ada_bot Q4');
  expect(await g.answers()).toEqual(['A3']);
});

test('an update that cannot be read is skipped, and the next is answered', async () => {
  const g = await garden();
  g.fake.say(g.group, TAM, undefined, { photo: [] });
  g.fake.push({ message: { text: 'no chat' } });
  await g.ask('Q1');
  expect(await g.answers()).toEqual(['A1']);
});

test('a bot is told from a person, who may write in the name of a chat', async () => {
  const { hear } = await parts();
  const bot = { id: 5, is_bot: true, first_name: 'Other' };
  expect(await hear(bot, 'Hi')).toMatchObject({ tags: ['chat:from-bot'], author: { id: '5', name: 'Other' } });
  expect(await hear(bot, 'Hi', { sender_chat: { id: -9, title: 'garden' } })).toMatchObject({
    tags: ['chat:from-human'],
    author: { id: '-9', name: 'garden' },
  });
});

test("a link's address, a poll and a rich message are read as text", async () => {
  const { hear } = await parts();
  const entities = [{ type: 'text_link', offset: 4, length: 4, url: 'https://example.org/' }];
  expect((await hear(TAM, 'See this now', { entities })).text).toBe('See this (https://example.org/) now');
  const poll = { question: 'Peas?', options: [{ text: 'Yes' }] };
  expect((await hear(TAM, undefined, { poll })).text).toBe('Poll: Peas?\n- Yes');
  const blocks = [
    { type: 'paragraph', text: ['Sow ', { type: 'bold', text: 'now' }] },
    { type: 'paragraph', text: 'Reap' },
  ];
  expect((await hear(TAM, undefined, { rich_message: { blocks } })).text).toBe('Sow now\nReap');
});

test('a rich message keeps its mentions, addresses, formulas and summaries', async () => {
  const { hear } = await parts();
  const rich = (...text) => hear(TAM, undefined, { rich_message: { blocks: [{ type: 'paragraph', text }] } });
  const mention = (username) => ({ type: 'mention', text: `@${username}`, username });
  for (const part of [
    { type: 'bold', text: mention('Ada_Bot') },
    { type: 'text_mention', text: 'Ada', user: BOT },
    { type: 'bot_command', text: '/help@ada_bot', bot_command: 'help' },
  ])
    expect((await rich('Hi ', part)).tags).toContain('chat:mention');
  expect((await rich(mention('ada_bottle'), { type: 'code', text: '@ada_bot' })).tags).not.toContain('chat:mention');

  const link = { type: 'url', text: 'this', url: 'https://example.org/' };
  const formula = { type: 'mathematical_expression', expression: 'x^2' };
  const blocks = [{ type: 'details', summary: 'More', blocks: [{ type: 'paragraph', text: [link, ': ', formula] }] }];
  expect((await hear(TAM, undefined, { rich_message: { blocks } })).text).toBe(
    'More\nthis (https://example.org/): x^2',
  );
});

test("a reaction to the agent's post is in that post's topic", async () => {
  const { fake, group, publish, last } = await parts();
  const threadId = String(fake.topic(group));
  const { messageId } = await publish({ threadId });
  fake.react(fake.posts(group)[0], NOOR, [], ['👍']);
  const tags = ['chat:from-human', 'chat:reaction', 'chat:to-self'];
  expect(await last()).toMatchObject({ text: 'Reacted with 👍', threadId, replyTo: messageId, tags });
  fake.react(fake.posts(group)[0], NOOR, ['👍'], []);
  expect((await last()).tags).toContain('chat:reaction-remove');
});

test('a photo and a text file are fetched, and a file that is too large or cannot be had is only named', async () => {
  const { fake, hear, log } = await parts();
  const attached = async (fields) => (await hear(TAM, undefined, fields)).attachments[0];
  const text = (file) => ({ document: { ...file, file_name: 'a.txt', mime_type: 'text/plain' } });
  const photo = [fake.file(Buffer.from('small')), fake.file(Buffer.from('large'))];
  expect(await attached({ photo })).toMatchObject({ type: 'image', data: btoa('large') });
  expect(await attached(text(fake.file(Buffer.from('peas'))))).toMatchObject({ name: 'a.txt', data: btoa('peas') });
  for (const file of [fake.file(Buffer.alloc(2 ** 21)), { file_id: 'gone' }, fake.file(Buffer.from('x'), '../getMe')])
    expect(await attached(text(file))).toMatchObject({ name: 'a.txt', data: undefined });
  expect(fake.called('download')).toHaveLength(2);
  expect(log).toHaveLength(2);

  fake.isReachable = false;
  await expect(attached({ photo })).rejects.toThrow('cannot reach');
});

test('a file is posted byte for byte in its topic, though what it answers has gone', async () => {
  const { fake, group, publish } = await parts();
  const threadId = String(fake.topic(group));
  const file = { name: 'plan.bin', mimeType: 'application/octet-stream', bytes: Buffer.from([0, 255, 13]) };
  expect(await publish({ text: '', file, threadId, replyTo: `${group}:99` })).toEqual({ messageId: `${group}:2` });
  expect(Buffer.from(await fake.called('sendDocument')[0].document.arrayBuffer())).toEqual(file.bytes);
  expect(fake.posts(group)).toMatchObject([{ message_thread_id: 1, document: { file_name: 'plan.bin' } }]);
});

test('a post is tried once, and is refused only when it certainly was not made', async () => {
  const { fake, publish } = await parts();
  void fake.failNext('sendMessage', 429, 'Too Many Requests', { retry_after: 7 });
  expect(await publish()).toEqual({ refused: expect.any(String), retryAfterMs: 7000 });
  void fake.failNext('sendMessage', 500, 'Internal Server Error');
  await expect(publish()).rejects.toThrow('500');
  expect(await publish({ threadId: '77' })).toEqual({ refused: expect.stringContaining('thread not found') });
  expect(await publish({ threadId: 'peas' })).toEqual({ refused: 'there is no such topic' });
  expect(fake.called('sendMessage')).toHaveLength(3);
  await fake.close();
  expect(await publish()).toEqual({ refused: expect.stringContaining('ECONNREFUSED'), retryAfterMs: 2000 });
});

test('a post that lands outside its topic is removed', async () => {
  const { fake, group, publish } = await parts();
  void fake.intercept('sendMessage', (response, act) => answer(response, { ...act(), is_topic_message: undefined }));
  expect(await publish({ threadId: String(fake.topic(group)) })).toHaveProperty('refused');
  expect(fake.posts(group)).toEqual([]);
});

test('typing is renewed before it runs out, and not after a stop', async () => {
  const { fake, clock, sender, place } = await parts();
  await sender.type(place, true);
  await clock.advance(4000);
  await fake.until(() => fake.called('sendChatAction').length === 2);
  await sender.type(place, true);
  await sender.type(place, false);
  expect(await clock.next()).toBe(false);
});

test('an acknowledgement is a reaction, of those that Telegram has', async () => {
  const { hear, sender, place } = await parts();
  const { id } = await hear(TAM, 'Hi');
  await expect(sender.react(place.channelId, id, '❤️')).resolves.toBeUndefined();
  await expect(sender.react(place.channelId, id, '🥕')).rejects.toThrow('REACTION_INVALID');
});

test("an album's files are fetched together, and keep their order", async () => {
  const g = await garden();
  await g.t.stop();
  for (const text of ['One', 'Two'])
    g.fake.say(g.group, NOOR, '@ada_bot', { document: { ...g.fake.file(Buffer.from(text)), mime_type: 'text/plain' } });
  void g.fake.intercept('download', (_, act) => void g.fake.until(() => g.fake.called('download')[1]).then(act));
  await g.start();
  await g.settled();
  expect(g.heard().filter((line) => /^(One|Two)$/.test(line))).toEqual(['One', 'Two']);
});
