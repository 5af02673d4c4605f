// Runs the built connector against discord-digital-twin, as a fake of our own shares our mistakes.
// The emulator takes 140 MB, so it is installed apart: npm run build && cd test/discord/twin && npm install && npm test
import assert from 'node:assert/strict';
import { Server } from 'node:http';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { DigitalDiscord } from 'discord-digital-twin';
import { call, createTestHost, ScriptedModel } from '../../../dist/testing/index.js';

const [NOOR, GARDEN] = ['180000000000000001', '180000000000000002'];
const twin = new DigitalDiscord({
  guild: { name: 'Allotment', ownerId: NOOR },
  channels: [{ id: GARDEN, name: 'garden', type: 0 }],
  users: [{ id: NOOR, username: 'noor' }],
});

// The emulator would listen on every interface, and has no route that lists a bot's guilds.
const { listen } = Server.prototype;
Server.prototype.listen = function (port, listening) {
  const [serve] = this.listeners('request');
  this.removeAllListeners('request').on('request', (request, response) => {
    if (!request.url.endsWith('/users/@me/guilds')) return serve(request, response);
    response.setHeader('content-type', 'application/json').end(JSON.stringify([{ id: twin.guildId }]));
  });
  return listen.call(this, port, '127.0.0.1', listening);
};
await twin.start();
Server.prototype.listen = listen;

const model = new ScriptedModel();
const t = await createTestHost({
  model,
  mcpServers: { discord: { platform: 'discord', url: twin.restUrl, token: twin.botToken, allowFrom: [NOOR] } },
  // The emulator finds no mentions in a text, so every message wakes the agent.
  agent: { forks: false, wake: [{ match: { tagsAny: ['chat:from-human'] }, behavior: 'wake' }] },
});
after(() => t.stop().finally(() => twin.stop()));

const say = (channelId, content) => twin.simulateUserMessage({ channelId, userId: NOOR, content });
const asBot = async (path, body) => {
  const headers = { authorization: `Bot ${twin.botToken}`, 'content-type': 'application/json' };
  return (await fetch(`${twin.restUrl}/v10${path}`, { method: 'POST', headers, body: JSON.stringify(body) })).json();
};

/** Waits until the agent has posted `count` times in all. Resolves to its posts in that channel. */
async function postsIn(channelId, count) {
  await t.until(() => t.traced('mcpl:speech-routed').length >= count);
  await t.idle();
  const messages = await twin.channel(channelId).getMessages();
  return messages.filter(({ author }) => author.id === twin.botUserId).map(({ content }) => content);
}

const options = { timeout: 20_000 };
let thread;

test('a question is acknowledged and answered, with typing and formatting', options, async () => {
  await t.until(() => t.traced('mcpl:server-connected').length);
  const acknowledge = ({ tail }) =>
    call('channel_acknowledge', { channelId: GARDEN, messageId: / id (\d+)/.exec(tail)[1] });
  model.script(acknowledge, '__Leeks__');
  await say(GARDEN, 'What shall I sow?');
  assert.deepEqual(await postsIn(GARDEN, 1), ['**Leeks**']);
  assert.equal(await twin.prisma.reaction.count(), 1);
  assert.notEqual(twin.getTypingEvents({ channelId: GARDEN }).length, 0);
});

test('a question in a thread is answered there', options, async () => {
  thread = await asBot(`/channels/${GARDEN}/threads`, { name: 'beds', type: 11 });
  model.script('In May');
  await say(thread.id, 'When?');
  assert.deepEqual(await postsIn(thread.id, 2), ['In May']);
  assert.match(model.requests.at(-1).tail, new RegExp(`#garden.*thread ${thread.id}`));
});

test('what is said in a thread while the host is down is answered there, once', options, async ({ signal }) => {
  await t.crash();
  await say(thread.id, 'How deep?');
  model.script('A hand deep');
  await t.restart();
  // The emulator ignores a RESUME, and the connector waits some time for the answer.
  while (t.traced('mcpl:speech-routed').length < 3 && !signal.aborted)
    await t.clock.advance(1000).then(() => sleep(50));
  assert.deepEqual(await postsIn(thread.id, 3), ['In May', 'A hand deep']);
  assert.equal(model.requests.at(-1).text.match(/^> When\?/gm).length, 1);
});

test('a long answer arrives whole', options, async () => {
  const paragraphs = ['a', 'b', 'c'].map((letter) => letter.repeat(1500));
  model.script(paragraphs.join('\n\n'));
  await say(GARDEN, 'Tell me all.');
  assert.deepEqual(await postsIn(GARDEN, 4), ['**Leeks**', ...paragraphs]);
});
