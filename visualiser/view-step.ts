import type { DraftStates } from '../journal/draft-states.ts';
import { stepsBackFrom } from '../journal/pages.ts';
import { describeCallEnd } from '../journal/story/describe-call.ts';
import { describeEffectWith } from '../journal/story/describe-effect.ts';
import { describeEvent } from '../journal/story/describe-event.ts';
import { describeCauses, describeEnding, isFailure, type TimeWriter } from '../journal/story/phrases.ts';
import { readTurn, startsTurn } from '../journal/story/turn-reader.ts';
import type { CallStory, SegmentStory } from '../journal/story/story.ts';
import { describeFormerDraft } from '../journal/story/verdict.ts';
import { stepsOfTurn } from '../journal/turns.ts';
import { describeConversation } from '../protocol/conversation.ts';
import { Refused } from '../protocol/errors.ts';
import type { Step } from '../protocol/journal.ts';
import type { JournalReader } from '../protocol/operator.ts';
import type { Bookmarks } from './bookmarks.ts';
import { retrace } from './retrace.ts';
import { standingsAfter } from './standings.ts';
import { viewArguments, viewExcerpt, viewMessages, viewWords } from './view-words.ts';
import type { CallView, SegmentView, StepView, TurnView } from './views.ts';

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
  if (steps[0]?.seq !== seq) throw new Refused(`This agent's journal has no step ${seq}. It may have expired.`);
  return { steps: steps.reverse(), since: since ?? seq };
}

const viewSegment = (segment: SegmentStory): SegmentView => ({
  ...segment,
  where: segment.place && describeConversation(segment.place),
  formerly: describeFormerDraft(segment),
});

const viewCall = (call: CallStory): CallView => ({
  ...call,
  end: describeCallEnd(call),
  given: call.input === undefined ? undefined : viewArguments(call.input),
  returned: call.result?.text ? viewExcerpt(call.result.text) : undefined,
});

interface Aids {
  bookmarks: Bookmarks;
  drafts: DraftStates;
  time: TimeWriter;
}

async function viewTurn(steps: Step[], { drafts, time }: Aids): Promise<TurnView> {
  const { causes, segments, streams, ended, ...story } = await drafts.update(readTurn(steps));
  return {
    ...story,
    wokenBy: describeCauses(causes),
    ended: ended && { ...ended, text: describeEnding(ended.ending, time) },
    failed: ended !== undefined && isFailure(ended.ending),
    segments: segments.map(viewSegment),
    calls: story.rounds.flatMap(({ calls }) => calls.map(viewCall)),
    outgoing: streams
      .flatMap(({ chunks, completes }) => [...chunks, ...completes])
      .map((effect) => ({ seq: effect.seq, at: effect.at, text: describeEffectWith(time, effect) })),
  };
}

export async function viewStep(reader: JournalReader, agent: string, seq: number, aids: Aids): Promise<StepView> {
  const { bookmarks, time } = aids;
  const { steps, since } = await leadUp(reader, agent, seq, bookmarks);
  const { taken, changes, unreplayed } = retrace(steps, since, bookmarks);
  const shown = steps.filter((step) => step.seq >= since);
  const step = shown.at(-1)!;
  const earlier = shown.slice(0, -1).flatMap((each) => taken.get(each.seq) ?? []);
  return {
    step,
    text: describeEvent(step),
    effects: step.effects.map((effect) => describeEffectWith(time, effect)),
    messages: viewMessages(step),
    words: viewWords(step),
    standings: standingsAfter(shown, taken),
    taken: taken.get(seq) ?? [],
    trail: [...new Set(earlier.map(({ id }) => id))],
    changes,
    unreplayed,
    turn: startsTurn(shown[0]!) ? await viewTurn(await stepsOfTurn(reader, agent, since), aids) : undefined,
  };
}
