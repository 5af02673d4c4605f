import { chartsSnapshot } from '../../protocol/snapshot.ts';
import { calling, Driver, effect, inferring } from './drive.ts';

const EXPIRES_AT = 5000;

const ended = (effects) =>
  effects.flatMap(({ type, callId, outcome }) => (type === 'call-ended' ? [[callId, outcome]] : []));
const approvals = (effects) =>
  effects.flatMap(({ type, approval, state }) => (type === 'approval' ? `${approval} ${state}` : []));
const states = (d) => d.charts.states().calls;
const inBackground = (d, callId = 0) => d.send('tool-called', { roundId: null, call: { callId, tool: 'read' } });
const request = (d, approval = 'a1', expiresAt = EXPIRES_AT) =>
  d.send('approval-requested', { approval, tool: 'deploy', expiresAt });
const answer = (d, approved, approval = 'a1') =>
  d.send('approval-answered', { approval, approved, person: 'chat/noor' });
const ready = (d) => d.send('approval-ready', { approval: 'a1' });
const finish = (d, outcome) => d.send('tool-result', { roundId: null, callId: 0, approval: 'a1', outcome });

/** A driver whose call `a1` has gone as far as this state. */
function reaching(state) {
  const d = new Driver();
  request(d);
  if (state !== 'awaitingApproval') answer(d, true);
  if (state === 'running') ready(d);
  return d;
}

describe("the model's call", () => {
  test.each([
    ['ok', 'finished'],
    ['failed', 'finished'],
    ['doubt', 'inDoubt'],
  ])('runs, and with the result %s is %s', (outcome, state) => {
    const d = inferring();
    const run = effect(d.round(calling('read')), 'run-tool');
    expect([run, states(d)]).toEqual([{ type: 'run-tool', roundId: 2, callId: 0 }, ['running']]);
    const effects = d.send('tool-result', { roundId: 2, callId: 0, outcome });
    expect([ended(effects), states(d)]).toEqual([[[0, outcome]], [state]]);
    d.boundary();
    expect(states(d)).toBeUndefined();
  });

  test('gets one result, and a second is dropped', () => {
    const d = inferring();
    d.round(calling('read'), calling('read', { callId: 1 }));
    expect([ended(d.result(0)), ended(d.result(0))]).toEqual([[[0, 'ok']], [[0, 'dropped']]]);
    expect(ended(d.send('script-settled', { roundId: 2, callId: 0 }))).toEqual([]);
  });

  test('is not ended by the late result of an earlier round', () => {
    const d = inferring();
    d.round(calling('read'));
    const effects = d.send('tool-result', { roundId: 1, callId: 0, outcome: 'ok' });
    expect([ended(effects), states(d)]).toEqual([[[0, 'dropped']], ['running']]);
  });

  test.each([
    ['an abort', (d) => d.send('abort')],
    ['a stop', (d) => d.send('stop')],
    ['a crash', (d) => d.restore()],
  ])('is in doubt after %s, and is not run again', (_, interrupt) => {
    const d = inferring();
    d.round(calling('read'));
    const effects = interrupt(d);
    expect([ended(effects), states(d)]).toEqual([[[0, 'interrupted']], ['inDoubt']]);
    expect(effect(effects, 'run-tool')).toBeUndefined();
  });

  test.each([
    ['its error result', (d) => d.send('tool-result', { roundId: 2, callId: 0, outcome: 'failed' }), 'failed'],
    ['an abort', (d) => d.send('abort'), 'interrupted'],
  ])('that is refused ends with %s, and is not in doubt', (_, end, outcome) => {
    const d = inferring();
    const { refusal } = effect(d.round(calling('read', { refusal: 'not-allowed' })), 'run-tool');
    expect([refusal, states(d)]).toEqual(['not-allowed', ['refused']]);
    expect([ended(end(d)), states(d)]).toEqual([[[0, outcome]], ['finished']]);
  });

  test('neither holds off a deadline nor is ended by one', () => {
    const d = inferring();
    request(d);
    d.round(calling('read'));
    expect(d.charts.deadline).toBe(EXPIRES_AT);
    expect([ended(d.pass(EXPIRES_AT)), states(d)]).toEqual([[], ['expired', 'running']]);
  });
});

test("a background script's call outlives a turn, leaves the agent idle, and ends with the host", () => {
  const d = inferring();
  inBackground(d);
  expect([ended(d.send('abort')), d.charts.idle]).toEqual([[], true]);
  expect(ended(d.restore())).toEqual([[0, 'interrupted']]);
});

describe('a call that needs approval', () => {
  test('runs only once it is approved and its tool is at hand', () => {
    const d = new Driver();
    const steps = [request(d), ready(d), answer(d, true), ready(d), ready(d), finish(d, 'ok')];
    expect(steps.map(approvals)).toEqual([
      ['a1 awaitingApproval'],
      [],
      ['a1 approved'],
      ['a1 running'],
      [],
      ['a1 finished'],
    ]);
  });

  test('is ended by a denial, which a later approval does not undo', () => {
    const d = reaching('awaitingApproval');
    expect([answer(d, false), answer(d, true), ready(d)].map(approvals)).toEqual([['a1 denied'], [], []]);
    expect([states(d), d.charts.deadline]).toEqual([undefined, null]);
  });

  test('is not answered by the answer to another', () => {
    const d = reaching('awaitingApproval');
    request(d, 'a2');
    expect([answer(d, true, 'a2'), answer(d, true, 'a3')].map(approvals)).toEqual([['a2 approved'], []]);
  });

  test('expires at its own time', () => {
    const d = reaching('awaitingApproval');
    request(d, 'a2', EXPIRES_AT + 1);
    expect(d.charts.deadline).toBe(EXPIRES_AT);
    const steps = [d.pass(EXPIRES_AT - d.now - 1), d.pass(1), d.pass(1)];
    expect(steps.map(approvals)).toEqual([[], ['a1 expired'], ['a2 expired']]);
    expect([d.charts.snapshot().calls, d.charts.deadline]).toEqual([undefined, null]);
  });

  test('expires on an answer that is too late, though no timer has fired', () => {
    const d = reaching('awaitingApproval');
    d.now = EXPIRES_AT;
    expect(approvals(answer(d, true))).toEqual(['a1 expired']);
  });

  test('does not expire once it is approved', () => {
    const d = reaching('approved');
    expect([d.charts.deadline, approvals(d.pass(EXPIRES_AT))]).toEqual([null, []]);
    expect(approvals(ready(d))).toEqual(['a1 running']);
  });

  test('is asked to run once, whatever else happens meanwhile', () => {
    const d = reaching('approved');
    expect([d.send('nudge'), answer(d, true)].flatMap(approvals)).toEqual([]);
  });

  test.each([
    ['awaitingApproval', true],
    ['approved', false],
    ['running', false],
  ])('leaves the agent idle while it is %s: %s', (state, idle) => {
    expect(reaching(state).charts.idle).toBe(idle);
  });

  test.each(['awaitingApproval', 'approved', 'running'])('can be stored and read again while it is %s', (state) => {
    const snapshot = reaching(state).charts.snapshot();
    expect(chartsSnapshot.parse(snapshot).calls).toMatchObject([{ approval: 'a1', expiresAt: EXPIRES_AT }]);
  });

  test('is in doubt when its result is', () => {
    expect(approvals(finish(reaching('running'), 'doubt'))).toEqual(['a1 inDoubt']);
  });

  test('does not begin while the host is stopping, but does after the next start', () => {
    const d = reaching('approved');
    const steps = [d.send('stop'), ready(d), d.restore({ crashed: false }), ready(d)];
    expect(steps.map(approvals)).toEqual([[], [], ['a1 approved'], ['a1 running']]);
  });

  test('still waits after a crash, until the same time', () => {
    const d = reaching('awaitingApproval');
    expect([approvals(d.restore()), d.charts.deadline]).toEqual([[], EXPIRES_AT]);
    expect(approvals(answer(d, true))).toEqual(['a1 approved']);
  });

  test('is never run again after a crash while it ran', () => {
    const d = reaching('running');
    expect([d.restore(), ready(d)].map(approvals)).toEqual([['a1 inDoubt'], []]);
  });
});
