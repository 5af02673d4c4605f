import { readdirSync, readFileSync } from 'node:fs';
import { check } from './oracle/check.ts';
import { APOLOGIES } from './script.ts';
import { simulate } from './simulate.ts';

const reply = (...parts) => ({ do: 'reply', agent: 'ada', parts, ending: 'stop', afterMs: 0 });
const mention = (place: string) => ({ do: 'message', kind: 'mention', place });

/** (w1) is posted, (w2) is private, and (w4) is an unconfirmed draft. */
const SCRIPT = {
  setup: {
    agents: { ada: { servers: ['chat'], mode: 'locus', traits: ['resident'] } },
    servers: { chat: ['streams'] },
    diskTurns: 0,
    unloadAfterMs: 4000,
    expires: false,
  },
  steps: [
    reply('text'),
    mention('chat/general'),
    reply('text', { call: 'skip_reply' }),
    mention('chat/ops'),
    { do: 'answer', server: 'chat', how: 'lose', afterMs: 0 },
    mention('chat/general~t1'),
  ],
};

let recorded: string;
beforeAll(async () => {
  recorded = JSON.stringify(await simulate(SCRIPT));
});

const isPublish = ({ type }) => type === 'publish';
const isRequest = ({ type }) => type === 'request';
const isChunk = ({ method }) => method === 'channels/outgoing/chunk';
const isComplete = ({ method }) => method === 'channels/outgoing/complete';
const isPrivateRound = ({ step }) => step?.effects.some(({ fate }) => fate?.kind === 'private');
const repeat = (log, picks) => log.splice(log.findIndex(picks), 0, log.find(picks));
const remove = (log, picks) => log.splice(log.findIndex(picks), 1)[0];

test('The oracle passes a sound run', async () => {
  expect(await check(JSON.parse(recorded))).toEqual([]);
});

test.each([
  [1, 'private words in a publish', /\(w2\) was withheld/, ({ log }) => (log.findLast(isPublish).text += '(w2)')],
  [
    1,
    'private words in a trace',
    /\(w2\) was withheld, and reached the trace/,
    ({ log }) => (log.findLast(({ trace }) => trace?.type === 'inference:published').trace.text += '(w2)'),
  ],
  [1, 'a round that did not finish', /did not finish/, ({ log }) => (log.find(({ id }) => id === 1).finished = false)],
  [2, 'a post made twice', /\(w1\) was posted again/, ({ log }) => repeat(log, isPublish)],
  [2, 'a post in the root for a thread', /no attempt/, ({ log }) => (log.findLast(isPublish).place = 'chat/general')],
  [2, 'a post in an undeclared channel', /not declared/, ({ log }) => (log.find(isPublish).declared = false)],
  [
    2,
    'an answer in another conversation than its question',
    /by the rules "to chat\/ops"/,
    ({ log }) => (log.find(({ message }) => message).message.place = 'chat/ops'),
  ],
  [
    3,
    'a segment with no fate',
    /\(w2\) has 0 recorded fates/,
    ({ log }) => remove(log.find(isPrivateRound).step.effects, ({ type }) => type === 'fate'),
  ],
  [3, 'a lost draft', /\(w4\) should be kept/, ({ drafts }) => drafts.pop()],
  [3, 'a posted draft that is called unsent', /says that it was not/, ({ drafts }) => (drafts[0].state = 'held')],
  [
    3,
    'an acknowledgement that comes before the write',
    /acknowledged before/,
    ({ log }) =>
      log.splice(
        log.findIndex(({ step }) => step),
        0,
        remove(log, ({ type }) => type === 'acknowledged'),
      ),
  ],
  [
    3,
    'a message that the model never saw',
    /never shown \(m4\)/,
    ({ log }) => log.filter(isRequest).forEach((request) => (request.text = request.text.replace('(m4)', ''))),
  ],
  [
    4,
    'a chunk that comes before its receipt',
    /no confirmed publish/,
    ({ log }) => log.splice(log.findIndex(isPublish), 0, remove(log, isChunk)),
  ],
  [4, 'a missing complete', /never completed/, ({ log }) => remove(log, isComplete)],
  [4, 'a second complete', /after its complete/, ({ log }) => repeat(log, isComplete)],
  [
    4,
    'an inference that never ends',
    /lifecycle/,
    ({ log }) => remove(log, ({ params }) => params?.phase === 'completed'),
  ],
  [5, 'a malformed request', /malformed/, ({ log }) => (log.find(isRequest).fault = 'a call has no result')],
  [5, 'a rewritten history', /does not extend/, ({ log }) => (log.find(isRequest).text += 'more')],
  [
    5,
    'a turn that is still there at rest',
    /at rest ada/,
    ({ log }) => log.splice(log.findIndex(({ step }) => step?.states.turn) + 1, 0, { type: 'rest' }),
  ],
  [6, 'a changed effect', /ada/, ({ log }) => log.find(isPrivateRound).step.effects.reverse()],
  [
    6,
    'a snapshot that does not lead to its steps',
    /ada/,
    ({ log }) => (log.findLast(({ step }) => step?.checkpoint).step.checkpoint.snapshot.agent.paused = true),
  ],
])('Invariant %i fails on %s', async (invariant, _, detail, tamper) => {
  const run = JSON.parse(recorded);
  tamper(run);
  expect(await check(run)).toContainEqual({ invariant, detail: expect.stringMatching(detail) });
});

describe('Invariant 7', () => {
  const say = (kind: string, place: string, author: string, more = {}) => ({
    do: 'message',
    kind,
    place,
    author,
    ...more,
  });
  /**
   * (m1) is in another channel. (m2) to (m8) lead up to the post (w2), under which (m9) follows up, and (m10) comes later.
   * (m11) is kept until bo is allowed, and (m12) for good. The call c1 is for ann, and c2 and c3 are for her namesake.
   */
  const PEOPLE = {
    setup: { ...SCRIPT.setup, agents: { ada: { servers: ['chat'], mode: 'locus', traits: [] } } },
    steps: [
      mention('chat/ops'),
      ...Array.from({ length: 6 }, () => say('chatter', 'chat/general', 'cy')),
      mention('chat/general'),
      say('chatter', 'chat/general', 'ann', { under: 0 }),
      say('chatter', 'chat/general', 'cy'),
      say('dm', 'chat/dm-bo', 'bo'),
      say('dm', 'chat/dm-cy', 'cy'),
      { do: 'allow', person: 'chat/bo' },
      reply({ call: 'deploy' }),
      say('mention', 'chat/ops', 'ann'),
      reply({ call: 'deploy' }, { call: 'script', parts: [{ call: 'deploy' }] }),
      say('mention', 'chat/ops', 'bo'),
    ],
  };
  let people: string;
  beforeAll(async () => {
    people = JSON.stringify(await simulate(PEOPLE));
  });

  const requestWith = (log, tag: string) => log.find((entry) => isRequest(entry) && entry.text.includes(tag));
  const swap = (log, from: string, to: string) => {
    const request = requestWith(log, '[earlier]');
    request.text = request.text.replace(from, to);
  };
  const isDeploy = ({ params }) => params?.name === 'deploy';
  const deploy = (log, ref: string) => log.push({ ...log.find(isDeploy), params: { arguments: { ref } } });
  const isPairingLine = (entry) => isPublish(entry) && entry.text.includes('sayso allow');

  test('holds in a sound run, in which a thread is shown its parent and only one guarded call runs', async () => {
    const run = JSON.parse(people);
    expect(await check(run)).toEqual([]);
    expect(requestWith(run.log, '[earlier]').text).toMatch(/\(m4\)[^]*\(m8\)[^]*\(w2\)[^]*\(m9\)/);
    expect(run.log.filter(isDeploy).map(({ params }) => params.arguments.ref)).toEqual(['c1']);
  });

  test.each([
    ["another conversation's message", /mixes the histories/, (log) => (requestWith(log, '(m8)').text += '(m11)')],
    ["another fork's words", /mixes the histories/, (log) => (requestWith(log, '(m8)').text += '(w1)')],
    ["another channel's message before a thread", /not what its thread/, (log) => swap(log, '(m4)', '(m1)')],
    ["a message long before a thread's parent", /not what its thread/, (log) => swap(log, '(m4)', '(m2)')],
    ["a message after a thread's parent", /not what its thread/, (log) => swap(log, '(m4)', '(m10)')],
    [
      "a stranger's text in a request",
      /\(m12\) is from a stranger/,
      (log) => (log.findLast(isRequest).text += '(m12)'),
    ],
    [
      'a release that nobody asked for',
      /\(m11\) is from a stranger/,
      (log) => remove(log, ({ type }) => type === 'access'),
    ],
    [
      'a message that stays kept',
      /\(m12\) is still kept/,
      (log) => (log.find(({ type }) => type === 'access').person = 'chat/cy'),
    ],
    [
      'a stranger who is listed as known',
      /chat\/cy is wrongly known/,
      (log) => log.find(({ type }) => type === 'known').people.push('chat/cy'),
    ],
    ['a stranger who is told twice', /told twice/, (log) => repeat(log, isPairingLine)],
    ["a guarded call for someone's namesake", /c2 ran in a turn that answers chat\/bo/, (log) => deploy(log, 'c2')],
    ["a script's guarded call for a namesake", /c3 ran in a turn that answers chat\/bo/, (log) => deploy(log, 'c3')],
    [
      'a guarded call that is wrongly refused',
      /c2 was refused/,
      (log) => (log.findLast(({ message }) => message).message.person = 'chat/ann'),
    ],
  ])('fails on %s', async (_, detail, tamper) => {
    const run = JSON.parse(people);
    tamper(run.log);
    expect(await check(run)).toContainEqual({ invariant: 7, detail: expect.stringMatching(detail) });
  });
});

describe('Invariant 8', () => {
  const empty = reply();
  const outage = (error: string, forMs: number) => ({ do: 'outage', agent: 'ada', error, forMs });
  /** (m2) is answered in its follow-up, (m5) is given up, and (m7) is told of a delay and then answered. */
  const WAITS = {
    setup: { ...SCRIPT.setup, agents: { ada: { servers: ['chat'], mode: 'locus', traits: [] } } },
    steps: [
      ...[empty, mention('chat/general')],
      ...[empty, empty, mention('chat/ops')],
      ...[outage('busy', 2_700_000), mention('chat/general~t1'), { do: 'wait', ms: 2_700_000 }],
    ],
  };
  let waits: string;
  beforeAll(async () => {
    waits = JSON.stringify(await simulate(WAITS));
  });

  const isRest = ({ type }) => type === 'rest';
  const postsOf = (log) =>
    log
      .slice(0, log.findIndex(isRest))
      .filter(isPublish)
      .map(({ place, text }) => [place, text]);
  const settles = (line?: string) => (effect) => effect.type === 'settled' && effect.job.line === line;
  const effectsWith = (log, picks) => log.find(({ step }) => step?.effects.some(picks)).step.effects;
  const isApology = (entry) => isPublish(entry) && entry.text === APOLOGIES.delayed;

  test('holds in a sound run', async () => {
    const run = JSON.parse(waits);
    expect(await check(run)).toEqual([]);
    expect(postsOf(run.log)).toEqual([
      ['chat/general', expect.stringMatching(/^\(w\d+\)$/)],
      ['chat/ops', APOLOGIES.failed],
      ['chat/general~t1', APOLOGIES.delayed],
      ['chat/general~t1', expect.stringMatching(/^\(w\d+\)$/)],
    ]);
  });

  test('holds when an outage outlasts a day of tries', async () => {
    const ms = 25 * 3_600_000;
    const run = await simulate({
      ...WAITS,
      steps: [outage('unauthorised', ms), mention('chat/ops'), { do: 'wait', ms }],
    });
    expect(await check(run)).toEqual([]);
    expect(postsOf(run.log).map(([, text]) => text)).toEqual([APOLOGIES.delayed, APOLOGIES.failed]);
  }, 30_000);

  test.each([
    [
      'an answer that surely failed',
      /\(m2\) in chat\/general still waits/,
      (log) => (effectsWith(log, settles()).find(settles()).outcome = 'failed'),
    ],
    [
      'an answer that was written before its question was shown',
      /\(m2\) in chat\/general still waits/,
      (log) => log.filter(isRequest).forEach((request) => (request.text = request.text.replace('(m2)', ''))),
    ],
    [
      'an answer that comes only after the rest',
      /\(m7\) in chat\/general~t1 still waits/,
      (log) =>
        log.splice(
          log.findLastIndex(({ cause }) => cause === 'outage'),
          0,
          remove(log, isRest),
        ),
    ],
    [
      'a question that is given up with no apology',
      /\(m5\) in chat\/ops still waits/,
      (log) => remove(effectsWith(log, settles('failed')), settles('failed')),
    ],
    [
      'a second apology',
      /repeated the apology "delayed"/,
      (log) => repeat(effectsWith(log, settles('delayed')), settles('delayed')),
    ],
    ['an apology that is sent twice for one attempt', /no attempt on disk/, (log) => repeat(log, isApology)],
    [
      'an apology to a bot',
      /where no person has asked/,
      (log) => delete log.find(({ message }) => message?.tag === '(m7)').message.person,
    ],
    [
      'requests without end',
      /too many requests for \(m2\)/,
      (log) => {
        const at = log.findIndex((entry) => isRequest(entry) && !entry.cause);
        log.splice(at, 0, ...Array(20).fill(log[at]));
      },
    ],
    [
      'retries with no delay',
      /too many requests for \(m7\)/,
      (log) => log.filter(isRequest).forEach((request) => (request.at = 0)),
    ],
    [
      'someone whom status lists at rest',
      /status says that chat\/ops waits/,
      (log) => log.find(isRest).waiting.push({ agent: 'ada', place: 'chat/ops', cause: 'unread' }),
    ],
  ])('fails on %s', async (_, detail, tamper) => {
    const run = JSON.parse(waits);
    tamper(run.log);
    expect(await check(run)).toContainEqual({ invariant: 8, detail: expect.stringMatching(detail) });
  });
});

test('Only the check of replay imports code of the product', () => {
  const importsProduct = (file: string) =>
    /^import (?!type)[^;]*'\.\.\/\.\.\//m.test(readFileSync(`test/sim/oracle/${file}`, 'utf8'));
  expect(readdirSync('test/sim/oracle').filter(importsProduct)).toEqual(['replay.ts']);
});
