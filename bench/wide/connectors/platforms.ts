/** The tests' fake platforms, each with many channels and one person who may talk to the agent. */
import { FakeDiscord } from '../../../test/discord/fake-discord.ts';
import { FakeHomeserver } from '../../../test/matrix/fake-homeserver.ts';
import { FakeRoom } from '../../../test/matrix/fake-room.ts';
import { inThread, mention, Person, replyTo } from '../../../test/matrix/person.ts';
import { BOT as SLACK_BOT, FakeSlack, NOOR as SLACK_NOOR } from '../../../test/slack/fake-slack.ts';
import { BOT, FakeTelegram, NOOR } from '../../../test/telegram/fake-telegram.ts';

export const CHANNELS = 30;
const NOTES = Buffer.from('Notes');

export interface Stage {
  /** Gives the address at which the host reaches the fake. */
  route(url: string): Promise<string>;
  /** The fake has taken a message from a person, or a post from the agent. */
  said(isPost: boolean): void;
}

export interface Platform {
  server: object;
  /** Resolves once the connector would hear a message. */
  listening(): unknown;
  /** Each has a person ask in the channel of that number. All but `mention` follow a post there. */
  asks: Record<string, (channel: number) => unknown>;
  close(): Promise<unknown>;
}

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** Calls `watch` after each call of a method, with its `this` and its arguments. */
function after(object, method, watch) {
  const usual = object[method];
  object[method] = function (...args) {
    const result = usual.apply(this, args);
    watch(this, ...args);
    return result;
  };
}

async function slack({ route, said }: Stage): Promise<Platform> {
  const fake = await new FakeSlack().listen();
  fake.url = await route(fake.url);
  const channels = times(CHANNELS, (n) => fake.create(`C${n}`, 'public_channel', { name: `room-${n}` }));
  after(fake, 'say', (_, user) => said(user === SLACK_BOT));
  const ask = (n, more = {}, user = SLACK_NOOR) =>
    fake.say(user, `<@${SLACK_BOT}> Hi`, { channel: channels[n], ...more });
  const newcomer = (id) => fake.users.set(id, { id, name: id, team_id: 'THOME' }) && id;
  return {
    server: fake.server,
    listening: () => fake.until(() => fake.connections),
    asks: {
      mention: ask,
      thread: (n) => ask(n, { thread_ts: fake.channels.get(channels[n]).messages.at(-1).ts }),
      'first DM': (n) => ask(n, { channel: fake.dm(newcomer(`U${n}`)) }, `U${n}`),
      '3 files': (n) => ask(n, { files: times(3, () => fake.file('a.txt', 'text/plain', NOTES)) }),
    },
    close: () => fake.close(),
  };
}

async function discord({ route, said }: Stage): Promise<Platform> {
  const fake = await new FakeDiscord().listen();
  fake.url = await route(fake.url);
  const noor = fake.user('Noor');
  const general = fake.join('Allotment', noor);
  const channels = times(CHANNELS, (n) => fake.channel(general, `room-${n}`));
  after(fake, 'say', (_, author) => said(author === fake.bot));
  const ask = (channel, more) => fake.say(noor, channel, `<@${fake.bot.id}> Hi`, more);
  return {
    server: { platform: 'discord', url: fake.url, token: fake.token, allowFrom: [noor.id] },
    listening: () => fake.until(() => fake.gateway.identified),
    asks: {
      mention: (n) => ask(channels[n]),
      reply: (n) => ask(channels[n], fake.replyTo(fake.posts.findLast((post) => post.channel_id === channels[n].id))),
      thread: (n) => ask(fake.thread(channels[n])),
      'first DM': () => ask(fake.dm(noor)),
      '3 files': (n) => ask(channels[n], { attachments: times(3, () => fake.file('a.txt', 'text/plain', NOTES)) }),
    },
    close: () => fake.close(),
  };
}

async function telegram({ route, said }: Stage): Promise<Platform> {
  const fake = await new FakeTelegram().listen();
  const groups = times(CHANNELS, (n) => fake.group(`room-${n}`));
  for (const group of groups) fake.setStatus(group, NOOR, 'member');
  after(fake, 'say', () => said(false));
  after(fake.calls, 'push', (_, { method }) => method === 'sendMessage' && said(true));
  const ask = (chat, more, from = NOOR) => fake.say(chat, from, `@${BOT.username} Hi`, more);
  const person = (n) => ({ ...NOOR, id: NOOR.id + n });
  const allowFrom = times(CHANNELS, (n) => String(person(n).id));
  return {
    server: { platform: 'telegram', url: await route(fake.url), token: fake.token, allowFrom },
    listening: () => fake.until(() => fake.listeners),
    asks: {
      mention: (n) => ask(groups[n]),
      reply: (n) => ask(groups[n], { reply_to_message: fake.posts(groups[n]).at(-1) }),
      thread(n) {
        fake.rooms.get(groups[n]).topics.add(1);
        ask(groups[n], { topic: 1 });
      },
      'first DM': (n) => ask(fake.dm(person(n)), {}, person(n)),
      'a file': (n) => ask(groups[n], { document: { ...fake.file(NOTES), mime_type: 'text/plain' } }),
    },
    close: () => fake.close(),
  };
}

async function matrix({ route, said }: Stage): Promise<Platform> {
  const fake = new FakeHomeserver();
  const url = await fake.listen();
  const [noor, ada] = await Promise.all(['noor', 'ada'].map((name) => Person.register(url, name)));
  const rooms = await Promise.all(times(CHANNELS, (n) => noor.createRoom([ada], { name: `room-${n}` })));
  await Promise.all(rooms.map((room) => ada.join(room)));
  const lastPosts = new Map();
  after(FakeRoom.prototype, 'add', ({ id, events }, sender) => {
    if (sender === ada.id) lastPosts.set(id, events.at(-1).event_id);
    if (sender === ada.id || sender === noor.id) said(sender === ada.id);
  });
  const ask = (n, more) => noor.say(rooms[n], 'Hi', mention(ada), more);
  const file = { msgtype: 'm.file', url: await noor.upload(NOTES, 'text/plain'), info: { mimetype: 'text/plain' } };
  return {
    server: { platform: 'matrix', url: await route(url), token: ada.token, allowFrom: [noor.id] },
    // It reads on from the snapshot that it took as it connected.
    listening() {},
    asks: {
      mention: ask,
      reply: (n) => ask(n, replyTo(lastPosts.get(rooms[n]))),
      thread: (n) => ask(n, inThread(lastPosts.get(rooms[n]))),
      'a file': (n) => ask(n, file),
    },
    close: () => fake.close(),
  };
}

export const PLATFORMS = { slack, discord, telegram, matrix };
