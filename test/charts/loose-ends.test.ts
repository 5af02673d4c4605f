import { calling, Driver, effect, inferring, message, place, prose, usage } from './drive.ts';

const bounced = (segment) => ({ type: 'envelope', segment, target: { kind: 'failed' } });

test.each([
  ['abort', {}],
  ['round-ended', { roundId: 1, parts: [prose()], usage }],
  ['tool-called', { roundId: 1, call: { callId: 1, tool: 'think' } }],
  ['script-settled', { roundId: 1, callId: 0 }],
  ['publish-confirmed', { serverId: 'chat', segment: 'd1' }],
])('%s changes nothing once its turn is over', (type, fields) => {
  const d = new Driver();
  expect([d.send(type, fields), d.state, d.charts.envelope]).toEqual([[], 'idle', undefined]);
});

test('a fault inside a chart is thrown to the sender', () => {
  expect(() => new Driver().send('admitted', { items: [null] })).toThrow(TypeError);
});

test('a timer that fires early is set again', () => {
  const d = inferring({ retry: { attempts: 1, baseDelayMs: 1000, refusals: 0 } });
  d.fail('transient');
  expect(d.pass(999)).toEqual([{ type: 'deadline', at: 2000 }]);
  expect(effect(d.send('stop'), 'deadline')).toEqual({ type: 'deadline', at: null });
});

test('a halt leaves the publish under way in doubt, and completes its stream', () => {
  const d = inferring();
  d.round(prose());
  d.send('stop');
  const effects = d.send('halt');
  expect([effect(effects, 'settled').outcome, effect(effects, 'stream-drained').phase]).toEqual([
    'unknown',
    'completed',
  ]);
});

test('prose that was queued at a crash gets a stream that ends as completed', () => {
  const d = inferring();
  d.round(prose('d1'), prose('d2'));
  const effects = d.restore();
  expect(effects).toContainEqual({ type: 'stream-ended', streamId: 'r3.1', phase: 'completed' });
  expect(effect(d.confirm('d2'), 'stream-drained')).toMatchObject({ streamId: 'r3.1', phase: 'completed' });
});

test('a stream that a crash cut short drains as aborted, and its prose that waited is withheld', () => {
  const d = inferring();
  d.round(prose(), calling('run_script', { script: 'might-silence' }));
  const effects = d.restore();
  expect(effect(effects, 'stream-drained').phase).toBe('aborted');
  expect(effect(effects, 'fate')).toMatchObject({ via: 'route', fate: { kind: 'withheld', cause: 'interrupted' } });
});

test('two servers never share a queue, also after an earlier delivery has settled', () => {
  const d = new Driver();
  const publish = (segment, serverId) => {
    const job = { segment, place: { ...place('ops'), serverId }, source: 'resend', turnId: null, streamId: null };
    return effect(d.send('publish-requested', { job }), 'publish')?.job.segment;
  };
  publish('d1', 'chat');
  d.confirm('d1');
  expect([publish('d2', 'chat'), publish('d3', 'other'), publish('d4', 'chat')]).toEqual(['d2', 'd3', undefined]);
});

test('a turn that is restored at its limit of rounds gets one last round, which a restore does not repeat', () => {
  const d = inferring();
  for (let round = 1; round < 100; round++) {
    d.round(calling('read'));
    d.result();
    d.boundary();
  }
  d.round(calling('read'));
  d.restore();
  expect(effect(d.boundary(), 'show').warning).toBe('last-round');
  d.round(calling('read'));
  expect(effect(d.restore(), 'turn-ended').ending).toEqual({ kind: 'round-limit' });
});

test("one wake carries the bounces of all of a turn's rounds", () => {
  const d = inferring({ proseRouting: 'explicit' });
  d.round(bounced('d1'), calling('read'));
  d.result();
  d.boundary();
  d.round(bounced('d2'));
  expect(d.charts.agent.continuations).toMatchObject([{ cause: 'bounce', bounces: ['d1', 'd2'] }]);
});

test('when too many conversations wait, the addressed and the due are the ones kept', () => {
  const later = { gate: { behavior: 'debounce', rule: 0, debounceMs: 100, maxWaitMs: 100 } };
  const crowd = (changes) => Array.from({ length: 200 }, (_, n) => message(n + 2, `c${n}`, changes));
  for (const [first, rest] of [
    [later, { addressed: false }],
    [{}, later],
  ]) {
    const d = new Driver();
    d.admit(message(1, 'kept', first), ...crowd(rest));
    expect(d.charts.agent.waiting).toHaveLength(200);
    expect(d.charts.agent.waiting[0].conversation.channelId).toBe('kept');
  }
});

const to = (segment, serverId) => ({
  type: 'envelope',
  segment,
  target: { kind: 'place', place: { ...place('ops'), serverId } },
});

test('receipts that come out of order each settle their own publish', () => {
  const d = inferring({ proseRouting: 'hybrid' });
  d.round(to('d1', 'chat'), to('d2', 'other'), calling('sleep', { seconds: 60 }));
  d.send('publish-confirmed', { serverId: 'other', segment: 'd2', messageId: null, chunks: 'none' });
  expect(effect(d.result(), 'stream-drained')).toBeUndefined();
  expect(effect(d.confirm('d1'), 'stream-drained').phase).toBe('completed');
});

test('a publish that failed does not renew the wakes for bounces', () => {
  const d = new Driver({ proseRouting: 'explicit' });
  d.admit(message(1, 'general'));
  const states = [1, 2, 3].map((n) => {
    d.turn(to(`d${n}`, 'chat'), bounced(`b${n}`));
    d.send('publish-failed', { serverId: 'chat', segment: `d${n}`, detail: 'no' });
    return d.state;
  });
  expect(states).toEqual(['starting', 'starting', 'idle']);
});
