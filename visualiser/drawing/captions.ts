import type { Transition } from '../transitions.ts';

/**
 * What the transitions that settle a segment's fate do to it. Their actions have no names to draw. A key has a guard
 * only where the state has several transitions for the event.
 */
export const CAPTIONS: Record<string, string> = {
  'turn.route.inferred segment': 'post there',
  'turn.route.fallback segment': 'post there',
  'turn.route.deliberate segment': 'post there',
  'turn.route.held segment': 'draft',
  'turn.route.none segment': 'draft',
  'turn.envelope.route segment': 'bounce',
  'turn.envelope.pinned segment': 'post to the pin',
  'turn.envelope.private segment': 'private',
  'turn.envelope.failed segment isExplicit': 'bounce',
  'turn.envelope.failed segment else': 'draft',
  'turn.silence.open release roundIsPrivate': 'private',
  'turn.silence.open release roundHadASend': 'draft',
  'turn.silence.open release else': 'as placed',
  'turn.silence.silenced release roundIsPrivate': 'private',
  'turn.silence.silenced release else': 'draft',
  'turn.silence.silentTick release': 'private',
  'turn.silence.disabled release roundIsPrivate': 'private',
  'turn.silence.disabled release else': 'private',
};

export const captionOf = ({ id, source, event }: Transition): string | undefined =>
  CAPTIONS[id] ?? CAPTIONS[`${source} ${event}`];
