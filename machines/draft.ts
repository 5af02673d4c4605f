import { setup } from 'xstate';
import type { Conversation } from '../protocol/conversation.ts';
import type { EffectOf } from '../protocol/effects.ts';
import type { DraftFacts } from '../protocol/events.ts';
import type { DraftReason, LiveDraft } from '../protocol/snapshot.ts';
import { actionsFor, type Outbox } from './chart.ts';

export type Context = Omit<LiveDraft, 'state'>;

/** An attempt that did not deliver. */
export interface Miss {
  outcome: 'failed' | 'unknown';
  place: Conversation;
  detail: string;
}

type Keep = { type: 'keep'; reason: DraftReason; miss?: Miss };
/** May its text be posted now? `partOf` is the draft that is being sent, if that only includes this one. */
type Check = { type: 'check'; confirmDuplicate: boolean; partOf?: string };
type Claim = { type: 'claim' | 'unclaim'; by: string };
type Posted = { type: 'posted'; place: Conversation; messageId: string | null };
type Missed = { type: 'missed' } & Miss;
type Disproved = { type: 'doubt-disproved'; detail?: string };
export type DraftEvent = Keep | Check | Claim | Posted | Missed | Disproved | { type: 'dismiss' };

const act = actionsFor<Context, DraftEvent>();

type When<Event = DraftEvent> = { context: Context; event: Event };

const isClaimed = ({ context }: When) => context.claims.length > 0;
const isUnclaimed = (args: When) => !isClaimed(args);
const mayBePosted = ({ context }: When) => context.doubts > 0;
const isSurelyUnposted = (args: When) => !mayBePosted(args);
const isSentItself = ({ event }: When<Check>) => event.partOf === undefined;
const duplicateIsUnconfirmed = ({ event }: When<Check>) => !event.confirmDuplicate;
const risksADuplicate = (args: When<Check>) => mayBePosted(args) && duplicateIsUnconfirmed(args);

export const openState = ({ doubts }: Pick<Context, 'doubts'>): DraftFacts['state'] =>
  doubts > 0 ? 'unconfirmed' : 'held';

function changed({ id, doubts, includes }: Context, change: Partial<EffectOf<'draft'>>) {
  const effect = { type: 'draft' as const, id, doubts, includes, ...change };
  return { set: { doubts: effect.doubts }, out: [{ state: openState(effect), ...effect }] };
}

const keep = act((draft, { reason, miss }: Keep) =>
  changed(draft, { reason, place: miss?.place, detail: miss?.detail }),
);

// While it is in doubt, its place stays the one where it may have been posted.
const noteMiss = act((draft, { outcome, place, detail }: Missed) =>
  outcome === 'unknown'
    ? changed(draft, { doubts: draft.doubts + 1, place, detail })
    : changed(draft, draft.doubts === 0 ? { place, detail } : {}),
);
const dropDoubt = act((draft, { detail }: Disproved) =>
  changed(draft, { doubts: Math.max(draft.doubts - 1, 0), detail }),
);
const deliver = act((draft, { place, messageId }: Posted) =>
  changed(draft, { state: 'delivered', place, messageId: messageId ?? undefined }),
);

const objectThat = (what: string) => act(({ id }) => ({ out: [{ type: 'objection', detail: `draft ${id} ${what}` }] }));
const objectToDuplicate = act(({ id }, { partOf }: Check) => {
  const subject = partOf ? `draft ${id}, which is part of draft ${partOf},` : `draft ${id}`;
  const detail = `${subject} may have been posted already, so resending it needs confirmDuplicate`;
  return { out: [{ type: 'objection', detail }] };
});

const posted = { target: 'delivered', actions: deliver };
const whileOpen = { posted, missed: { actions: noteMiss }, 'doubt-disproved': { actions: dropDoubt } };
const dismiss = { target: 'dismissed', actions: act((draft) => changed(draft, { state: 'dismissed' })) };

/** Text that did not go. It is posted only when asked for, and a second time only if that is confirmed. */
export const draftChart = setup({
  types: {} as { context: Context; events: DraftEvent; input: Context; emitted: Outbox },
}).createMachine({
  id: 'draft',
  context: ({ input }) => input,
  initial: 'held',
  on: {
    keep: { actions: keep },
    claim: { actions: act(({ claims }, { by }: Claim) => ({ set: { claims: [...claims, by] } })) },
    unclaim: { actions: act(({ claims }, { by }: Claim) => ({ set: { claims: claims.filter((c) => c !== by) } })) },
  },
  states: {
    held: {
      always: [
        { guard: isClaimed, target: 'onItsWay' },
        { guard: mayBePosted, target: 'unconfirmed' },
      ],
      on: { ...whileOpen, dismiss },
    },
    unconfirmed: {
      always: [
        { guard: isClaimed, target: 'onItsWay' },
        { guard: isSurelyUnposted, target: 'held' },
      ],
      on: { ...whileOpen, dismiss, check: { guard: duplicateIsUnconfirmed, actions: objectToDuplicate } },
    },
    onItsWay: {
      always: { guard: isUnclaimed, target: 'held' },
      on: { ...whileOpen, check: { guard: risksADuplicate, actions: objectToDuplicate } },
    },
    delivered: {
      on: {
        dismiss: { actions: objectThat('has been delivered already') },
        check: [
          { guard: isSentItself, actions: objectThat('has been delivered') },
          { guard: duplicateIsUnconfirmed, actions: objectToDuplicate },
        ],
      },
    },
    dismissed: { on: { posted, check: { guard: isSentItself, actions: objectThat('has been dismissed') } } },
  },
});
