import { ChannelType } from 'discord-api-types/v10';
import { POST } from './fake-discord.ts';
import { garden, plant } from './garden.ts';

const DAY_MS = 86_400_000;
const HISTORY = /^GET \S+\/messages$/;

test('a dropped connection is resumed, with no new login and no reading of history', async () => {
  const g = await garden();
  g.discord.requests.length = 0;
  g.discord.gateway.drop();
  await g.answerTo('Q1');
  expect(g.discord.gateway).toMatchObject({ identified: 1, resumed: 1 });
  expect([g.discord.asked(/^GET/), g.complaints]).toEqual([[], []]);
});

test('a RESUME that gets no answer is given up for a new login', async () => {
  const g = await garden();
  g.discord.gateway.answersResumes = false;
  await g.t.crash();
  g.ask('Q1');
  await g.t.restart();
  await g.passTimeUntil(() => g.discord.posts.length === 2);
  expect(g.discord.gateway).toMatchObject({ identified: 2, resumed: 0 });
});

test('a quick restart resumes, and so hears of a deletion and of a first DM', async () => {
  const g = await garden();
  const chatter = g.discord.say(g.tam, g.channel, 'Oops');
  await g.answerTo('Q1');
  await g.t.stop();
  g.discord.delete(chatter);
  g.discord.say(g.noor, g.discord.dm(g.noor), 'Q2');
  await g.t.restart();
  await g.post('A2');
  expect(g.discord.gateway).toMatchObject({ identified: 1, resumed: 1 });
  expect(g.heard).toEqual(['Oops', '@Ada Q1', 'The message was deleted.', 'Q2']);
});

test('after a day away, channels, archived threads and DMs are read, and quiet channels are not asked', async () => {
  const g = await garden();
  const { discord, noor, tam, channel } = g;
  for (let index = 0; index < 20; index++) discord.channel(channel, `quiet-${index}`);
  const dm = discord.dm(noor);
  await g.answerTo('Q1', dm);
  const chatter = Array.from({ length: 130 }, (_, index) => `Leek ${index}`);
  const threads = [
    discord.thread(channel),
    discord.thread(channel),
    discord.thread(channel, ChannelType.PrivateThread),
  ];
  await g.awayFor(DAY_MS, () => {
    for (const text of chatter) discord.say(tam, channel, text);
    discord.say(noor, dm, 'Q2');
    for (const [index, thread] of threads.entries()) {
      discord.say(tam, thread, `In thread ${index}`);
      thread.thread_metadata.archived = index > 0;
    }
  });
  expect(await g.post('A2')).toMatchObject({ channel_id: dm.id });
  await g.answerTo('Q3');
  const stored = g.t.traced('gate:decision');
  expect(stored).toHaveLength(4 + chatter.length + threads.length);
  expect(g.heard.filter((line) => line.startsWith('In thread'))).toHaveLength(3);
  expect(new Set(discord.asked(HISTORY).map(({ line }) => line)).size).toBe(5);
});

test('a DM that began while the agent was away is read when its sender writes again', async () => {
  const g = await garden();
  const dm = g.discord.dm(g.noor);
  await g.awayFor(DAY_MS, () => g.discord.say(g.noor, dm, 'Are you there?'));
  await g.discord.until(() => g.discord.gateway.identified === 2);
  g.discord.say(g.noor, dm, 'Q1');
  await g.post('A1');
  expect(g.heard).toEqual(['Are you there?', 'Q1']);
});

test('an outage in the middle of catching up loses nothing', async () => {
  const g = await garden();
  const shed = g.discord.channel(g.channel, 'shed');
  await g.awayFor(DAY_MS, () => {
    g.discord.say(g.tam, shed, 'Early');
    g.discord.aheadMs += 3_600_000;
    g.discord.say(g.tam, g.channel, 'Late');
    void g.discord.limitNext(HISTORY, 1);
    void g.discord.breakNext(new RegExp(`^GET /channels/${shed.id}/messages`), (response) =>
      response.writeHead(502).end(),
    );
  });
  await g.passTimeUntil(() => g.discord.gateway.identified + g.discord.gateway.resumed === 3);
  await g.answerTo('Q1');
  expect(g.heard.sort()).toEqual(['@Ada Q1', 'Early', 'Late']);
});

test("what is said during one guild's outage is read when it is back", async () => {
  const g = await garden();
  const { gateway, guilds } = g.discord;
  gateway.dispatch('GUILD_DELETE', { id: guilds[0].id, unavailable: true });
  jest.spyOn(gateway, 'dispatch').mockImplementationOnce(() => {});
  g.ask('Q1');
  gateway.dispatch('GUILD_CREATE', guilds[0]);
  expect(await g.post('A1')).toMatchObject({ channel_id: g.channel.id });
});

test('a post in a DM that a crash cuts off from its receipt is there once, and is no draft', async () => {
  const g = await garden();
  const lost = g.discord.breakNext(POST, (_, act) => act());
  g.discord.say(g.noor, g.discord.dm(g.noor), 'Q1');
  await lost;
  await g.t.crash();
  await g.t.restart();
  await g.passTimeUntil(() => g.t.traced('mcpl:speech-routed').length + g.t.traced('prose:drafts-held').length > 1);
  expect(await g.t.host.drafts()).toEqual([]);
  expect(g.discord.posts.map(({ content }) => content)).toEqual(['A0', 'A1']);
});

test('the library does not repeat a post that met a 502, and the host repeats it under its nonce', async () => {
  const g = await garden();
  const failed = g.discord.breakNext(POST, (response, act) => (act(), response.writeHead(502).end()));
  g.ask('Q1');
  await failed;
  await g.passTimeUntil(() => g.t.traced('mcpl:speech-routed').length === 2);
  expect([g.discord.asked(POST).length, g.discord.posts.length]).toEqual([3, 2]);
});

test('a gateway that keeps closing is reported, and is left to the back-off of the host', async () => {
  const g = await garden();
  g.discord.isReachable = false;
  g.discord.gateway.drop();
  await g.t.until(() => g.complaints.length);
  expect(g.complaints).toEqual([expect.stringContaining("Discord's gateway keeps closing")]);
  g.discord.isReachable = true;
  g.ask('Q1');
  await g.passTimeUntil(() => g.discord.posts.length === 2);
});

test('a host that stops while the gateway is silent leaves no socket', async () => {
  const g = await plant();
  const { gateway } = g.discord;
  gateway.greets = false;
  await g.boot();
  await g.discord.until(() => gateway.sockets.size);
  await g.t.stop();
  await g.discord.until(() => gateway.sockets.size === 0);
  expect(gateway.identified).toBe(0);
});
