/** The wakes that carry on an earlier turn, and the bounds that keep them from going round for ever. */
import { sameConversation } from '../../protocol/conversation.ts';
import { union } from '../../protocol/person.ts';
import type { AgentData, Candidate, Continuation, Question } from '../../protocol/snapshot.ts';
import { jittered } from '../rules/jitter.ts';
import type { Agent, AgentChange, On } from './context.ts';

const MAX_BOUNCE_WAKES = 2;
const MAX_AGAINS = 8;
const REARM_MINUTES = [2, 8, 10];
const DAY_MS = 86_400_000;

type Scripts = AgentData['scripts'];

/** A script's wake waits for the turn that started the script, since it inherits what that turn ends with. */
function wakeForScripts(continuations: Continuation[], scripts: Scripts): Pick<AgentData, 'continuations' | 'scripts'> {
  const ready = scripts.filter(({ woke, inherited }) => woke && inherited);
  for (const { inherited, people } of ready) {
    const same = continuations.find((wake) => wake.cause === 'script' && sameList(wake, inherited));
    continuations = [
      ...continuations.filter((wake) => wake !== same),
      { cause: 'script', inherited, dueAt: 0, people: union(same?.people, people) },
    ];
  }
  return {
    continuations,
    scripts: scripts
      .map((script) => (ready.includes(script) ? { ...script, woke: false } : script))
      .filter(({ ended, woke }) => !ended || woke),
  };
}

const sameList = ({ inherited }: Continuation, other: Continuation['inherited']) =>
  inherited?.length === other?.length &&
  inherited?.every(({ conversation }, index) => sameConversation(conversation, other?.[index]?.conversation ?? null));

export function afterTurn(agent: Agent, outcome: On<'turn-over'>): AgentChange {
  const { ending, endedWith: inherited, people, bounces, silent, at } = outcome;
  const next: Continuation[] = [];
  let parked: AgentData['parked'] = outcome.coolUntil > at ? { why: 'cooling', until: outcome.coolUntil } : null;
  let bounceWakes = outcome.delivered ? 0 : agent.bounceWakes;
  let agains = 0;
  const kind = silent ? 'silent' : 'ordinary';
  const rearms = { ordinary: silent ? agent.rearms.ordinary : 0, silent: 0 };

  const failingSince = (agent.rearms.ordinary > 0 && agent.failingSince) || at;

  if (ending.kind === 'failed' || ending.kind === 'refused') {
    const tries = agent.rearms[kind];
    // Another tick will come, so a silent one is not tried for a whole day.
    const mayTry = ending.kind === 'failed' && (silent ? tries < REARM_MINUTES.length : at < failingSince + DAY_MS);
    if (mayTry) rearms[kind] = tries + 1;
    const minutes = REARM_MINUTES[tries] ?? REARM_MINUTES.at(-1)!;
    const dueAt = mayTry ? at + jittered(minutes * 60_000, outcome.jitter) : null;
    if (!silent) next.push({ cause: 're-arm', inherited, dueAt });
    else if (dueAt) next.push({ cause: 're-arm', inherited, dueAt, silent });
  } else if (ending.kind !== 'aborted') {
    if (ending.kind === 'asleep') parked = { why: 'asleep', until: ending.until };
    if (ending.kind === 'skipped' && ending.wakeAt) next.push({ cause: 'self-wake', inherited, dueAt: ending.wakeAt });
    if (outcome.followUp) next.push({ cause: 'follow-up', inherited, dueAt: 0 });
    if (bounces.length > 0 && bounceWakes < MAX_BOUNCE_WAKES) {
      bounceWakes++;
      next.push({ cause: 'bounce', inherited, dueAt: 0, bounces });
    }
    if (outcome.again && agent.agains < MAX_AGAINS) {
      agains = agent.agains + 1;
      next.push({ cause: 'again', inherited, dueAt: 0 });
    } else if (outcome.again) agains = MAX_AGAINS;
  }
  const scripts = agent.scripts.map((script) => (script.inherited ? script : { ...script, inherited, people }));
  const carried = wakeForScripts([...agent.continuations, ...next.map((wake) => ({ people, ...wake }))], scripts);
  return {
    set: {
      parked,
      bounceWakes,
      agains,
      rearms,
      failingSince: rearms.ordinary > 0 ? failingSince : 0,
      lastEndedWith: inherited,
      lastPeople: people,
      ...carried,
    },
    out: silent ? [] : [review(outcome, verdictOn(outcome, next, carried.continuations))],
  };
}

const review = ({ ending }: On<'turn-over'>, after: Question['after']) => ({
  signal: 'review' as const,
  after,
  wasAborted: ending.kind === 'aborted',
  ...(ending.kind === 'failed' && { detail: ending.failure.detail }),
  ...(ending.kind === 'refused' && { detail: 'the provider refused the request' }),
});

/** What a turn's end means for the questions that it leaves open. `next` are the continuations that it has earned. */
function verdictOn(
  { ending: { kind }, endedPrivately, again }: On<'turn-over'>,
  next: Continuation[],
  all: Continuation[],
): Question['after'] {
  if (kind === 'failed') return next[0]!.dueAt === null ? 'exhausted' : 'failed';
  if (kind === 'aborted' || kind === 'skipped' || kind === 'asleep') return 'silence';
  // Private words decline the question even if a bounce wake is due, since they may have dismissed that draft.
  if (kind === 'finished' && endedPrivately && !again) return 'silence';
  if (next.some(({ dueAt }) => dueAt === 0)) return 'continued';
  if (kind === 'refused' || kind === 'round-limit') return 'exhausted';
  if (endedPrivately) return 'silence';
  return all.some(({ cause }) => cause === 'script') ? 'continued' : 'finished';
}

export function followScript(
  { scripts, continuations }: Agent,
  event: On<'script-started' | 'script-woke' | 'script-ended'>,
): AgentChange {
  const { scriptId } = event;
  if (event.type === 'script-started') {
    return { set: { scripts: [...scripts, { scriptId, inherited: null, woke: false, ended: false }] } };
  }
  const ended = event.type === 'script-ended';
  const wakes = !ended || event.wakes;
  const next = scripts.map((script) =>
    script.scriptId === scriptId ? { ...script, ended, woke: script.woke || wakes } : script,
  );
  return { set: wakeForScripts(continuations, next) };
}

/**
 * A conversation is owed another turn: a follow-up now, or one when its server is back. A follow-up also names what the
 * last turn ended with, since the model may have been writing for any of those.
 */
export function carryOn(agent: Agent, { cause, candidate, people }: On<'carry-on'>): AgentChange {
  const { conversation } = candidate;
  const isHere = (other: Candidate) => sameConversation(other.conversation, conversation);
  const same = agent.continuations.find(
    (wake) => wake.cause === cause && (cause === 'follow-up' || wake.inherited!.some(isHere)),
  );
  const wake: Continuation =
    same ??
    (cause === 'follow-up'
      ? { cause, inherited: agent.lastEndedWith, people: agent.lastPeople, dueAt: 0 }
      : { cause, inherited: [], dueAt: null, serverId: conversation.serverId });
  const inherited = wake.inherited!.some(isHere) ? wake.inherited : [...wake.inherited!, candidate];
  const others = agent.continuations.filter((other) => other !== same);
  return { set: { continuations: [...others, { ...wake, inherited, people: union(wake.people, people) }] } };
}

export const serverIsBack = ({ continuations }: Agent, { serverId }: On<'server-back'>): AgentChange => ({
  set: { continuations: continuations.map((wake) => (wake.serverId === serverId ? { ...wake, dueAt: 0 } : wake)) },
});

export const dropBounceWake = ({ continuations, bounceWakes }: Agent): AgentChange => ({
  set: {
    continuations: continuations.filter(({ cause }) => cause !== 'bounce'),
    bounceWakes: Math.max(bounceWakes - 1, 0),
  },
});

/** A caller that has been told of its turn's failure waits no longer, so a turn that was only for it is not tried again. */
export function dropRearm({ continuations }: Agent, { conversation }: On<'caller-told'>): AgentChange {
  const isIts = ({ cause, inherited }: Continuation) =>
    cause === 're-arm' && inherited?.length === 1 && sameConversation(inherited[0]!.conversation, conversation);
  return { set: { continuations: continuations.filter((wake) => !isIts(wake)) } };
}

/** An operator's nudge or unstick. Either ends a sleep or a cool-down. */
export const wakeByHand = (
  { continuations, lastEndedWith, lastPeople }: Agent,
  { type }: On<'nudge' | 'unstick'>,
): AgentChange => ({
  set: {
    parked: null,
    continuations: [
      ...continuations.filter(({ cause }) => cause !== type),
      type === 'unstick'
        ? { cause: type, inherited: lastEndedWith, people: lastPeople, dueAt: 0 }
        : { cause: type, inherited: null, dueAt: 0 },
    ],
  },
});
