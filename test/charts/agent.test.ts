import { calling, Driver, effect, inferring, message, place, prose, TICK, usage } from './drive.ts';

const MINUTE = 60_000;
const DEBOUNCE = { gate: { behavior: 'debounce', rule: 0, debounceMs: 100, maxWaitMs: 250 } };
const STORE = { gate: { behavior: 'store', rule: 0 } };
const AMBIENT = { addressed: false };
const REACTION = { conversational: false };

const causes = (effects) => effect(effects, 'turn-started').causes;
const wakes = (d) => d.charts.agent.continuations.map(({ cause }) => cause);

/** The conversations that a turn answers when these items have woken the agent. */
function answering(items, withdrawn = []) {
  const d = new Driver();
  d.admit(...items);
  d.send('admitted', { items: [], withdrawn });
  if (d.state === 'idle') return 'no turn';
  d.begin();
  return d.answering;
}

describe('waiting items', () => {
  const [first, second] = [message(1, 'a'), message(2, 'a')];
  const [chatter, reaction] = [message(3, 'a', AMBIENT), message(4, 'a', REACTION)];
  const elsewhere = message(5, 'b', AMBIENT);

  test.each([
    ['the newest addressed message is the edge', [first, second, chatter, reaction], [], ['a m2']],
    ['or else the newest message', [chatter, reaction], [], ['a m3']],
    ['an addressed reaction is no candidate', [reaction], [], []],
    ['and outranks nobody', [reaction, elsewhere], [], ['b m5']],
    ['an addressed conversation outranks chatter', [first, chatter, elsewhere], [], ['a m1']],
    ['until its message is withdrawn', [first, chatter, elsewhere], [first], ['a m3', 'b m5']],
    ['withdrawn chatter leaves the address', [first, chatter, elsewhere], [chatter], ['a m1']],
    ['and so does a withdrawn reaction', [first, reaction, elsewhere], [reaction], ['a m1']],
    ['a withdrawn edge is not answered', [first, second], [second], ['a null']],
    ['a withdrawn older message leaves the edge', [first, second], [first], ['a m2']],
    ['a conversation with only a reaction left is no candidate', [chatter, reaction], [chatter], []],
    ['a wake goes with its last item', [first], [first], 'no turn'],
    ['an item that was not waiting takes nothing away', [first], [elsewhere], ['a m1']],
    ['a stored item wakes nobody', [message(1, 'a', STORE)], [], 'no turn'],
  ])('%s', (_, items, withdrawn, expected) => {
    expect(answering(items, withdrawn)).toEqual(expected);
  });

  test('a debounce is put off by each item, up to its cap, and falls due on the millisecond', () => {
    const d = new Driver();
    const deadlines = [0, 90, 90].map(
      (ms, n) => (d.pass(ms), d.admit(message(n + 1, 'a', DEBOUNCE)), d.charts.deadline),
    );
    expect(deadlines).toEqual([1100, 1190, 1250]);
    d.pass(69);
    expect(d.state).toBe('idle');
    d.pass(1);
    expect([d.state, d.charts.deadline]).toEqual(['starting', null]);
  });

  test('a debounced item does not put off a wake that is due, and a turn takes both', () => {
    const d = new Driver();
    const { decisions } = effect(d.admit(first, message(2, 'a', DEBOUNCE), message(3, 'b', DEBOUNCE)), 'gated');
    expect([decisions, d.state]).toEqual([['wake', 'debounce', 'debounce'], 'starting']);
    expect(causes(d.begin())).toEqual(['message']);
    expect([d.answering, d.charts.deadline]).toEqual([['a m2', 'b m3'], null]);
  });

  test('what a request has shown wakes the agent no more, but a tick still does', () => {
    const d = inferring();
    d.round(calling('read'));
    d.admit(message(2, 'general'), TICK);
    d.result();
    d.boundary({ through: 2 });
    d.round();
    expect(causes(d.begin())).toEqual(['tick']);
  });

  test('a silent turn leaves the items that are not yet due, even those that name nothing', () => {
    const d = new Driver();
    d.admit(message(1, null, { ...DEBOUNCE, ...REACTION }), TICK);
    expect([causes(d.begin()), d.charts.route.why, d.charts.deadline]).toEqual([['tick'], 'silent-tick', 1100]);
  });

  test.each([
    [{}, ['b null']],
    [{ fallback: 'none' }, []],
  ])('the fallback is moved by neither a reaction nor a revision (%j)', (settings, expected) => {
    const d = new Driver(settings);
    d.admit(message(1, 'b', STORE), message(2, 'c', { ...STORE, ...REACTION }));
    d.admit(message(3, 'd', { ...STORE, revision: true }));
    d.send('nudge');
    d.begin();
    expect(d.answering).toEqual(expected);
  });

  test.each([
    ['a', 'inbound'],
    ['b', undefined],
  ])('when %s is unroutable, the reason for no route to a is %s', (channelId, why) => {
    const d = new Driver();
    d.admit(first);
    d.begin({ unroutable: [{ conversation: place(channelId), why: 'inbound' }] });
    expect(d.charts.route.why).toBe(why);
  });
});

test('an item that the loop brake stopped wakes nobody, and is reported as braked', () => {
  const d = new Driver();
  const { decisions } = effect(d.admit(message(1, 'a', { gate: { behavior: 'store', rule: 'brake' } })), 'gated');
  expect([decisions, d.state]).toEqual([['braked'], 'idle']);
});

describe('continuations', () => {
  const BOUNCE = { type: 'envelope', segment: 'd9', target: { kind: 'failed' } };
  const AGAIN = { type: 'envelope', segment: null, target: { kind: 'private' }, again: true };

  /** How many turns follow by themselves while each one writes `part`. */
  function chain(d, part) {
    let turns = 0;
    for (; d.state === 'starting' && turns < 20; turns++) d.turn(part);
    return turns;
  }
  function wrote(part) {
    const d = inferring({ proseRouting: 'hybrid' });
    d.round(part);
    return d;
  }

  test.each([
    ['bounce', BOUNCE, 2],
    ['again', AGAIN, 8],
  ])('a %s wake is bounded, and a new message restores it', (cause, part, most) => {
    const d = wrote(part);
    expect([wakes(d), chain(d, part)]).toEqual([[cause], most]);
    d.admit(message(2, 'general'));
    expect(chain(d, part)).toBe(most + 1);
  });

  test('a delivery restores the bounce wakes, and a reaction does not', () => {
    const d = wrote(BOUNCE);
    chain(d, BOUNCE);
    d.admit(message(2, 'general', REACTION));
    expect(chain(d, BOUNCE)).toBe(1);
    d.send('nudge');
    d.turn(prose(), BOUNCE);
    d.confirm();
    expect(chain(d, BOUNCE)).toBe(2);
  });

  test('a bounce that was settled in time takes only its own wake away, and is not counted', () => {
    const d = wrote(BOUNCE);
    d.send('nudge');
    d.send('bounces-settled');
    expect([wakes(d), chain(d, BOUNCE)]).toEqual([['nudge'], 3]);
  });

  test('an abort leaves none', () => {
    const d = inferring({ proseRouting: 'hybrid' });
    d.round(BOUNCE, AGAIN, calling('read'));
    d.send('abort');
    expect([d.state, wakes(d)]).toEqual(['idle', []]);
  });

  test('a self-wake is due on the millisecond, and skip_reply alone sets none', () => {
    const d = wrote(calling('skip_reply', { seconds: 2 }));
    d.result();
    d.pass(1999);
    expect([d.state, d.charts.deadline]).toEqual(['idle', 3000]);
    d.pass(1);
    expect([causes(d.begin()), d.answering]).toEqual([['self-wake'], ['general m1']]);
    d.round(calling('skip_reply'));
    d.result();
    expect(wakes(d)).toEqual([]);
  });

  function failForADay(d) {
    d.fail('fatal');
    d.pass(24 * 60 * MINUTE);
    d.begin();
    d.fail('fatal');
  }

  test.each([
    ['failure', failForADay],
    ['refusal', (d) => d.send('round-refused', { usage })],
  ])('a %s that is not re-armed waits for ever, and is taken by the next ordinary turn', (_, end) => {
    const d = inferring();
    end(d);
    d.pass(1e9);
    expect([d.state, d.charts.deadline]).toEqual(['idle', null]);
    d.admit(TICK);
    expect(causes(d.turn())).toEqual(['tick']);
    d.admit(message(2, 'ops'));
    expect([causes(d.begin()), d.answering]).toEqual([
      ['message', 're-arm'],
      ['general m1', 'ops m2'],
    ]);
  });

  test.each([
    ['finishes', (d) => d.round()],
    ['is refused', (d) => d.send('round-refused', { usage })],
  ])('a turn that %s restores the re-arms', (_, end) => {
    const d = inferring();
    d.fail('transient');
    d.pass(2 * MINUTE);
    d.begin();
    end(d);
    d.send('unstick');
    d.begin();
    d.fail('transient');
    expect(d.charts.deadline - d.now).toBe(2 * MINUTE);
  });

  test.each(['transient', 'fatal'])('a %s failure is re-armed, sooner by its jitter', (kind) => {
    const d = inferring();
    const delays = [0, 0, 0, 0, 1].map((jitter) => {
      d.send('round-failed', { failure: { kind, detail: 'why' }, jitter });
      const delay = d.charts.deadline - d.now;
      d.pass(delay);
      d.begin();
      return delay / MINUTE;
    });
    expect(delays).toEqual([2, 8, 10, 10, 7.5]);
  });

  test("a tick's failures are counted apart, and leave nothing once they run out", () => {
    const d = new Driver();
    const delays = [];
    for (let n = 0; n < 4; n++) {
      d.admit(TICK);
      d.begin();
      d.fail('transient');
      delays.push(d.charts.deadline && (d.charts.deadline - d.now) / MINUTE);
    }
    expect([delays, wakes(d)]).toEqual([[2, 8, 10, null], []]);
  });

  test("a tick's re-arm names no place when a nudge takes it over, so the fallback stands", () => {
    const d = new Driver();
    d.admit(message(1, 'a', STORE), TICK);
    d.begin();
    d.fail('transient');
    d.send('nudge');
    expect([causes(d.begin()), d.answering]).toEqual([['re-arm', 'nudge'], ['a null']]);
  });

  test('speech that a lost server stranded earns one wake for each conversation, when that server is back', () => {
    const d = inferring({ proseRouting: 'hybrid' });
    const to = (segment, id) => ({ type: 'envelope', segment, target: { kind: 'place', place: place(id) } });
    d.round(to('d1', 'a'), to('d2', 'a'), to('d3', 'b'));
    for (const segment of ['d1', 'd2', 'd3']) d.send('publish-failed', { serverId: 'chat', segment, away: true });
    d.send('nudge');
    d.turn();
    d.send('server-back', { serverId: 'forum' });
    expect([d.state, wakes(d)]).toEqual(['idle', ['reconnect', 'reconnect']]);
    d.send('server-back', { serverId: 'chat' });
    expect([causes(d.begin()), d.answering]).toEqual([['reconnect'], ['a null', 'b null']]);
  });
});

describe('background scripts', () => {
  /** Starts scripts s1 and s2 from `general`, and s3 from `ops`. */
  function withScripts() {
    const d = inferring();
    for (const scriptId of ['s1', 's2']) d.send('script-started', { scriptId });
    d.round();
    d.admit(message(2, 'ops'));
    d.begin();
    d.send('script-started', { scriptId: 's3' });
    d.round();
    return d;
  }

  test('their wakes are merged where they share a conversation, and each is given once', () => {
    const d = withScripts();
    expect(d.state).toBe('idle');
    for (const scriptId of ['s1', 's2', 's1', 's3']) d.send('script-woke', { scriptId });
    expect(wakes(d)).toEqual(['script', 'script']);
    d.begin();
    expect(d.answering).toEqual(['general m1', 'ops m2']);
    d.round();
    expect([d.state, d.charts.agent.scripts.length]).toEqual(['idle', 3]);
  });

  test('wakes that share only some conversations are not merged', () => {
    const d = new Driver();
    const starts = { s1: ['a', 'b'], s2: ['a', 'c'], s3: ['a', 'b', 'd'] };
    for (const [scriptId, channels] of Object.entries(starts)) {
      d.admit(...channels.map((channelId) => message(1, channelId)));
      d.begin();
      d.send('script-started', { scriptId });
      d.round();
    }
    for (const scriptId of Object.keys(starts)) d.send('script-woke', { scriptId });
    d.begin();
    expect(d.answering).toEqual(['a m1', 'b m1', 'c m1', 'd m1']);
  });

  test.each([
    [true, ['script']],
    [false, []],
  ])('one that ends is forgotten, and wakes: %s', (flag, expected) => {
    const d = withScripts();
    d.send('script-ended', { scriptId: 's2', wakes: flag });
    expect([wakes(d), d.charts.agent.scripts.map(({ scriptId }) => scriptId)]).toEqual([expected, ['s1', 's3']]);
  });

  test('one that wakes and ends within its turn wakes after it, beside its other wakes', () => {
    const d = inferring();
    for (const type of ['script-started', 'script-woke', 'script-ended'])
      d.send(type, { scriptId: 's1', wakes: false });
    expect(wakes(d)).toEqual([]);
    d.fail('fatal');
    expect([wakes(d), d.charts.agent.scripts]).toEqual([['re-arm', 'script'], []]);
  });

  test.each([undefined, 'not-allowed'])('their calls are run outside any round, with the refusal %s', (refusal) => {
    const effects = new Driver().send('tool-called', { roundId: null, call: { callId: 4, tool: 'read', refusal } });
    expect(effects).toEqual([{ type: 'run-tool', roundId: null, callId: 4, refusal }]);
  });
});

describe('parking', () => {
  const asleep = (d) => (d.round(calling('sleep', { seconds: 5 })), d.result());
  const coolingDown = (d) => d.fail('transient', { retryAfterMs: 5000 });

  test.each([
    ['asleep', asleep],
    ['coolingDown', coolingDown],
  ])('an agent stays %s to the millisecond, under a pause and through a restore', (state, park) => {
    const d = inferring();
    park(d);
    d.admit(message(2, 'general'));
    const states = [() => d.send('pause'), () => d.send('resume'), d.restore, () => d.pass(4999), () => d.pass(1)].map(
      (step) => (step(), d.state),
    );
    expect(states).toEqual(['paused', state, state, state, 'starting']);
  });

  test('a pause takes back a turn that has not begun, and a restore asks for it again', () => {
    const d = new Driver();
    expect(effect(d.admit(message(1, 'a')), 'start-turn')).toBeDefined();
    expect(effect(d.send('restored', { streamId: 'r.1' }), 'start-turn')).toBeDefined();
    d.send('pause');
    expect([d.turn(), d.state]).toEqual([[], 'paused']);
  });

  test('nudge and unstick each wait once, and unstick is ignored in a turn', () => {
    const d = inferring();
    for (const type of ['nudge', 'unstick', 'nudge']) d.send(type);
    expect(wakes(d)).toEqual(['nudge']);
    d.round();
    expect(effect(d.turn(), 'rewind')).toBeUndefined();
    d.admit(message(2, 'ops'));
    d.turn();
    d.admit(message(3, 'a', STORE));
    for (const type of ['unstick', 'nudge', 'unstick']) d.send(type);
    expect(wakes(d)).toEqual(['nudge', 'unstick']);
    expect([effect(d.begin(), 'rewind'), d.answering]).toEqual([{ type: 'rewind' }, ['ops m2']]);
  });

  test('a stopped agent starts nothing, but keeps what its last turn leaves', () => {
    const d = inferring();
    d.round(prose(), calling('read'));
    d.result();
    d.boundary();
    d.fail('transient');
    d.send('stop');
    d.admit(message(2, 'general'));
    d.confirm();
    expect([d.state, wakes(d)]).toEqual(['stopped', ['re-arm']]);
  });
});
