/** The wakes that items cause: how they wait, and how a turn takes them. */
import { sameConversation } from '../../protocol/conversation.ts';
import type { Effect, EffectOf, GateDecision } from '../../protocol/effects.ts';
import type { ItemFacts } from '../../protocol/events.ts';
import { union } from '../../protocol/person.ts';
import type { AgentData, Continuation, Waiting, WakeCause } from '../../protocol/snapshot.ts';
import { inferRoute } from '../rules/infer-route.ts';
import { newTurn } from '../turn/turn.ts';
import type { Agent, AgentChange, On } from './context.ts';

const MAX_WAITING = 200;

export const isDue = ({ dueAt }: { dueAt: number | null }): boolean => dueAt === 0;

const groupOf = (waiting: Waiting[], { conversation, tick = undefined }: ItemFacts) =>
  waiting.findIndex((group) => group.tick === (tick === true) && sameConversation(group.conversation, conversation));

function join(group: Waiting | undefined, facts: ItemFacts, at: number): Waiting {
  const { item, conversation, conversational, gate } = facts;
  const messageId = facts.note ? null : facts.messageId;
  const addressed = conversational && facts.addressed;
  const capAt = group?.capAt ?? at + (gate.maxWaitMs ?? 0);
  const waits = gate.behavior === 'debounce' && group?.dueAt !== 0;
  return {
    conversation,
    tick: facts.tick === true,
    items: (group?.items ?? 0) + 1,
    conversational: (group?.conversational ?? 0) + Number(conversational),
    addressed: (group?.addressed ?? 0) + Number(addressed),
    latest: conversational ? { item, messageId } : (group?.latest ?? null),
    latestAddressed: addressed ? { item, messageId } : (group?.latestAddressed ?? null),
    dueAt: waits ? Math.min(at + (gate.debounceMs ?? 0), capAt) : 0,
    capAt,
  };
}

function leave(group: Waiting, { item, conversational, addressed }: ItemFacts): Waiting {
  const unless = (slot: Waiting['latest']) => (slot?.item === item ? null : slot);
  return {
    ...group,
    items: group.items - 1,
    conversational: group.conversational - Number(conversational),
    addressed: group.addressed - Number(conversational && addressed),
    latest: unless(group.latest),
    latestAddressed: unless(group.latestAddressed),
  };
}

/** With this many conversations waiting, the turn is held whichever are left, so the least pressing are let go. */
function bounded(waiting: Waiting[]): Waiting[] {
  if (waiting.length <= MAX_WAITING) return waiting;
  const weight = (group: Waiting) => Number(group.addressed > 0) * 2 + Number(isDue(group));
  const kept = new Set(waiting.toSorted((a, b) => weight(a) - weight(b)).slice(-MAX_WAITING));
  return waiting.filter((group) => kept.has(group));
}

export function admit(agent: Agent, { items, withdrawn = [], at }: On<'admitted'>): AgentChange {
  const waiting = [...agent.waiting];
  let { fallback, bounceWakes } = agent;

  const decide = (facts: ItemFacts): GateDecision => {
    const { conversation, conversational, gate } = facts;
    if (conversational && !facts.revision && !facts.note && !agent.settings.home) fallback = conversation;
    if (gate.behavior === 'store') return gate.rule === 'brake' ? 'braked' : 'store';

    if (conversational) bounceWakes = 0;
    const index = groupOf(waiting, facts);
    waiting[index < 0 ? waiting.length : index] = join(waiting[index], facts, at);
    return gate.behavior;
  };
  const decisions = items.map(decide);

  // After the additions, so that a replacement inherits the cap on its predecessor's wait.
  for (const facts of withdrawn) {
    const index = groupOf(waiting, facts);
    if (waiting[index]) waiting[index] = leave(waiting[index], facts);
  }
  return {
    set: { waiting: bounded(waiting.filter((group) => group.items > 0)), fallback, bounceWakes },
    out: [{ type: 'gated', decisions }],
  };
}

/** Names each conversation that the turn could be routed to, since only the registry knows which can be posted to. */
export function askForTurn({ waiting, continuations, fallback, settings }: Agent): EffectOf<'start-turn'> {
  const named = [...waiting, ...continuations.flatMap(({ inherited }) => inherited ?? [])];
  const all = [...named.map(({ conversation }) => conversation), settings.home ?? fallback].filter(
    (one) => one !== null,
  );
  const conversations = all.filter((one, index) => all.findIndex((other) => sameConversation(one, other)) === index);
  return { type: 'start-turn', conversations, bounces: continuations.find(({ cause }) => cause === 'bounce')?.bounces };
}

/**
 * A turn takes every waiting item, due or not, since it shows them all. A silent one shows none, so it takes only
 * what is silent. Any turn cancels a self-wake, and any other than a silent one takes over from a failed turn.
 */
export function takeWakes(agent: Agent, event: On<'turn-start'>): AgentChange {
  const { turnId, unroutable, through, left, people, overBudget, afterResults, at } = event;
  const { settings } = agent;
  const silent =
    agent.waiting.every((group) => group.tick || !isDue(group)) &&
    agent.continuations.every((wake) => wake.silent || !isDue(wake));
  const takes = (wake: Continuation) => isDue(wake) || (wake.cause === 're-arm' && (!silent || wake.silent === true));
  const waiting = agent.waiting.filter((group) => !silent || group.tick);
  const continuations = agent.continuations.filter(takes);

  const fallback = settings.fallback === 'none' ? null : agent.fallback;
  const ordinary = continuations.filter((wake) => !wake.silent);
  const candidates = silent ? [] : inferRoute({ waiting, continuations: ordinary, fallback, home: settings.home });
  const blocked = unroutable.find(({ conversation }) =>
    sameConversation(conversation, candidates[0]?.conversation ?? null),
  );

  const causes = [
    ...new Set([
      ...waiting.map(({ tick }): WakeCause => (tick ? 'tick' : 'message')),
      ...continuations.map(({ cause }) => cause),
    ]),
  ];
  const unsticking = causes.includes('unstick');
  const opens = causes.some((cause) => cause !== 're-arm' && cause !== 'unstick') || undefined;
  const followsUp = causes.includes('follow-up') || causes.includes('bounce');
  const started: Effect[] = [
    { type: 'turn-started', turnId, causes },
    ...(unsticking ? [{ type: 'rewind' as const }] : []),
  ];
  return {
    set: {
      waiting: agent.waiting.filter((group) => !waiting.includes(group)),
      continuations: agent.continuations.filter((wake) => !takes(wake) && wake.cause !== 'self-wake'),
      // Something new has its own day of tries.
      rearms: causes.includes('message') || causes.includes('nudge') ? { ...agent.rearms, ordinary: 0 } : agent.rearms,
      // A follow-up belongs to the same run of turns.
      agains: causes.includes('again') || causes.every((cause) => cause === 'follow-up') ? agent.agains : 0,
      lastEndedWith: [],
      lastPeople: [],
    },
    out: [
      ...started,
      {
        signal: 'begin-turn',
        reconnected: continuations.flatMap(({ cause, inherited }) =>
          cause === 'reconnect' ? inherited![0]!.conversation : [],
        ),
        turn: newTurn({
          id: turnId,
          at,
          silent,
          followsUp,
          people: union(...continuations.map((wake) => wake.people)),
          unsticking,
          candidates,
          unroutable: blocked?.why ?? null,
        }),
        boundary: { type: 'boundary', arrivals: [], through, left, people, overBudget, afterResults, opens },
      },
    ],
  };
}

/** A later message makes its conversation due again, so someone who is within the limit need not wait. */
export function putOff({ waiting, continuations }: Agent, { limit, until }: On<'limit-reached'>): AgentChange {
  const later = <Wake extends { dueAt: number | null }>(wake: Wake) => (isDue(wake) ? { ...wake, dueAt: until } : wake);
  return {
    set: { waiting: waiting.map(later), continuations: continuations.map(later) },
    out: [{ type: 'limited', limit, until }],
  };
}

export function markDue({ waiting, continuations, parked }: Agent, { at }: On<'deadline'>): AgentChange {
  const ripen = <Wake extends { dueAt: number | null }>(wake: Wake) =>
    wake.dueAt !== null && wake.dueAt <= at ? { ...wake, dueAt: 0 } : wake;
  return {
    set: {
      waiting: waiting.map(ripen),
      continuations: continuations.map(ripen),
      parked: parked && parked.until > at ? parked : null,
    },
  };
}

/** The next time at which `deadline` would change anything. */
export function nextDeadline({ waiting, continuations, parked }: AgentData): number {
  let next = parked?.until ?? Infinity;
  for (const { dueAt } of waiting) next = Math.min(next, dueAt || Infinity);
  for (const { dueAt } of continuations) next = Math.min(next, dueAt || Infinity);
  return next;
}
