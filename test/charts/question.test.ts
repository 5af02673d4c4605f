import {
  apologies,
  asked,
  BOUNCE,
  DAY,
  MINUTE,
  miss,
  PRIVATE,
  reports,
  sendByTool,
  states,
  wakes,
  withdraw,
} from './asking.ts';
import { calling, Driver, effect, prose, question, TICK, usage } from './drive.ts';

describe('a question', () => {
  test.each([
    ["a person's addressed message", {}, ['unread']],
    ['a debounced one', { gate: { behavior: 'debounce', rule: 0, debounceMs: 1, maxWaitMs: 1 } }, ['unread']],
    ['one that is only stored', { gate: { behavior: 'store', rule: 0 } }, []],
    ['chatter', { addressed: false }, []],
    ['a reaction', { conversational: false }, []],
    ['a bot', { sender: 'bot' }, []],
    ['a local caller', { conversation: { kind: 'surface', surface: 'api' } }, []],
  ])('after %s', (_, changes, expected) => {
    const d = new Driver();
    d.admit(question(1, 'general', changes));
    expect(states(d)).toEqual(expected);
  });

  test('is read only once a request has shown it', () => {
    const d = new Driver();
    d.admit(question(1, 'a'), question(2, 'b'), question(3, 'c'));
    d.begin({ through: 2, left: [1] });
    expect(states(d)).toEqual(['unread', 'read', 'unread']);
  });

  test('keeps the first and the newest messages of a flood', () => {
    const d = new Driver();
    d.admit(...Array.from({ length: 200 }, (_, n) => question(n + 1, 'a')));
    const items = d.charts.questions[0].unread.map(({ item }) => item);
    expect([items.length, items[0], items.at(-1)]).toEqual([50, 1, 200]);
  });
});

describe('it is answered', () => {
  test.each(['publish-confirmed', 'publish-unknown'])('by %s, however late', (type) => {
    const d = asked();
    d.round(prose());
    d.pass(2000);
    expect([states(d), wakes(d)]).toEqual([['posting'], []]);
    const effects = d.send(type, { serverId: 'chat', segment: 'd1', messageId: null, chunks: 'none', detail: '' });
    expect([reports(effects), states(d), wakes(d)]).toEqual([['answered'], [], []]);
  });

  test.each([
    ['by a send there', 'general', 'ok', []],
    ['by a send that names no channel', undefined, 'ok', []],
    ['not by a send elsewhere', 'ops', 'ok', ['read']],
    ['not by a send that failed', 'general', 'failed', ['read']],
  ])('%s', (_, channelId, outcome, expected) => {
    const d = asked();
    sendByTool(d, channelId, outcome);
    expect(states(d)).toEqual(expected);
  });

  test('but a message that the model had not seen is a question of its own', () => {
    const d = asked();
    d.admit(question(2, 'general'));
    d.round(prose());
    expect(reports(d.confirm())).toEqual(['answered', 'unread']);
    expect(d.charts.questions).toMatchObject([{ read: [], unread: [{ item: 2 }] }]);
  });
});

describe('it is declined', () => {
  test.each([
    ['skip_reply', (d) => (d.round(calling('skip_reply')), d.result())],
    ['sleep', (d) => (d.round(calling('sleep', { seconds: 5 })), d.result())],
    ['private prose', (d) => d.round(PRIVATE)],
    ['private prose that settles a bounce', (d) => [...d.round(BOUNCE, PRIVATE), ...d.send('bounces-settled')]],
    ['an abort', (d) => d.send('abort')],
    ['a withdrawal', (d) => withdraw(d, question(1, 'general'))],
    [
      'a deletion',
      (d) => d.admit(question(2, 'general', { messageId: 'm1', addressed: false, tags: ['chat:deleted'] })),
    ],
  ])('by %s', (_, end) => {
    const d = asked({ apologises: true });
    const effects = end(d);
    expect([reports(effects).at(-1), apologies(effects), states(d), wakes(d)]).toEqual(['declined', [], [], []]);
  });

  test.each([1, 2])('not by the withdrawal of message %i of two', (item) => {
    const d = asked();
    d.admit(question(2, 'general'));
    withdraw(d, question(item, 'general'));
    const [{ read, unread }] = d.charts.questions;
    expect([...read, ...unread].map((each) => each.item)).toEqual([3 - item]);
  });
});

describe('its follow-up', () => {
  test.each([
    ['an empty response', (d) => d.round()],
    ['a post that failed', (d) => (d.round(prose()), miss(d))],
    ['a post that failed after the turn', (d) => (d.round(prose()), d.pass(2000), miss(d))],
  ])('comes once after %s, and then it is given up', (_, end) => {
    const d = asked({ apologises: true });
    end(d);
    expect([states(d), wakes(d)]).toEqual([['followingUp'], ['follow-up']]);
    d.begin();
    expect(d.answering).toEqual(['general m1']);
    expect([apologies(d.round()), states(d), wakes(d)]).toEqual([['failed'], ['givenUp'], []]);
  });

  test('is shared by all who wait', () => {
    const d = asked({}, ['a', 'b', 'c']);
    sendByTool(d, 'b');
    d.round();
    expect([states(d), wakes(d)]).toEqual([['followingUp', 'followingUp'], ['follow-up']]);
  });

  test('is earned again by a new message', () => {
    const d = asked();
    d.round();
    d.admit(question(2, 'general'));
    d.begin({ through: 2 });
    d.round();
    expect(wakes(d)).toEqual(['follow-up']);
  });

  test('is a bounce wake, if there is one', () => {
    const d = asked();
    d.round(BOUNCE);
    expect([states(d), wakes(d)]).toEqual([['followingUp'], ['bounce']]);
    d.turn();
    expect([states(d), wakes(d)]).toEqual([['givenUp'], []]);
  });

  test('comes after all when that wake is dropped', () => {
    const d = asked();
    d.round(BOUNCE);
    d.send('bounces-settled');
    expect(wakes(d)).toEqual(['follow-up']);
  });

  test.each([
    ['a bounce wake has had its turn', (d) => d.round(prose(), BOUNCE), (d) => d.turn()],
    ['a bounce wake was dropped', (d) => d.round(prose(), BOUNCE), (d) => d.send('bounces-settled')],
    [
      'a nudge has taken the re-arm',
      (d) => (d.round(prose(), calling('read')), d.result(), d.boundary(), d.fail('fatal')),
      (d) => (d.send('nudge'), d.turn()),
    ],
  ])('comes when a slow post fails after %s', (_, end, meanwhile) => {
    const d = asked();
    end(d);
    d.pass(2000);
    meanwhile(d);
    miss(d);
    expect([states(d), wakes(d)]).toEqual([['followingUp'], ['follow-up']]);
  });

  test.each([
    ['a refusal', (d) => d.send('round-refused', { usage })],
    ['a last round', (d) => (d.round(calling('read')), d.result(), d.boundary({ repeats: 8 }), d.round())],
  ])('does not come after %s', (_, end) => {
    const d = asked();
    end(d);
    expect([states(d), d.state]).toEqual([['givenUp'], 'idle']);
  });
});

describe('after a failure', () => {
  test('it gets one apology, which is no answer, is tried for a day, and then gets another', () => {
    const d = asked({ apologises: true });
    const start = d.now;
    expect(apologies(d.fail('fatal'))).toEqual(['delayed']);
    d.confirm('delayed-1');
    const later = [];
    for (let n = 0; n < 200 && states(d)[0] === 'retrying'; n++)
      later.push(...d.pass(d.charts.deadline - d.now), ...d.begin(), ...d.fail('fatal'));
    expect([apologies(later), states(d), d.now - start, d.charts.deadline]).toEqual([
      ['failed'],
      ['givenUp'],
      DAY,
      null,
    ]);
  });

  test('it gets none with apologies off', () => {
    const d = asked();
    expect([apologies(d.fail('fatal')), states(d)]).toEqual([[], ['retrying']]);
  });

  test('a silent tick leaves it as it is', () => {
    const d = asked();
    d.fail('fatal');
    d.admit(TICK);
    d.turn();
    expect([states(d), wakes(d)]).toEqual([['retrying'], ['re-arm']]);
  });
});

describe('a long wait', () => {
  test.each([
    ['a pause', (d) => (d.send('pause'), d.admit(question(1, 'a'))), ['delayed']],
    [
      'the provider',
      (d) => (
        d.admit(question(1, 'a')),
        d.begin({ through: 1 }),
        d.fail('transient', { busy: true, retryAfterMs: DAY })
      ),
      ['delayed'],
    ],
    ['a model that is at work', (d) => (d.admit(question(1, 'a')), d.begin({ through: 1 })), []],
  ])('for %s is apologised for after two minutes: %#', (_, hold, expected) => {
    const d = new Driver({ apologises: true });
    hold(d);
    expect([apologies(d.pass(2 * MINUTE - 1)), apologies(d.pass(1))]).toEqual([[], expected]);
    d.confirm('delayed-1');
    expect(apologies(d.pass(10 * MINUTE))).toEqual([]);
  });
});

describe('when its server is away', () => {
  function stranded() {
    const d = asked();
    d.round(prose());
    miss(d, { away: true });
    return d;
  }

  test('it waits for that server through other turns, and keeps its follow-up', () => {
    const d = stranded();
    d.admit(question(2, 'ops', { sender: 'bot' }));
    d.turn();
    expect([states(d), wakes(d)]).toEqual([['awaitingServer'], ['reconnect']]);
    d.send('server-back', { serverId: 'chat' });
    expect(effect(d.turn(), 'turn-started').causes).toEqual(['reconnect']);
    expect(wakes(d)).toEqual(['follow-up']);
  });

  test('it is given up after a day', () => {
    const d = stranded();
    expect([reports(d.pass(DAY - 1)), reports(d.pass(1))]).toEqual([[], ['givenUp']]);
  });
});

describe('once given up', () => {
  function givenUp(channels) {
    const d = asked({}, channels);
    d.round();
    d.turn();
    return d;
  }

  test('a nudge tries again, in its conversation', () => {
    const d = givenUp();
    d.send('nudge');
    d.turn(prose());
    expect([d.answering, reports(d.confirm())]).toEqual([['general m1'], ['answered']]);
  });

  test('a new message there begins afresh', () => {
    const d = givenUp();
    d.admit(question(2, 'general'));
    expect(d.charts.questions).toMatchObject([{ state: 'unread', read: [], followedUp: false }]);
  });

  test('only the newest hundred are remembered', () => {
    const d = givenUp(Array.from({ length: 101 }, (_, n) => `c${n}`));
    expect([states(d), d.charts.questions[0].conversation.channelId]).toEqual([Array(100).fill('givenUp'), 'c1']);
  });
});

test.each([
  ['read', () => undefined],
  ['followingUp', (d) => d.round()],
  ['retrying', (d) => d.fail('fatal')],
  ['awaitingServer', (d) => (d.round(prose()), miss(d, { away: true }))],
  ['givenUp', (d) => (d.round(), d.turn())],
])('a restore keeps one that is %s, and repeats no report, apology or wake', (state, reach) => {
  const d = asked({ apologises: true });
  reach(d);
  for (const line of ['delayed', 'failed']) d.confirm(`${line}-1`);
  const before = [d.charts.questions, wakes(d)];
  const effects = d.restore();
  expect([states(d), reports(effects), apologies(effects)]).toEqual([[state], [], []]);
  expect([d.charts.questions, wakes(d)]).toEqual(before);
});
