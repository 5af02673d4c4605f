import { call, DM, during, GENERAL, OPS, otherServer, read, ROUTED, saying, send, skip, stage } from './stage.ts';

describe('the routing notice', () => {
  test.each(ROUTED)('comes in %s mode only when the route is not the last one announced', async (proseRouting) => {
    const t = await stage({ proseRouting });
    await t.play([[read], []]);
    await t.restart();
    for (const place of ['general', 'general/t1', 'general']) await t.play([], t.mentions(place));
    await t.play([], t.heartbeat);
    expect(t.told('routing')).toEqual([
      `Your plain text goes to ${GENERAL}.`,
      'Your plain text goes to #general (chat / general, thread t1).',
      `Your plain text goes to ${GENERAL}.`,
      saying('fallback', GENERAL),
    ]);
  });

  test('lists each competitor with its cause, and again when one joins', async () => {
    const t = await stage();
    await t.play([during(() => t.room.mention('dm')), [skip]], t.mentions('general', 'ops'));
    expect(t.told('routing')).toEqual([
      saying(`${GENERAL}, as it woke you`, `${OPS}, as it woke you`, 'kept as a draft'),
      saying(GENERAL, OPS, `${DM}, as you were addressed there`),
    ]);
  });

  test("names only the send tools that the agent may use on the unroutable conversation's own server", async () => {
    const room = { tools: { say: () => 'Said.', whisper: () => 'Said.' } };
    const allowedTools = ['chat--read', 'chat--say', 'other--send_message'];
    const t = await stage({ allowedTools }, { room, mcpServers: otherServer().mcpServers });
    await t.play([], t.mentions('legacy'));
    expect(t.told('routing')[0].match(/\w+--\w+/g)).toEqual(['chat--say']);
  });

  test('says of a competitor that it is unroutable, and offers no tool that the agent lacks', async () => {
    const t = await stage({ allowedTools: ['channel_open', 'chat--send_message'] });
    await t.play([], t.mentions('general', 'legacy'));
    expect(t.told('routing', 1)).toEqual([saying('#legacy', 'does not declare', 'chat--send_message', 'channel_open')]);
    expect(t.told('routing')[0]).not.toContain('channel_publish');
  });

  test('does not offer channel_open in explicit mode, where it chooses nothing', async () => {
    const t = await stage({ proseRouting: 'explicit' });
    await t.play([during(() => t.room.mention('dm')), []], () => t.host.send('ada', 'Hello?'));
    expect(t.told('routing', 2)).toEqual([expect.not.stringContaining('channel_open')]);
  });

  test('speaks of channel_publish in disabled mode, where plain text goes nowhere', async () => {
    const t = await stage({ proseRouting: 'disabled' });
    await t.play([]);
    expect(t.told('routing')).toEqual([`channel_publish without a channel goes to ${GENERAL}.`]);
  });

  test('a hold that begins under a pin says where the text really goes', async () => {
    const t = await stage({ proseRouting: 'hybrid' });
    await t.play([during(() => t.room.mention('dm'), '>>>#ops One.'), 'Two.']);
    expect(t.room.lines).toEqual(['ops: One.', 'ops: Two.']);
    expect(t.told('routing', 2)).toEqual([saying(OPS)]);
  });

  test("explicit mode takes back a surface's route", async () => {
    const t = await stage({ proseRouting: 'explicit' });
    await t.host.ask('ada', 'Hello?');
    await t.play([]);
    expect(t.told('routing')).toEqual([saying('the local api'), expect.not.stringContaining('local')]);
  });
});

describe('the receipt', () => {
  test('is read once, next turn, and gives each segment its own fate', async () => {
    const t = await stage({ proseRouting: 'hybrid', sameRoundThinkTextPolicy: 'private' });
    await t.play([
      ['One.', read, 'Two.'],
      ['Three.', call('think')],
      ['>>>skip_reply Four.\n>>>#ops Five.', send],
      ['Six.', skip],
    ]);
    await t.play([]);
    await t.play([]);
    expect(t.told('delivered', 5)).toEqual([`Your earlier text: 2× posted to ${GENERAL}.`]);
    expect(t.told('not-delivered', 5)).toEqual([
      'Your earlier text: kept private beside think; kept private by its target; ' +
        'draft D1, not posted (you had sent with a tool); kept private by skip_reply.',
    ]);
    expect([...t.told('delivered'), ...t.told('not-delivered')]).toHaveLength(2);
  });

  test('counts the posts to each place, in the order of the first to each', async () => {
    const t = await stage({ proseRouting: 'hybrid' });
    await t.play([['>>>#ops 1\n>>>#general 2\n>>>#ops 3\n>>>general~t1 4', read], '>>>#general 5\n>>>#ops 6']);
    await t.restart();
    await t.play([]);
    expect(t.told('delivered')).toEqual([
      `Your earlier text: 3× posted to ${OPS}; 2× posted to ${GENERAL}; posted to #general (chat / general, thread t1).`,
    ]);
  });

  test('says that nothing was posted in disabled mode', async () => {
    const t = await stage({ proseRouting: 'disabled' });
    await t.play(['One.']);
    await t.play([]);
    expect([t.told('delivered'), t.told('not-delivered')]).toEqual([[], [saying('not posted')]]);
  });

  test('names a place as it was at delivery', async () => {
    const t = await stage();
    await t.play([['One.', read], async () => (await t.room.setChannel({ id: 'general', label: '#then' }), 'Two.')]);
    await t.room.setChannel({ id: 'general', label: '#now' });
    await t.play([]);
    expect(t.told('delivered')).toEqual([`Your earlier text: posted to ${GENERAL}; posted to #then (chat / general).`]);
  });

  test('gives each draft in its present state', async () => {
    const t = await stage();
    await t.play([['One.', send, 'Two.'], [skip]]);
    await t.host.resend(t.id(1), { to: '@noor' });
    await t.host.dismiss(t.id(2));
    await t.play([]);
    expect(t.told('delivered')).toEqual([`Your earlier text: draft D1, since delivered to ${DM}.`]);
    expect(t.told('not-delivered')).toEqual(['Your earlier text: draft D2, dismissed.']);
  });

  test('claims nothing of a publish that is under way, and reports it a turn later', async () => {
    const t = await stage();
    const held = t.room.holdNextPublish();
    await t.begin(['One.']);
    await t.clock.advance(2000);
    await t.begin([[skip]]);
    held.release();
    await t.settle();
    await t.play([]);
    expect(t.told('unconfirmed')).toEqual([saying(`still on its way to ${GENERAL}`)]);
    expect([t.told('delivered'), t.told('not-delivered')]).toEqual([[saying(`: posted to ${GENERAL}`)], []]);
  });

  test('does not call a post in doubt undelivered', async () => {
    const t = await stage();
    t.room.failNextPublish('no-echo');
    await t.play(['One.']);
    await t.play([skip]);
    expect([t.told('unconfirmed'), t.told('not-delivered')]).toEqual([[saying('D1', 'may have been posted')], []]);
  });
});

describe('a new draft', () => {
  test('is named once at the next tool boundary, or else by the receipt', async () => {
    const t = await stage();
    await t.play([['One.', send], [read], 'Two.']);
    await t.play([]);
    expect(t.told('drafts', 2)).toEqual([saying('draft D1', '"One."', 'resend')]);
    expect(t.told('drafts')).toHaveLength(1);
    expect(t.told('not-delivered', 4)).toEqual([saying('draft D1', 'draft D2')]);
  });

  test.each(ROUTED)('that narrates a resend in %s mode is kept, but never offered', async (proseRouting) => {
    const t = await stage({ proseRouting });
    await t.play([['One.', send], t.onDrafts('resend', [1], {}, 'Resending that.'), []]);
    await t.play([]);
    expect(await t.drafts()).toEqual(['explicit-send delivered: One.', 'explicit-send held: Resending that.']);
    expect(t.model.requests.at(-1).text).not.toContain(t.id(2));
  });
});
