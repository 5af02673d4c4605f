/** The wakes that carry on an earlier turn, and the bounds that keep them from going round for ever. */
import { union } from '../../protocol/person.ts';
import { sameConversation } from '../../protocol/conversation.ts';
import type { AgentData, Continuation } from '../../protocol/snapshot.ts';

import type { Agent, AgentChange, On } from './context.ts';

const MAX_BOUNCE_WAKES = 2;
const MAX_AGAINS = 8;
const REARM_MINUTES = [2, 8, 32];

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

  if (ending.kind === 'failed' || ending.kind === 'refused') {
    const isTransient = ending.kind === 'failed' && ending.failure.kind === 'transient';
    const minutes = isTransient ? REARM_MINUTES[agent.rearms[kind]] : undefined;
    if (minutes) rearms[kind] = agent.rearms[kind] + 1;

    const dueAt = minutes ? at + minutes * 60_000 : null;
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
    }
  }
  const scripts = agent.scripts.map((script) => (script.inherited ? script : { ...script, inherited, people }));
  return {
    set: {
      parked,
      bounceWakes,
      agains,
      rearms,
      lastEndedWith: inherited,
      lastPeople: people,
      ...wakeForScripts([...agent.continuations, ...next.map((wake) => ({ people, ...wake }))], scripts),
    },
  };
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

/** Prose that failed while its server was away earns one continuation in its conversation, once the server is back. */
export function awaitServer({ continuations }: Agent, { job }: On<'speech-stranded'>): AgentChange {
  const { place } = job;
  const wake: Continuation = {
    cause: 'reconnect',
    inherited: [{ conversation: place, addressed: true, messageId: null, item: 0, cause: 'inherited' }],
    dueAt: null,
    serverId: place.serverId,
  };
  const known = continuations.find((other) => other.cause === 'reconnect' && sameList(other, wake.inherited));
  const next = { ...(known ?? wake), ...(job.people && { people: union(known?.people, job.people) }) };
  return {
    set: { continuations: known ? continuations.with(continuations.indexOf(known), next) : [...continuations, next] },
  };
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
