import { callsOf, canSilence, roleOf } from '../../machines/turn/calls.ts';
import { calling, Driver, effect, inferring, message, place, prose, SETTINGS, TICK } from './drive.ts';

const say = { serverId: 'chat', tool: 'say' };
const script = calling('run_script', { script: 'might-silence' });
const inner = (d, call) => d.send('tool-called', { roundId: 2, call: { callId: 1, parent: 0, ...call } });
const fate = (effects) => effect(effects, 'fate')?.fate;

test("a tool's role depends on its name and on whose it is", () => {
  for (const tool of ['send_message', 'reply_message', 'send_dm', 'say', 'whisper']) {
    expect([roleOf({ serverId: 'chat', tool }), roleOf({ tool })]).toEqual(['send', null]);
  }
});

test.each([
  [{ tool: 'skip_reply' }, { proseRouting: 'explicit' }, true],
  [{ tool: 'think' }, { sameRoundThinkTextPolicy: 'private' }, true],
  [{ tool: 'think' }, {}, false],
  [{ tool: 'drafts' }, {}, true],
  [{ tool: 'sleep' }, {}, false],
  [say, {}, true],
  [say, { proseRouting: 'explicit' }, false],
])('whether %j can silence its round under %j: %s', (tool, settings, silences) => {
  expect(canSilence(tool, { ...SETTINGS, ...settings })).toBe(silences);
});

test('calls come with a round or from a script, and with no other event', () => {
  expect(callsOf({ type: 'round-ended', parts: [prose(), script] })).toEqual([script.call]);
  expect(callsOf({ type: 'tool-called', call: say })).toEqual([say]);
  expect(callsOf({ type: 'nudge' })).toEqual([]);
});

test("once a round's prose has left, its script may still read but not send", () => {
  const d = inferring();
  d.round(prose(), calling('run_script', { script: 'harmless' }));
  expect(effect(inner(d, { serverId: 'chat', tool: 'read' }), 'run-tool').refusal).toBeUndefined();
  expect(effect(inner(d, { ...say, callId: 2 }), 'run-tool').refusal).toBe('prose-gone');
});

test("a script's send silences its own round even when it fails", () => {
  const d = inferring();
  d.round(prose(), script);
  expect(d.charts.states().scriptRound).toBe('awaitingScripts');
  inner(d, say);
  d.send('tool-result', { roundId: 2, callId: 1, outcome: 'failed' });
  expect(fate(d.send('script-settled', { roundId: 2, callId: 0 }))).toEqual({ kind: 'draft', reason: 'explicit-send' });
});

test('prose waits for the scripts of its round, and not for its other calls', () => {
  const d = inferring();
  expect(fate(d.round(prose(), script, calling('read', { callId: 1 })))).toBeUndefined();
  expect(fate(d.send('script-settled', { roundId: 2, callId: 0 })).kind).toBe('post');
});

test('prose that will be private anyway does not wait for a script', () => {
  const ticked = new Driver();
  ticked.admit(TICK);
  expect(fate(ticked.turn(prose(), script))).toEqual({ kind: 'private', cause: 'silent-tick' });
  expect(fate(inferring({ proseRouting: 'disabled' }).round(prose(), script)).cause).toBe('disabled');
  expect(fate(inferring().round(prose(), script, calling('skip_reply', { callId: 1 }))).cause).toBe('skip_reply');
});

test('a round with no prose has nothing to wait with', () => {
  const d = inferring({ proseRouting: 'hybrid' });
  d.round({ type: 'envelope', segment: null, target: { kind: 'place', place: place('ops') } }, script);
  expect(d.charts.states().scriptRound).toBeUndefined();
});

test('a failed read does not take back the silence of a send, and a repeated result is dropped', () => {
  const d = inferring();
  d.round(calling('say', say), calling('read', { callId: 1 }));
  d.result(0);
  expect(d.result(0)).toMatchObject([{ type: 'call-ended', outcome: 'dropped' }]);
  d.send('tool-result', { roundId: 2, callId: 1, outcome: 'failed' });
  d.boundary();
  expect(fate(d.round(prose())).reason).toBe('explicit-send');
});

test('reading a channel does not make its chatter a rival for the route', () => {
  const d = inferring();
  d.round(calling('read', { serverId: 'chat', names: place('ops') }));
  d.result();
  d.boundary({ arrivals: [message(2, 'ops', { addressed: false })] });
  expect(d.charts.route.state).toBe('inferred');
});

test('a held turn takes in each new rival once, and chatter among them does not end a silence', () => {
  const d = new Driver();
  d.admit(message(1, 'a'), message(2, 'b'));
  d.turn(calling('say', say));
  d.result();
  d.boundary({ arrivals: [message(3, 'a', { addressed: false })] });
  expect(fate(d.round(prose(), calling('read'))).reason).toBe('explicit-send');
  d.result();
  const { route } = effect(d.boundary({ arrivals: [message(4, 'a'), message(5, 'c')] }), 'route');
  expect(route.candidates.map(({ messageId }) => messageId)).toEqual(['m1', 'm2', 'm5']);
});
