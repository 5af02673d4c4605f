import { hang, SYNC } from './fault-proxy.ts';
import { garden, plant } from './garden.ts';
import { mention, replyTo } from './person.ts';

const ENCRYPTION = { algorithm: 'm.megolm.v1.aes-sha2' };
const CIPHERTEXT = { ...ENCRYPTION, ciphertext: 'AAAA', session_id: 'made-up' };

describe('catching up', () => {
  test('nothing from before the first start is read or answered', async () => {
    const g = await plant();
    await g.ask('Q1');
    await g.start();
    await g.ask('Q2');
    expect(await g.answers(1)).toEqual(['A2']);
    expect(g.heard).toEqual(['Q2']);
  });

  test('a mention made during a crash and buried under pages of chatter is answered once, in order', async () => {
    const g = await garden();
    await g.ask('Q1');
    await g.posts(1);
    await g.crash();
    await g.ask('Q2');
    const chatter = Array.from({ length: 160 }, (_, n) => `Chatter ${n}`);
    let last;
    for (const [n, text] of chatter.entries()) last = await (n % 2 ? g.noor : g.tam).say(g.room, text);
    await g.t.restart();
    await g.seen(last);
    await g.ask('Q3');
    expect(await g.answers(3)).toEqual(['A1', 'A2', 'A3']);
    expect(g.heard).toEqual(['Q1', 'Gone?', 'Q2', ...chatter, 'Q3']);
  }, 90_000);

  test('a restart repeats nothing, and a direct chat is still one', async () => {
    const g = await garden();
    const room = await g.noor.createRoom([g.ada], { name: 'us', is_direct: true });
    await g.joined(room);
    await g.noor.say(room, 'Q1');
    await g.posts(1, room);
    await g.t.restart();
    await g.noor.say(room, 'Q2');
    expect(await g.answers(2, room)).toEqual(['A1', 'A2']);
    expect(g.heard).toEqual(['Q1', 'Q2']);
  });
});

describe('invitations', () => {
  test('only one from allowFrom is accepted', async () => {
    const g = await garden();
    await g.tam.createRoom([g.ada], { name: 'trap' });
    const room = await g.noor.createRoom([g.ada], { name: 'shed' });
    await g.joined(room);
    expect((await g.ada.rooms()).sort()).toEqual([g.room, room].sort());
  });

  test('none is accepted without allowFrom', async () => {
    const g = await garden({ allowFrom: undefined });
    await g.seen(await g.noor.createRoom([g.ada], { name: 'shed' }));
    expect(await g.ada.rooms()).toEqual([g.room]);
  });

  test("a stranger's is reported, and accepted at once when they are let in", async () => {
    const g = await garden();
    const room = await g.tam.createRoom([g.ada], { is_direct: true });
    await g.tam.say(room, 'Q1');
    await g.t.until(() => g.t.traced('access:requested').length);
    expect(g.t.traced('access:requested')).toMatchObject([{ person: `matrix/${g.tam.id}`, by: 'invitation' }]);
    expect(await g.ada.rooms()).toEqual([g.room]);
    await g.t.host.allow(`matrix/${g.tam.id}`);
    await g.t.until(() => g.t.traced('mcpl:speech-routed').length);
    expect(await g.tam.postsOf(g.ada, room)).toMatchObject([{ body: 'A1' }]);
    expect((await g.t.host.access()).strangers).toEqual([]);
  });

  test('one that was waiting at the first start is accepted, and what was said before that is not answered', async () => {
    const g = await plant();
    const room = await g.noor.createRoom([g.ada], { is_direct: true });
    await g.noor.say(room, 'Q1');
    await g.start();
    await g.joined(room);
    await g.noor.say(room, 'Q2');
    expect(await g.answers(1, room)).toEqual(['A2']);
  });

  test('a direct message written between the invitation and the join is answered', async () => {
    const g = await garden();
    await g.crash();
    const room = await g.noor.createRoom([g.ada], { is_direct: true });
    await g.noor.say(room, 'Q1');
    await g.t.restart();
    expect(await g.answers(1, room)).toEqual(['A1']);
  });

  test('what was said in a room before the invitation is not answered', async () => {
    const g = await garden();
    const room = await g.noor.createRoom([], { name: 'shed' });
    await g.noor.say(room, 'Q1', mention(g.ada));
    await g.noor.invite(room, g.ada);
    await g.joined(room);
    await g.noor.say(room, 'Q2', mention(g.ada));
    expect(await g.answers(1, room)).toEqual(['A2']);
  });

  test('a removal and a new invitation during an absence bring back nothing from before the invitation', async () => {
    const g = await plant();
    await g.ask('Q1');
    await g.start();
    await g.crash();
    await g.noor.kick(g.room, g.ada);
    await g.ask('Q2');
    await g.noor.invite(g.room, g.ada);
    await g.ask('Q3');
    await g.t.restart();
    expect(await g.answers(1)).toEqual(['A3']);
  });

  test('what follows a removal and an invitation that come in one sync is heard', async () => {
    const g = await garden();
    let resume;
    g.proxy.spoil(SYNC, (response, forward) => (resume = () => forward((answer) => answer.pipe(response))), 1);
    await g.tam.say(g.room, 'Hello');
    await g.proxy.until(() => resume);
    await g.noor.kick(g.room, g.ada);
    await g.noor.invite(g.room, g.ada);
    await g.ask('Q1');
    resume();
    expect(await g.answers(1)).toEqual(['A1']);
  });

  test('a room that the agent is removed from is heard again once it is invited back', async () => {
    const g = await garden();
    await g.noor.kick(g.room, g.ada);
    await g.seen('"leave"');
    await g.ask('Q1');
    await g.noor.invite(g.room, g.ada);
    await g.ask('Q2');
    expect(await g.answers(1)).toEqual(['A2']);
  });
});

describe('encrypted rooms', () => {
  test('one is told once that the agent cannot read it, across restarts, and is a finding', async () => {
    const g = await garden();
    const initial_state = [{ type: 'm.room.encryption', state_key: '', content: ENCRYPTION }];
    const room = await g.noor.createRoom([g.ada], { name: 'vault', initial_state });
    await g.joined(room);
    const write = async () => g.seen(await g.noor.send(room, 'm.room.encrypted', CIPHERTEXT));
    await write();
    await write();
    await g.t.restart();
    await write();
    expect(await g.noor.postsOf(g.ada, room)).toMatchObject([{ body: expect.stringMatching(/encrypt/) }]);
    expect(await g.t.host.findings()).toMatchObject([
      { problem: expect.stringMatching(/vault.*encrypt|encrypt.*vault/) },
    ]);
    expect(g.model.requests).toEqual([]);
  });
});

test('a room that is slow to join holds up no message', async () => {
  const g = await garden();
  g.proxy.spoil(/\/join$/, hang);
  await g.noor.createRoom([g.ada], { name: 'far away' });
  await g.proxy.until(() => g.proxy.matching(/\/join$/).length);
  await g.ask('Q1');
  expect(await g.answers(1)).toEqual(['A1']);
  expect(g.proxy.matching(/\/join$/)).toHaveLength(1);
});

test('a reply to a post is looked up only if that is from before this connection', async () => {
  const g = await garden();
  await g.ask('Q1');
  const [{ id }] = await g.posts(1);
  await g.noor.say(g.room, 'Q2', replyTo(id));
  await g.seen(await g.tam.react(g.room, id, '👍'));
  expect(await g.answers(2)).toEqual(['A1', 'A2']);
  expect(g.proxy.matching(/\/event\//)).toEqual([]);
  await g.crash();
  await g.t.restart();
  await g.noor.say(g.room, 'Q3', replyTo(id));
  expect(await g.answers(3)).toEqual(['A1', 'A2', 'A3']);
  expect(g.proxy.matching(/\/event\//)).toHaveLength(1);
});
