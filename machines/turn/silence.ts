import { sameConversation } from '../../protocol/conversation.ts';
import type { Fate, Round } from '../../protocol/snapshot.ts';
import { release } from './round.ts';
import { isEngaged, isSilentTick } from './route.ts';
import { act, turnSetup, type When } from './setup.ts';

const proseIsDisabled = ({ context }: When) => context.settings.proseRouting === 'disabled';
const aSendStands = ({ context }: When) => context.sends > 0;
const noSendStands = ({ context }: When) => context.sends === 0;
const roundIsPrivate = ({ context }: When) => Boolean(context.round?.privateBy);
const roundHadASend = ({ context }: When) => Boolean(context.round?.sent);

const spokenTo = ({ context, event }: When<'boundary'>) =>
  event.arrivals.some(
    (arrival) =>
      arrival.addressed ||
      isEngaged(context, arrival) ||
      (context.candidates.length === 1 && sameConversation(context.candidates[0]!.conversation, arrival.conversation)),
  );

const overruling = (overrule: (fate: Fate, round: Round) => Fate) => act((turn) => release(turn, overrule));

// An answer on a local surface is no post, so it cannot repeat a send and is given in every mode.
const exceptOnSurface = (overrule: (round: Round) => Fate) =>
  overruling((fate, round) => (fate.kind === 'post' && fate.place.kind === 'surface' ? fate : overrule(round)));

const keepPrivate = {
  guard: roundIsPrivate,
  actions: overruling((_, round) => ({ kind: 'private', cause: round.privateBy! })),
};
const draft = exceptOnSurface(({ resent }) => ({
  kind: 'draft',
  reason: 'explicit-send',
  ...(resent && { quiet: true }),
}));

/** Whether placed prose may go. Private wins over a send. */
export const silence = turnSetup.createStateConfig({
  initial: 'open',
  states: {
    open: {
      always: [
        { guard: isSilentTick, target: 'silentTick' },
        { guard: proseIsDisabled, target: 'disabled' },
        { guard: aSendStands, target: 'silenced' },
      ],
      on: { release: [keepPrivate, { guard: roundHadASend, actions: draft }, { actions: overruling((fate) => fate) }] },
    },
    silenced: {
      always: { guard: noSendStands, target: 'open' },
      on: {
        release: [keepPrivate, { actions: draft }],
        boundary: { guard: spokenTo, target: 'open', actions: act(() => ({ set: { sends: 0 } })) },
      },
    },
    silentTick: { on: { release: { actions: overruling(() => ({ kind: 'private', cause: 'silent-tick' })) } } },
    disabled: {
      on: { release: [keepPrivate, { actions: exceptOnSurface(() => ({ kind: 'private', cause: 'disabled' })) }] },
    },
  },
});
