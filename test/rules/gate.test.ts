import { gate } from '../../machines/rules/gate.ts';

const conversation = { kind: 'channel', serverId: 'chat', channelId: 'slack:C1', threadId: null, label: '#Ops (Acme)' };
const item = (more = {}) => ({ serverId: 'chat', conversation, tags: ['a:1', 'b:2'], addressed: false, ...more });
const matches = (match, more) => gate([{ match, behavior: 'wake' }], item(more)).rule === 0;

test.each([
  ["the agent's own message is stored, even in a DM", { tags: ['chat:from-self'], addressed: true }, 'store', 'own'],
  ['an addressed item wakes', { addressed: true }, 'wake', 'addressed'],
  ['an item that names no conversation wakes', { conversation: null }, 'wake', 'unscoped'],
  ['the rest is stored', {}, 'store', 'ambient'],
])('with no rule, %s', (_, more, behavior, rule) => {
  expect(gate([], item(more))).toEqual({ behavior, rule });
});

test('the first rule that matches decides, over any default', () => {
  const rules = [
    { match: { server: 'other' }, behavior: 'wake' },
    { match: {}, behavior: 'store' },
    { match: {}, behavior: 'wake' },
  ];
  expect(gate(rules, item({ addressed: true }))).toEqual({ behavior: 'store', rule: 1 });
});

test('no rule applies to a local surface', () => {
  const rules = Array(2).fill({ match: {}, behavior: 'store' });
  expect(gate(rules, item({ serverId: null, addressed: true }))).toEqual({ behavior: 'wake', rule: 'addressed' });
});

test('the longest wait is five pauses unless it is given', () => {
  const verdict = (behavior) => gate([{ match: {}, behavior }], item());
  expect(verdict({ debounceMs: 200 })).toEqual({ behavior: 'debounce', rule: 0, debounceMs: 200, maxWaitMs: 1000 });
  expect(verdict({ debounceMs: 200, maxWaitMs: 300 }).maxWaitMs).toBe(300);
});

test.each([
  [{ server: 'chat' }, true],
  [{ server: 'other' }, false],
  [{ channel: 'slack:C1' }, true],
  [{ channel: 'slack:*' }, true],
  [{ channel: '#ops' }, true],
  [{ channel: 'ops' }, false],
  [{ channel: '#op' }, false],
  [{ tagsAny: ['x', 'b:*'] }, true],
  [{ tagsAny: ['x'] }, false],
  [{ tagsAll: ['a:1', 'b:2'] }, true],
  [{ tagsAll: ['a:1', 'x'] }, false],
  [{ tagsNone: ['x'] }, true],
  [{ tagsNone: ['x', 'a:*'] }, false],
  [{ tagsAny: [], tagsAll: [], tagsNone: [] }, true],
  [{ server: 'chat', channel: '#general' }, false],
])('whether %j matches is %s', (match, expected) => {
  expect(matches(match)).toBe(expected);
});

test('a rule for a channel never matches an item that names none', () => {
  expect(['*', '#'].map((channel) => matches({ channel }, { conversation: null }))).toEqual([false, false]);
});

test('a part that is left out asks nothing of the tags', () => {
  expect([matches({}, { tags: [] }), matches({ tagsNone: ['*'] }, { tags: [] })]).toEqual([true, true]);
});
