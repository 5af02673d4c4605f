import type { Observations } from '../observations.ts';
import { messageTags, wordTags } from '../script.ts';
import type { Fail } from './check.ts';
import { familyOf, type Ledger } from './ledger.ts';

/** Every segment has one fate, and the store tells the truth about it. */
export function checkFates({ log, drafts }: Observations, ledger: Ledger, fail: Fail): void {
  const { jobs, heard } = ledger.posts;
  // A receipt, however late, settles its draft, unless the host that sent the publish has lost its memory.
  const lastLoss = log
    .slice(
      0,
      log.findIndex(({ type }) => type === 'rest'),
    )
    .findLastIndex(({ type, server }) => type === 'upset' && !server);
  const posts = log.flatMap((entry) => (entry.posted ? (entry.text ?? entry.params.arguments.content ?? []) : []));
  // A long text is posted a paragraph at a time, and its draft is closed by the first.
  const isPosted = (text: string) => posts.some((post) => post.includes(text.split('\n\n')[0]));
  // A bare `{{unsent}}` has no tag, and makes no draft of its own.
  const needsDraft = (id: string, text: string, reason: string) => {
    const draft = ledger.drafts.get(id);
    const [before, after = ''] = text.split('{{unsent}}');
    const isKept = draft?.reason === reason && draft.text.startsWith(before) && draft.text.includes(after.trim());
    if (!isKept && wordTags(text).length > 0) fail(3, `${text} should be kept as a draft for the reason ${reason}`);
  };

  for (const [id, { text, fates }] of ledger.segments) {
    if (fates.length !== 1) fail(3, `${text} has ${fates.length} recorded fates`);
    else if (fates[0].startsWith('draft ')) needsDraft(id, text, fates[0].slice(6));
    else if (!fates[0].startsWith('to ') && ledger.drafts.has(id)) fail(3, `${text} is ${fates[0]}, and yet a draft`);
  }

  for (const [id, { text, source, rest, parts, tries, outcomes, wasInDoubt, isPromised }] of jobs) {
    const [outcome] = outcomes;
    const publish = tries.at(-1);
    const last = !publish ? 'failed' : heard.has(publish.id) ? publish.proves : 'unknown';
    // A refusal says nothing of an earlier try.
    const mayExist = tries.some(({ posted }) => posted);
    const proven = last === 'failed' && mayExist ? 'unknown' : last;
    const isUndecided = proven === 'unknown' || (proven === 'failed' && wasInDoubt && publish?.key);
    if (outcomes.length !== 1) fail(3, `the publish of ${text} has ${outcomes.length} outcomes`);
    else if (outcome !== 'unknown' && outcome !== proven)
      fail(3, `${text} is recorded as ${outcome}, but is ${proven}`);
    const mustKnow =
      !isUndecided &&
      log.indexOf(publish) > lastLoss &&
      source !== 'resend' &&
      !text.includes('{{') &&
      publish?.text === text;
    const draft = ledger.drafts.get(id);
    const triedOnce = [...jobs.values()]
      .flatMap((job) => job.tries)
      .every((other) => other === publish || !other.text.includes(text));
    if (mustKnow && triedOnce && draft?.state === 'unconfirmed')
      fail(3, `${text} is unconfirmed, though its receipt came`);
    const isKept =
      source === 'tool' && !isPromised ? outcome === 'unknown' : source !== 'resend' && outcome !== 'delivered';
    if (parts === 0 && isKept) needsDraft(id, text, 'bounced');
    if (parts > 0 && outcome !== 'delivered' && draft?.text !== rest)
      fail(9, `what follows part ${parts} of ${text} should be a draft, and nothing before it`);
  }

  for (const { text, state, expired, includes } of drafts.filter((draft) => wordTags(draft.text).length > 0)) {
    if (expired && state !== 'delivered' && state !== 'dismissed') fail(3, `the open draft of ${text} has expired`);
    // A draft that it includes may have been posted alone, so a beginning with no other tag proves nothing.
    const borrowed = wordTags(ledger.drafts.get(includes)?.text ?? '');
    const beginsAsItsOwn = wordTags(text.split('\n\n')[0]).some((tag) => !borrowed.includes(tag));
    if (state === 'held' && (beginsAsItsOwn || !includes ? isPosted(text) : posts.includes(text)))
      fail(3, `${text} was posted, but its draft says that it was not`);
    if (state === 'delivered' && !isPosted(text)) fail(3, `${text} was never posted, but its draft says so`);
  }
  for (const text of ledger.failedSends)
    if (isPosted(text)) fail(3, `${text} was posted, but its call failed for certain`);
}

/** Every acknowledged message is in a request of each agent that hears it, is counted as unread, or is hidden on request. */
export function checkShown({ setup, log }: Observations, ledger: Ledger, fail: Fail): void {
  for (const agent of Object.keys(setup.agents)) {
    const texts = log.flatMap((entry) => (entry.type === 'request' && entry.agent === agent ? entry.text : []));
    // A count is told from another of the same size by the line that follows it.
    const counts = new Set(texts.flatMap((text) => text.match(/^\[unread\] \d+.*\n+.*/gm) ?? []));
    const counted = [...counts].reduce((sum, line) => sum + parseInt(line.slice('[unread]'.length)), 0);
    const hidden = takenUnseen(log, agent);
    const missing = [...ledger.messages.values()].filter(
      (message) =>
        message.acknowledged &&
        message.readers.includes(agent) &&
        !texts.some((text) => text.includes(message.tag)) &&
        !ledger.isRevised(message) &&
        !hidden.includes(message.tag),
    );
    if (missing.length > counted) fail(3, `${agent} was never shown ${missing.map(({ tag }) => tag).join(', ')}`);
  }
}

/**
 * A turn can end before any request has left. An operator's `unstick` then hides its messages, and after an `abort` they
 * wait for the next turn. A template may get none, since its nudge goes to the forks that need one.
 */
function takenUnseen(log, family: string): string[] {
  const hidden = [];
  const agents = new Map();
  for (const { step } of log.filter(({ step }) => step && familyOf(step.agent) === family)) {
    const tags = agents.get(step.agent) ?? agents.set(step.agent, { unread: [], unanswered: [] }).get(step.agent);
    if (step.event.type === 'admitted') tags.unread.push(...messageTags(Object.values(step.words ?? {}).join()));
    if (['round-ended', 'tool-calls'].includes(step.event.type)) tags.unanswered = [];
    for (const { type, causes, items, ending } of step.effects) {
      if (type === 'turn-ended') tags.wasAborted = ending.kind === 'aborted';
      if (causes?.includes('unstick')) hidden.push(...tags.unanswered);
      if (type === 'show' && items) tags.unanswered.push(...tags.unread.splice(0));
    }
  }
  const template = agents.get(family);
  return template?.wasAborted && agents.size > 1 ? [...hidden, ...template.unanswered] : hidden;
}
