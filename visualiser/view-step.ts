import { stepsBackFrom } from '../journal/pages.ts';
import { describeEffect } from '../journal/story/describe-effect.ts';
import { describeEvent } from '../journal/story/describe-event.ts';
import { describeCauses } from '../journal/story/phrases.ts';
import { readTurn, startsTurn } from '../journal/story/turn-reader.ts';
import { stepsOfTurn } from '../journal/turns.ts';
import { describeConversation } from '../protocol/conversation.ts';
import { Refused } from '../protocol/errors.ts';
import type { Step } from '../protocol/journal.ts';
import type { JournalReader } from '../protocol/operator.ts';
import type { Bookmarks } from './bookmarks.ts';
import { retrace } from './retrace.ts';
import { standingsAfter } from './standings.ts';
import type { StepView, TurnView } from './views.ts';

/** A turn stays in view for so many steps after its end, which are mostly its receipts, or until something arrives. */
const AFTERMATH = 50;

/** The steps from a checkpoint to `seq`. Those from `since` on are the turn in view, or else that one step. */
async function leadUp(reader: JournalReader, agent: string, seq: number, bookmarks: Bookmarks) {
  const steps: Step[] = [];
  let since: number | undefined;
  for await (const step of stepsBackFrom(reader, agent, seq)) {
    steps.push(step);
    if (startsTurn(step)) since ??= step.seq;
    else if (!step.states.turn && (step.event.type === 'admitted' || steps.length > AFTERMATH)) since ??= seq;
    if (since !== undefined && bookmarks.before(step)) break;
  }
  if (steps[0]?.seq !== seq) throw new Refused(`The journal of ${agent} has no step ${seq}. It may have expired.`);
  return { steps: steps.reverse(), since: since ?? seq };
}

function viewTurn(steps: Step[]): TurnView {
  const { causes, segments, streams, ...story } = readTurn(steps);
  return {
    ...story,
    wokenBy: describeCauses(causes),
    segments: segments.map((segment) => ({ ...segment, where: segment.place && describeConversation(segment.place) })),
    outgoing: streams
      .flatMap(({ chunks, completes }) => [...chunks, ...completes])
      .map((effect) => ({ seq: effect.seq, at: effect.at, text: describeEffect(effect) })),
  };
}

export async function viewStep(
  reader: JournalReader,
  agent: string,
  seq: number,
  bookmarks: Bookmarks,
): Promise<StepView> {
  const { steps, since } = await leadUp(reader, agent, seq, bookmarks);
  const { taken, changes, unreplayed } = retrace(steps, since, bookmarks);
  const shown = steps.filter((step) => step.seq >= since);
  const step = shown.at(-1)!;
  const earlier = shown.slice(0, -1).flatMap((each) => taken.get(each.seq) ?? []);
  return {
    step,
    text: describeEvent(step),
    effects: step.effects.map(describeEffect),
    standings: standingsAfter(shown, taken),
    taken: taken.get(seq) ?? [],
    trail: [...new Set(earlier.map(({ id }) => id))],
    changes,
    unreplayed,
    turn: startsTurn(shown[0]!) ? viewTurn(await stepsOfTurn(reader, agent, since)) : undefined,
  };
}
