import { apologies, asked, BOUNCE, MINUTE, miss, reports, sendByTool, states, wakes, withdraw } from './asking.ts';
import { calling, Driver, effect, message, place, prose, question } from './drive.ts';

const HOUR = 60 * MINUTE;
const UNSCOPED = { kind: 'unscoped', serverId: 'chat' };

const lastReport = (effects) => effects.findLast(({ type }) => type === 'question');
const waiting = (d) =>
  d.charts.questions.map(({ read, unread }) => [read, unread].map((all) => all.map(({ item }) => item)));
const limit = (d) => d.send('limit-reached', { limit: 'tokensPerDay', until: d.now + HOUR });
const overload = (d) => d.fail('transient', { busy: true, retryAfterMs: HOUR });
const work = (d) => (d.round(calling('read')), d.result());
const undo = (d) => d.send('checkout', { turn: 0, turnId: null });
const deletion = (messageId, changes) =>
  question(9, 'general', { messageId, addressed: false, tags: ['chat:deleted'], ...changes });

/** The apologies until just before this much time has passed, and those at that time. */
const apologiesAt = (d, ms) => [apologies(d.pass(ms - 1)), apologies(d.pass(1))];
const ON_TIME = [[], ['delayed']];

describe('who is waiting', () => {
  test('is reported with the newest message that was read, and the time of the first', () => {
    const d = new Driver();
    d.admit(question(1, 'general'));
    d.pass(5);
    d.admit(question(2, 'general', { person: 'chat/ida' }), question(3, 'general'));
    expect(lastReport(d.begin({ through: 2 }))).toEqual({
      type: 'question',
      conversation: place('general'),
      state: 'read',
      item: 2,
      messageId: 'm2',
      person: 'chat/ida',
      since: 1000,
    });
    expect(waiting(d)).toEqual([[[1, 2], [3]]]);
  });

  test.each([
    ['an empty response', (d) => d.round(), ['posting', 'followingUp']],
    ['a failure', (d) => d.fail('fatal'), ['posting', 'retrying']],
    ['a server that is away', (d) => (d.round(prose()), miss(d, { away: true })), ['posting', 'awaitingServer']],
  ])('is reported again after %s', (_, end, expected) => {
    expect(reports(end(asked())).slice(-2)).toEqual(expected);
  });

  test.each([
    ['the turn', (d) => d.fail('fatal'), 'why'],
    ['its post', (d) => (d.round(prose()), miss(d)), 'no'],
  ])('is reported with the reason why %s failed', (_, end, detail) => {
    expect(lastReport(end(asked())).detail).toBe(detail);
  });

  test('is not someone whose message names no author', () => {
    const d = new Driver();
    d.admit(message(1, 'general'));
    expect(states(d)).toEqual([]);
  });

  test('has each message once', () => {
    const d = new Driver();
    d.admit(question(1, 'general'), question(1, 'general'));
    expect(waiting(d)).toEqual([[[], [1]]]);
  });

  test('has the first and the newest 49 of 51 messages', () => {
    const d = new Driver();
    const items = Array.from({ length: 51 }, (_, n) => n + 1);
    d.admit(...items.map((item) => question(item, 'general')));
    expect(waiting(d)).toEqual([[[], items.toSpliced(1, 1)]]);
  });

  test('is written again only when it has changed', () => {
    const d = new Driver();
    d.admit(question(1, 'general'));
    const [before] = d.charts.questions;
    d.admit(question(1, 'general'));
    expect([d.charts.questions[0] === before, d.charts.states().questions]).toEqual([true, undefined]);
  });

  test('is never forgotten to make room for those who have been given up', () => {
    const d = asked();
    d.round();
    d.begin();
    d.admit(...Array.from({ length: 101 }, (_, n) => question(n + 2, `c${n}`)));
    d.round();
    expect(states(d)).toEqual(['givenUp', ...Array(101).fill('unread')]);
  });
});

describe('a retraction', () => {
  test('of one of several unread messages leaves the others waiting', () => {
    const d = new Driver();
    d.admit(question(1, 'general'), question(2, 'general'));
    expect([reports(withdraw(d, question(1, 'general'))), waiting(d)]).toEqual([[], [[[], [2]]]]);
  });

  test('of one of several that were read leaves the others read', () => {
    const d = asked({}, ['general', 'general']);
    d.admit(question(3, 'general'));
    expect([reports(d.admit(deletion('m2'))), waiting(d)]).toEqual([[], [[[1], [3]]]]);
  });

  test('of all that was read declines that, and what came later waits afresh', () => {
    const d = asked();
    d.admit(question(2, 'general'));
    expect([reports(d.admit(deletion('m1'))), waiting(d)]).toEqual([['declined', 'unread'], [[[], [2]]]]);
  });

  test.each([
    ['the deletion of another message', deletion('m7')],
    ['a deletion in another conversation', deletion('m1', { conversation: place('ops') })],
    ['a deletion that names no message', deletion(null)],
    ['a reaction', deletion('m1', { tags: ['chat:reaction'] })],
  ])('is not %s', (_, item) => {
    const d = asked();
    d.admit(question(2, 'general', { messageId: null }), item);
    expect(waiting(d)).toEqual([[[1], [2]]]);
  });

  test('of an item that asked nothing changes nothing', () => {
    const d = asked();
    expect([reports(withdraw(d, message(2, null), message(3, 'ops'))), states(d)]).toEqual([[], ['read']]);
  });
});

describe('an answer', () => {
  test('is not a post that was decided before the message was read', () => {
    const d = asked();
    d.admit(question(2, 'ops'));
    d.round({ type: 'envelope', segment: 'd1', target: { kind: 'place', place: place('ops') } });
    d.confirm();
    expect(states(d)).toEqual(['followingUp', 'unread']);
  });

  test('is not a send that was made before the message was read', () => {
    const d = asked();
    d.round();
    d.admit(question(2, 'ops'));
    d.begin();
    sendByTool(d, 'ops');
    expect(states(d)).toEqual(['read', 'unread']);
  });

  test('is not a send that names no channel, in a turn that was for someone else', () => {
    const d = asked();
    d.round();
    d.turn();
    d.admit(question(2, 'ops'));
    d.begin({ through: 2 });
    sendByTool(d, undefined);
    expect(states(d)).toEqual(['givenUp']);
  });

  test('is not a send to a channel of the same id on another server', () => {
    const d = asked();
    d.round(calling('say', { serverId: 'other', names: { ...place('general'), serverId: 'other' } }));
    d.result();
    d.boundary();
    expect(states(d)).toEqual(['read']);
  });

  test("is any one of a round's sends that goes there", () => {
    const d = asked();
    d.round(...['ops', 'general'].map((id, callId) => calling('say', { callId, serverId: 'chat', names: place(id) })));
    d.result(0);
    d.result(1);
    expect(reports(d.boundary())).toEqual(['answered']);
  });

  test('to a message that names no channel is any send to its server', () => {
    const d = new Driver();
    d.admit(question(1, null, { conversation: UNSCOPED }));
    d.begin({ through: 1 });
    expect(states(d)).toEqual(['read']);
    sendByTool(d, 'ops');
    expect(states(d)).toEqual([]);
  });

  test('may be a later post, when the first has failed', () => {
    const d = asked();
    d.round(prose('d1'), prose('d2'));
    d.pass(2000);
    miss(d);
    expect([states(d), reports(d.confirm('d2'))]).toEqual([['posting'], ['answered']]);
  });
});

describe('an apology for a wait', () => {
  const apologising = () => asked({ apologises: true });

  test('counts from the end of a debounce', () => {
    const d = new Driver({ apologises: true });
    d.send('pause');
    d.admit(question(1, 'a', { gate: { behavior: 'debounce', rule: 0, debounceMs: 1, maxWaitMs: MINUTE } }));
    expect(apologiesAt(d, 3 * MINUTE)).toEqual(ON_TIME);
  });

  test('is timed for whoever has waited longest, also after a restart', () => {
    const d = new Driver({ apologises: true });
    d.send('pause');
    d.admit(question(1, 'a'));
    d.pass(MINUTE);
    d.admit(question(2, 'b'));
    d.restore();
    expect([d.charts.deadline - d.now, apologiesAt(d, MINUTE)]).toEqual([MINUTE, ON_TIME]);
  });

  test('is not put off by further trouble', () => {
    const d = apologising();
    d.pass(MINUTE);
    overload(d);
    expect(apologiesAt(d, MINUTE)).toEqual(ON_TIME);
  });

  test.each([
    ['the provider', (d) => (d.boundary(), overload(d)), { detail: 'why' }],
    ['a limit', limit, { limit: 'tokensPerDay' }],
  ])("for %s does not count the model's own work before it", (_, stall, why) => {
    const d = apologising();
    d.pass(10 * MINUTE);
    work(d);
    expect(lastReport(stall(d))).toMatchObject({ state: 'read', ...why });
    expect(apologiesAt(d, 2 * MINUTE)).toEqual(ON_TIME);
  });

  test.each([
    ['unread', (d) => d.admit(question(1, 'general'))],
    ['followingUp', (d) => (d.admit(question(1, 'general')), d.begin({ through: 1 }), d.pass(HOUR), d.round())],
  ])('comes when a limit holds up a question that is %s', (state, reach) => {
    const d = new Driver({ apologises: true });
    reach(d);
    expect(lastReport(limit(d))).toMatchObject({ state, limit: 'tokensPerDay' });
    expect(apologiesAt(d, 2 * MINUTE)).toEqual(ON_TIME);
  });

  test('comes when a pause holds up a follow-up', () => {
    const d = apologising();
    d.send('pause');
    d.pass(HOUR);
    d.round();
    expect(apologiesAt(d, 2 * MINUTE)).toEqual(ON_TIME);
  });

  test("does not come for a slow post while another's turn is stalled", () => {
    const d = apologising();
    d.round(prose());
    d.pass(2000);
    d.admit(message(2, 'ops'));
    d.begin({ through: 2 });
    overload(d);
    d.pass(10 * MINUTE);
    expect([states(d), apologies(d.confirm())]).toEqual([['posting'], []]);
  });

  test('is not posted where there is no channel', () => {
    const d = new Driver({ apologises: true });
    d.admit(question(1, null, { conversation: UNSCOPED }));
    d.begin({ through: 1 });
    expect([apologies(d.fail('fatal')), states(d)]).toEqual([[], ['retrying']]);
  });
});

test('what held a question up is forgotten once the model has responded', () => {
  const d = asked();
  overload(d);
  d.pass(HOUR);
  d.boundary();
  expect(lastReport(d.round()).detail).toBeUndefined();
});

describe('a turn that is owed', () => {
  test('answers the person, addressed, in their conversation', () => {
    const d = asked();
    d.round();
    d.turn();
    d.admit(message(2, 'ops'));
    d.turn();
    d.send('pause');
    d.send('nudge');
    const { inherited, people } = d.charts.agent.continuations.find(({ cause }) => cause === 'follow-up');
    expect([inherited.at(-1), people]).toMatchObject([
      { conversation: place('general'), addressed: true },
      ['chat/noor'],
    ]);
  });

  function stranded() {
    const d = asked();
    d.round(calling('channel_publish'));
    const job = { segment: 'd1', place: place('general'), source: 'tool', turnId: 't1', streamId: null };
    d.send('publish-requested', { job });
    miss(d, { away: true });
    d.send('tool-result', { roundId: 2, callId: 0, outcome: 'failed' });
    d.boundary();
    d.round();
    return d;
  }

  test("comes when the server is back, also if it was a tool's publish that failed", () => {
    const d = stranded();
    expect(states(d)).toEqual(['awaitingServer']);
    d.send('server-back', { serverId: 'chat' });
    expect([effect(d.begin(), 'turn-started').causes, d.answering]).toEqual([['reconnect'], ['general m1']]);
  });

  test('comes on a nudge, though the server is still away', () => {
    expect(reports(stranded().send('nudge'))).toEqual(['followingUp']);
  });

  test('does not come when a post fails after the model has chosen silence, whatever turns came between', () => {
    const d = asked();
    d.round(prose(), calling('read'));
    d.result();
    d.boundary();
    d.round(calling('skip_reply'));
    d.result();
    d.pass(2000);
    d.send('nudge');
    d.turn();
    expect([reports(miss(d)).at(-1), wakes(d)]).toEqual(['declined', []]);
  });
});

describe('an undo', () => {
  test.each([
    ['a follow-up', (d) => d.round()],
    ['a bounce wake', (d) => d.round(BOUNCE)],
    ['another try', (d) => d.fail('fatal')],
  ])('declines a question that waits for %s', (_, end) => {
    const d = asked();
    d.send('pause');
    end(d);
    expect([reports(undo(d)), states(d), wakes(d)]).toEqual([['declined'], [], []]);
  });

  test('leaves no follow-up to a post that then fails', () => {
    const d = asked();
    d.round(prose());
    d.pass(2000);
    undo(d);
    expect([reports(miss(d)).at(-1), wakes(d)]).toEqual(['declined', []]);
  });

  test('that is refused during a turn changes nothing', () => {
    const d = asked();
    d.round(prose());
    d.pass(2000);
    d.send('nudge');
    d.begin();
    undo(d);
    expect(reports(miss(d)).at(-1)).toBe('followingUp');
  });
});
