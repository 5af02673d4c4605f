import { flawOf } from '../../machines/live-drafts.ts';
import { Drafting, OPS } from './drafting.ts';
import { calling, effect, inferring, place, prose } from './drive.ts';

const DUPLICATE = 'may have been posted already, so resending it needs confirmDuplicate';

const envelope = (segment, target, unsent) => ({ type: 'envelope', segment, target, unsent });
const bounce = (segment, unsent) => envelope(segment, { kind: 'failed' }, unsent);
const toOps = (segment, unsent) => envelope(segment, { kind: 'place', place: OPS }, unsent);
const toNobody = (segment, unsent) => envelope(segment, { kind: 'private' }, unsent);

const changes = (effects) => effects.flatMap(({ type, id, state }) => (type === 'draft' ? `${id} ${state}` : []));
const objection = (effects) => effect(effects, 'objection')?.detail;
const published = (effects) => effect(effects, 'publish')?.job.segment;
const facts = (id, state = 'held', more) => ({ id, state, doubts: Number(state === 'unconfirmed'), ...more });

const holding = (state) => new Drafting([facts('d1', state)]);

/** A driver whose prose `d1` has had this report, and so is the latest bounce. */
function bounced(what = 'publish-failed') {
  const d = new Drafting();
  d.write(prose());
  d.report(what, 'd1');
  return d;
}

describe('a draft is made', () => {
  test('of prose that cannot go, with its reason', () => {
    const d = inferring();
    const effects = d.round(prose(), calling('say', { serverId: 'chat' }));
    expect(effect(effects, 'draft')).toEqual({
      type: 'draft',
      id: 'd1',
      state: 'held',
      doubts: 0,
      reason: 'explicit-send',
    });
    expect([effect(effects, 'fate').draftId, d.charts.states().drafts]).toEqual(['d1', ['held']]);
  });

  test.each([
    ['publish-failed', 'held', 0],
    ['publish-unknown', 'unconfirmed', 1],
  ])('after %s, and is %s', (what, state, doubts) => {
    const d = new Drafting();
    d.write(prose());
    const effects = d.report(what, 'd1');
    const draft = { type: 'draft', id: 'd1', state, doubts, reason: 'bounced', place: place('general'), detail: 'why' };
    expect([effect(effects, 'draft'), effect(effects, 'settled').draftId]).toEqual([draft, 'd1']);
    expect(d.charts.states().drafts).toEqual([state]);
  });

  test('never of prose that is private or delivered', () => {
    const d = new Drafting();
    expect(changes([...d.write(prose(), toNobody('d2')), ...d.confirm()])).toEqual([]);
  });

  test.each([
    ['publish-failed', {}, []],
    ['publish-unknown', {}, ['d1 unconfirmed']],
    ['publish-failed', { parts: 1 }, ['d1 held']],
  ])("of a tool's publish, after %s with %j, only if some of it may have gone", (what, more, expected) => {
    const d = new Drafting();
    d.publish('d1', more);
    const effects = d.report(what, 'd1');
    expect([changes(effects), effect(effects, 'settled').job.segment]).toEqual([expected, 'd1']);
  });
});

test('prose that carries no draft is posted in parts, and no draft stands in its way', () => {
  const d = new Drafting();
  d.write(prose());
  const effects = d.report('part-confirmed', 'd1', { part: 'd1.1' });
  expect([changes(effects), published(effects), flawOf(undefined)]).toEqual([[], 'd1', undefined]);
});

test('a draft that is only asked about does not stay in memory', () => {
  const d = holding('held');
  d.late('d1', 'failed');
  expect(d.charts.snapshot().drafts).toBeUndefined();
});

describe('a resend', () => {
  test('that is delivered closes its draft, with the receipt', () => {
    const effects = holding('held').resend('d1', 'publish-confirmed');
    expect(effect(effects, 'draft')).toMatchObject({ id: 'd1', state: 'delivered', place: OPS, messageId: 'p1' });
  });

  test.each([
    ['publish-failed', 'held'],
    ['publish-unknown', 'unconfirmed'],
  ])('that ends in %s makes no second draft, and leaves its own %s', (what, state) => {
    const effects = holding('held').resend('d1', what);
    expect([changes(effects), effect(effects, 'settled').draftId]).toEqual([[`d1 ${state}`], 'd1']);
    expect(effect(effects, 'draft')).toMatchObject({ place: OPS, detail: 'why' });
  });

  test('that fails clears neither a doubt nor the place where the draft may be', () => {
    const effects = holding('unconfirmed').resend('d1', 'publish-failed');
    expect(effect(effects, 'draft')).toEqual({ type: 'draft', id: 'd1', state: 'unconfirmed', doubts: 1 });
  });

  test.each([
    ['held', false, undefined],
    ['unconfirmed', false, `draft d1 ${DUPLICATE}`],
    ['unconfirmed', true, undefined],
    ['delivered', true, 'draft d1 has been delivered'],
    ['dismissed', true, 'draft d1 has been dismissed'],
  ])('of a draft that is %s, with confirmDuplicate %s, meets: %s', (state, confirmDuplicate, expected) => {
    const d = holding(state);
    expect([objection(d.claim(['d1'], { confirmDuplicate })), d.charts.resending]).toEqual([expected, !expected]);
  });

  test('of a draft that is gone is refused', () => {
    expect(objection(new Drafting().claim(['d1']))).toBe('draft d1 has been removed');
  });

  test('claims its whole batch, or none of it', () => {
    const d = new Drafting([facts('d1'), facts('d2'), facts('d3', 'dismissed')]);
    d.claim(['d1', 'd3']);
    expect(d.charts.resending).toBe(false);
    d.claim(['d1', 'd2']);
    expect(d.charts.states().drafts).toEqual(['onItsWay', 'onItsWay']);
  });

  test.each(['held', 'unconfirmed'])('keeps all others from a draft that is %s, until it ends', (state) => {
    const d = holding(state);
    d.claim(['d1'], { confirmDuplicate: true });
    expect(d.charts.states().drafts).toEqual(['onItsWay']);
    d.release('r0');
    expect(objection(d.claim(['d1'], { claim: 'r2' }))).toBe('draft d1 is being sent already');
    expect(objection(d.dismiss('d1'))).toBe('draft d1 is being sent, and cannot be dismissed now');
    d.release();
    expect(d.charts.states().drafts).toEqual([state]);
    expect(changes(d.dismiss('d1'))).toEqual(['d1 dismissed']);
  });

  test('is seen by a watcher to put its draft back', () => {
    const d = holding('held');
    d.claim(['d1']);
    const seen = [];
    d.charts.send({ type: 'resend-ended', claim: 'r1' }, d.now, (transition) => seen.push(transition));
    expect(seen).toMatchObject([{ chart: 'draft', from: 'onItsWay', to: 'held' }]);
  });

  test('keeps its claim when one of its publishes has failed', () => {
    const d = holding('held');
    d.claim(['d1']);
    d.carry('s1', 'd1');
    d.report('publish-failed', 's1');
    expect(d.charts.resending).toBe(true);
  });

  test('lets go of its drafts at a crash', () => {
    const d = holding('held');
    d.claim(['d1']);
    d.restore();
    expect(objection(d.claim(['d1'], { claim: 'r2' }))).toBeUndefined();
  });

  test('does not leave if a late receipt has delivered its draft meanwhile', () => {
    const d = holding('unconfirmed');
    d.claim(['d1'], { confirmDuplicate: true });
    d.late('d1', 'delivered');
    expect(objection(d.dismiss('d1'))).toBe('draft d1 has been delivered already');
    const effects = d.carry('s1', 'd1', { confirmDuplicate: true });
    expect([published(effects), effect(effects, 'settled').detail]).toEqual([undefined, 'draft d1 has been delivered']);
  });

  test('closes its draft with the first part, and a rest that fails is a new draft', () => {
    const d = holding('held');
    d.claim(['d1']);
    d.carry('s1', 'd1');
    d.release();
    const effects = d.report('part-confirmed', 's1', { part: 's1.1' });
    expect([effect(effects, 'draft'), effect(effects, 'part-posted').part, d.charts.resending]).toMatchObject([
      { id: 'd1', state: 'delivered', place: OPS, messageId: 'p1' },
      's1.1',
      false,
    ]);
    expect(changes(d.report('publish-failed', 's1'))).toEqual(['s1 held']);
  });

  test('of a possible duplicate leaves a rest that is in doubt too', () => {
    const d = holding('unconfirmed');
    d.claim(['d1'], { confirmDuplicate: true });
    d.carry('s1', 'd1', { confirmDuplicate: true });
    d.report('part-confirmed', 's1', { part: 's1.1' });
    expect([changes(d.report('publish-failed', 's1')), d.charts.resending]).toEqual([['s1 unconfirmed'], true]);
  });
});

describe('a dismissal', () => {
  test.each([
    ['held', ['d1 dismissed'], undefined],
    ['unconfirmed', ['d1 dismissed'], undefined],
    ['dismissed', [], undefined],
    ['delivered', [], 'draft d1 has been delivered already'],
  ])('of a draft that is %s', (state, expected, refusal) => {
    const effects = holding(state).dismiss('d1');
    expect([changes(effects), objection(effects)]).toEqual([expected, refusal]);
  });

  test('of a draft that is gone does nothing', () => {
    expect(new Drafting().dismiss('d1')).toEqual([]);
  });
});

describe('a late receipt', () => {
  test.each(['unconfirmed', 'dismissed'])('of delivery settles a draft that is %s', (state) => {
    const d = new Drafting([facts('d1', state, { doubts: 1 })]);
    const draft = effect(d.late('d1', 'delivered', { messageId: 'p7' }), 'draft');
    expect(draft).toMatchObject({ state: 'delivered', place: OPS, messageId: 'p7' });
  });

  test('of failure clears the doubt of one attempt only', () => {
    const d = holding('unconfirmed');
    d.resend('d1', 'publish-unknown');
    expect(changes(d.late('d1', 'failed'))).toEqual(['d1 unconfirmed']);
    expect(effect(d.late('d1', 'failed', { detail: 'full' }), 'draft')).toMatchObject({
      state: 'held',
      detail: 'full',
    });
    expect(d.charts.states().drafts).toEqual(['held']);
  });

  test('changes no draft that is not in doubt, or is gone, or that it does not name', () => {
    const d = holding('held');
    const unnamed = d.send('receipt-late', { segment: 'd1', outcome: 'delivered' });
    expect([d.late('d1', 'delivered'), d.late('d2', 'delivered'), unnamed]).toEqual([[], [], []]);
  });
});

describe('{{unsent}}', () => {
  test('stands for the latest open bounce, and delivers it', () => {
    const d = new Drafting();
    d.write(bounce('d1'), bounce('d2'), bounce('d3'));
    d.dismiss('d3');
    const effects = d.write(toOps('d4', 'all'));
    expect([effect(effects, 'expand'), published(effects)]).toEqual([
      { type: 'expand', segment: 'd4', draftId: 'd2' },
      'd4',
    ]);
    expect(objection(d.dismiss('d2'))).toMatch('is being sent');
    expect([changes(d.confirm('d4')), d.charts.view().latestBounce]).toEqual([['d2 delivered'], 'd1']);
  });

  test('never stands for a draft that did not bounce', () => {
    const d = new Drafting([facts('d0')]);
    d.write(prose(), calling('say', { serverId: 'chat' }));
    d.claim(['d0', 'd1']);
    expect(d.charts.view().latestBounce).toBeUndefined();
  });

  test('is plain text in prose that follows the route', () => {
    const effects = bounced().write({ ...prose('d2'), unsent: 'all' });
    expect([effect(effects, 'expand'), published(effects)]).toEqual([undefined, 'd2']);
  });

  test('is plain text too when a send makes a draft of that prose', () => {
    const effects = bounced().write({ ...prose('d2'), unsent: 'all' }, calling('say', { serverId: 'chat' }));
    expect([effect(effects, 'expand'), changes(effects)]).toEqual([undefined, ['d2 held']]);
  });

  test('keeps its meaning in prose that bounces for want of a target', () => {
    const d = new Drafting([], { proseRouting: 'explicit' });
    d.write(prose());
    const effects = d.write({ ...prose('d2'), unsent: 'all' });
    expect([changes(effects), effect(effects, 'fate').draftId]).toEqual([[], 'd1']);
  });

  test.each([
    ['all', []],
    ['part', ['d1 held']],
  ])('as %s of a body is not sent when nothing has bounced, and is no bounce itself', (unsent, expected) => {
    const d = new Drafting();
    const effects = d.write(toOps('d1', unsent));
    expect(effect(effects, 'settled').detail).toBe('{{unsent}} stands for nothing, as no bounced draft is open');
    expect([effect(effects, 'expand'), changes(effects), d.charts.view().latestBounce]).toEqual([
      undefined,
      expected,
      undefined,
    ]);
  });

  test('is not sent when its draft is unconfirmed', () => {
    const effects = bounced('publish-unknown').write(toOps('d2', 'all'));
    expect([published(effects), effect(effects, 'settled').detail]).toEqual([undefined, `draft d1 ${DUPLICATE}`]);
  });

  test('is not sent when its draft is on its way, even if that attempt fails', () => {
    const d = bounced();
    d.write(toOps('d2', 'all'), toOps('d3', 'all'));
    const effects = d.report('publish-failed', 'd2');
    const { detail } = effects.findLast(({ type }) => type === 'settled');
    expect([published(effects), detail]).toEqual([undefined, 'draft d1 is being sent already']);
  });

  test('that was refused does not keep its draft from others while it waits in the queue', () => {
    const d = bounced();
    d.claim(['d1']);
    d.write(toOps('d2'), toOps('d3', 'all'));
    d.release();
    expect(changes(d.dismiss('d1'))).toEqual(['d1 dismissed']);
  });

  test('keeps its draft claimed across a crash, since it is still queued', () => {
    const d = bounced();
    d.write(toOps('d2'), toOps('d3', 'all'));
    expect([published(d.restore()), objection(d.dismiss('d1'))]).toEqual([
      'd3',
      expect.stringMatching('is being sent'),
    ]);
  });

  test('dismisses its draft under the target skip_reply', () => {
    expect(changes(bounced().write(toNobody('d2', 'all')))).toEqual(['d1 dismissed']);
  });

  test.each([
    ['a later segment that stays private', [toNobody(null), { ...prose('d2'), unsent: 'all' }]],
    ['a round that skip_reply makes private', [toOps('d2', 'all'), calling('skip_reply', { refusal: 'invalid' })]],
  ])('dismisses nothing in %s', (_, parts) => {
    const d = bounced();
    expect([changes(d.write(...parts)), d.charts.resending]).toEqual([[], false]);
  });

  test('stands for one of the newest twenty bounces only', () => {
    const d = new Drafting([facts('d0')]);
    const ids = Array.from({ length: 21 }, (_, n) => `d${n + 1}`);
    d.write(bounce('d1'));
    d.claim(['d1']);
    d.write(...ids.slice(1).map((id) => bounce(id)));
    for (const id of ids.slice(2)) d.dismiss(id);
    expect(d.charts.view().latestBounce).toBe('d2');
    d.dismiss('d2');
    expect([d.charts.view().latestBounce, objection(d.dismiss('d1'))]).toEqual([
      undefined,
      expect.stringMatching('is being sent'),
    ]);
    d.release();
    expect(d.charts.snapshot().drafts).toBeUndefined();
  });
});

describe('a draft that includes another', () => {
  const including = (state) => new Drafting([facts('d1', state), facts('d2', 'held', { includes: 'd1' })]);

  test.each([
    ['publish-failed', 'held'],
    ['publish-unknown', 'unconfirmed'],
  ])('is made of {{unsent}} with other words, and inherits any doubt: %s', (what, state) => {
    const effects = bounced(what).write(bounce('d2', 'part'));
    expect(effect(effects, 'draft')).toMatchObject({ id: 'd2', state, includes: 'd1' });
  });

  test('delivers both', () => {
    const d = bounced();
    d.write(bounce('d2', 'part'));
    d.write(toOps('d3', 'all'));
    expect(changes(d.confirm('d3'))).toEqual(['d2 delivered', 'd1 delivered']);
  });

  test('is not sent while the other is on its way', () => {
    const d = including('held');
    d.claim(['d1']);
    expect(objection(d.claim(['d2'], { claim: 'r2' }))).toBe('draft d2 is being sent already');
  });

  test.each([
    ['dismissed', false, undefined],
    ['unconfirmed', false, `draft d1, which is part of draft d2, ${DUPLICATE}`],
    ['delivered', false, `draft d1, which is part of draft d2, ${DUPLICATE}`],
    ['delivered', true, undefined],
  ])('that is %s, resent with confirmDuplicate %s, meets: %s', (state, confirmDuplicate, expected) => {
    expect(objection(including(state).claim(['d2'], { confirmDuplicate }))).toBe(expected);
  });
});
