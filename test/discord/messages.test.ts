import { ChannelType, MessageFlags, MessageType } from 'discord-api-types/v10';
import { z } from 'zod';
import { tool } from '../../index.ts';
import { call } from '../../testing/index.ts';
import { FakeDiscord, POST } from './fake-discord.ts';
import { garden, plant } from './garden.ts';

const PNG = Buffer.from('89504e470d0a1a0a0000000d49484452', 'hex');

test('an answer is a reply to its question, and pings nobody and previews nothing', async () => {
  const g = await garden();
  const question = g.ask('Q1');
  g.model.script(`A1 <@${g.tam.id}> <@&${g.channel.guild_id}>`);
  expect(await g.post('A1')).toMatchObject({
    message_reference: { message_id: question.id },
    mentions: [],
    mention_roles: [],
    flags: MessageFlags.SuppressEmbeds,
  });
  expect(g.discord.asked(/typing$/)[0].line).toContain(g.channel.id);
});

test('an answer to a question that has been deleted is posted all the same', async () => {
  const g = await garden();
  const question = g.ask('Q1');
  g.model.script(() => ((g.discord.messages = g.discord.messages.filter((each) => each !== question)), 'A1'));
  expect(await g.post('A1')).not.toHaveProperty('message_reference');
});

test("a reply to the bot, a mention of its role and a DM each wake it, and chatter and Discord's notices do not", async () => {
  const g = await garden();
  const { discord, noor, tam, channel } = g;
  discord.say(tam, channel, `@everyone see <#${channel.id}> <:leek:123456789012345678>`);
  discord.say(tam, channel, 'a thread', { type: MessageType.ThreadCreated });
  discord.say(tam, channel, 'Q1', discord.replyTo(discord.posts[0]));
  await g.post('A1');
  discord.say(tam, channel, `<@&${discord.guilds[0].roles[1].id}> Q2`);
  await g.post('A2');
  const dm = discord.dm(noor);
  discord.say(noor, dm, 'Q3');
  expect(await g.post('A3')).toMatchObject({ channel_id: dm.id });
  expect(g.heard).toEqual(['@everyone see #garden :leek:', 'Q1', '@Ada Q2', 'Q3']);
  expect(g.model.requests).toHaveLength(4);
  expect(g.model.requests[3].tail).toContain('DM: Noor');
});

test("a stranger's DM reaches no model until they are allowed", async () => {
  const g = await garden();
  const dm = g.discord.dm(g.tam);
  g.discord.say(g.tam, dm, 'Q1');
  await g.discord.until(() => g.discord.posts.some(({ channel_id }) => channel_id === dm.id));
  expect(g.heard).toEqual([]);
  await g.t.host.allow(`discord/${g.tam.id}`);
  expect(await g.post('A1')).toMatchObject({ channel_id: dm.id });
});

test("a forum's post is a thread of the forum", async () => {
  const g = await garden();
  const thread = g.discord.thread(g.discord.channel(g.channel, 'help', ChannelType.GuildForum));
  expect(await g.answerTo('Q1', thread)).toMatchObject({ channel_id: thread.id });
  expect(g.model.requests[1].tail).toMatch(new RegExp(`#help.*${thread.id}`));
});

test("another channel, or another channel's thread, cannot be posted to as a thread", async () => {
  const g = await garden();
  const other = g.discord.channel(g.channel, 'shed');
  const publish = (threadId) => call('channel_publish', { channelId: g.channel.id, threadId, content: 'Astray' });
  g.model.script(publish(other.id), publish(g.discord.thread(other).id), 'A1');
  await g.answerTo('Q1');
  expect(g.discord.asked(POST)).toHaveLength(2);
  expect(g.model.requests.at(-1).text.match(/no such thread/g).length).toBeGreaterThanOrEqual(2);
});

test('edits, deletions and reactions reach the model as their result, and a preview is no edit', async () => {
  const g = await garden();
  const { discord, tam, channel } = g;
  const [first, second] = [discord.say(tam, channel, 'Leaks'), discord.say(tam, channel, 'Oops')];
  discord.edit(first, 'Leeks');
  discord.delete(second);
  discord.update(discord.messages[0], { embeds: [{ type: 'link', title: 'A preview' }] });
  discord.react(tam, discord.posts[0], '👎');
  discord.react(tam, discord.posts[0], '👎', 'REMOVE');
  discord.react(tam, discord.posts[0], '👍');
  discord.react(discord.bot, first, '👀');
  await g.answerTo('Q1');
  expect(g.heard).toEqual(['Leeks', 'Reacted with 👍', '@Ada Q1']);
});

test('an edit that adds a mention is answered, in reply to the message', async () => {
  const g = await garden();
  const message = g.discord.say(g.tam, g.channel, 'Anyone?');
  g.discord.edit(message, `<@${g.discord.bot.id}> Q1`);
  expect(await g.post('A1')).toMatchObject({ message_reference: { message_id: message.id } });
});

test("another bot's embed is read, and is marked as a bot's", async () => {
  const g = await garden({}, { wake: [{ match: { tagsAny: ['chat:from-bot'] }, behavior: 'wake' }] });
  const embeds = [{ type: 'rich', title: 'Q1', fields: [{ name: 'Frost', value: 'tonight' }] }];
  g.discord.say(g.discord.user('Weather', true), g.channel, '', { embeds });
  await g.post('A1');
  expect(g.heard).toEqual(['Q1', 'Frost: tonight']);
});

test('a message that cannot be read is skipped with a line in the log', async () => {
  const g = await garden();
  g.discord.say(g.tam, g.channel, 'Broken', { mention_roles: null });
  await g.answerTo('Q1');
  expect(g.complaints).toEqual([expect.stringContaining('is skipped, as it cannot be read')]);
});

test("files are fetched with no token, from Discord's hosts alone, and one that cannot be had is named", async () => {
  const g = await garden({ headers: { 'x-proxy-key': 'made-up' } });
  const elsewhere = await new FakeDiscord().listen();
  const text = (discord, name) => discord.file(name, 'text/plain; charset=utf-8', Buffer.from('Sow in May'));
  const attachments = [
    g.discord.file('bed.png', 'image/png', PNG),
    text(g.discord, 'plan.txt'),
    text(elsewhere, 'far.txt'),
    { ...text(g.discord, 'gone.txt'), url: `${g.discord.url}/gone` },
    { ...g.discord.file('big.txt', 'text/plain', Buffer.alloc(2 ** 20 + 1)), size: 1 },
  ];
  await g.answerTo('Q1', g.channel, { attachments }).finally(() => elsewhere.close());
  expect(g.heard).toContain('Sow in May');
  expect(g.heard.join().match(/(?<=not shown: )\w+/g)).toEqual(['far', 'gone', 'big']);
  expect(g.model.requests[1].prompt.at(-1).content).toContainEqual(expect.objectContaining({ mediaType: 'image/png' }));
  expect(elsewhere.requests).toEqual([]);
  expect(JSON.stringify(g.discord.asked(/attachments/))).not.toMatch(/made-up/);
});

test("a tool's file is uploaded, once though its receipt is lost", async () => {
  const content = [{ type: 'file', name: 'plan.csv', mimeType: 'text/csv', data: btoa('leeks,12') }];
  const plan = tool({ name: 'plan', description: 'Makes one.', input: z.object({}), run: () => ({ content }) });
  const g = await garden({}, { tools: [plan] });
  const send = ({ tail }) => call('channel_publish', { content: 'Here.', files: [/\(file (\w+),/.exec(tail)[1]] });
  g.model.script(call('plan'), send, []);
  void g.discord.breakNext(POST, (response, act) =>
    response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(act()[1])),
  );
  void g.discord.breakNext(POST, (response, act) => (act(), response.destroy()));
  g.ask('Q1');
  await g.passTimeUntil(() => g.discord.asked(POST).length >= 4);
  await g.t.idle();
  expect(g.discord.posts.flatMap(({ attachments }) => attachments)).toEqual([
    { filename: 'plan.csv', content_type: 'text/csv', size: 8 },
  ]);
  expect(await g.t.host.drafts()).toEqual([]);
});

test('a message in a thread is acknowledged there', async () => {
  const g = await garden();
  const thread = g.discord.thread(g.channel);
  const { id } = g.ask('Q1', thread);
  g.model.script(call('channel_acknowledge', { channelId: g.channel.id, messageId: id }), 'A1');
  await g.post('A1');
  expect(g.discord.asked(/^PUT/)).toMatchObject([
    { line: `PUT /channels/${thread.id}/messages/${id}/reactions/${encodeURIComponent('👀')}/@me` },
  ]);
});

test('nothing from before the first start is read, unless the agent asks for backscroll', async () => {
  const g = await plant();
  g.ask('Q7');
  for (const text of ['One', 'Two', 'Three']) g.discord.say(g.tam, g.channel, text);
  for (let count = 0; count < 4; count++) g.discord.say(g.tam, g.channel, '', { type: MessageType.UserJoin });
  await g.start();
  expect(g.heard).toEqual([]);
  g.model.script(call('channel_open', { channelId: g.channel.id, backscroll: 5 }), 'A1');
  await g.answerTo('Q1');
  expect(g.model.requests.at(-1).text.match(/\b(One|Two|Three|Q7)\b/g)).toEqual(['Two', 'Three']);
});

test("a message's files are fetched together, and keep their order", async () => {
  const g = await garden();
  const attachments = ['One', 'Two'].map((text) => g.discord.file(`${text}.txt`, 'text/plain', Buffer.from(text)));
  void g.discord.breakNext(/One\.txt/, (response) => {
    void g.discord.until(() => g.discord.asked(/Two\.txt/).length).then(() => response.end('One'));
  });
  await g.answerTo('Q1', g.channel, { attachments });
  expect(g.heard.filter((line) => /^(One|Two)$/.test(line))).toEqual(['One', 'Two']);
});
