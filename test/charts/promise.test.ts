import { asked, MINUTE, miss, reports, states, wakes } from './asking.ts';
import { calling, place, question } from './drive.ts';

const skip = (d) => (d.round(calling('skip_reply')), d.result());
const request = (d, segment) =>
  d.send('publish-requested', {
    job: { segment, place: place('general'), source: 'tool', turnId: 't', streamId: null },
  });
const defer = (d, retryAfterMs = MINUTE) =>
  d.send('publish-deferred', { serverId: 'chat', segment: 'd1', detail: 'later', retryAfterMs });
const promisesIn = (effects) => effects.filter(({ type }) => type === 'promise-post').map(({ job }) => job.segment);

/** A turn whose tool has been told that `d1` is queued. */
function promised() {
  const d = asked();
  request(d, 'd1');
  defer(d);
  return d;
}

function askAgain(d) {
  d.admit(question(2, 'general'));
  d.begin({ through: 2 });
}

test.each([
  [10_000, []],
  [10_001, ['d1']],
])('a wait of %i ms promises %j', (ms, expected) => {
  const d = asked();
  request(d, 'd1');
  expect(promisesIn(defer(d, ms))).toEqual(expected);
});

test('a post behind a promised one is promised at once', () => {
  expect(promisesIn(request(promised(), 'd2'))).toEqual(['d2']);
});

describe('silence after a promise', () => {
  test.each([
    ['after the turn', (d) => (skip(d), d.pass(MINUTE), miss(d))],
    ['within the turn', (d) => (d.pass(MINUTE), miss(d), skip(d))],
    ['after a later turn', (d) => (skip(d), askAgain(d), skip(d), d.pass(MINUTE), miss(d))],
    [
      'and a second one goes',
      (d) => (request(d, 'd2'), skip(d), askAgain(d), skip(d), d.pass(MINUTE), miss(d), d.confirm('d2')),
    ],
  ])('earns a follow-up if the post fails %s, and silence then declines', (_, fail) => {
    const d = promised();
    fail(d);
    expect([states(d), wakes(d)]).toEqual([['followingUp'], ['follow-up']]);
    d.begin();
    expect(reports(skip(d)).at(-1)).toBe('declined');
  });

  test('declines a later message only once the post has gone', () => {
    const d = promised();
    skip(d);
    askAgain(d);
    skip(d);
    d.pass(MINUTE);
    expect(states(d)).toEqual(['posting']);
    expect(reports(d.confirm())).toEqual(['declined']);
  });

  test('declines if a request has shown a message since the post failed', () => {
    const d = promised();
    d.admit(question(2, 'general'));
    d.pass(MINUTE);
    miss(d);
    skip(d);
    d.begin({ through: 2 });
    expect(reports(skip(d)).at(-1)).toBe('declined');
  });

  test.each([
    ['an abort', (d) => d.send('abort')],
    ['an undo', (d) => (skip(d), d.pass(2000), d.send('checkout', { turn: 0, turnId: null }))],
  ])('declines after %s', (_, end) => {
    const d = promised();
    end(d);
    d.pass(MINUTE);
    expect([reports(miss(d)), wakes(d)]).toEqual([['declined'], []]);
  });
});

test('a later message that gets no word is followed up without waiting for an earlier promise', () => {
  const d = promised();
  skip(d);
  askAgain(d);
  d.round();
  expect(states(d)).toEqual(['followingUp']);
});

test('a promise made before a question was read does not hold it open', () => {
  const d = asked({}, ['ops']);
  request(d, 'd1');
  skip(d);
  askAgain(d);
  defer(d);
  expect(reports(skip(d)).at(-1)).toBe('declined');
});

test('a promised post that fails is kept as a draft', () => {
  const d = promised();
  d.pass(MINUTE);
  expect(miss(d).find(({ type }) => type === 'settled').draftId).toBe('d1');
});
