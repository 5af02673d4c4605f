import { calling, Driver, effect, inferring, message, place, prose, question, TICK, usage } from './drive.ts';

const HOUR = 3_600_000;
const retry = (more) => ({ retry: { attempts: 0, baseDelayMs: 1000, refusals: 0, ...more } });
const ending = (effects) => effect(effects, 'turn-ended')?.ending;
const types = (effects) => effects.map(({ type }) => type).filter((type) => !/deadline|idle|drained/.test(type));
const fates = (effects) =>
  effects.flatMap(({ segment, fate }) => (fate ? `${segment} ${fate.cause ?? fate.kind}` : []));
const refuse = (d) => d.send('round-refused', { usage });

function toolRound(d, showing) {
  d.round(calling('read'));
  return [...d.result(), ...d.boundary(showing)];
}

describe('rounds', () => {
  test('rounds share a stream, and a round waits for each of its own results', () => {
    const d = inferring();
    d.round(calling('read'), calling('read', { callId: 1 }));
    const stale = { roundId: 99, callId: 0, outcome: 'ok', call: { callId: 2, tool: 'read', parent: 0 } };
    expect([...d.send('tool-result', stale), ...d.send('tool-called', stale), ...d.result(1)]).toEqual([
      { type: 'call-ended', roundId: 99, callId: 0, outcome: 'dropped' },
      { type: 'call-ended', roundId: 2, callId: 1, outcome: 'ok' },
    ]);
    expect(types(d.result(0))).toEqual(['call-ended', 'prepare']);
    expect(d.boundary()).toEqual([
      { type: 'show', items: true },
      { type: 'infer', streamId: 't1.1', holdTokens: false },
    ]);
  });

  test("a script's call is run, but keeps no round open, and its send is then in doubt", () => {
    const d = inferring();
    d.round(calling('code_execution', { script: 'harmless' }));
    const call = { callId: 1, tool: 'send_message', serverId: 'chat', parent: 0 };
    expect(d.send('tool-called', { roundId: 2, call })).toEqual([{ type: 'run-tool', roundId: 2, callId: 1 }]);
    d.result();
    expect([d.state, d.charts.turn.round, d.charts.turn.sentTo]).toEqual(['preparing', null, [{ serverId: 'chat' }]]);
  });

  test('a round is not over while its prose waits, and its prose goes when its script settles', () => {
    const d = inferring();
    d.round(prose(), calling('code_execution', { script: 'might-silence' }));
    d.result();
    expect(d.state).toBe('runningTools');
    expect([fates(d.send('script-settled', { roundId: 2, callId: 0 })), d.state]).toEqual([['d1 post'], 'preparing']);
  });

  test('the 100th round is followed by a last one, in which no call runs', () => {
    const d = inferring();
    const warnings = Array.from({ length: 100 }, () => effect(toolRound(d), 'show').warning);
    expect(warnings).toEqual([...Array(99), 'last-round']);
    expect(effect(d.round(calling('read')), 'run-tool').refusal).toBe('last-round');
    expect(ending(d.result())).toEqual({ kind: 'round-limit' });
  });

  test('repeated calls are warned of at the third time, and the eighth brings the last round', () => {
    const d = inferring();
    const warnings = [2, 3, 4, 7, 8].map((repeats) => effect(toolRound(d, { repeats }), 'show').warning);
    expect(warnings).toEqual([undefined, 'repeating', undefined, undefined, 'last-round']);
  });

  test("a sleep is announced only once its round's tools are done", () => {
    const d = inferring();
    expect(fates(d.round(calling('sleep', { seconds: 1, announcement: 'd1' })))).toEqual([]);
    const effects = d.result();
    expect(effect(effects, 'publish').job).toMatchObject({ segment: 'd1', source: 'announcement', streamId: null });
    expect(ending(d.confirm())).toEqual({ kind: 'asleep', until: 2000 });
  });

  test('a wrapper is withheld whole, envelopes included', () => {
    const d = inferring({ toolWrapperProseGuard: true });
    const envelope = (segment) => ({ type: 'envelope', segment, target: { kind: 'private' } });
    const parts = [prose(), envelope('d2'), envelope(null)];
    const effects = d.send('round-ended', { roundId: 2, parts, usage, wrapper: true });
    expect([fates(effects), ending(effects)]).toEqual([
      ['d1 tool-wrapper', 'd2 tool-wrapper'],
      { kind: 'tool-wrapper' },
    ]);
  });

  test.each([
    ['with the guard off', false, 0, true],
    ['after a real call, with the guard off', false, 1, true],
    ['that is no wrapper', true, 0, undefined],
  ])('text %s is posted', (_, toolWrapperProseGuard, rounds, wrapper) => {
    const d = inferring({ toolWrapperProseGuard });
    if (rounds) toolRound(d);
    expect(fates(d.send('round-ended', { roundId: 9, parts: [prose()], usage, wrapper }))).toEqual(['d1 post']);
  });

  test('a silent turn is shown no items, so they keep their wake', () => {
    const d = new Driver();
    d.admit(TICK);
    d.begin();
    d.admit(message(1, 'general'));
    expect(effect(toolRound(d, { through: 1 }), 'show')).toEqual({ type: 'show', items: false });
    d.round();
    expect(d.state).toBe('starting');
  });

  test('a boundary that shows nothing leaves the wakes alone', () => {
    const d = inferring();
    d.admit(message(2, 'general'));
    toolRound(d, { through: 0 });
    d.round();
    expect(d.state).toBe('starting');
  });
});

describe('the follow-up', () => {
  const wakes = (d) => d.charts.agent.continuations.map(({ cause }) => cause);
  const elsewhere = { conversation: place('ops'), addressed: true, messageId: 'm2', item: 2 };
  const ARRIVAL = { through: 2, arrivals: [elsewhere] };

  test.each([
    ['follows when all that went was for an earlier question', question, ['follow-up']],
    ['does not follow when words are on their way since the last question', message, []],
  ])('%s', (_, arrival, expected) => {
    for (const confirmed of [true, false]) {
      const d = new Driver();
      d.admit(question(1, 'general'));
      d.begin({ through: 1 });
      d.round(prose('d1'), calling('read'));
      if (confirmed) d.confirm();
      d.admit(arrival(2, 'ops'));
      d.result();
      d.boundary(ARRIVAL);
      d.round(prose('d2'));
      d.pass(2000);
      expect(wakes(d)).toEqual(expected);
    }
  });

  test('outlasts later chatter', () => {
    const d = inferring();
    d.admit(question(2, 'ops'));
    toolRound(d, ARRIVAL);
    toolRound(d, { through: 3 });
    d.round(prose());
    expect(effect(d.begin(), 'turn-started').causes).toEqual(['follow-up']);
  });

  test('does not follow stranded words when nobody is owed an answer', () => {
    const d = inferring();
    toolRound(d, ARRIVAL);
    expect([fates(d.round(prose())), d.state]).toEqual([['d1 draft'], 'idle']);
  });

  test.each([
    ['follows once when a send drafted what a later tool had found', ['channel_publish', 'read'], ['follow-up']],
    ['does not follow when the send came last', ['read', 'channel_publish'], []],
  ])('%s', (_, tools, expected) => {
    const d = inferring();
    for (const after of [expected, []]) {
      for (const tool of tools) {
        d.round(calling(tool));
        d.result();
        d.boundary();
      }
      d.round(prose());
      expect(wakes(d)).toEqual(after);
      if (after.length === 0) break;
      d.begin();
    }
  });
});

describe('settling', () => {
  test('a turn ends with its last receipt, and a stop or a restore does not reopen it', () => {
    const d = inferring();
    const effects = d.round(prose('d1'), prose('d2'));
    expect(effect(effects, 'stream-ended')).toEqual({ type: 'stream-ended', streamId: 't1.1', phase: 'completed' });
    d.confirm('d1');
    expect([types(d.send('stop')), d.state]).toEqual([[], 'settling']);
    expect([effect(d.restore(), 'interrupt'), d.charts.turn]).toEqual([undefined, undefined]);
  });

  test.each([
    ['finished', (d) => d.round()],
    ['failed', (d) => d.fail('fatal')],
    ['refused', refuse],
  ])('a turn that has %s waits two seconds for a receipt', (kind, end) => {
    const d = inferring();
    d.round(prose(), calling('read'));
    d.result();
    d.boundary();
    d.pass(5000);
    end(d);
    expect(ending(d.pass(1999))).toBeUndefined();
    expect(ending(d.pass(1)).kind).toBe(kind);
  });
});

describe('interruptions', () => {
  const waiting = (d) =>
    d.round(
      prose('d1'),
      calling('code_execution', { script: 'might-silence' }),
      calling('sleep', { callId: 1, seconds: 1, announcement: 'd2' }),
    );

  test.each(['abort', 'stop'])('%s withholds what has not been released, and aborts the stream once', (type) => {
    const d = inferring();
    waiting(d);
    const effects = d.send(type);
    expect(fates(effects)).toEqual(['d1 interrupted', 'd2 interrupted']);
    expect(effect(effects, 'interrupt')).toBeDefined();
    expect(effects.filter((each) => each.type === 'stream-ended')).toMatchObject([{ phase: 'aborted' }]);
    expect(d.charts.states().scriptRound).toBeUndefined();
    expect(ending(effects)).toEqual(type === 'abort' ? { kind: 'aborted' } : undefined);
  });

  test('an abort between streams is reported under the last id', () => {
    const d = inferring(retry({ attempts: 1 }));
    d.fail('transient');
    const effects = d.send('abort');
    expect(types(effects)).toEqual(['stream-ended', 'interrupt', 'turn-ended']);
    expect(effects[0]).toEqual({ type: 'stream-ended', streamId: 't1.1', phase: 'aborted' });
  });

  test('the third crash fails the turn, and clean stops do not count', () => {
    const d = inferring();
    for (let n = 0; n < 3; n++) {
      d.send('stop');
      expect(d.send('stop')).toEqual([]);
      d.restore();
      d.restore({ crashed: false });
    }
    d.restore();
    d.restore();
    expect(d.state).toBe('preparing');
    const failure = { kind: 'transient', detail: 'the host crashed 3 times during this turn' };
    expect(ending(d.restore())).toEqual({ kind: 'failed', failure });
  });

  test('a turn whose last round had ended it is not taken up again', () => {
    const d = inferring();
    d.round(calling('skip_reply'));
    expect(ending(d.restore())).toEqual({ kind: 'skipped', wakeAt: null });
  });

  test.each([
    ['its delay', (d) => d.pass(1000)],
    ['a nudge', (d) => d.send('nudge')],
  ])('a restored turn goes on backing off, until %s and not after', (_, release) => {
    const d = inferring(retry({ attempts: 1 }));
    d.fail('transient', { retryAfterMs: 1000 });
    d.restore();
    expect([d.state, d.charts.deadline]).toEqual(['retrying', 2000]);
    release(d);
    d.restore();
    expect([d.state, d.charts.deadline]).toEqual(['preparing', null]);
    d.boundary();
    d.round();
    expect(d.state).toBe('idle');
  });
});

describe('trouble', () => {
  /** Meets each request with `trouble`, and lists the remedies until the turn ends. */
  function remedies(d, trouble, showing) {
    const tried = [];
    const onward = {
      compacting: () => d.send('compacted'),
      retrying: () => d.pass(HOUR),
      preparing: () => d.boundary(showing),
    };
    while (d.charts.turn && tried.length < 20) {
      const effects = trouble(d);
      const { what } = effect(effects, 'mask') ?? {};
      const remedy = types(effects).filter((type) => /compact|rewind|infer/.test(type));
      const stream = effect(effects, 'stream-ended')?.phase ?? 'open';
      tried.push(`${what ? `mask ${what}` : (remedy[0] ?? ending(effects)?.kind ?? d.state)}, ${stream}`);
      while (onward[d.state]) onward[d.state]();
    }
    return tried;
  }

  test.each([
    ['too-long', ['compact, completed', 'compact, completed', 'mask newest, failed', 'failed, failed']],
    ['rejected', ['compact, completed', 'compact, completed', 'mask newest, failed', 'failed, failed']],
    ['transient', ['retrying, failed', 'retrying, failed', 'failed, failed']],
    ['fatal', ['failed, failed']],
  ])('a %s failure is met with %j', (kind, expected) => {
    expect(remedies(inferring(retry({ attempts: 2 })), (d) => d.fail(kind))).toEqual(expected);
  });

  test('a prompt that is too long with nothing to compact is masked at once, and the stream says why', () => {
    const failure = { kind: 'too-long', detail: 'Too long.' };
    expect(inferring().send('round-failed', { failure, compactable: false })).toEqual(
      expect.arrayContaining([
        { type: 'stream-ended', streamId: 't1.1', phase: 'failed', detail: 'Too long.' },
        { type: 'mask', what: 'newest' },
      ]),
    );
  });

  test('the budget compacts twice without a finished round, and twice again after one', () => {
    const d = inferring({}, { overBudget: true });
    for (let round = 0; round < 2; round++) {
      const states = [1, 2].map(() => (d.send('compacted'), d.boundary({ overBudget: true }), d.state));
      expect(states).toEqual(['compacting', 'inferring']);
      expect(types(toolRound(d, { overBudget: true }))).toEqual([
        'call-ended',
        'prepare',
        'show',
        'stream-ended',
        'compact',
      ]);
    }
  });

  test.each([
    ['transient', 'retrying'],
    ['too-long', 'idle'],
  ])('a compaction that fails as %s leaves the agent %s', (kind, state) => {
    const d = inferring(retry({ attempts: 1 }), { overBudget: true });
    d.fail(kind);
    expect(d.state).toBe(state);
  });

  test.each([
    [1000, undefined, [1000, 2000, 4000]],
    [1000, 3000, [3000, 3000, 4000]],
    [1000, 2 * HOUR, [HOUR, HOUR, HOUR]],
    [HOUR / 2, undefined, [HOUR / 2, HOUR, HOUR]],
  ])('a base delay of %i with Retry-After %s gives %j', (baseDelayMs, retryAfterMs, expected) => {
    const d = inferring(retry({ attempts: 3, baseDelayMs }));
    const delays = expected.map(() => {
      d.fail('transient', { retryAfterMs });
      const delay = d.charts.deadline - d.now;
      d.pass(delay);
      d.boundary();
      return delay;
    });
    expect(delays).toEqual(expected);
  });

  test('a refusal is repeated, then guarded, then rewound three times, and then ends the turn', () => {
    const d = inferring({ ...retry({ refusals: 2 }), toolResultGuard: true, autoRewind: true });
    expect(effect(toolRound(d, { afterResults: true }), 'infer').holdTokens).toBe(true);
    const rewinds = Array(3).fill('rewind, failed');
    const repeats = Array(2).fill('infer, open');
    expect(remedies(d, refuse)).toEqual([...repeats, 'mask results, failed', ...rewinds, 'refused, failed']);
  });

  test.each([
    [false, true],
    [true, undefined],
  ])('with the guard %s and results %s a refusal ends the turn, and says why', (toolResultGuard, afterResults) => {
    const effects = refuse(inferring({ toolResultGuard }, { afterResults }));
    expect(effect(effects, 'stream-ended').detail).toBe('the provider refused the request');
    expect(ending(effects)).toEqual({ kind: 'refused' });
  });
});
