import { sameConversation } from '../../protocol/conversation.ts';
import type { Fate } from '../../protocol/snapshot.ts';
import { place } from './round.ts';
import { act, needsEnvelope, turnSetup, type On, type Turn, type When } from './setup.ts';

const BOUNCE: Fate = { kind: 'draft', reason: 'bounced' };
const PRIVATE: Fate = { kind: 'private', cause: 'envelope' };

const targetResolves = ({ event }: When<'envelope'>) => event.target.kind === 'place';
const targetIsSkipReply = ({ event }: When<'envelope'>) => event.target.kind === 'private';
const writtenLast = ({ event }: When<'place-chosen'>) => event.unpins;
const isExplicit = ({ context }: When) => context.settings.proseRouting === 'explicit';
const pinMissed = ({ context, event }: When<'publish-settled'>) =>
  event.outcome !== 'delivered' && event.job.source === 'prose' && sameConversation(event.job.place, context.pin);

const open = act((turn, event: On<'envelope'>) => {
  const { target } = event;
  const pin = target.kind === 'place' ? target.place : null;
  const fate: Fate = pin ? { kind: 'post', place: pin } : target.kind === 'private' ? PRIVATE : BOUNCE;
  return { set: { ...place(turn, event, 'envelope', fate), pin, again: turn.again || event.again === true } };
});

// `pin` also tells the model and the hooks where text goes.
const unpin = act(() => ({ set: { pin: null } }));

const send = (via: 'pin' | 'route', fate: (turn: Turn) => Fate) =>
  act((turn, event: On<'segment'>) => ({ set: place(turn, event, via, fate(turn)) }));

const bounce = send('route', () => BOUNCE);

/** What the last envelope said, which later unprefixed prose obeys. In `route`, the route region decides. */
export const envelope = turnSetup.createStateConfig({
  initial: 'route',
  on: {
    envelope: [
      { guard: targetResolves, target: '.pinned', actions: open },
      { guard: targetIsSkipReply, target: '.private', actions: open },
      { target: '.failed', actions: open },
    ],
    'place-chosen': { guard: writtenLast, target: '.route', actions: unpin },
  },
  states: {
    route: { on: { segment: { guard: needsEnvelope, actions: bounce } } },
    pinned: {
      on: {
        segment: { actions: send('pin', ({ pin }) => ({ kind: 'post', place: pin! })) },
        'publish-settled': { guard: pinMissed, target: 'failed', actions: unpin },
      },
    },
    private: { on: { segment: { actions: send('pin', () => PRIVATE) } } },
    failed: {
      on: {
        segment: [
          { guard: isExplicit, actions: bounce },
          { actions: send('route', () => ({ kind: 'draft', reason: 'no-destination' })) },
        ],
      },
    },
  },
});
