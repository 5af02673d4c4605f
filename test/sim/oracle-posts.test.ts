import { check } from './oracle/check.ts';
import { simulate } from './simulate.ts';

const reply = (...parts) => ({ do: 'reply', agent: 'ada', parts, ending: 'stop', afterMs: 0 });
const mention = (place: string) => ({ do: 'message', kind: 'mention', place });
const isPublish = ({ type }) => type === 'publish';
const remove = (list, picks) => list.splice(list.findIndex(picks), 1);

describe('Invariant 9', () => {
  const answer = (how: string, waitMs?: number) => ({ do: 'answer', server: 'chat', how, afterMs: 0, waitMs });
  /** Of (w1) to (w3), the first is posted twice under its key, the second waits while (w4) passes it, and the third is refused. */
  const PARTS = {
    setup: {
      agents: { ada: { servers: ['chat'], mode: 'hybrid', traits: ['resident'] } },
      servers: { chat: ['parts', 'keys'] },
      diskTurns: 0,
      unloadAfterMs: 4000,
      expires: false,
    },
    steps: [
      ...[
        answer('error'),
        answer('confirm'),
        answer('defer', 20_000),
        answer('confirm'),
        answer('confirm'),
        answer('refuse'),
      ],
      ...[reply('long'), mention('chat/general'), { do: 'wait', ms: 1000 }],
      ...[reply('text'), mention('chat/ops')],
    ],
  };
  let parts: string;
  beforeAll(async () => {
    parts = JSON.stringify(await simulate(PARTS));
  });

  const triesOf = (log, tag: string) => log.filter((entry) => isPublish(entry) && entry.text.startsWith(tag));
  const stepOf = (log, type: string) => log.find(({ step }) => step?.event.type === type).step;
  const isForOps = ({ type, job }) => type === 'open-channel' || (type === 'publish' && job.place.channelId === 'ops');

  test('holds in a sound run', async () => {
    const run = JSON.parse(parts);
    expect(await check(run)).toEqual([]);
    const posts = run.log.filter((entry) => isPublish(entry) && entry.posted).map(({ text }) => text.slice(0, 4));
    expect(posts.slice(0, 3)).toEqual(['(w1)', '(w4)', '(w2)']);
    expect(run.drafts[0]).toMatchObject({ text: expect.stringMatching(/^\(w3\)/), state: 'held' });
  });

  test.each([
    ['a repeat under a new key', /not the same post/, ({ log }) => (triesOf(log, '(w1)')[1].key = 'new')],
    [
      'two parts with one key',
      /key of another post/,
      ({ log }) => (triesOf(log, '(w3)')[0].key = triesOf(log, '(w1)')[0].key),
    ],
    ['a post with no key', /has no key/, ({ log }) => delete triesOf(log, '(w4)')[0].key],
    ['a wait that is cut short', /before its wait was over/, ({ log }) => triesOf(log, '(w2)')[1].at--],
    ['a part with no receipt', /with no receipt/, ({ log }) => (triesOf(log, '(w1)')[1].proves = 'unknown')],
    ['a lost rest', /what follows part 2/, ({ drafts }) => drafts.shift()],
    [
      'a rest that has a posted part',
      /what follows part 2/,
      ({ drafts }) => (drafts[0].text = `(w2) ${drafts[0].text}`),
    ],
    [
      'a doubt that is not settled',
      /its key could have settled/,
      ({ log }) => {
        const { event, effects } = stepOf(log, 'publish-unknown');
        effects.push({
          type: 'settled',
          job: { ...stepOf(log, 'part-confirmed').effects[0].job, segment: event.segment },
          outcome: 'unknown',
        });
      },
    ],
    [
      'a wait that holds up another channel',
      /\(w4\) in chat\/ops is held up/,
      ({ log }) => remove(log.find(({ step }) => step?.effects.some(isForOps)).step.effects, isForOps),
    ],
  ])('fails on %s', async (_, detail, tamper) => {
    const run = JSON.parse(parts);
    tamper(run);
    expect(await check(run)).toContainEqual({ invariant: 9, detail: expect.stringMatching(detail) });
  });

  test.each([
    ['a repeat that posts', /\(w1\) was posted again/, (log) => (triesOf(log, '(w1)')[1].posted = true)],
    ['a part out of order', /no attempt/, (log) => (triesOf(log, '(w2)')[0].text = triesOf(log, '(w3)')[0].text)],
  ])('leaves %s to invariant 2', async (_, detail, tamper) => {
    const run = JSON.parse(parts);
    tamper(run.log);
    expect(await check(run)).toContainEqual({ invariant: 2, detail: expect.stringMatching(detail) });
  });
});
