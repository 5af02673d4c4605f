import { PermissionFlagsBits as Bits } from 'discord-api-types/v10';
import { Guild } from '../../connectors/discord/guild.ts';
import { check } from '../../connectors/discord/setup.ts';
import { INVITED } from './fake-discord.ts';
import { garden, plant } from './garden.ts';

const DAY_MS = 86_400_000;

describe('which guilds are served', () => {
  test("a stranger's guild is reported once and not heard, and is served as soon as it is allowed", async () => {
    const g = await garden();
    const yard = g.discord.join('Yard', g.tam);
    g.discord.say(g.tam, yard, `<@${g.discord.bot.id}> Q1`);
    await g.answerTo('Q2');
    const person = `discord/${yard.guild_id}`;
    expect(g.t.traced('access:requested')).toMatchObject([{ person }]);
    expect([g.heard, await g.problems()]).toEqual([['@Ada Q2'], []]);
    await g.t.host.allow(person);
    expect(await g.post('A1')).toMatchObject({ channel_id: yard.id });
    await g.t.host.disallow(person);
    g.ask('Q3', yard);
    await g.answerTo('Q4');
    expect(g.heard).not.toContain('@Ada Q3');
  });

  test('one to which a known person added the bot is served, also once the audit log has forgotten that', async () => {
    const g = await garden();
    const yard = g.discord.join('Yard', g.tam, { addedBy: g.noor });
    await g.answerTo('Q1', yard);
    await g.awayFor(50 * DAY_MS, () => {
      g.discord.addedBy.clear();
      g.ask('Q2', yard);
    });
    expect(await g.post('A2')).toMatchObject({ channel_id: yard.id });
    expect(g.t.traced('access:requested')).toEqual([]);
    g.discord.kick(g.channel.guild_id);
    expect(await g.doctor()).toEqual([]);
  });

  test('an audit log that is written late is read again at the first mention', async () => {
    const g = await garden();
    const yard = g.discord.join('Yard', g.tam);
    g.discord.addedBy.clear();
    await g.t.until(() => g.t.traced('access:requested').length);
    g.discord.addedBy.set(yard.guild_id, g.noor.id);
    expect(await g.answerTo('Q1', yard)).toMatchObject({ channel_id: yard.id });
  });
});

describe('findings', () => {
  test('a sound setup has none, and a check opens no gateway and reads no message', async () => {
    const g = await garden();
    g.discord.deny(g.discord.channel(g.channel, 'rules'), Bits.SendMessages);
    await g.t.stop();
    g.discord.requests.length = 0;
    expect(await g.doctor()).toEqual([]);
    expect(g.discord.asked(/gateway|messages/)).toEqual([]);
  });

  test('a revoked token is one finding, and Discord is then left alone', async () => {
    const g = await garden();
    g.discord.token = 'another';
    g.discord.gateway.drop(4004);
    await g.t.until(() => g.complaints.length);
    g.discord.requests.length = 0;
    await g.t.clock.advance(240_000);
    expect(await g.problems()).toEqual([expect.stringMatching(/rejects the token.*Reset Token/)]);
    expect(g.discord.requests).toEqual([]);
    expect(await g.doctor()).toEqual([expect.stringMatching(/rejects the token/)]);
    expect(JSON.stringify(g.t.traces)).not.toContain(g.server.token);
  });

  test('without the message content intent the bot says so, and answers mentions', async () => {
    const g = await plant();
    g.discord.hasContentIntent = false;
    await g.start();
    g.discord.say(g.tam, g.channel, 'Chatter');
    await g.answerTo('Q1');
    expect([g.heard, await g.problems()]).toEqual([['@Ada Q1'], [expect.stringContaining('Message Content Intent')]]);
  });

  test('once that intent is turned on, a restart is enough for the bot to hear the rest', async () => {
    const g = await plant();
    g.discord.hasContentIntent = false;
    await g.start();
    g.discord.hasContentIntent = true;
    await g.t.restart();
    await g.answerTo('Q1');
    g.discord.say(g.tam, g.channel, 'Chatter');
    await g.answerTo('Q2');
    expect(g.heard).toEqual(['@Ada Q1', 'Chatter', '@Ada Q2']);
  });

  test('a channel and a guild that the bot is removed from are each named', async () => {
    const g = await garden();
    const [shed, yard] = [g.discord.channel(g.channel, 'shed'), g.discord.join('Yard', g.noor)];
    await g.answerTo('Q1', yard);
    g.discord.deny(shed, Bits.ViewChannel);
    g.discord.kick(yard.guild_id);
    await g.answerTo('Q2');
    expect(await g.problems()).toEqual([
      expect.stringMatching(/removed from the Discord server Yard.*oauth2/),
      expect.stringMatching(/no longer see #shed \(Allotment\).*View Channel/),
    ]);
  });

  test('a post that lacks a permission is a draft, and the finding names the permission until it is granted', async () => {
    const g = await garden();
    const shed = g.discord.channel(g.channel, 'shed');
    g.discord.deny(shed, Bits.SendMessages);
    g.ask('Q1', shed);
    await g.t.until(() => g.t.traced('prose:drafts-held').length);
    await g.answerTo('Q2');
    expect(await g.problems()).toContainEqual(expect.stringContaining('lacks Send Messages in #shed'));
    g.discord.deny(shed, Bits.ReadMessageHistory);
    await g.answerTo('Q3', shed);
    g.discord.deny(shed, 0n);
    await g.answerTo('Q4');
    expect((await g.problems()).join()).not.toContain('lacks');
  });

  test.each([
    [/in no Discord server.*oauth2/, () => {}],
    [/Yard is not served.*"allowFrom"/, (g) => g.discord.join('Yard', g.tam)],
    [/can see no channel of Yard/, (g) => g.discord.join('Yard', g.noor, { permissions: 0n })],
    [
      /lacks Attach Files in all of Yard/,
      (g) => g.discord.join('Yard', g.noor, { permissions: INVITED & ~Bits.AttachFiles }),
    ],
  ])('a check finds %s', async (problem, arrange) => {
    const g = await plant();
    g.discord.kick(g.channel.guild_id);
    arrange(g);
    await g.boot();
    expect(await g.doctor()).toEqual([expect.stringMatching(problem)]);
  });

  test('the last logins of the day are not used, as Discord would reset the token', async () => {
    const g = await plant();
    g.discord.loginsLeft = 1;
    await g.boot();
    await g.t.until(() => g.complaints.length);
    expect([g.complaints, g.discord.gateway.identified]).toEqual([[expect.stringContaining('logins')], 0]);
  });
});

test.each([
  ['its roles', [], true],
  ['an overwrite for everyone', [['guild', 'deny']], false],
  [
    "a role's overwrite over everyone's",
    [
      ['guild', 'deny'],
      ['one', 'allow'],
    ],
    true,
  ],
  [
    "one role's allowance over another's denial",
    [
      ['one', 'allow'],
      ['two', 'deny'],
    ],
    true,
  ],
  [
    "its own overwrite over a role's",
    [
      ['me', 'deny'],
      ['one', 'allow'],
    ],
    false,
  ],
  ['no role that it lacks', [['three', 'deny']], true],
])('what the bot may do follows %s', (_, overwrites, may) => {
  const guild = new Guild(undefined, 'guild', 'me');
  const bit = String(Bits.SendMessages);
  guild.ownRoles = ['one', 'two'];
  guild.roles.set('two', { permissions: bit });
  guild.channels.set('c', { permission_overwrites: overwrites.map(([id, how]) => ({ id, [how]: bit })) });
  expect(guild.may('Send Messages', 'c')).toBe(may);
  guild.roles.set('guild', { permissions: String(Bits.Administrator) });
  expect(guild.may('Send Messages', 'c')).toBe(true);
});

describe('checking a token', () => {
  test("it gives the bot's name and a link with just the permissions that are used", async () => {
    const { discord, server } = await plant();
    const link = `https://discord.com/oauth2/authorize?client_id=${discord.bot.id}&scope=bot&permissions=${INVITED}`;
    expect(await check(server)).toEqual({ name: 'Ada', next: [expect.stringContaining(link), expect.any(String)] });
    discord.hasContentIntent = false;
    expect((await check(server)).next[0]).toContain('Message Content Intent');
  });

  test('it names the cause of a failure, and never the token', async () => {
    const { discord, server } = await plant();
    for (const token of ['wrong', 'two\nlines'])
      await expect(check({ ...server, token })).rejects.toThrow(/^Discord rejects the token/);
    await expect(check({ ...server, url: `${server.url}/v10` })).rejects.toThrow('Check "url"');
    await discord.close();
    await expect(check(server)).rejects.toThrow(/^cannot reach 127/);
  });
});
