import { z } from 'zod';
import { chatsIn, openLogFile, tool } from '../../index.ts';
import { call, httpError } from '../../testing/index.ts';
import { asJson, useRecorder } from '../log/record.ts';
import { all, ask, DANA, DAY, flood, found, texts } from './kit.ts';

const { start, eventful, exported } = useRecorder();

async function onLog(t, use, options = {}) {
  const log = await openLogFile((await exported(t.host, options)).file);
  await use(chatsIn(log)).finally(() => log.close());
}

describe('search', () => {
  test('it finds who asked about the invoice yesterday, and says why they got nothing', async () => {
    const t = await start({ agent: { forks: true } });
    await ask(t, 'ops', 'Where is the Invoice?', [[call('skip_reply')]], { ...DANA, messageId: 'lost' });
    await ask(t, 'general', 'My invoice too', 'Sent.', DANA);
    await ask(t, 'ops', 'An invoice for Noor', 'Sent.');
    await t.clock.advance(DAY);
    await ask(t, 'ops', 'Invoice, again', 'Here.', DANA);

    expect(await found(t.host, 'invoice from:dana in:ops on:yesterday')).toMatchObject([
      {
        ...{ kind: 'message', id: 'lost', agent: 'ada/chat/ops', author: 'Dana Roy', person: 'chat/u7' },
        ...{ text: 'Where is the Invoice?', mood: 'silent', turn: { seq: 2 } },
        fate: expect.stringMatching(/^The question was declined.*called skip_reply\.$/),
      },
    ]);
    expect(await texts(t.host, 'invoice from:chat/u7 on:today')).toEqual(['Invoice, again']);
    expect(await texts(t.host, 'from:u7 in:chat/general')).toEqual(['My invoice too']);
    expect(await texts(t.host, 'from:ada in:#ops')).toEqual(['Here.', 'Sent.']);
    expect(await texts(t.host, 'ada/chat/general')).toEqual(['Sent.', 'My invoice too']);
    expect(await texts(t.host, '"the invoice"')).toEqual(['Where is the Invoice?']);
    expect(await texts(t.host, 'invoice agent:bo')).toEqual([]);
  });

  test('it reads all of a long message, in any script', async () => {
    const t = await start();
    const long = `${'word '.repeat(200)}\n请把发票发给我 Ångström`;
    await t.room.say('ops', long);
    expect(await found(t.host, '发票 angstrom')).toMatchObject([
      { text: long, mood: 'silent', fate: expect.stringMatching(/woke nobody\. The agent has not read it yet/) },
    ]);
  });

  test("a program's post is found by its words and by the id that its server gave it", async () => {
    const t = await start();
    const { messageId } = await t.host.post('ada', 'Deploy done.', { to: '#ops' });
    const post = { kind: 'post', text: 'Deploy done.', messageId, mood: 'done' };
    for (const query of ['deploy', messageId])
      expect(await found(t.host, query)).toMatchObject([
        { ...post, fate: expect.stringMatching(/program called post/) },
      ]);
  });

  test('a draft is found by its id, with its present fate, and its turn by the id of that or of an inference', async () => {
    const t = await start();
    t.room.failNextPublish('refuse');
    await ask(t, 'ops', 'Well?', 'Greengage.');
    const [{ id }] = await t.host.drafts();
    const [held] = await found(t.host, id);
    expect(held).toMatchObject({ draftId: id, mood: 'failed', fate: expect.stringMatching(/is now held/) });
    for (const query of [held.turn.id, `${held.turn.id}.1`])
      expect(await found(t.host, query)).toMatchObject([{ id }, { kind: 'turn', id: held.turn.id }]);
    await t.host.resend(id);
    expect(await found(t.host, id)).toMatchObject([
      { fate: expect.stringMatching(/^Published.*resent/) },
      { mood: 'done', fate: expect.stringMatching(/^Published to #ops.*draft has been delivered/) },
    ]);
  });

  test('an approval and a schedule are found by their ids', async () => {
    const refund = tool({ name: 'refund', description: 'Refunds.', input: z.object({}), run: () => 'Done.' });
    const t = await start({ agent: { tools: [refund], toolRules: [{ tools: ['refund'], approvers: ['chat/boss'] }] } });
    t.model.otherwise = () => [];
    await ask(t, 'ops', 'Refund me', [[call('refund', {})]]);
    const [{ id }] = await t.host.approvals();
    await t.host.deny(id);
    await t.idle();
    expect(await found(t.host, id)).toContainEqual(
      expect.objectContaining({ kind: 'approval', text: 'refund', fate: 'The call was denied.' }),
    );

    const schedule = await t.host.addSchedule('ada', { note: 'Stand-up', to: '#ops', inSeconds: 600 });
    expect(await found(t.host, schedule.id)).toMatchObject([{ kind: 'schedule', text: 'Stand-up' }]);
    await t.clock.advance(600_000);
    await t.idle();
    expect(await found(t.host, schedule.id)).toMatchObject([{ kind: 'message', text: 'Stand-up' }]);
  });

  test('pages go on across blocks, and newer messages do not shift them', async () => {
    const t = await start();
    await t.room.say('ops', 'Plum 1');
    await t.room.say('ops', 'Plum 2');
    await flood(t, 'general');
    await t.room.say('ops', 'Plum 3');
    await t.room.say('ops', 'Plum 4');
    const first = await t.host.search('plum', { limit: 1 });
    await t.room.say('ops', 'Plum 5');
    expect((await t.host.search('plum', { cursor: first.next })).items.map(({ text }) => text)).toEqual([
      'Plum 3',
      'Plum 2',
      'Plum 1',
    ]);
    const plums = [5, 4, 3, 2, 1].map((n) => `Plum ${n}`);
    expect(await texts(t.host, 'plum', 1)).toEqual(plums);
    await onLog(t, async (log) => expect(await texts(log, 'plum', 2)).toEqual(plums));
  });

  test('a retracted message says so, and one that still waits says what for', async () => {
    const t = await start();
    await t.host.pause('ada');
    await t.room.mention('ops', 'Plum?', { coalesce: { key: 'k' } });
    await t.room.mention('ops', 'Plums?', { coalesce: { key: 'k' } });
    expect(await found(t.host, 'plum')).toMatchObject([
      { mood: 'waiting', fate: 'The question waits to be read. The agent has not read it yet: it is paused.' },
      { mood: 'silent', fate: 'It was replaced or retracted before the agent read it.' },
    ]);
  });

  test('a bad page is refused', async () => {
    const { host } = await start();
    await expect(host.search('x', { limit: 0 })).rejects.toThrow(/^page\.limit/);
    await expect(host.chats({ cursor: 'x' })).rejects.toThrow(/^page\.cursor/);
    await expect(host.chat('ops')).rejects.toThrow(/^conversation/);
  });
});

describe('the conversations view', () => {
  test('those in which someone waits come first, and then the most recent', async () => {
    const t = await start({ agent: { forks: true } });
    await t.host.pause('ada');
    await t.room.mention('dm-noor', 'Hello?');
    for (const [channel, thread] of [['ops'], ['general'], ['general', 't1'], ['ops']]) {
      await t.clock.advance(1000);
      await t.room.say(channel, 'Hm', { thread });
    }
    const names = (chats) => chats.map(({ conversation }) => conversation.threadId ?? conversation.channelId);
    for (const limit of [1, 2, 50])
      expect(names(await all((page) => t.host.chats(page), limit))).toEqual(['dm-noor', 'ops', 't1', 'general']);
    expect((await t.host.chats()).items.slice(0, 2)).toMatchObject([
      { waiting: [{ givenUp: false, why: expect.stringMatching(/paused/) }] },
      { conversation: { label: '#ops' }, agent: 'ada/chat/ops', at: t.clock.now(), waiting: [] },
    ]);
    await onLog(t, async (log) =>
      expect(names(await all((page) => log.chats(page), 1))).toEqual(['dm-noor', 'ops', 't1', 'general']),
    );
  });

  test('a chat has what came in and what was written, drafts and apologies too', async () => {
    const t = await start({ agent: { apologies: undefined } });
    await ask(t, 'ops', 'One?', 'Yes.');
    await ask(t, 'general', 'Elsewhere?', 'There.');
    await ask(t, 'ops', 'Two?', [['Aside.', call('chat--send_message', { channelId: 'ops', content: 'Sent.' })], []]);
    t.model.otherwise = () => httpError(401, { message: 'Bad key' });
    await ask(t, 'ops', 'Three?', []);
    while ((await t.host.status()).waiting.length > 0) {
      await t.clock.advance(DAY / 24);
      await t.idle();
    }
    const [{ conversation }] = await found(t.host, 'one');
    const chat = (await all((page) => t.host.chat(conversation, page), 2)).reverse();
    expect(chat.slice(0, 5).map(({ text, mood }) => [text, mood])).toEqual([
      ['One?', 'done'],
      ['Yes.', 'done'],
      ['Two?', 'done'],
      ['Aside.', 'failed'],
      ['Three?', 'failed'],
    ]);
    expect(chat[4].fate).toMatch(/given up.*Bad key/);
    expect(chat.at(-1).fate).toMatch(/^Published to #ops .* apologised/);
  });

  test('the links say who asked whom, and leave out the replies', async () => {
    const t = await start({
      agents: { ada: { peers: ['bo'] }, bo: { servers: [], peers: ['cy'] }, cy: { servers: [] } },
    });
    const asks = { 'Sums?': ['bo', 'Add up'], 'Add up': ['cy', 'Carry one'] };
    t.model.otherwise = ({ tail }) => {
      const [agent, message] = Object.entries(asks).find(([text]) => tail.includes(text))?.[1] ?? [];
      return agent ? [call('agent_ask', { agent, message })] : 'Fine.';
    };
    await ask(t, 'ops', 'Sums?', []);
    const links = [
      { from: 'bo', to: 'cy', message: { text: 'Carry one', mood: 'done' } },
      { from: 'ada', to: 'bo', message: { text: 'Add up' } },
    ];
    expect(await all((page) => t.host.links(page), 1)).toMatchObject(links);
    await onLog(t, async (log) => expect(await all((page) => log.links(page))).toMatchObject(links));
  });

  test('a log gives the chats that its store does, and a redacted one gives them without words', async () => {
    const t = await eventful();
    const read = async (reader) => {
      const chats = await Promise.all(
        (await reader.chats()).items.map(({ conversation }) => all((page) => reader.chat(conversation, page), 3)),
      );
      const entries = chats.flat().map(({ fate, ...entry }) => ({ ...entry, fate: fate.replace(/ Draft .*/, '') }));
      return asJson(entries.sort((a, b) => a.seq - b.seq));
    };
    const entries = await read(t.host);
    expect(entries.length).toBeGreaterThan(10);
    await onLog(t, async (log) => expect(await read(log)).toEqual(entries));
    const redacted = async (log) =>
      expect((await read(log)).map(({ text, mood }) => [text, mood])).toEqual(
        entries.map(({ mood }) => [undefined, mood]),
      );
    await onLog(t, redacted, { redact: true });
  });
});
