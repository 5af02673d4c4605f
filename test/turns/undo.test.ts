import { z } from 'zod';
import { tool } from '../../index.ts';
import { history } from '../../store/tables/history.ts';
import { assertReplays, call, httpError, stalled } from '../../testing/index.ts';
import { quoted } from '../admission/start.ts';
import { entriesWith } from '../store/erasure-kit.ts';
import { GENERAL, HOUR, MINUTE, send, start } from './kit.ts';

const LONG = 'word '.repeat(300);

/** Resolves to the request that the message led to. */
async function ask(t, text, rounds = ['Yes.'], channel = 'general', options = {}) {
  t.model.script(...rounds);
  await t.room.mention(channel, text, options);
  await t.idle();
  return t.model.requests.at(-1);
}

const seenBy = ({ text }) => quoted(text).map((line) => line.split(' ')[0]);
const ids = async (t, agent = 'ada') => (await t.host.turns(agent)).map(({ id }) => id).reverse();
const notices = ({ text }) => text.match(/^\[undo\].*/gm) ?? [];

async function withTurns(words, options) {
  const t = await start(options);
  for (const word of words) await ask(t, word, [`Re ${word}.`]);
  return t;
}

/** Each summary lists the first words of all that it stands for. */
async function startSummarising() {
  const t = await start({ agent: { contextBudgetTokens: 4000 } });
  t.model.otherwise = ({ tools, text }) => (tools.length > 0 ? 'Yes.' : `SUMMARY ${wordsIn(text).join(' ')}`);
  t.talk = async (prefix, count, options) => {
    for (let n = 0; n < count; n++) await ask(t, `${prefix}${n} ${LONG}`, [], 'general', options);
  };
  return t;
}
const wordsIn = (text) => [...new Set(text.match(/\b[A-Z]\d+\b/g))].sort();
const series = (prefix, count) => Array.from({ length: count }, (_, n) => `${prefix}${n}`);

describe('undo', () => {
  test('hides whole turns, runs and posts nothing, and tells the model what it had sent', async () => {
    const run = jest.fn(() => 'Refunded.');
    const refund = tool({ name: 'refund', description: 'Refunds.', input: z.object({}), run });
    const t = await withTurns(['One'], { agent: { tools: [refund] } });
    await ask(t, 'Two', [call('refund'), send('By tool.', 'general'), []]);
    await ask(t, 'Three', ['Re Three.']);
    const [[one, , three], lines, requests] = [await ids(t), [...t.room.lines], t.model.requests.length];

    expect(await t.host.undo('ada', 2)).toEqual({ agent: 'ada', from: three, to: one });
    await t.wait(HOUR);
    expect([t.room.lines, t.model.requests.length]).toEqual([lines, requests]);
    const next = await ask(t, 'Four');
    expect(seenBy(next)).toEqual(['One', 'Four']);
    expect(notices(next)).toEqual([expect.stringMatching(/a call of send_message .*By tool.*; "Re Three." to #gen/)]);
    expect(next.tail).toContain(`[routing]`);
    expect(next.text).not.toContain('Refunded.');
    expect(run).toHaveBeenCalledTimes(1);
    expect(t.steps.filter(({ event }) => event.type === 'checkout')).toMatchObject([{ event: { turnId: one } }]);
    await assertReplays(t.host);
  });

  test('says again what an undone notice had said, and says it once', async () => {
    const t = await withTurns(['One', 'Two', 'Three']);
    await t.host.undo('ada');
    await ask(t, 'Four', ['Re Four.']);
    await t.host.undo('ada');
    await t.host.undo('ada');
    const [notice, ...more] = notices(await ask(t, 'Five'));
    expect([notice.match(/Re \w+/g), more]).toEqual([['Re Two', 'Re Three', 'Re Four'], []]);
  });

  test('can go back to an empty history, and no further', async () => {
    const t = await withTurns(['One', 'Two']);
    await expect(t.host.undo('ada', 3)).rejects.toThrow('ada has only 2 turns to undo.');
    expect(await t.host.undo('ada', 2)).toMatchObject({ to: null });
    await expect(t.host.undo('ada')).rejects.toThrow('ada has no turn to undo.');
    await t.restart();
    expect(seenBy(await ask(t, 'Three'))).toEqual(['Three']);
    await t.host.undo('ada');
    expect(seenBy(await ask(t, 'Four'))).toEqual(['Four']);
  });

  test.each([0, -1, 1.5, '2'])('of %j turns is refused', async (count) => {
    await expect((await start()).host.undo('ada', count)).rejects.toThrow('must be a whole number above 0');
  });

  test('is refused during a turn, as checkout is, and takes back an aborted one', async () => {
    const t = await withTurns(['One']);
    t.model.script(stalled());
    await t.room.mention('general', 'Two');
    await t.model.requested(2);
    await expect(t.host.undo('ada')).rejects.toThrow('ada is in a turn. Abort it first, or wait for its end.');
    await expect(t.host.checkout('ada', (await ids(t))[0])).rejects.toThrow('ada is in a turn.');
    await t.host.abort('ada');
    await t.host.undo('ada');
    const next = await ask(t, 'Three');
    expect([seenBy(next), next.tail.includes('[turn]')]).toEqual([['One', 'Three'], false]);
  });

  test('leaves a draft as it is, and does not call its text sent', async () => {
    const t = await start();
    t.room.failNextPublish('refuse');
    await ask(t, 'One', ['Held.', call('skip_reply')]);
    const drafts = await t.host.drafts();
    expect(drafts).toMatchObject([{ state: 'held' }]);
    await t.host.undo('ada', (await ids(t)).length);
    expect(await t.host.drafts()).toEqual(drafts);
    expect(notices(await ask(t, 'Two'))).toEqual([expect.stringContaining('You had sent nothing in them.')]);
    await t.host.resend(drafts[0].id);
    expect(t.room.lines).toEqual(['general: Yes.', 'general: Held.']);
  });

  test('of a failed turn ends its retries, and nobody is listed as waiting for them', async () => {
    const t = await withTurns(['One']);
    await ask(t, 'Two', [httpError(401)]);
    expect((await t.host.status()).waiting).toHaveLength(1);
    await t.host.undo('ada');
    await t.wait(30 * MINUTE);
    expect([t.causes(), (await t.host.status()).waiting]).toEqual([['message', 'message'], []]);
  });

  test('keeps the messages that have not been read', async () => {
    const t = await withTurns(['One']);
    await t.host.pause('ada');
    await t.room.mention('general', 'Two');
    await t.host.undo('ada');
    t.model.script('Yes.');
    await t.host.resume('ada');
    await t.idle();
    expect(seenBy(t.model.requests.at(-1))).toEqual(['Two']);
  });

  test('moves one fork, by its label, and says so when it is given the template', async () => {
    const t = await withTurns(['One', 'Two'], { agent: { forks: true } });
    await ask(t, 'Elsewhere', ['Yes.'], 'ops');
    await expect(t.host.undo('ada')).rejects.toThrow('name one, as in ada/#general');
    expect(await t.host.undo('ada/#general')).toMatchObject({ agent: 'ada/chat/general' });
    expect(seenBy(await ask(t, 'Three'))).toEqual(['One', 'Three']);
    expect(seenBy(await ask(t, 'Again', ['Yes.'], 'ops'))).toEqual(['Elsewhere', 'Again']);
  });

  test('works after the journal has expired', async () => {
    const t = await withTurns(['One', 'Two'], { retentionDays: 1 });
    await t.wait(72 * HOUR);
    await t.restart();
    await t.host.undo('ada');
    await t.wait(72 * HOUR);
    expect((await t.host.steps('ada', 1, 100)).filter(({ event }) => event.type === 'turn-start')).toEqual([]);
    await t.host.undo('ada');
    expect(notices(await ask(t, 'Three'))[0]).toContain(`"Re One." to ${GENERAL}; "Re Two."`);
  });
});

describe('checkout', () => {
  test('reaches a turn on an abandoned branch, which `turns` lists', async () => {
    const t = await withTurns(['One', 'Two']);
    await t.host.undo('ada');
    await ask(t, 'Three', ['Re Three.']);
    const [one, two, three] = await ids(t);
    expect([one, two, three]).toEqual(t.traced('turn:started').map(({ turnId }) => turnId));
    expect(await t.host.turns('ada')).toMatchObject([
      { parent: one, state: 'head', excerpt: 'Three' },
      { parent: one, state: 'abandoned', excerpt: 'Two' },
      { parent: null, state: 'past', excerpt: 'One' },
    ]);
    expect(await t.host.turns('ada', { before: three, limit: 1 })).toMatchObject([{ id: two }]);
    await t.host.checkout('ada', two);
    const next = await ask(t, 'Four');
    expect([seenBy(next), notices(next)[0].match(/Re \w+/g)]).toEqual([['One', 'Two', 'Four'], ['Re Three']]);
  });

  test('of the turn that was just undone leaves no notice', async () => {
    const t = await withTurns(['One', 'Two']);
    await t.host.checkout('ada', (await t.host.undo('ada')).from);
    const next = await ask(t, 'Three');
    expect([seenBy(next), notices(next)]).toEqual([['One', 'Two', 'Three'], []]);
  });

  test('of an unknown turn, or of one whose history is damaged, changes nothing', async () => {
    const t = await withTurns(['One']);
    await t.host.undo('ada');
    await ask(t, 'Two');
    await t.db.del(history.key('ada', 1));
    await t.restart();
    await expect(t.host.checkout('ada', 'nope')).rejects.toThrow('ada has no recorded turn "nope".');
    await expect(t.host.checkout('ada', (await ids(t))[0])).rejects.toThrow('lost to damage');
    expect(seenBy(await ask(t, 'Three'))).toEqual(['Two', 'Three']);
  });

  test('gives each turn its own past, across compactions on both branches', async () => {
    const t = await startSummarising();
    await t.talk('A', 16);
    const turns = await ids(t);
    expect(t.traced('context:compacted').length).toBeGreaterThan(1);
    await t.host.checkout('ada', turns[1]);
    await t.talk('B', 10);
    for (const [n, id] of turns.entries()) {
      await t.host.checkout('ada', id);
      expect(wordsIn((await ask(t, 'Well?', [])).text)).toEqual(series('A', n + 1).sort());
    }
  });
});

describe('with a person forgotten', () => {
  const OONA = { author: 'Oona' };

  test('no turn brings back their words, from an entry or from a summary', async () => {
    const t = await startSummarising();
    await t.talk('N', 1);
    await t.talk('A', 12, OONA);
    await t.host.undo('ada', 12);
    await t.host.forget({ person: 'chat/noor' });
    expect((await t.host.turns('ada')).at(-1).excerpt).toBe('(erased)');
    for (const [n, id] of (await ids(t)).entries()) {
      await t.host.checkout('ada', id);
      expect(wordsIn((await ask(t, 'Well?', [], 'general', OONA)).text)).toEqual(series('A', n).sort());
    }
  });

  test('the summary of an abandoned branch does not take the place of one that is erased', async () => {
    const t = await startSummarising();
    await t.talk('A', 12, OONA);
    await t.host.undo('ada', 12);
    await t.talk('N', 1);
    await t.talk('B', 9, OONA);
    await t.host.forget({ person: 'chat/noor' });
    expect(wordsIn((await ask(t, 'Well?', [], 'general', OONA)).text)).toEqual(series('B', 9));
  });

  test.each([false, true])('the notice does not quote what was sent in their turn (read: %s)', async (isRead) => {
    const t = await start();
    await ask(t, 'One', ['Yes.'], 'general', OONA);
    await ask(t, 'A secret.', [send('Marzipan'), []], 'dm-noor');
    await ask(t, 'Three', ['Yes.'], 'general', OONA);
    await t.host.undo('ada', 2);
    if (isRead) await ask(t, 'Four', ['Yes.'], 'general', OONA);
    await t.host.forget({ person: 'chat/noor' });
    expect(await entriesWith(t, /Marzipan/)).toEqual([]);
  });
});
