import { setup } from 'xstate';
import { sameConversation } from '../protocol/conversation.ts';
import type { StreamPhase } from '../protocol/effects.ts';
import type { StreamData } from '../protocol/snapshot.ts';
import { actionsFor, type Change, type Outbox } from './chart.ts';
import type { Settled } from './signals.ts';

type Landed = { type: 'publish-landed' } & Extract<Settled, { outcome: 'delivered' }>;
type Missed = { type: 'publish-missed' } & Settled;
/** The inference is over. `owed` are its publishes that have not settled. */
type Complete = { type: 'complete'; phase: StreamPhase; owed: string[] };
/** The host is gone or going, so nothing more can settle under this id. */
type Abandon = { type: 'abandon' };
type Event = Landed | Missed | Complete | Abandon;

const act = actionsFor<StreamData, Event>();

const without = (owed: string[], { job }: Settled) => owed.filter((segment) => segment !== job.segment);

function chunk({ id, index, places, owed }: StreamData, event: Landed): Change<StreamData, Event> {
  const { segment, place } = event.job;
  const begun = places.find((entry) => sameConversation(entry.place, place));
  // A place keeps the treatment that it began with, so that its deltas always join up to its complete.
  const chunks = begun?.chunks ?? event.chunks ?? 'none';
  return {
    set: {
      index: index + 1,
      owed: without(owed, event),
      places: begun
        ? places.map((entry) => (entry === begun ? { ...entry, segments: [...entry.segments, segment] } : entry))
        : [...places, { place, segments: [segment], chunks }],
    },
    out: [{ type: 'chunk', streamId: id, segment, place, index, first: !begun, messageId: event.messageId, chunks }],
  };
}

const completeEachPlace = ({ id, places, phase }: StreamData): Change<StreamData, Event> => ({
  out: [
    ...places.map((entry) => ({ type: 'complete' as const, streamId: id, ...entry })),
    { type: 'stream-drained', streamId: id, phase: phase ?? 'aborted' },
  ],
});

const nothingOwed = ({ context }: { context: StreamData }) => context.owed.length === 0;

export const newStream = (id: string): StreamData => ({ id, index: 0, phase: null, owed: [], places: [] });

/** One inference id. A chunk follows its confirmed publish, and every way out passes through `completed`. */
export const outgoingStreamChart = setup({
  types: {} as { context: StreamData; events: Event; input: StreamData; emitted: Outbox },
}).createMachine({
  id: 'outgoingStream',
  context: ({ input }) => input,
  initial: 'open',
  states: {
    open: {
      entry: act(({ id }) => ({ out: [{ type: 'stream-started', streamId: id }] })),
      on: {
        'publish-landed': { actions: act(chunk) },
        complete: { target: 'draining', actions: act((_, { phase, owed }: Complete) => ({ set: { phase, owed } })) },
        abandon: 'completed',
      },
    },
    draining: {
      always: { guard: nothingOwed, target: 'completed' },
      on: {
        'publish-landed': { actions: act(chunk) },
        'publish-missed': { actions: act(({ owed }, event: Missed) => ({ set: { owed: without(owed, event) } })) },
        abandon: 'completed',
      },
    },
    completed: { type: 'final', entry: act(completeEachPlace) },
  },
});
