import fc from 'fast-check';
import { bareLabel, namesOf, nearLabels, resolveTarget } from '../../machines/rules/targets.ts';

function server(id, ...given) {
  const channels = given.map((channel) => ({ label: `label of ${channel.id}`, ...channel }));
  return {
    id,
    get: (channelId) => channels.find((channel) => channel.id === channelId),
    named: (name) => channels.filter((channel) => namesOf(channel).includes(name)),
    names: () => new Set(channels.flatMap(namesOf)),
  };
}

/** The place as `server/channel`, with ` in THREAD` for a thread, or else the problem. */
function resolve(target, ...servers) {
  const { place, problem } = resolveTarget(target, servers);
  return problem ?? `${place.serverId}/${place.channelId}${place.threadId === null ? '' : ` in ${place.threadId}`}`;
}

const CHAT = server(
  'chat',
  { id: 'c1', label: '#General (Acme)', address: { channelId: 'raw-1' } },
  { id: 'c2', label: 'ops', address: { channelId: 22 } },
  { id: 'a/b~c', label: '#odd~one', address: null },
  { id: 'd1', label: ' dm:  @Joanna ', address: { channelId: {} } },
  { id: 'd2', metadata: { channelType: 'dm', username: 'Kim' } },
  { id: 'd3', metadata: { isDM: true, username: 'lee', recipientName: '' } },
  { id: 'd4', metadata: { recipientName: 'Max' } },
  { id: 'd5', label: 'DM:Noor', metadata: { recipientName: 'Noor', username: 'noor_h' } },
  {
    id: 'c3',
    label: 'About DM: Ola',
    metadata: { username: 'pat', isDM: false, channelType: 'text', recipientName: 7 },
  },
);

test('a target resolves to the whole conversation', () => {
  expect(resolveTarget('c1', [CHAT])).toEqual({
    place: { kind: 'channel', serverId: 'chat', channelId: 'c1', threadId: null, label: '#General (Acme)' },
  });
});

test.each([
  ['chat/c1', 'c1'],
  ['raw-1', 'c1'],
  ['22', 'c2'],
  ['#GENERAL', 'c1'],
  ['general', 'c1'],
  ['#General (Acme)', 'c1'],
  ['#ops', 'c2'],
  ['@JOANNA', 'd1'],
  ['@kim', 'd2'],
  ['@Lee', 'd3'],
  ['@max', 'd4'],
  ['@noor', 'd5'],
  ['@noor_h', 'd5'],
  ['a/b~c', 'a/b~c'],
  ['chat/a/b~c', 'a/b~c'],
  ['#odd~one', 'a/b~c'],
])('%s names %s, and with ~THREAD a thread of it', (target, channelId) => {
  expect(resolve(target, CHAT)).toBe(`chat/${channelId}`);
  expect(resolve(`${target}~T`, CHAT)).toBe(`chat/${channelId} in T`);
  expect(resolve(`${target}~1.2~x`, CHAT)).toBe(`chat/${channelId} in 1.2~x`);
});

test.each([
  ...['@ann', '@joann', 'joanna', '#joanna', '@', '@ola', '@pat', '@7', '@general', '#gen', '##general', 'acme'],
  ...['C1', 'chat/', 'chat/general', 'chit/c1', 'chat.c1', 'c1~', '~t1', 'undefined', '[object Object]'],
])('%s names nothing', (target) => {
  expect(resolve(target, CHAT)).toContain(`No channel matches "${target}". Nearest: `);
});

test('an empty target, or an empty name before a thread, names nothing even where a label is empty', () => {
  const unlabelled = server('chat', { id: 'c1', label: '' });
  expect(resolve('', unlabelled)).toBe('No target was named.');
  expect(resolve('~t1', unlabelled)).toContain('No channel matches');
});

test('the first step with any match decides, on whichever server', () => {
  const steps = [
    { id: '@x/y' },
    { id: 'raw', address: { channelId: '@x/y' } },
    { id: 'dm', label: 'DM: x/y' },
    { id: 'label', label: '@x/y' },
  ];
  expect(resolve('@x/y', server('chat', ...steps), server('@x', { id: 'y' }))).toBe('@x/y');
  for (const [index, { id }] of steps.entries())
    expect(resolve('@x/y', server('other', ...steps.slice(index + 1)), server('chat', steps[index]))).toBe(
      `chat/${id}`,
    );
});

test('a label cannot shadow an id with a thread', () => {
  const chat = server('chat', { id: 'c1' }, { id: 'c2', label: 'chat/c1~t1' }, { id: 'c3', label: 'c1~t1' });
  expect([resolve('chat/c1~t1', chat), resolve('c1~t1', chat)]).toEqual(['chat/c1 in t1', 'chat/c1 in t1']);
});

test('several matches are an error that lists them, eight at most', () => {
  const twins = (count) => server('chat', ...Array.from({ length: count }, (_, n) => ({ id: `c${n}`, label: '#ops' })));
  expect(resolve('c0~t1', twins(1), server('other', { id: 'c0', label: 'x' }))).toBe(
    '"c0~t1" could be #ops (chat / c0, thread t1), #x (other / c0, thread t1). Write it as server/channel-id.',
  );
  expect(resolve('#ops', twins(8))).toContain('#ops (chat / c7). Write');
  expect(resolve('#ops', twins(10))).toContain('#ops (chat / c7) and 2 more. Write');
});

describe('the labels suggested', () => {
  const labelled = (...labels) => server('chat', ...labels.map((label, n) => ({ id: `c${n}`, label })));
  const nearest = (name, ...labels) => nearLabels(name, [labelled(...labels)]).match(/(?<=#)\S+/g);

  test.each([
    ['share the most of its start', '#DEPLOY', ['dx', 'deplx', 'depx'], ['deplx', 'depx', 'dx']],
    ['or of its end', 'deploy', ['xy', 'xeploy', 'xloy'], ['xeploy', 'xloy', 'xy']],
    ['or hold all of it', '@ops', ['opx', 'devops-eu'], ['devops-eu', 'opx']],
    ['are five at most', 'ops', ['a', 'b', 'c', 'd', 'e', 'f', 'opz'], ['opz', 'a', 'b', 'c', 'd']],
    ['are judged by the label alone', 'bel', ['x', 'bx'], ['bx', 'x']],
  ])('%s', (_, name, labels, expected) => {
    expect(nearest(name, ...labels)).toEqual(expected);
  });

  test('name each channel once, and leave the thread out of the comparison', () => {
    const chat = server(
      'chat',
      { id: 'c0', label: 'zthread', address: { channelId: 'opzz' } },
      { id: 'c1', label: 'ops' },
    );
    expect(resolve('opz~thread', chat)).toBe(
      'No channel matches "opz~thread". Nearest: #ops (chat / c1), #zthread (chat / c0).',
    );
  });

  test('are none when there is no channel', () => {
    expect(resolve('#ops')).toBe('No channel matches "#ops". No channel is registered.');
  });
});

test.each([
  [' #Ops (Acme) ', 'ops'],
  ['#ops (eu) (Acme)', 'ops (eu)'],
  ['#ops (eu) team', 'ops (eu) team'],
  ['(Acme)', '(acme)'],
  ['smile :)', 'smile :)'],
  ['c#', 'c#'],
])('the label %j is known as %j', (label, bare) => {
  expect(bareLabel(label)).toBe(bare);
});

test('server/channel-id reaches its channel whatever the others are called', () => {
  const name = fc.constantFrom('c0', 'chat/c0', '#c0', '@c0', 'DM: c0', 'other/c0', 'c0~t1');
  const others = fc.array(fc.record({ id: name, label: name, address: fc.record({ channelId: name }) }));
  fc.assert(
    fc.property(others, others, (beside, elsewhere) => {
      expect(resolve('chat/c0', server('other', ...elsewhere), server('chat', { id: 'c0' }, ...beside))).toBe(
        'chat/c0',
      );
    }),
    { seed: 1 },
  );
});
