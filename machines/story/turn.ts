import type { Step } from '../../protocol/journal.ts';
import type { TurnStory } from './story.ts';
import { TurnReader } from './turn-reader.ts';

export { describeEffect } from './describe-effect.ts';
export { describeEvent } from './describe-event.ts';
export type * from './story.ts';
export { describeVerdict } from './verdict.ts';

/**
 * Tells the turn that the first of one agent's `steps` starts. Later turns are ignored, but this turn's publishes and
 * streams are followed to their end.
 */
export function readTurn([first, ...rest]: Step[]): TurnStory {
  if (!first) throw new RangeError('A turn has at least one step.');
  const reader = new TurnReader(first);
  for (const step of rest) reader.read(step);
  return reader.story;
}
