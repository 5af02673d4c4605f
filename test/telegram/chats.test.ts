import { Chats } from '../../connectors/telegram/chats.ts';
import { BOT, NOOR, SECRET, TAM } from './fake-telegram.ts';
import { garden, plant } from './garden.ts';

test('nothing from before the first start is read, however much, but its chats are known', async () => {
  const g = await plant();
  for (let count = 0; count < 150; count++) await g.ask('Q1');
  await g.start();
  await g.ask('Q2');
  expect(await g.answers()).toEqual(['A2']);
  expect(g.heard()).toEqual(['@ada_bot Q2']);
});

test('a command on a stopped store knows the chats, posts to one, and takes in no message', async () => {
  const g = await garden();
  void g.fake.failNext('sendMessage', 400, 'Bad Request: not enough rights to send text messages to the chat');
  await g.ask('Q1');
  expect(await g.answers()).toEqual([]);
  await g.t.stop();
  await g.ask('Q2');
  const polls = g.fake.called('getUpdates').length;
  await g.command(async (operator) => {
    expect(await operator.findings()).toMatchObject([{ problem: expect.stringContaining('given up') }]);
    await operator.resend((await operator.drafts())[0].id);
  });
  expect(g.fake.called('getUpdates')).toHaveLength(polls);
  await g.start();
  expect(await g.answers()).toEqual(['A1', 'A2']);
});

test("a stranger's group is not heard until they are allowed, even after a restart", async () => {
  const g = await garden();
  const shed = g.fake.group('shed');
  g.fake.setStatus(shed, TAM, 'member');
  g.fake.say(shed, NOOR, '@ada_bot Q1', { document: { ...g.fake.file(Buffer.from('x')), mime_type: 'text/plain' } });
  expect(await g.answers(shed)).toEqual([]);
  expect(g.fake.called('getFile')).toEqual([]);
  expect(await g.strangers()).toEqual(['tg/12']);
  await g.start();
  await g.t.host.allow('tg/12');
  g.fake.say(shed, NOOR, '@ada_bot Q2');
  expect(await g.answers(shed)).toEqual(['A2']);
});

test.each(['nobody', 'an anonymous admin'])('a group that was joined through %s is allowed by its id', async (who) => {
  const g = await garden();
  const shed = g.fake.group('shed');
  if (who === 'nobody') g.fake.rooms.get(shed).status = 'member';
  else g.fake.setStatus(shed, { id: 1087968824, is_bot: true, first_name: 'Group' }, 'member');
  g.fake.say(shed, NOOR, '@ada_bot Q1');
  await g.settled();
  expect(await g.strangers()).toEqual([`tg/${shed}`]);
  await g.t.host.allow(`tg/${shed}`);
  g.fake.say(shed, TAM, '@ada_bot Q2');
  expect(await g.answers(shed)).toEqual(['A2']);
});

test("a known person's DM is answered, and a stranger's reaches no model", async () => {
  const g = await garden();
  g.fake.say(g.fake.dm(TAM), TAM, 'Q1');
  g.fake.say(g.fake.dm(NOOR), NOOR, 'Q2');
  expect(await g.answers(NOOR.id)).toEqual(['A2']);
  expect(g.heard()).toEqual(['Q2']);
  await g.fake.until(() => g.fake.posts(TAM.id).length);
  expect(g.fake.posts(TAM.id)[0].text).toContain('tg/12');
});

test('a group that becomes a supergroup stays one channel, whoever made the change', async () => {
  const g = await garden();
  const shed = g.fake.group('shed', 'group');
  g.fake.setStatus(shed, NOOR, 'member');
  g.fake.say(shed, NOOR, '@ada_bot Q1');
  expect(await g.answers(shed)).toEqual(['A1']);
  await g.t.stop();
  const supergroup = g.fake.migrate(shed, TAM);
  await g.start();
  await g.settled();
  await g.start();
  g.fake.say(supergroup, TAM, '@ada_bot Q2');
  expect(await g.answers(supergroup)).toEqual(['A2']);
  expect(g.t.traced('mcpl:speech-routed').map(({ channelId }) => channelId)).toEqual([`${shed}`, `${shed}`]);
  expect(await g.strangers()).toEqual([]);
});

test('a post that is the first to learn of a migration follows it', async () => {
  const g = await garden();
  const supergroup = (g.fake.rooms.get(g.group).migratedTo = g.fake.group('garden'));
  g.fake.rooms.get(supergroup).status = 'member';
  await g.ask('Q1');
  await g.fake.until(() => g.fake.called('sendMessage').length);
  while (g.fake.posts(supergroup).length === 0) await g.t.clock.advance(50).then(() => new Promise(setImmediate));
  expect(await g.answers(supergroup)).toEqual(['A1']);
  expect(g.fake.called('sendMessage')[1].reply_parameters).toBeUndefined();
});

test('a removal is one finding, and a stranger who adds the bot again does not inherit the permission', async () => {
  const g = await garden();
  g.fake.setStatus(g.group, NOOR, 'kicked');
  g.fake.say(g.group, NOOR, undefined, { left_chat_member: BOT });
  await g.settled();
  expect(await g.command((operator) => operator.findings())).toEqual([
    { problem: expect.stringMatching(/removed from #garden .* add it again/) },
  ]);
  await g.start();
  g.fake.setStatus(g.group, TAM, 'member');
  await g.ask('Q1');
  expect(await g.answers()).toEqual([]);
  expect(await g.problems()).toEqual([]);
});

test('a removal that only a post reveals is a finding too, and the post a draft', async () => {
  const g = await garden();
  g.fake.rooms.get(g.group).status = 'kicked';
  await g.ask('Q1');
  await g.settled();
  expect(await g.t.host.drafts()).toMatchObject([{ text: 'A1', state: 'held' }]);
  expect(await g.problems()).toContainEqual(expect.stringContaining('removed from #garden'));
});

test('privacy mode is a finding until the bot is an admin', async () => {
  const g = await plant();
  g.fake.isPrivacyOn = true;
  await g.start();
  expect(await g.problems()).toEqual([expect.stringMatching(/privacy mode is on, so in #garden .*\/setprivacy/)]);
  g.fake.setStatus(g.group, TAM, 'administrator');
  await g.ask('Q1');
  expect(await g.answers()).toEqual(['A1']);
  expect(await g.problems()).toEqual([]);
});

test.each([
  ['a revoked token', (fake) => (fake.token = '7000:new'), /rejects the token.*@BotFather/],
  ['a webhook', (fake) => (fake.webhook = `https://example.org/${SECRET}`), /has a webhook.*deleteWebhook/],
  ['a second poller', (fake) => void fake.failNext('getUpdates', 409, 'Conflict: terminated'), /another program/],
])('%s is one finding with its fix, and Telegram is then left alone', async (_, arrange, finding) => {
  const g = await plant();
  arrange(g.fake);
  await g.boot();
  await g.complaint();
  const calls = g.fake.calls.length;
  await g.t.clock.advance(55_000);
  expect(await g.problems()).toEqual([expect.stringMatching(finding)]);
  expect(g.fake.calls).toHaveLength(calls);
  expect(JSON.stringify(g.t.traces)).not.toContain(SECRET);
});

test.each([
  ['a page', (response) => response.writeHead(502).end(`<p>No ${response.req.url}`)],
  ['a redirect', (response) => response.writeHead(307, { location: response.req.url }).end()],
  [
    'an error',
    (response) => response.end(JSON.stringify({ ok: false, error_code: 400, description: response.req.url })),
  ],
  ['no answer', (response) => response.destroy()],
])('%s from the server shows the token nowhere', async (_, serve) => {
  const g = await plant();
  void g.fake.intercept('getMe', serve);
  await g.boot();
  await g.complaint();
  const problems = await g.problems();
  expect(problems).toHaveLength(1);
  expect(JSON.stringify([problems, g.t.traces])).not.toContain(SECRET);
});

test("only the latest of strangers' chats are stored, and a removal for a week", () => {
  let now = 0;
  const chats = new Chats({ knows: (id) => id === '1' }, () => now);
  for (let id = 1; id <= 300; id++) chats.seen({ id, type: 'private', first_name: 'Someone' });
  chats.removed(chats.seen({ id: -1, type: 'group', title: 'shed' }));
  expect(chats.problems(false)).toHaveLength(1);
  now = 8 * 86_400_000;
  expect(chats.problems(false)).toEqual([]);
  expect(chats.toStore().map(({ chatId }) => chatId)).toEqual([1, ...Array.from({ length: 200 }, (_, at) => at + 101)]);
});

test('a group stops being a channel as soon as whoever added the bot is shut out', async () => {
  const g = await garden();
  const channels = async () => (await g.t.host.status()).servers.find(({ id }) => id === 'tg').channels;
  await g.t.host.allow('tg/12');
  g.fake.setStatus(g.fake.group('shed'), TAM, 'member');
  await g.settled();
  expect(await channels()).toBe(2);
  await g.t.host.disallow('tg/12');
  await g.settled();
  expect(await channels()).toBe(1);
});

test('a stranger who has added the bot to a group is still told how to be let in when they write to it', async () => {
  const g = await garden();
  g.fake.setStatus(g.fake.group('shed'), TAM, 'member');
  await g.settled();
  await g.start();
  g.fake.say(g.fake.dm(TAM), TAM, 'Why is it silent?');
  await g.fake.until(() => g.fake.posts(TAM.id).length);
  expect(await g.answers(TAM.id)).toEqual([expect.stringContaining('sayso allow tg/12')]);
  expect(g.t.traced('access:requested').map(({ by }) => by)).toEqual(['invitation', 'message']);
});
