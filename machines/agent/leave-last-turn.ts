import type { WakeCause } from '../../protocol/snapshot.ts';
import type { Agent, AgentChange, On } from './context.ts';

const CARRY_ON_THE_LAST: readonly WakeCause[] = ['re-arm', 'follow-up', 'bounce', 'again', 'self-wake', 'unstick'];

/** An undo or a checkout. The wakes that would carry on the last turn go, since the model no longer stands at its end. */
export const leaveLastTurn = ({ continuations }: Agent, { turn }: On<'checkout'>): AgentChange => ({
  set: {
    continuations: continuations.filter(({ cause }) => !CARRY_ON_THE_LAST.includes(cause)),
    rearms: { ordinary: 0, silent: 0 },
    failingSince: 0,
  },
  out: [{ type: 'move-head', turn }],
});
