import { during, MARKED, open, otherServer, publish, read, saying, send, stage } from './stage.ts';

test.each(['>>#ops Hello.', '>>>#ops Hello.', '>>>skip_reply {{unsent}}'])(
  'locus mode posts "%s" as it is',
  async (text) => {
    const t = await stage();
    await t.play([text]);
    expect(t.room.lines).toEqual([`general: ${text}`]);
  },
);

test('hybrid mode posts a line that begins with >> as it is', async () => {
  const t = await stage({ proseRouting: 'hybrid' });
  await t.play(['>>#ops Hello.']);
  expect(t.room.lines).toEqual(['general: >>#ops Hello.']);
});

test('disabled mode posts, streams and drafts no prose, even when held, and its send tools work', async () => {
  const t = await stage({ proseRouting: 'disabled' });
  await t.play([['One.', publish('Routed.')], during(() => t.room.mention('dm'), '>>>#ops Two.', send), 'Three.']);
  expect([t.room.lines, t.chunks(), await t.drafts()]).toEqual([['general: Routed.', 'ops: Sent.'], [], []]);
  expect(t.turns()).toEqual(['message']);
});

test('explicit mode has no route, and channel_open gives it none', async () => {
  const t = await stage({ proseRouting: 'explicit' });
  await t.play([[publish('No.')], [open('ops')], [publish('No.')], 'Bounces.']);
  expect([t.room.lines, t.room.sent('channels/typing'), t.told('routing')]).toEqual([[], [], []]);
  expect([...t.results(2), ...t.results(4)]).toEqual([saying('Error: ', 'no route'), saying('Error: ', 'no route')]);
  expect(await t.drafts()).toEqual(['bounced held: Bounces.']);
});

test.each([
  ['locus', []],
  ['disabled', []],
  ['hybrid', ['>>>TARGET']],
  ['explicit', ['>>TARGET']],
])('the system prompt of %s mode teaches its own grammar and no other', async (proseRouting, markers) => {
  const t = await stage({ proseRouting });
  await t.play([]);
  expect(t.model.requests[0].system.match(/>+TARGET/g) ?? []).toEqual(markers);
});

describe.each(MARKED)('in %s mode', (proseRouting, to) => {
  const hybrid = proseRouting === 'hybrid';
  /** What becomes of unprefixed prose in the failed state. */
  const failed = hybrid ? 'no-destination' : 'bounced';

  test('each envelope runs to the next, only its body is posted, and the history keeps what was written', async () => {
    const t = await stage({ proseRouting });
    const written = `${to}#ops One,\nstill one.\n  ${to}@noor\nTwo ${to}#ops too.`;
    await t.play([[written, read], []]);
    expect(t.room.lines).toEqual(['ops: One,\nstill one.', `dm: Two ${to}#ops too.`]);
    expect(t.model.requests[1].text).toContain(written);
  });

  test('prose before the first envelope is unaddressed', async () => {
    const t = await stage({ proseRouting });
    await t.play([`First.\n${to}#ops Second.`]);
    expect(t.room.lines).toEqual(hybrid ? ['general: First.', 'ops: Second.'] : ['ops: Second.']);
    expect(await t.drafts()).toEqual(hybrid ? [] : ['bounced held: First.']);
  });

  test('a space after the marker is allowed only after >>>', async () => {
    const t = await stage({ proseRouting });
    await t.play([`${to} #ops Hello.`]);
    expect([t.room.lines, await t.drafts()]).toEqual(
      hybrid ? [['ops: Hello.'], []] : [[], ['bounced held: #ops Hello.']],
    );
  });

  test('a fence hides a marker only if it closes within its segment', async () => {
    const t = await stage({ proseRouting });
    const fenced = `\`\`\`\n${to}#ops code\n\`\`\``;
    await t.play([[`${to}#general\n${fenced}\n\`\`\`\n${to}#ops Out.`, read, '```'], []]);
    expect(t.room.lines).toEqual([`general: ${fenced}\n\`\`\``, 'ops: Out.', 'ops: ```']);
  });

  test('a target with an empty body pins, no arrival suspends a pin, and it ends with its turn', async () => {
    const t = await stage({ proseRouting });
    await t.play([during(() => t.room.mention('dm'), `${to}#general~t1`), 'Pinned.']);
    await t.play(['Next turn.'], t.mentions('ops'));
    expect(t.room.lines).toEqual(['general/t1: Pinned.', ...(hybrid ? ['ops: Next turn.'] : [])]);
  });

  test('an envelope is posted from a held turn', async () => {
    const t = await stage({ proseRouting });
    await t.play([`${to}#general One.\n${to}#ops Two.`], t.mentions('general', 'ops'));
    expect([t.room.lines, t.turns()]).toEqual([['general: One.', 'ops: Two.'], ['message']]);
  });

  test('the target skip_reply keeps later prose private, also beside a send, until the next target', async () => {
    const t = await stage({ proseRouting });
    await t.play([
      [`${to}#ops\n${to}skip_reply One.`, read],
      during(() => t.room.mention('general'), 'Two.', send),
      `Three.\n${to}@noor Out.`,
    ]);
    expect([t.room.lines, await t.drafts()]).toEqual([['ops: Sent.', 'dm: Out.'], []]);
  });

  test.each([
    ['missing', '\n', 'No target was named'],
    ['unknown', '#opz ', `No channel matches "#opz". Nearest: #ops (chat / ops)`],
    ['ambiguous', 'general ', '#general (chat / general), #lobby (other / general)'],
    ['unroutable', '#legacy ', 'does not declare'],
    ['a thread that cannot be reached', '#ops~t1 ', 'cannot post into a thread'],
  ])('a target that is %s bounces, and drops the pin until the next good one', async (_, target, why) => {
    const t = await stage({ proseRouting }, { mcpServers: otherServer().mcpServers });
    await t.play([[`${to}#ops\n${to}${target}Bad.`, read], `Later.\n${to}@noor Good.`]);
    expect(t.room.lines).toEqual(['dm: Good.']);
    expect(await t.drafts()).toEqual(['bounced held: Bad.', `${failed} held: Later.`]);
    expect(t.told('prose-routing', 2)).toEqual([saying(why), saying('draft D1')]);
  });

  test.each([
    ['refuse', 'held'],
    ['error', 'unconfirmed'],
  ])(
    'a publish to the pin that meets "%s" fails it, for the rounds that end after that is known',
    async (fault, state) => {
      const t = await stage({ proseRouting });
      const first = t.room.holdNextPublish();
      const known = () => (first.release(fault), t.until(() => t.id(1)));
      await t.play([[`${to}#ops One.`, read], ['Two.', read], during(known, 'Three.'), []]);
      expect(t.room.lines).toEqual(['ops: Two.']);
      expect(await t.drafts()).toEqual([`bounced ${state}: One.`, `${failed} held: Three.`]);
    },
  );

  test("a failure elsewhere, or of a tool's publish, leaves the pin", async () => {
    const t = await stage({ proseRouting });
    t.room.failNextPublish('refuse');
    t.room.failNextPublish('refuse');
    await t.play([[`${to}@noor One.\n${to}#ops`, read], [publish('No.', { channelId: 'ops' })], 'Pinned.']);
    expect(t.room.lines).toEqual(['ops: Pinned.']);
  });

  test.each(['#ops', 'skip_reply', '#gone'])('a later channel_open ends the state that %s set', async (target) => {
    const t = await stage({ proseRouting });
    await t.play([[read, `${to}${target}`, open('attic')], 'Later.']);
    expect([t.room.lines, await t.drafts()]).toEqual(hybrid ? [['attic: Later.'], []] : [[], ['bounced held: Later.']]);
  });

  test.each([
    ['is written before the envelope', [open('attic'), `${to}#ops`]],
    ['only opens', [`${to}#ops`, open('attic', { setSpeechTarget: false })]],
    ['names an unroutable channel', [`${to}#ops`, open('legacy')]],
  ])('a channel_open that %s leaves the pin', async (_, round) => {
    const t = await stage({ proseRouting });
    await t.play([round, 'Later.']);
    expect(t.room.lines).toEqual(['ops: Later.']);
  });

  test('a pin keeps its channel and server through a rename and a namesake, which move only later targets', async () => {
    const { other, mcpServers } = otherServer();
    const t = await stage({ proseRouting }, { mcpServers });
    const swap = () => Promise.all([t.room.setChannel({ id: 'ops', label: '#old' }), other.setChannel({ id: 'ops' })]);
    await t.play([[`${to}#ops`, read], during(swap), `Pinned.\n${to}#ops Resolved.`]);
    expect([t.room.lines, other.lines]).toEqual([['ops: Pinned.'], ['ops: Resolved.']]);
  });

  test('a lone ! asks for another turn, eight times in a row at most, and the count then starts again', async () => {
    const t = await stage({ proseRouting });
    t.model.otherwise = `${to}#ops ! More.`;
    const run = ['message', ...Array(8).fill('again')];
    await t.play([], t.mentions('ops'));
    await t.play([], t.mentions('ops'));
    expect(t.turns()).toEqual([...run, ...run]);
    expect(t.room.lines).toEqual(Array(18).fill('ops: More.'));
  });

  test('a follow-up does not start that count again', async () => {
    const t = await stage({ proseRouting });
    t.model.otherwise = `${to}#ops ! More.`;
    await t.play([]);
    expect(t.turns()).toEqual(['message', ...Array(8).fill('again'), 'follow-up']);
  });

  test('a ! counts whichever envelope of the turn has it', async () => {
    const t = await stage({ proseRouting });
    await t.play([`${to}#ops ! One.\n${to}#ops !two`], t.mentions('ops'));
    expect([t.room.lines, t.turns()]).toEqual([
      ['ops: One.', 'ops: !two'],
      ['message', 'again'],
    ]);
  });
});

test('an envelope that a send silences is drafted as its body, and still pins', async () => {
  const t = await stage({ proseRouting: 'hybrid' });
  await t.play([during(() => t.room.mention('general'), '>>>@noor Silenced.', send), 'Pinned.']);
  expect([t.room.lines, await t.drafts()]).toEqual([['ops: Sent.', 'dm: Pinned.'], ['explicit-send held: Silenced.']]);
});

test('a bad envelope that a send silences earns no bounce wake, and still fails the state', async () => {
  const t = await stage({ proseRouting: 'hybrid' });
  await t.play([during(() => t.room.say('general', 'Hm'), '>>>#gone Silenced.', send), 'Later.']);
  expect(await t.drafts()).toEqual(['explicit-send held: Silenced.', 'no-destination held: Later.']);
  expect(t.turns()).toEqual(['message', 'follow-up']);
});
