/** Scripts that once broke a promise, or misled the oracle. A seed's script changes with the generator, so they are written out. */
import { check } from './oracle/check.ts';
import { simulate } from './simulate.ts';

const reply = (...parts) => ({ do: 'reply', agent: 'ada', parts, ending: 'stop', afterMs: 0 });
const mention = (place: string, author = 'ann') => ({ do: 'message', kind: 'mention', place, author });
const answer = (how: string) => ({ do: 'answer', server: 'chat', how, afterMs: 0 });
const direct = (author: string) => ({ do: 'message', kind: 'dm', place: 'chat/general', author });
const crash = (write: number) => ({ do: 'crash', write, landed: true, times: 1, powerCut: false, forMs: 0 });
const outage = (error: string, forMs: number) => ({ do: 'outage', agent: 'ada', error, forMs });
const stop = { do: 'stop', forMs: 0 };
const wait = (ms: number) => ({ do: 'wait', ms });

async function violationsOf(agent, steps, chat: string[] = [], more = {}) {
  const agents = { ada: { servers: ['chat', 'work'], mode: 'locus', traits: [], ...agent } };
  const setup = { agents, servers: { chat, work: [] }, diskTurns: 0, unloadAfterMs: 60_000, expires: false };
  return check(await simulate({ setup: { ...setup, ...more }, steps }));
}

test.each([1, 2, 3, 4])('A crash after write %i of a resend leaves its draft free to be sent', async (write) => {
  const steps = [
    reply('text', { call: 'channel_publish' }),
    mention('chat/general'),
    answer('hang-up'),
    { do: 'crash', write, landed: true, times: 1, powerCut: false, forMs: 0 },
    { do: 'resend', pick: 0, to: 'chat/general' },
  ];
  expect(await violationsOf({}, steps)).toEqual([]);
});

test('An {{unsent}} that stands for nothing earns no wake when its server is back', async () => {
  const steps = [
    { do: 'disconnect', server: 'chat', forMs: 40_000 },
    reply({ envelope: 'chat/ops', body: 'text' }, { envelope: 'chat/general', body: 'unsent' }),
    mention('work/dev'),
  ];
  expect(await violationsOf({ mode: 'hybrid', traits: ['resident'] }, steps)).toEqual([]);
});

describe('The turn that follows an outage answers the people whose answer was stranded', () => {
  const stranded = (author: string) => [
    { ...reply('text'), afterMs: 500 },
    mention('chat/general', author),
    { do: 'disconnect', server: 'chat', forMs: 40_000 },
    wait(35_000),
    reply({ call: 'deploy' }),
  ];

  test('so a tool that is only for them runs', async () => {
    expect(await violationsOf({}, stranded('ann'))).toEqual([]);
  });

  test('so a tool that is only for someone who has written since does not', async () => {
    const steps = [
      ...stranded('bo'),
      { do: 'pause', agent: 'ada' },
      mention('chat/general', 'ann'),
      wait(60_000),
      { do: 'resume', agent: 'ada' },
    ];
    expect(await violationsOf({}, steps)).toEqual([]);
  });
});

test('The apology for a turn that keeps crashing is not written off before it is sent', async () => {
  const steps = [{ do: 'crash', write: 2, landed: true, times: 3, powerCut: false, forMs: 0 }, mention('chat/general')];
  expect(await violationsOf({}, steps)).toEqual([]);
});

test('Someone whose answer met an outage is not left waiting for a server that came back during the turn', async () => {
  const steps = [
    { ...reply({ call: 'channel_publish' }), afterMs: 500 },
    { ...reply(), afterMs: 60_000 },
    mention('chat/general'),
    { do: 'disconnect', server: 'chat', forMs: 40_000 },
    wait(130_000),
  ];
  expect(await violationsOf({}, steps)).toEqual([]);
});

test('A send that was cut off answers nobody, even if a crash loses its result', async () => {
  const cutOff = { ...reply({ call: 'send_message', place: 'chat/general' }), ending: 'truncated' };
  for (const write of [1, 2, 3])
    expect(await violationsOf({ traits: ['resident'] }, [cutOff, crash(write), mention('chat/old')])).toEqual([]);
});

test('A sleep that the last round refuses leaves no announcement in the store', async () => {
  const steps = [
    reply({ call: 'think' }),
    reply({ call: 'think' }),
    { ...reply({ call: 'sleep', seconds: 5 }), afterMs: 3000 },
    { ...reply(), ending: 'stalled' },
    mention('chat/general'),
    wait(1000),
    mention('chat/ops'),
    wait(6000),
    { do: 'stop', forMs: 0 },
  ];
  expect(await violationsOf({ traits: ['resident', 'few-rounds'] }, steps)).toEqual([]);
});

test('A repeat is not begun so late that a slow write takes it past the life of its key', async () => {
  const steps = [
    answer('error'),
    { ...answer('defer'), waitMs: 11_600 },
    mention('chat/general'),
    wait(11_000),
    { do: 'slow-write', write: 1 },
  ];
  expect(await violationsOf({}, steps, ['brief-keys'])).toEqual([]);
});

test('The rest of an unconfirmed draft is still unconfirmed when a resend fails after its first part', async () => {
  const steps = [
    { ...answer('error'), server: 'work' },
    reply('long'),
    mention('work/general'),
    answer('confirm'),
    answer('refuse'),
    { do: 'resend', pick: 0, to: 'chat/general', confirm: true },
  ];
  expect(await violationsOf({ traits: ['resident'] }, steps, ['parts'])).toEqual([]);
});

test.each([[[]], [['xml']]])('A first draft changes neither the tools nor the system prompt %j', async (traits) => {
  expect(await violationsOf({ mode: 'explicit', traits }, [reply('text'), mention('chat/general')])).toEqual([]);
});

test('A draft is still held when only the draft that it includes has been posted', async () => {
  const unsent = { envelope: 'chat/general', body: 'unsent' };
  const script = { call: 'script', parts: [], background: true };
  const steps = [{ ...reply('text', unsent, script, unsent), ending: 'truncated' }, mention('chat/general')];
  expect(await violationsOf({ mode: 'explicit' }, steps)).toEqual([]);
});

test('The follow-up for a new question is not for someone who was given up there before', async () => {
  const steps = [mention('chat/feed', 'cy'), reply('text'), reply({ call: 'deploy' }), mention('chat/feed')];
  expect(await violationsOf({}, steps)).toEqual([]);
});

test('A post that fails during a turn which earns its own follow-up shares that follow-up', async () => {
  const script = (part) => ({ call: 'script', parts: [part] });
  const steps = [
    { ...answer('refuse'), afterMs: 3000 },
    direct('ann'),
    mention('chat/ops'),
    reply(script({ call: 'send_message', place: 'chat/ops' }), script({ pause: 3000 })),
  ];
  expect(await violationsOf({ traits: ['resident'] }, steps)).toEqual([]);
});

test('A post that an outage leaves in doubt earns no wake when its server is back', async () => {
  const steps = [
    { ...answer('confirm'), afterMs: 3000 },
    mention('chat/general~t1'),
    mention('chat/ops'),
    { do: 'disconnect', server: 'chat', forMs: 40_000 },
  ];
  expect(await violationsOf({ traits: ['resident'] }, steps, ['brief-keys'])).toEqual([]);
});

test('A key ages from the first attempt on disk, even if that never left', async () => {
  const steps = [
    { ...crash(7), landed: false, forMs: 1000 },
    { do: 'fail-write', write: 3, landed: true, times: 1 },
    { ...mention('chat/general~t1'), kind: 'chatter' },
    { ...crash(4), forMs: 10_000 },
    direct('ann'),
  ];
  expect(await violationsOf({ servers: ['chat'] }, steps, ['brief-keys'])).toEqual([]);
});

test("The operator's resend answers a message whose request was lost to crashes", async () => {
  const steps = [
    { ...mention('chat/ops'), kind: 'reminder' },
    reply({ call: 'script', parts: [{ pause: 500 }] }),
    crash(4),
    crash(4),
    mention('chat/general~t1'),
    mention('chat/ops'),
    crash(1),
    wait(35_000),
    { do: 'resend', pick: 0, to: 'chat/ops' },
  ];
  expect(await violationsOf({ traits: ['resident'] }, steps)).toEqual([]);
});

test('A long history that is rejected, in a turn and in a tick, costs a bounded number of requests', async () => {
  const steps = [
    ...['chat/general', 'chat/ops', 'work/dev', 'chat/general~t1'].map((place) => mention(place)),
    outage('rejected', 150_000),
    stop,
    direct('ann'),
    { ...mention('chat/general'), kind: 'tick' },
    wait(150_000),
  ];
  expect(await violationsOf({ mode: 'explicit', traits: ['resident'] }, steps)).toEqual([]);
});

test('A one-off run that is still in line at a stop gets no turn', async () => {
  const steps = [{ ...reply(), ending: 'rate-limited' }, mention('chat/ops'), { do: 'run', agent: 'ada' }, stop];
  expect(await violationsOf({ shipped: true }, steps)).toEqual([]);
});

test('An apology that a recovery decides on is not taken for an attempt that the crash cut off', async () => {
  const steps = [
    { ...reply(), ending: 'cut-off', afterMs: 500 },
    { ...answer('defer'), waitMs: 400_000 },
    mention('chat/ops'),
    wait(5000),
    direct('ann'),
    { ...crash(3), times: 3, forMs: 40_000 },
    wait(2500),
    crash(1),
    reply({ call: 'deploy' }),
  ];
  expect(await violationsOf({ servers: ['chat'], mode: 'explicit', traits: ['resident'] }, steps)).toEqual([]);
});

test('After a stop that left no work, a post still overtakes one that waits in another channel', async () => {
  const steps = [
    { ...reply(), ending: 'overloaded' },
    { ...direct('ann'), place: 'work/dm-bo' },
    { ...answer('garbage'), server: 'work', afterMs: 3000 },
    wait(1000),
    stop,
    answer('confirm'),
    answer('lose'),
    mention('chat/general'),
    wait(25_000),
    mention('chat/general'),
    { do: 'resend', pick: 0, to: '#ops', confirm: true },
  ];
  expect(await violationsOf({ traits: ['resident'] }, steps, ['keys'])).toEqual([]);
});

test.each([
  ['taken back', { kind: 'retraction' }],
  ['pushed out', { count: 12 }],
])("A stranger's edit of what they have %s is not kept", async (_, between) => {
  const steps = [
    { ...direct('bo'), revisable: true },
    { ...direct('bo'), ...between },
    { ...direct('bo'), kind: 'edit' },
    { do: 'allow', person: 'chat/bo' },
  ];
  expect(await violationsOf({}, steps)).toEqual([]);
});

test('A template whose turn is aborted before its request has left keeps the message for its next turn', async () => {
  const steps = [
    { ...reply(), afterMs: 3000 },
    mention('chat/general'),
    { do: 'slow-write', write: 4 },
    stop,
    { ...mention('chat/ops'), kind: 'reminder' },
    { do: 'abort', agent: 'ada' },
    mention('chat/feed'),
  ];
  expect(await violationsOf({ shipped: true }, steps)).toEqual([]);
});

test("A script's send that was refused engages nobody, even if its result is lost", async () => {
  const parts = [{ pause: 3000 }, { call: 'send_message', place: 'chat/general' }];
  const steps = [
    reply({ call: 'script', parts, hidden: true }, 'text'),
    mention('chat/general'),
    mention('chat/general'),
    { ...mention('chat/general'), kind: 'chatter', under: 0 },
    { do: 'fail-write', write: 2, landed: true, times: 1 },
    mention('chat/general'),
  ];
  expect(await violationsOf({ traits: ['resident'] }, steps)).toEqual([]);
});

test("A post that fails after a later turn chose silence earns a follow-up for its own turn's people", async () => {
  const steps = [
    { ...answer('defer'), waitMs: 400_000 },
    reply({ call: 'channel_publish' }),
    mention('chat/general'),
    reply({ call: 'sleep', seconds: 120 }, { call: 'script', parts: ['wake'], background: true }),
    mention('chat/general~t1'),
    answer('refuse'),
    reply(),
    outage('busy', 900_000),
    wait(900_000),
    reply({ call: 'deploy' }),
  ];
  expect(await violationsOf({ traits: ['resident'] }, steps)).toEqual([]);
});

test('Rejections that follow an outage may cost as many requests as those that follow none', async () => {
  const steps = [
    reply({ call: 'think' }),
    { ...mention('chat/general'), rush: 5 },
    { ...stop, forMs: 10_000 },
    wait(2500),
    outage('overloaded', 10_000),
    wait(10_000),
    outage('rejected', 150_000),
    wait(150_000),
  ];
  expect(await violationsOf({ shipped: true }, steps, [], { diskTurns: 1 })).toEqual([]);
});

test('A stranger who has expired is told anew how to be let in', async () => {
  const steps = [direct('bo'), wait(5_400_000), direct('bo')];
  expect(await violationsOf({}, steps, [], { expires: true })).toEqual([]);
});

test('Two agents whose histories read alike each get the rest of their own reply', async () => {
  const steps = [
    { ...reply(), afterMs: 3000 },
    crash(4),
    reply(),
    ...['refusal', 'refusal'].map((ending) => ({ ...reply(), ending })),
    { do: 'unstick', agent: 'ada' },
    ...['truncated', 'truncated'].map((ending) => ({ ...reply('text'), ending })),
    mention('chat/old'),
  ];
  expect(await violationsOf({ mode: 'explicit' }, steps)).toEqual([]);
});
