import { ScriptedModel } from '../../testing/index.ts';
import { call, GENERAL, MODES, NOW_SILENT, OPS, read, saying, send, stage } from './stage.ts';

/** A host whose first turn, of two requests, has left these drafts. */
async function holding(...texts) {
  const t = await stage({}, { room: { tools: { say: () => 'Said.' } } });
  await t.play([texts.flatMap((text) => [text, call('chat--say')]), []]);
  return t;
}

/** A host whose first turn, of one request, has left the unconfirmed draft `Maybe.` for a thread. */
async function doubting() {
  const t = await stage();
  t.room.failNextPublish('error');
  await t.play(['Maybe.'], t.mentions('general/t1'));
  return t;
}

test('each segment is kept word for word, and outlives a restart and a rewind unsent', async () => {
  const t = await holding('One,\n\n  *indented*', 'Two.');
  await t.restart();
  await t.play([], () => t.host.unstick('ada'));
  await t.settle(86_400_000);
  expect(await t.drafts()).toEqual(['explicit-send held: One,\n\n  *indented*', 'explicit-send held: Two.']);
  expect(t.room.lines).toEqual([]);
});

test('drafts outlive a compaction', async () => {
  const t = await stage({ contextBudgetTokens: 4000, compact: async () => 'Earlier talk.' });
  await t.play([['Kept.', send], []]);
  while (t.traced('context:compacted').length === 0)
    await t.play(['Yes.'], () => t.room.mention('dm', 'word '.repeat(600)));
  await t.play([t.onDrafts('resend', [1]), []]);
  expect(t.room.lines.at(-1)).toBe('general: Kept.');
});

test("one agent can neither see nor send another's draft", async () => {
  const bo = new ScriptedModel();
  const t = await stage({}, { agents: { ada: {}, bo: { model: bo } } });
  await t.play([['Mine.', send], []]);
  bo.script([call('drafts', { action: 'resend', draftIds: [t.id(1)] }), call('drafts', { action: 'list' })]);
  await t.play([]);
  expect(bo.requests.at(-1).results).toMatchObject([{ isError: true }, { text: 'No open draft.' }]);
  expect(await t.drafts()).toEqual(['explicit-send held: Mine.']);
});

describe('the drafts tool', () => {
  test('lists the open drafts newest first, twenty to a page, and reads them whole', async () => {
    const long = 'Long. '.repeat(50).trim();
    const t = await holding(long, ...Array.from({ length: 21 }, (_, n) => `Text ${n + 2}`));
    const list = (offset) => call('drafts', { action: 'list', offset });
    await t.play([t.onDrafts('dismiss', [22]), [list(0), list(20)], t.onDrafts('read', [1]), []]);
    const [first, second] = t.results(5).map((page) => page.split('\n'));
    expect([first[0], first[19], first[20]]).toEqual([
      saying('D21', 'Text 21'),
      saying('Text 2"'),
      saying('1 older', 'offset 20'),
    ]);
    expect(second).toEqual([saying('draft D1, not posted')]);
    expect(t.results(6)).toEqual([saying('draft D1', `\n${long}`)]);
  });

  test.each(MODES)('resends in the order given, to a destination and its thread, in %s mode', async (proseRouting) => {
    const t = await holding('One.', 'Two.');
    await t.restart({ agent: { proseRouting } });
    await t.play([t.onDrafts('resend', [2, 1], { destination: '#general', threadId: 't2' }), []], t.mentions('ops'));
    expect(t.room.lines).toEqual(['general/t2: Two.', 'general/t2: One.']);
    expect(t.results(4)).toEqual([saying('D2: Delivered', 'thread t2', 'D1: Delivered', 'thread t2')]);
  });

  test('resends to the present route when it is given no destination', async () => {
    const t = await holding('One.');
    await t.play([t.onDrafts('resend', [1]), []], t.mentions('general/t1'));
    expect([t.room.lines, await t.drafts()]).toEqual([['general/t1: One.'], ['explicit-send delivered: One.']]);
  });

  test.each([
    ['refuse', 'held'],
    ['error', 'unconfirmed'],
  ])('goes no further once one meets "%s", and the rest can be sent afterwards', async (fault, state) => {
    const t = await holding('One.', 'Two.');
    t.room.failNextPublish(fault);
    await t.play([t.onDrafts('resend', [1, 2]), t.onDrafts('resend', [2]), []]);
    expect(t.results(4)).toEqual([saying('Error: D1: ', 'D2: Not tried.')]);
    expect(await t.drafts()).toEqual([`explicit-send ${state}: One.`, 'explicit-send delivered: Two.']);
  });

  test.each([
    [{ destination: '#opz' }, `"#opz". Nearest: ${OPS}`],
    [{ destination: '#legacy' }, 'does not declare'],
    [{ destination: '#ops', threadId: 't1' }, 'cannot post into a thread'],
    [{ destination: '#general~t1', threadId: 't2' }, 'different threads'],
    [{ destination: ' ' }, 'Must not be blank'],
    [{ threadId: 't1' }, 'needs a destination'],
    [{ draftIds: ['d0'] }, 'no draft "d0". Yours are:\ndraft D1'],
    [{ draftIds: [] }, 'Give draftIds'],
  ])('refuses a resend with %j, and loses nothing', async (more, why) => {
    const t = await holding('One.');
    await t.play([t.onDrafts('resend', [1], more), []]);
    expect(t.results(4)).toEqual([saying('Error: ', why)]);
    expect([t.room.lines, await t.drafts()]).toEqual([[], ['explicit-send held: One.']]);
  });

  test('refuses a whole batch that has a dismissed draft in it', async () => {
    const t = await holding('One.', 'Two.');
    await t.play([t.onDrafts('dismiss', [2]), t.onDrafts('resend', [1, 2]), []]);
    expect([t.results(5), t.room.lines]).toEqual([[saying('Error: ', 'D2 has been dismissed')], []]);
  });

  test('gives the old receipt of a delivered draft, whatever the destination, and will not dismiss it', async () => {
    const t = await holding('One.');
    await t.play([
      t.onDrafts('resend', [1, 1]),
      t.onDrafts('resend', [1], { destination: '#gone' }),
      t.onDrafts('dismiss', [1]),
      [],
    ]);
    expect(t.results(5)).toEqual([`D1: Delivered to ${GENERAL} as message p1.${NOW_SILENT}`]);
    expect(t.results(6)).toEqual([saying('Error: ', 'delivered already')]);
    expect([t.room.lines, await t.drafts()]).toEqual([['general: One.'], ['explicit-send delivered: One.']]);
  });

  test('posts a draft once when two calls of one round resend it', async () => {
    const t = await holding('One.');
    const resend = call('drafts', { action: 'resend', draftIds: [t.id(1)] });
    await t.play([[resend, resend], []]);
    expect(t.results(4)).toEqual([saying('Delivered'), saying('Error: ', 'being sent already')]);
    expect(t.room.lines).toEqual(['general: One.']);
  });

  test('claims its whole batch, so that none of it can be resent or dismissed meanwhile', async () => {
    const t = await holding('One.', 'Two.');
    const first = t.room.holdNextPublish();
    await t.begin([t.onDrafts('resend', [1, 2]), []]);
    for (const id of [t.id(1), t.id(2)]) {
      await expect(t.host.resend(id, { to: '#ops' })).rejects.toThrow('being sent');
      await expect(t.host.dismiss(id)).rejects.toThrow('being sent');
    }
    first.release();
    await t.settle();
    expect(t.room.lines).toEqual(['general: One.', 'general: Two.']);
  });

  test.each([
    ['later in its batch', [2, 1]],
    ['queued behind other words', [1]],
  ])('does not send a draft that a late receipt delivers while it is %s', async (_, batch) => {
    const t = await stage();
    const [late, ahead] = [t.room.holdNextPublish(), t.room.holdNextPublish()];
    await t.begin([['Late.', read], ['Kept.', send], []]);
    await t.settle(60_000);
    const ids = (await t.host.drafts()).map(({ id }) => id).reverse();
    const resend = call('drafts', { action: 'resend', draftIds: batch.map((n) => ids[n - 1]), confirmDuplicate: true });
    await t.begin([...(batch.length === 1 ? [['Ahead.', read]] : []), [resend], []]);
    late.release();
    await t.clock.advance(0);
    ahead.release();
    await t.settle();
    expect(t.room.lines.filter((line) => line === 'general: Late.')).toHaveLength(1);
    expect(t.results(t.model.requests.length)).toEqual([saying(`Delivered to ${GENERAL} as message p2.`)]);
  });

  test('needs confirmDuplicate for a draft in doubt, which a later failure does not clear', async () => {
    const t = await doubting();
    const confirmed = t.onDrafts('resend', [1], { confirmDuplicate: true });
    t.room.failNextPublish('refuse');
    await t.play([t.onDrafts('resend', [1]), confirmed, []]);
    expect(t.results(3)).toEqual([saying('Error: ', 'needs confirmDuplicate')]);
    expect(t.results(4)).toEqual([saying('Error: ', 'may have been posted')]);
    expect(await t.drafts()).toEqual(['bounced unconfirmed: Maybe.']);
    await t.play([confirmed, []]);
    expect([t.room.lines, await t.drafts()]).toEqual([['general: Maybe.'], ['bounced delivered: Maybe.']]);
  });

  test('leaves a draft in doubt when a crash cuts its resend short, and the rest of the batch held', async () => {
    const t = await holding('One.', 'Two.');
    t.room.holdNextPublish();
    await t.begin([t.onDrafts('resend', [1, 2])]);
    await t.crash();
    await t.restart();
    await t.settle();
    expect(await t.drafts()).toEqual(['explicit-send unconfirmed: One.', 'explicit-send held: Two.']);
    expect(t.room.sent('channels/publish')).toHaveLength(1);
  });
});

describe('the operator', () => {
  test('lists, reads, resends and dismisses drafts, which wakes nobody', async () => {
    const t = await holding('One.', 'Two.');
    expect(await t.host.draft(t.id(1))).toMatchObject({ agent: 'ada', text: 'One.', state: 'held' });
    await expect(t.host.resend(t.id(1))).rejects.toThrow('Say where to send it');
    expect(await t.host.resend(t.id(1), { to: '#general', threadId: 't1' })).toMatchObject({ outcome: 'delivered' });
    expect(await t.host.drafts()).toMatchObject([{ text: 'Two.' }]);
    expect(await t.host.dismiss(t.id(2))).toMatchObject({ state: 'dismissed' });
    await t.settle();
    expect([t.room.lines, await t.host.drafts(), t.turns()]).toEqual([['general/t1: One.'], [], ['message']]);
  });

  test('must confirm a duplicate too, which goes where it was last tried', async () => {
    const t = await doubting();
    await expect(t.host.resend(t.id(1))).rejects.toThrow('confirmDuplicate');
    await t.host.resend(t.id(1), { confirmDuplicate: true });
    expect(t.room.lines).toEqual(['general/t1: Maybe.']);
  });

  test('is shown the candidates for an unknown id or target', async () => {
    const t = await holding('One.');
    await expect(t.host.draft('d0')).rejects.toThrow(`No draft "d0". The newest open ones: ${t.id(1)}.`);
    await expect(t.host.resend(t.id(1), { to: '#opz' })).rejects.toThrow(OPS);
  });
});
