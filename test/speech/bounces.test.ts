import { GENERAL, MARKED, read, saying, send, stage } from './stage.ts';

describe.each(MARKED)('in %s mode', (proseRouting, to) => {
  const bad = (text) => `${to}#gone ${text}`;
  const unsent = (target, text = '{{unsent}}') => `${to}${target} ${text}`;

  test('a bounce wakes the agent with a notice of how to resend it, and {{unsent}} delivers it', async () => {
    const t = await stage({ proseRouting });
    await t.play([bad('Costs $& more.'), unsent('#ops')]);
    expect(t.told('prose-routing', 2)).toContainEqual(saying('draft D1', `"${to}TARGET {{unsent}}"`));
    expect(t.turns()).toEqual(['message', 'bounce']);
    expect([t.room.lines, t.chunks()]).toEqual([['ops: Costs $& more.'], ['ops: Costs $& more.']]);
    expect(await t.drafts()).toEqual(['bounced delivered: Costs $& more.']);
  });

  test.each([
    ['{{unsent}}', () => [unsent('#ops')], 'delivered'],
    ['skip_reply {{unsent}}', () => [unsent('skip_reply')], 'dismissed'],
    ['a resend', (t) => [t.onDrafts('resend', [1], { destination: '#ops' }), []], 'delivered'],
    ['a dismissal', (t) => [t.onDrafts('dismiss', [1]), unsent('#ops', 'Instead.')], 'dismissed'],
  ])('a bounce that %s settles within its turn wakes nobody', async (_, rounds, state) => {
    const t = await stage({ proseRouting });
    await t.play([[bad('Lost.'), read], ...rounds(t)], t.mentions('ops'));
    expect([await t.drafts(), t.turns()]).toEqual([[`bounced ${state}: Lost.`], ['message']]);
  });

  test('bounces wake twice in a row, and twice more after a new message but not after a heartbeat', async () => {
    const t = await stage({ proseRouting });
    t.model.otherwise = bad('Lost.');
    await t.play([]);
    await t.play([], t.heartbeat);
    await t.play([]);
    expect(t.turns()).toEqual(['message', 'bounce', 'bounce', 'message', 'message', 'bounce', 'bounce']);
  });

  test('a delivery starts the count of bounce wakes again', async () => {
    const t = await stage({ proseRouting });
    await t.play([bad('1'), bad('2'), `${to}#ops Said.\n${bad('3')}`, bad('4'), bad('5')]);
    expect(t.turns()).toEqual(['message', 'bounce', 'bounce', 'bounce', 'bounce']);
  });

  test('bounces that were settled in their own turns do not use up the wakes', async () => {
    const t = await stage({ proseRouting });
    for (const text of ['1', '2']) await t.play([[bad(text), read], unsent('skip_reply')], t.heartbeat);
    await t.play([bad('3')], t.heartbeat);
    expect(t.turns()).toEqual(['message', 'message', 'message', 'bounce']);
  });

  test('{{unsent}} stands for the latest bounce that is open, across a restart', async () => {
    const t = await stage({ proseRouting });
    await t.play([`${bad('Older.')}\n${bad('Newer.')}`, []]);
    await t.restart();
    await t.play([unsent('#ops', 'Sorry: {{unsent}}')]);
    await t.play([unsent('@noor')]);
    expect(t.room.lines).toEqual(['ops: Sorry: Newer.', 'dm: Older.']);
    expect(await t.drafts()).toEqual(['bounced delivered: Older.', 'bounced delivered: Newer.']);
  });

  test('of two bounces, only the latest is offered as {{unsent}}', async () => {
    const t = await stage({ proseRouting });
    await t.play([`${bad('Older.')}\n${bad('Newer.')}`, []]);
    const offers = t.told('prose-routing', 2).filter((notice) => notice.includes('TARGET {{unsent}}'));
    expect(offers).toEqual([saying('D2')]);
    expect(t.told('prose-routing', 2)).toContainEqual(saying('D1'));
  });

  test('{{unsent}} is read in later prose under a pin', async () => {
    const t = await stage({ proseRouting });
    await t.play([[`${bad('Lost.')}\n${to}#ops`, read], '{{unsent}}']);
    expect(t.room.lines).toEqual(['ops: Lost.']);
  });

  test('a bare {{unsent}} that bounces or fails again makes no second draft', async () => {
    const t = await stage({ proseRouting });
    t.room.failNextPublish('refuse');
    await t.play([bad('Lost.'), unsent('#gone'), unsent('#ops')]);
    expect(await t.drafts()).toEqual(['bounced held: Lost.']);
    expect(t.turns()).toEqual(['message', 'bounce', 'bounce']);
  });

  test('with other words it makes one expanded draft, whose delivery delivers both', async () => {
    const t = await stage({ proseRouting });
    await t.play([bad('Lost.'), bad('Sorry: {{unsent}}'), unsent('#ops')]);
    expect(t.room.lines).toEqual(['ops: Sorry: Lost.']);
    expect(await t.drafts()).toEqual(['bounced delivered: Lost.', 'bounced delivered: Sorry: Lost.']);
  });

  test('{{unsent}} for an unconfirmed draft sends nothing and says so, and an expanded draft inherits the doubt', async () => {
    const t = await stage({ proseRouting });
    t.room.failNextPublish('error');
    await t.play([`${to}#ops Maybe.`], t.mentions('ops'));
    await t.play([unsent('#ops'), unsent('#ops', 'Again: {{unsent}}')], t.mentions('ops'));
    expect(t.room.sent('channels/publish')).toHaveLength(1);
    expect(t.told('send-failed', 3)).toEqual([saying('D1', 'may have been posted')]);
    expect(await t.drafts()).toEqual(['bounced unconfirmed: Maybe.', 'bounced unconfirmed: Again: Maybe.']);
  });

  test('{{unsent}} for a draft in flight sends nothing, and says so', async () => {
    const t = await stage({ proseRouting });
    await t.play([bad('Once.'), `${unsent('#ops')}\n${unsent('#general')}`]);
    await t.play([]);
    expect([t.room.lines, await t.drafts()]).toEqual([['ops: Once.'], ['bounced delivered: Once.']]);
    expect(t.told('send-failed', 3)).toEqual([saying(GENERAL)]);
  });

  test('{{unsent}} with no bounce open is never posted, however often it is tried', async () => {
    const t = await stage({ proseRouting });
    await t.play([unsent('#ops')]);
    await t.play([unsent('#ops')]);
    expect(t.model.requests[1].tail).toContain('no bounced draft is open');
    expect(t.room.lines).toEqual([]);
  });
});

test('{{unsent}} that a send silences makes no second draft', async () => {
  const t = await stage({ proseRouting: 'hybrid' });
  await t.play(['>>>#gone Lost.', ['>>>#general {{unsent}}', send], []]);
  expect([t.room.lines, await t.drafts()]).toEqual([['ops: Sent.'], ['bounced held: Lost.']]);
});

test('{{unsent}} is plain text in prose that follows the route', async () => {
  const t = await stage({ proseRouting: 'hybrid' });
  await t.play(['>>>#gone Secret.', 'Write {{unsent}} to resend.']);
  expect([t.room.lines, await t.drafts()]).toEqual([
    ['general: Write {{unsent}} to resend.'],
    ['bounced held: Secret.'],
  ]);
});

test('once {{unsent}} is delivered, a draft that shares its words can be dismissed in the same stream', async () => {
  const t = await stage({ proseRouting: 'hybrid' });
  const firstTurn = [['>>>#nowhere Lost.', read], ['>>>#ops Again: {{unsent}}', send], []];
  await t.play([...firstTurn, ['>>>#ops {{unsent}}', read], t.onDrafts('dismiss', [2]), []]);
  expect(await t.drafts()).toEqual(['bounced delivered: Lost.', 'explicit-send dismissed: Again: Lost.']);
});
