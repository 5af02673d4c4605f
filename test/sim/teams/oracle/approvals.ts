import { isDeepStrictEqual } from 'node:util';
import type { Fail } from '../../oracle/check.ts';
import { GUARDED_TOOL, join, TRUSTED } from '../../script.ts';
import { readRequest } from '../steps.ts';
import type { Chain } from './chains.ts';
import { familyOf, isPeerPlace, placeAndAgent, type TeamRecord } from './record.ts';

/** Longer than a slow write. */
const SOON_MS = 2000;

const mayAnswer = ({ person }) => person === TRUSTED || person === 'operator';

/** Each call of the guarded tool that was stored as pending, with the first answer that came in time. */
function approvalsOf({ moments, run }: TeamRecord, calls) {
  return moments.flatMap(({ step: { agent, at, event, words } }) => {
    if (event.type !== 'approval-requested') return [];
    const id = event.approval;
    const call = calls.find(({ input }) => input.ref === JSON.parse(words['call:0']).ref);
    const expiresAt = at + run.setup.agents[familyOf(agent)].team.approvalMs;
    const first = moments.find(({ step }) => step.event.type === 'approval-answered' && step.event.approval === id);
    return { id, call, expiresAt, answer: first?.step.at < expiresAt ? first : undefined };
  });
}

/** A guarded call is asked about once, runs only if approved, once, and as it was shown, and its outcome wakes its caller once. */
export function checkApprovals(record: TeamRecord, chains: Map<string, Chain | undefined>, fail: Fail): void {
  const { log } = record.run;
  const indexed = log.map((entry, index) => ({ ...entry, index }));
  const runs = indexed.filter(({ method, params }) => method === 'tools/call' && params.name === 'deploy');
  const verdicts = indexed.filter(({ type }) => type === 'verdict');
  const approvals = approvalsOf(record, record.callsOf('deploy'));
  for (const { params } of runs)
    if (!approvals.some(({ call }) => call.input.ref === params.arguments.ref))
      fail(10, `the call ${params.arguments.ref} ran, and no approval had been asked for`);

  for (const approval of approvals) {
    const { id, call, expiresAt, answer } = approval;
    const { approved, person } = answer?.step.event ?? {};
    const given = verdicts.filter((verdict) => verdict.approval === id && mayAnswer(verdict));
    const verdict = given.find(
      (each) => each.index < answer?.index && each.approved === approved && each.person === person,
    );
    if (answer && !verdict) fail(10, `${id} was taken as answered by ${person}, who gave no such answer or may not`);
    const taken = (tag: string) => log.find((entry) => entry.type === 'acknowledged' && entry.tag === tag);
    if (!answer && given.some(({ tag }) => taken(tag)?.at < expiresAt))
      fail(10, `an answer to ${id} was acknowledged and lost`);

    const own = runs.filter(({ params }) => params.arguments.ref === call.input.ref);
    if (own.length > 1) fail(10, `${id} ran ${own.length} times`);
    for (const { index, params } of own) {
      const ran = { tool: GUARDED_TOOL, input: params.arguments };
      if (!approved || index < answer.index) fail(10, `${id} ran unapproved`);
      else if (verdict && !(isDeepStrictEqual(verdict.shown, ran) && isDeepStrictEqual(call.input, ran.input)))
        fail(10, `${id} ran with other arguments than were written and shown`);
    }
    checkRequest(record, approval, chains.get(id), fail);
    checkOutcome(record, approval, own.length > 0, fail);
  }
  for (const { type, text } of log)
    if (type === 'request' && /^> (approve|deny) a\w+$/m.test(text)) return fail(10, 'a model has read an answer');
}

/**
 * It is queued in its conversation, or where its chain began if that is another agent's. It is queued again only once it
 * has surely failed, and then at the next connection.
 */
function checkRequest(record: TeamRecord, { id, call }, chain: Chain | undefined, fail: Fail): void {
  const { moments, run, notes } = record;
  const place = isPeerPlace(call.place) ? chain?.origin : call.place;
  let owedFrom = place?.startsWith('chat/') ? call.index : undefined;
  let hasFailed = false;
  for (const { step, index } of moments) {
    const { job } = step.event;
    if (job?.approval === id) {
      if (owedFrom === undefined || join(job.place) !== place)
        fail(10, `the request ${id} was queued for ${join(job.place)}, again or in place of ${place}`);
      owedFrom = undefined;
    }
    if (
      step.effects.some(({ type, job, outcome }) => type === 'settled' && job.approval === id && outcome === 'failed')
    )
      [owedFrom, hasFailed] = [index, true];
  }
  const answer = moments.find(({ step }) => step.event.type === 'approval-answered' && step.event.approval === id);
  const endsAt = answer?.step.at ?? notes.find((note) => note.id === id)?.at;
  const chances = run.log.slice(owedFrom ?? Infinity).filter(({ trace }, position) => {
    return (
      (position === 0 && !hasFailed) || trace?.type === 'mcpl:server-connected' || trace?.type === 'store:recovered'
    );
  });
  if (chances.some(({ at }) => at + SOON_MS < endsAt && !record.wasDown(at, at + SOON_MS)))
    fail(10, `the request ${id} belongs in ${place}, and was left unposted`);

  const posts = run.log.filter(
    ({ type, posted, text }) => type === 'publish' && posted && readRequest(text)?.id === id,
  );
  if (posts.length > 1 || posts.some((post) => post.place !== place))
    fail(10, `the request ${id} was posted in ${posts.map((post) => post.place).join(' and ')}`);
}

function checkOutcome(record: TeamRecord, { id, call, expiresAt, answer }, hasRun: boolean, fail: Fail): void {
  const notes = record.notes.filter((note) => note.id === id);
  // The last nudge may lead to a request that nobody is left to answer.
  if (call.index > record.rest) return;
  if (notes.length !== 1 || placeAndAgent(notes[0]) !== placeAndAgent(call))
    return fail(
      10,
      `the outcome of ${id} for ${placeAndAgent(call)} reached ${notes.map(placeAndAgent).join(' and ') || 'nobody'}`,
    );
  const [{ at, index, about }] = notes;
  if (!answer && at < expiresAt) fail(10, `${id} ended with no answer, before its time`);
  const wasUpset = record.wasDown(answer?.step.at, at) || record.wasAway(answer?.index, index);
  if (answer?.step.event.approved && !hasRun && !wasUpset) fail(10, `${id} was approved, and never ran`);
  if (about.includes(hasRun ? 'did not run' : 'has run')) fail(10, `the model was wrongly told that ${about}`);
}
