import type { Manner } from './draw-graph.ts';

const greedy = { 'elk.layered.cycleBreaking.strategy': 'GREEDY' };

/** The exceptions that let the turn chart fit a laptop's screen. The seed was picked by eye. */
const MANNERS: Record<string, Manner> = {
  'turn.phase': { direction: 'DOWN', options: { ...greedy, 'elk.randomSeed': '3' } },
  'turn.silence': { direction: 'DOWN', options: greedy },
};

export const mannerOf = (id: string): Manner => MANNERS[id] ?? { direction: 'RIGHT' };

/** Regions that share a row, as its columns, in the order that a segment meets them. Any other has a row to itself. */
export const SHARED_ROW = [['turn.envelope', 'turn.route'], ['turn.silence']];
