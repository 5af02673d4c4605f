import { sameChannel, sameConversation } from '../../protocol/conversation.ts';
import type { Route } from '../../protocol/effects.ts';
import type { Arrival } from '../../protocol/events.ts';
import type { Candidate, Fate, RouteState } from '../../protocol/snapshot.ts';
import { place } from './round.ts';
import { act, needsEnvelope, turnSetup, type On, type Turn, type When } from './setup.ts';

export const isSilentTick = ({ context }: { context: Turn }): boolean => context.silent;

export const isEngaged = ({ engaged }: Turn, { conversation }: Arrival): boolean =>
  engaged.some((entry) => (entry.allThreads ? sameChannel : sameConversation)(entry.conversation, conversation));

export function routeOf(turn: Turn, state: RouteState): Route {
  const { candidates } = turn;
  if (state !== 'none') return { state, candidates };
  if (turn.silent) return { state, candidates, why: 'silent-tick' };
  if (needsEnvelope({ context: turn })) return { state, candidates, why: 'explicit-mode' };
  return { state, candidates, why: turn.unroutable ?? 'no-conversation' };
}

/** Conversations, new to the turn, in which someone has addressed the agent or answered what it just sent. */
const rivals = (turn: Turn, arrivals: Arrival[]): Candidate[] =>
  arrivals
    .filter((arrival) => arrival.addressed || isEngaged(turn, arrival))
    .filter(
      (arrival) => !turn.candidates.some(({ conversation }) => sameConversation(conversation, arrival.conversation)),
    )
    .map((arrival) => ({ ...arrival, cause: arrival.addressed ? 'addressed' : 'engaged' }));

const severalCompete = ({ context }: When) => context.candidates.length > 1;
const noneIsRoutable = ({ context }: When) => context.candidates.length === 0 || context.unroutable !== null;
const isForkHome = ({ context }: When) => context.candidates[0]?.cause === 'home';
const isFallback = ({ context }: When) => context.candidates[0]?.cause === 'fallback';
const calledElsewhere = ({ context, event }: When<'boundary'>) =>
  context.candidates.length > 0 && rivals(context, event.arrivals).length > 0;
const hasRoutes = ({ context }: When) => !context.silent && context.settings.proseRouting !== 'explicit';

const announce = (state: RouteState) =>
  act((turn) => ({ out: [{ type: 'route', turnId: turn.id, route: routeOf(turn, state) }] }));

const addRivals = act((turn, { arrivals }: On<'boundary'>) => ({
  set: { candidates: [...turn.candidates, ...rivals(turn, arrivals)] },
}));

const choose = act((_, { place }: On<'place-chosen'>) => ({
  set: {
    candidates: [{ conversation: place, addressed: true, messageId: null, item: 0, cause: 'chosen' }],
    unroutable: null,
  },
}));

/** What becomes of prose that no envelope has claimed. */
const unaddressed = (fate: (turn: Turn) => Fate) => ({
  guard: 'followsRoute' as const,
  actions: act((turn, event: On<'segment'>) => ({ set: place(turn, event, 'route', fate(turn)) })),
});

const follow = unaddressed(({ candidates }) => ({ kind: 'post', place: candidates[0]!.conversation }));
const hold = { guard: calledElsewhere, target: 'held', actions: addRivals };

/** Where unaddressed prose goes. A guess is given up as soon as there is a second claim; a choice never is. */
export const route = turnSetup.createStateConfig({
  initial: 'deciding',
  on: { 'place-chosen': { guard: hasRoutes, target: '.deliberate', actions: choose } },
  states: {
    deciding: {
      always: [
        { guard: isSilentTick, target: 'none' },
        { guard: needsEnvelope, target: 'none' },
        { guard: severalCompete, target: 'held' },
        { guard: noneIsRoutable, target: 'none' },
        { guard: isForkHome, target: 'deliberate' },
        { guard: isFallback, target: 'fallback' },
        { target: 'inferred' },
      ],
    },
    inferred: { entry: announce('inferred'), on: { segment: follow, boundary: hold } },
    fallback: { entry: announce('fallback'), on: { segment: follow, boundary: hold } },
    deliberate: { entry: announce('deliberate'), on: { segment: follow } },
    held: {
      entry: announce('held'),
      on: {
        segment: unaddressed(() => ({ kind: 'draft', reason: 'ambiguous' })),
        boundary: { ...hold, reenter: true },
      },
    },
    none: {
      entry: announce('none'),
      on: {
        segment: unaddressed(() => ({ kind: 'draft', reason: 'no-destination' })),
        // A continuation checks an unreachable conversation again, and must then know that it had a rival.
        boundary: { guard: calledElsewhere, actions: addRivals },
      },
    },
  },
});
