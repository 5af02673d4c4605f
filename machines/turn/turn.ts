import { BLANK_TURN } from '../../protocol/blanks.ts';
import type { TurnData } from '../../protocol/snapshot.ts';
import { envelope } from './envelope.ts';
import { phase } from './phase.ts';
import { route } from './route.ts';
import { turnSetup } from './setup.ts';
import { silence } from './silence.ts';

/**
 * All the streams that answer one batch of wakes. When a round ends, each of its segments passes through the regions:
 * `envelope` and `route` place it, and `silence` releases it or overrules them.
 */
export const turnChart = turnSetup.createMachine({
  id: 'turn',
  type: 'parallel',
  context: ({ input }) => input,
  states: { phase, route, envelope, silence },
});

export const newTurn = (
  start: Pick<TurnData, 'id' | 'at' | 'silent' | 'people' | 'followsUp' | 'unsticking' | 'candidates' | 'unroutable'>,
): TurnData => ({ ...BLANK_TURN, ...start, rewinds: start.unsticking ? 1 : 0 });
