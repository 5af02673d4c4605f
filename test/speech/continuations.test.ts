import { call, during, httpError, open, publish, read, refusal, saying, send, skip, stage, stalled } from './stage.ts';
import { GENERAL, OPS, ROUTED, WAKE_ON_ALL } from './stage.ts';

const later = call('skip_reply', { wake_in_seconds: 60 });

describe('a continuation', () => {
  test.each([
    ['bounce', ['>>>#gone Lost.'], () => undefined],
    ['again', ['>>>#ops !'], () => undefined],
    ['self-wake', [[later]], (t) => t.settle(60_000)],
    ['re-arm', [httpError(503)], (t) => t.settle(120_000)],
    ['unstick', [[skip]], (t) => t.host.unstick('ada').then(t.idle)],
  ])(
    "by %s takes the earlier turn's route and reply edge, and neither its pin nor the fallback",
    async (cause, rounds, then) => {
      const t = await stage({ proseRouting: 'hybrid', retry: { attempts: 0 } });
      await t.play(
        [during(() => t.room.say('dm', 'Hm', { tags: ['chat:ambient'] })), ...rounds, 'On.'],
        t.mentions('general/t1'),
      );
      await then(t);
      expect(t.turns()).toEqual(['message', cause]);
      expect(t.room.lines).toEqual(['general/t1: On.']);
      expect(t.edges()).toEqual(['m1', 'm1']);
    },
  );

  test('takes the place that the turn ended with, which an arrival can now hold', async () => {
    const t = await stage();
    await t.play([[open('ops')], [later], during(() => t.room.mention('dm'), 'There.'), 'Kept.']);
    await t.settle(60_000);
    expect(t.room.lines).toEqual(['ops: There.']);
    expect(await t.drafts()).toEqual(['ambiguous held: Kept.']);
  });

  test('counts as addressed, so chatter elsewhere loses to it, and a newer message there takes the edge', async () => {
    const t = await stage({ proseRouting: 'hybrid', ...WAKE_ON_ALL });
    const chatter = () => t.room.batch(t.room.message('general', 'Hm'), t.room.message('ops', 'Hm'));
    await t.play([async () => (await chatter(), '>>>skip_reply !'), 'On.']);
    expect(t.room.lines).toEqual(['general: On.']);
    expect(t.edges()).toEqual(['m1', 'm2']);
  });

  test('of a held turn is held between all its competitors', async () => {
    const t = await stage();
    await t.play([during(() => t.room.mention('ops')), [later], 'Kept.']);
    await t.settle(60_000);
    expect(await t.drafts()).toEqual(['ambiguous held: Kept.']);
    expect(t.told('routing', 3)).toEqual([saying(GENERAL, 'your last turn', OPS, 'your last turn')]);
  });

  test('of a turn with no place has none, though there is a fallback by then', async () => {
    const t = await stage();
    await t.play([[later], 'Kept.'], t.heartbeat);
    await t.room.say('general', 'Hm');
    await t.settle(60_000);
    expect(await t.drafts()).toEqual(['no-destination held: Kept.']);
  });

  test('of a fallback turn keeps that place, as a fallback', async () => {
    const t = await stage();
    await t.room.say('general', 'Hm');
    await t.play([[later], 'On.'], t.heartbeat);
    await t.room.say('ops', 'Hm');
    await t.settle(60_000);
    expect(t.room.lines).toEqual(['general: On.']);
    expect(t.traced('turn:route').map(({ state }) => state)).toEqual(['fallback', 'fallback']);
  });

  test.each([
    ['routable', 'legacy', 'root', ['legacy: On.']],
    ['unroutable', 'ops', 'none', []],
  ])('checks again a conversation that has become %s', async (_, id, target, lines) => {
    const t = await stage();
    await t.play([[later], 'On.'], t.mentions(id));
    await t.room.setChannel({ id, target });
    await t.settle(60_000);
    expect(t.room.lines).toEqual(lines);
    expect(await t.drafts()).toEqual(lines.length > 0 ? [] : ['no-destination held: On.']);
  });

  test('of an unroutable turn that was addressed elsewhere is held once it could speak', async () => {
    const t = await stage();
    await t.play([during(() => t.room.mention('dm')), [later], 'Kept.'], t.mentions('legacy'));
    await t.room.setChannel({ id: 'legacy', target: 'root' });
    await t.settle(60_000);
    expect(await t.drafts()).toEqual(['ambiguous held: Kept.']);
  });
});

describe('the next turn', () => {
  test.each([
    ['a transient failure', httpError(503)],
    ['a lasting failure', httpError(401)],
    ["a provider's refusal", refusal()],
  ])('that is not a silent tick takes over the conversation of %s, and there is no re-arm', async (_, ending) => {
    const t = await stage({ retry: { attempts: 0 }, autoRewind: false });
    await t.play([ending]);
    await t.play([[]], () => t.room.heartbeat({ silent: true }));
    await t.play(['For whom?', []], t.mentions('ops'));
    await t.settle(3_600_000);
    expect(await t.drafts()).toEqual(['ambiguous held: For whom?']);
    expect(t.turns()).toEqual(['message', 'tick', 'message+re-arm', 'follow-up']);
  });

  test.each([
    ['skip_reply', [skip], () => undefined],
    ['sleep', [call('sleep', { seconds: 1, announce: false })], (t) => t.settle(1000)],
    ['an abort', stalled(), (t) => t.host.abort('ada')],
  ])('inherits nothing from one ended by %s', async (_, ending, then) => {
    const t = await stage();
    await t.begin([ending]);
    await then(t);
    await t.play(['Only here.'], t.mentions('ops'));
    expect(t.room.lines).toEqual(['ops: Only here.']);
  });
});

describe.each(ROUTED)('a follow-up in %s mode', (proseRouting) => {
  test.each([
    ['ambiguous', ['general', 'ops']],
    ['no-destination', ['legacy']],
  ])('comes once for an answer that was drafted as %s', async (reason, places) => {
    const t = await stage({ proseRouting });
    await t.play(['First.', 'Second.', 'Never.'], t.mentions(...places));
    expect(await t.drafts()).toEqual([`${reason} held: First.`, `${reason} held: Second.`]);
    expect(t.told('wake', 2)).toEqual([saying('without its answer being posted')]);
    expect(t.told('not-delivered', 2)).toEqual([saying('draft D1, not posted')]);
    expect(t.told('waiting', 2)).toEqual([saying(...places.map((place) => `#${place}`))]);
  });

  describe.each([
    ['it published', [[publish('Sent.', { channelId: 'ops' })], []]],
    ["it used a server's send", [[send], []]],
    ['its last prose was posted', [[open('ops')], 'Placed.']],
  ])('when %s afterwards', (_, rounds) => {
    test('does not come if that answered the last who waited', async () => {
      const t = await stage({ proseRouting });
      const first = [['Kept.', read], [publish('First.', { channelId: 'general' })], during(t.mentions('ops'))];
      await t.play([...first, ...rounds], t.mentions('general', 'ops'));
      expect(t.turns()).toEqual(['message']);
    });

    test('comes for the one who still waits', async () => {
      const t = await stage({ proseRouting });
      await t.play([['Kept.', read], ...rounds], t.mentions('general', 'ops'));
      expect(t.turns()).toEqual(['message', 'follow-up']);
      expect(t.told('waiting')).toEqual([saying(GENERAL)]);
      expect(t.told('waiting')[0]).not.toContain(OPS);
    });
  });

  test('does not come when its last prose was private', async () => {
    const t = await stage({ proseRouting });
    await t.play(
      [
        ['Kept.', read],
        ['Private.', skip],
      ],
      t.mentions('general', 'ops'),
    );
    expect(t.turns()).toEqual(['message']);
  });

  test('comes when the only send failed', async () => {
    const t = await stage({ proseRouting });
    t.room.failNextPublish('refuse');
    await t.play([[publish('Sent.', { channelId: 'ops' })], 'Kept.'], t.mentions('general', 'ops'));
    expect(t.turns()).toEqual(['message', 'follow-up']);
  });

  test('comes when what was sent came before the last addressed message', async () => {
    const t = await stage({ proseRouting });
    await t.play([[send], during(() => t.room.mention('dm')), 'Kept.']);
    expect(t.turns()).toEqual(['message', 'follow-up']);
  });

  test('does not come when nobody addressed the agent', async () => {
    const t = await stage({ proseRouting, ...WAKE_ON_ALL });
    await t.play(['Kept.'], () => t.room.say('legacy', 'Hm'));
    expect(await t.drafts()).toEqual(['no-destination held: Kept.']);
    expect(t.turns()).toEqual(['message']);
  });
});

test.each([
  ['delivered', undefined, ['message']],
  ['in doubt', 'no-echo', ['message']],
  ['refused', 'refuse', ['message', 'follow-up']],
])(
  'stranded words after a post that was %s earn a follow-up only if nothing can have been said',
  async (_, fault, turns) => {
    const t = await stage({ proseRouting: 'hybrid' });
    if (fault) t.room.failNextPublish(fault);
    await t.play([['>>>#ops Said.\n>>>#gone', read], 'Kept.'], t.mentions('ops'));
    expect((await t.drafts()).at(-1)).toBe('no-destination held: Kept.');
    expect(t.turns()).toEqual(turns);
  },
);

test.each([
  ['answers the message that it was written after', 'say', ['message']],
  ['does not answer a later one', 'mention', ['message', 'follow-up']],
])('a post that is still on its way %s', async (_, arrive, turns) => {
  const t = await stage({ proseRouting: 'hybrid' });
  t.room.holdNextPublish();
  await t.begin([during(() => t.room[arrive]('ops', 'Hm'), '>>>#ops Said.\n>>>#gone'), 'Kept.'], t.mentions('ops'));
  await t.clock.advance(2000);
  expect(t.turns()).toEqual(turns);
});

test('a post from before the last addressed message is no answer to it, though its receipt comes after', async () => {
  const t = await stage();
  const held = t.room.holdNextPublish();
  await t.play([during(t.mentions('dm'), 'Looking.'), during(held.release), 'Kept.']);
  expect([t.room.lines, t.turns()]).toEqual([['general: Looking.'], ['message', 'follow-up']]);
});

test('an answer given on a surface earns no follow-up, and chatter does not undo a send', async () => {
  const t = await stage({ proseRouting: 'hybrid' });
  await t.play([['Answer.\n>>>#gone', read], 'Kept.'], () => t.host.send('ada', 'Hello?'));
  await t.play([[publish('Answer.'), send], during(() => t.room.say('ops', 'Hm')), 'Held.']);
  expect(await t.drafts()).toEqual(['no-destination held: Kept.', 'ambiguous held: Held.']);
  expect(t.turns()).toEqual(['message', 'message']);
});
