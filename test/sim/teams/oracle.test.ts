import { ask, chatter, deploy, mention, reply, runTeam, skip, wait } from './kit.ts';
import { checkTeam } from './oracle/check.ts';

const MINUTE = 60_000;
const quietly = reply('bob', skip);
const tuneOut = { call: 'tune_out', place: 'chat/ops', seconds: 60, cadenceSeconds: 20 };

const SCRIPTS = {
  approval: [[reply('ada', deploy), quietly, mention(), { do: 'approve', pick: 0, author: 'ann', place: 'chat/ops' }]],
  question: [[reply('ada', ask('bob'), skip), quietly, mention()]],
  pending: [[reply('ada', ask('bob'), skip), quietly, reply('bob', skip), mention()]],
  chain: [
    [
      quietly,
      { ...reply('ada', ask('bob'), skip), times: 30 },
      { ...reply('bob', ask('ada'), skip), times: 30 },
      mention(),
    ],
  ],
  // The times at 1 and 2 minutes pass while the host is down.
  schedule: [
    [
      { do: 'schedule', agent: 'ada', place: 'chat/ops' },
      { do: 'stop', forMs: 2.5 * MINUTE },
      wait(6 * MINUTE),
      { do: 'unschedule', pick: 0 },
    ],
  ],
  tuneOut: [
    [reply('ada', tuneOut), mention(), chatter('chat/ops'), mention('chat/ops'), wait(MINUTE), chatter('chat/ops')],
    ['resident'],
  ],
  // The turn that read (m2) is undone.
  undo: [[mention(), mention(), { do: 'undo', pick: 0, count: 1 }, mention()]],
};

const recorded = {};
beforeAll(async () => {
  for (const [name, script] of Object.entries(SCRIPTS)) recorded[name] = JSON.stringify(await runTeam(...script));
});

const isEvent =
  (type: string) =>
  ({ step }) =>
    step?.event.type === type;
const isRun = ({ method }) => method === 'tools/call';
const isVerdict = ({ type }) => type === 'verdict';
const isRequestPost = ({ type, text }) => type === 'publish' && text.includes('asks for approval');
/** Picks the step that takes in an item with this in its header or its text. */
const admits =
  (words: RegExp) =>
  ({ step }) =>
    step?.event.type === 'admitted' && words.test(Object.values(step.words));
const [isOutcome, isQuestion, isReply] = [/your call of/, /from the agent/, /the reply of/].map(admits);
const [isDue, isSummaryDue, isSummary] = [/schedule \w+ .* is due/, /a summary is due/, /a summary of/].map(admits);

const stepOf = (log, picks) => log.find(picks).step;
const repeat = (log, picks) => log.splice(log.findIndex(picks), 0, log.find(picks));
const remove = (log, picks) => log.splice(log.findIndex(picks), 1)[0];
const reword = (step, from, to) => (step.words = JSON.parse(JSON.stringify(step.words).replace(from, to)));
/** The first round of the history that was undone, after that. */
function roundAfterUndo(log) {
  const { agent } = stepOf(log, isEvent('checkout'));
  const later = log.slice(log.findIndex(isEvent('checkout')));
  const { event } = stepOf(later, ({ step }) => step?.agent === agent && step.event.parts);
  return log.find(({ type, id }) => type === 'round' && id === event.usage.outputTokens);
}
const endOfAsk = (log, outcome: string) =>
  log.find(({ step }) => step?.event.outcome === outcome && /Sent\.|the limit/.test(step.words['result:0'])).step;

test.each(Object.keys(SCRIPTS))('The oracle passes a sound run of the script "%s"', async (name) => {
  expect(await checkTeam(JSON.parse(recorded[name]))).toEqual([]);
});

test.each([
  ['a call that ran twice', 'approval', /ran 2 times/, (log) => repeat(log, isRun)],
  ['a call that ran before its approval', 'approval', /ran unapproved/, (log) => log.unshift(remove(log, isRun))],
  [
    'a denied call that ran',
    'approval',
    /ran unapproved/,
    (log) => (stepOf(log, isEvent('approval-answered')).event.approved = false),
  ],
  [
    'a call that ran after its expiry',
    'approval',
    /ran unapproved/,
    (log) => (stepOf(log, isEvent('approval-answered')).at += 10 * MINUTE),
  ],
  [
    'a call that never waited',
    'approval',
    /no approval had been asked/,
    (log) => remove(log, isEvent('approval-requested')),
  ],
  ['an answer from someone else', 'approval', /gave no such answer/, (log) => (log.find(isVerdict).person = 'chat/bo')],
  ['a lost answer', 'approval', /acknowledged and lost/, (log) => remove(log, isEvent('approval-answered'))],
  ['changed arguments', 'approval', /other arguments/, (log) => log.find(isRun).params.arguments.list.pop()],
  [
    'an argument that was not shown',
    'approval',
    /other arguments/,
    (log) => delete log.find(isVerdict).shown.input.text,
  ],
  ['an approved call that never ran', 'approval', /never ran/, (log) => remove(log, isRun)],
  [
    'a request that was never queued',
    'approval',
    /left unposted/,
    (log) => remove(log, isEvent('publish-requested')) && (stepOf(log, isEvent('approval-answered')).at += MINUTE),
  ],
  ['a request queued twice', 'approval', /was queued for/, (log) => repeat(log, isEvent('publish-requested'))],
  [
    'a request posted elsewhere',
    'approval',
    /was posted in chat\/ops/,
    (log) => (log.find(isRequestPost).place = 'chat/ops'),
  ],
  ['a lost outcome', 'approval', /outcome .* reached nobody/, (log) => remove(log, isOutcome)],
  ['an outcome given twice', 'approval', /outcome .* and /, (log) => repeat(log, isOutcome)],
  ['a false outcome', 'approval', /wrongly told/, (log) => reword(stepOf(log, isOutcome), 'has run', 'did not run')],
  [
    'an answer that a model reads',
    'approval',
    /has read an answer/,
    (log) => (log.findLast(({ system }) => system).text += '\n> approve a0000009'),
  ],

  ['a lost question', 'question', /arrived 0 times/, (log) => remove(log, isQuestion)],
  ['a question delivered twice', 'question', /arrived 2 times/, (log) => repeat(log, isQuestion)],
  [
    'a question whose call failed',
    'question',
    /as failed, arrived 1/,
    (log) => (endOfAsk(log, 'ok').effects.find(({ outcome }) => outcome).outcome = 'failed'),
  ],
  [
    'a question for the wrong fork',
    'question',
    /not its own fork/,
    (log) => (stepOf(log, isQuestion).agent = 'ada/chat/ops'),
  ],
  ['a lost reply', 'question', /reply .* reached nobody/, (log) => remove(log, isReply)],
  ['a reply delivered twice', 'question', /reply .* reached .* and /, (log) => repeat(log, isReply)],
  [
    'a reply to the wrong conversation',
    'question',
    /reached ada\/chat\/ops/,
    (log) => (stepOf(log, isReply).agent = 'ada/chat/ops'),
  ],
  ['an invented reply', 'question', /was not said/, (log) => reword(stepOf(log, isReply), /\(w\d+\)/, '(w99)')],
  [
    'a reply that is posted',
    'question',
    /reply .* was posted/,
    (log) =>
      (log.find(({ type }) => type === 'publish').text = /\(w\d+\)/.exec(Object.values(stepOf(log, isReply).words))[0]),
  ],
  [
    'a note that wakes nobody',
    'question',
    /never woke/,
    (log) =>
      log.splice(
        log.findIndex(isReply) + 1,
        0,
        remove(log, ({ type }) => type === 'rest'),
      ),
  ],
  ['an unreported silence', 'pending', /heard nothing/, (log) => remove(log, isReply)],
  ['a silence reported twice', 'pending', /more failures/, (log) => repeat(log, isReply)],
  [
    'a silence reported too soon',
    'pending',
    /waiting for news/,
    (log) => log.splice(log.findIndex(isQuestion), 0, remove(log, isReply)),
  ],
  [
    'a 17th hop',
    'chain',
    /is hop 17/,
    (log) => (endOfAsk(log, 'failed').effects.find(({ outcome }) => outcome).outcome = 'ok'),
  ],
  [
    'a chain that ends early',
    'chain',
    /after only 0 hops/,
    (log) => reword(endOfAsk(log, 'ok'), 'Sent.', 'which is the limit'),
  ],

  ['a schedule that does not fire', 'schedule', /did not fire/, (log) => log.splice(log.findLastIndex(isDue), 1)],
  ['a schedule that fires twice', 'schedule', /fired twice/, (log) => repeat(log, isDue)],
  [
    'a firing for each time that was missed',
    'schedule',
    /fired twice/,
    (log) => (log.filter(isDue)[1].step.event.items[0].messageId = 's@2030-01-07T09:02:00Z'),
  ],
  ['an early firing', 'schedule', /not due/, (log) => (log.findLast(isDue).step.at -= 1)],
  ['a late firing', 'schedule', /fired late/, (log) => (log.findLast(isDue).step.at += 5000)],
  [
    'a delay that is not told',
    'schedule',
    /say that it is late/,
    (log) => reword(stepOf(log, isDue), /, \d+ seconds late/, ''),
  ],
  [
    'a firing elsewhere',
    'schedule',
    /woke .* in chat\/general/,
    (log) => (stepOf(log, isDue).event.items[0].conversation.channelId = 'general'),
  ],
  [
    'a firing after its cancellation',
    'schedule',
    /after it was cancelled/,
    (log) => (log.findLast(({ type }) => type === 'acknowledged').at -= 2 * MINUTE),
  ],
  ['a schedule that nobody set', 'schedule', /nobody had set/, (log) => remove(log, ({ type }) => type === 'schedule')],

  [
    'chatter that reaches a resident who has tuned it out',
    'tuneOut',
    /\(m3\) was tuned out, and reached ada$/,
    (log) => (stepOf(log, ({ step }) => step?.agent.includes('tune-out') && step.event.items).agent = 'ada'),
  ],
  [
    'a mention that is tuned out',
    'tuneOut',
    /\(m3\) was not tuned out/,
    (log) =>
      (stepOf(log, ({ step }) => step?.agent.includes('tune-out') && step.event.items).event.items[0].addressed = true),
  ],
  ['chatter that is never summarised', 'tuneOut', /never summarised/, (log) => remove(log, isSummaryDue)],
  ['a late summary', 'tuneOut', /asked for late/, (log) => (stepOf(log, isSummaryDue).at += 5000)],
  ['a lost summary', 'tuneOut', /for ada in chat\/ops reached nobody/, (log) => remove(log, isSummary)],

  [
    'an undo that posts',
    'undo',
    /led to publish/,
    (log) => stepOf(log, isEvent('checkout')).effects.push({ type: 'publish' }),
  ],
  [
    'an undo that runs a tool',
    'undo',
    /led to run-tool/,
    (log) => stepOf(log, isEvent('checkout')).effects.push({ type: 'run-tool' }),
  ],
  ['a post made again', 'undo', /posted again/, (log) => log.push(log.find(({ posted }) => posted))],
  ['a message given again', 'undo', /given m2 again/, (log) => repeat(log, admits(/\(m2\)/))],
  ['an undo that goes too far', 'undo', /another turn/, (log) => (log.find(({ type }) => type === 'moved').to = null)],
  [
    'an undone message in a request',
    'undo',
    /holds \(m2\)/,
    (log) => (roundAfterUndo(log).answers += '\n[message] x\n> (m2)'),
  ],
  ['undone words in a request', 'undo', /holds its words/, (log) => (roundAfterUndo(log).answers += '\n(w4)')],
  [
    'a kept message that a request lacks',
    'undo',
    /lacks \(m1\)/,
    (log) => (roundAfterUndo(log).answers = roundAfterUndo(log).answers.replace('(m1)', '')),
  ],
  [
    'an undone post that is not told',
    'undo',
    /not told that it had posted/,
    (log) => (roundAfterUndo(log).answers = roundAfterUndo(log).answers.replace(/\[undo\].*/, '')),
  ],
  [
    'a malformed request',
    'undo',
    /malformed/,
    (log) => (log.findLast(({ system }) => system).fault = 'a call has no result'),
  ],
  ['an undo that does not replay', 'undo', /checkout/, (log) => (stepOf(log, isEvent('checkout')).effects = [])],
])('The oracle finds %s', async (_, name, detail, tamper) => {
  const run = JSON.parse(recorded[name]);
  tamper(run.log);
  expect(await checkTeam(run)).toContainEqual(expect.objectContaining({ detail: expect.stringMatching(detail) }));
});
