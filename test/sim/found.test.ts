/** Scripts that once broke a promise. A seed's script changes with the generator, so they are written out. */
import { check } from './oracle/check.ts';
import { simulate } from './simulate.ts';

const reply = (...parts) => ({ do: 'reply', agent: 'ada', parts, ending: 'stop', afterMs: 0 });
const mention = (place: string, author = 'ann') => ({ do: 'message', kind: 'mention', place, author });
const answer = (how: string) => ({ do: 'answer', server: 'chat', how, afterMs: 0 });
const wait = (ms: number) => ({ do: 'wait', ms });

async function violationsOf(agent, steps, chat: string[] = []) {
  const agents = { ada: { servers: ['chat', 'work'], mode: 'locus', traits: [], ...agent } };
  const setup = { agents, servers: { chat, work: [] }, diskTurns: 0, unloadAfterMs: 60_000, expires: false };
  return check(await simulate({ setup, steps }));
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
  const crash = (write: number) => ({ do: 'crash', write, landed: true, times: 1, powerCut: false, forMs: 0 });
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
