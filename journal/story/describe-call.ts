import { RESULTS } from './describe-event.ts';
import type { CallStory } from './story.ts';

const CUT_OFF_BY = {
  crash: 'a crash',
  stop: "the host's stop",
  abort: 'an abort',
  'round-end': 'the end of its round',
};

/** What became of a call, as the words that follow its name. Undefined while it is open. */
export function describeCallEnd({ refusal, result, cutOff }: CallStory): string | undefined {
  if (refusal) return refusal === 'needs-approval' ? 'was kept for approval' : `was refused (${refusal})`;
  if (cutOff) return `was cut off by ${CUT_OFF_BY[cutOff.by]}, and ${RESULTS.doubt}`;
  return result && RESULTS[result.outcome];
}
