/** Why a segment met its fate. */
import { describeConversation } from '../../protocol/conversation.ts';
import type { EffectOf } from '../../protocol/effects.ts';
import type { Job } from '../../protocol/events.ts';
import type { Draft } from '../../protocol/operator.ts';
import type { DraftReason, Fate, Placed } from '../../protocol/snapshot.ts';
import { describeOutcome, describeRoute, plural } from './phrases.ts';
import type { RoundStory, TurnStory, Verdict } from './story.ts';

const PLACED_BY: Record<Placed['via'], string> = {
  envelope: 'its envelope named that place',
  pin: 'an earlier envelope had pinned that place',
  route: "that was the turn's route",
};

const UNSAID: Record<Extract<Fate, { kind: 'private' | 'withheld' }>['cause'], string> = {
  skip_reply: 'its round called skip_reply',
  think: 'its round called think, and sameRoundThinkTextPolicy is "private"',
  envelope: 'an envelope addressed it to skip_reply',
  'silence-word': 'it began or ended with skip_reply, NO_REPLY or HEARTBEAT_OK',
  'silent-tick': 'the turn was a silent tick',
  disabled: 'proseRouting is "disabled"',
  interrupted: 'the turn was interrupted before its round could release it',
  'tool-wrapper': 'its round had a tool call written as text, and toolWrapperProseGuard is on',
};

/** A send silences its own round whatever comes of it, and later rounds unless it is known to have failed. */
function silencer(rounds: RoundStory[]): string {
  const sends = ({ calls }: RoundStory) => calls.filter((call) => call.isSend && call.refusal !== 'not-allowed');
  const own = rounds.slice(-1).flatMap(sends)[0];
  if (own) return `its round called the send tool ${own.name}`;
  const earlier = rounds.flatMap(sends).findLast((call) => call.result?.outcome !== 'failed');
  return `an earlier round called ${earlier ? `the send tool ${earlier.name}` : 'a send tool'}`;
}

function whyDrafted(reason: DraftReason, via: Placed['via'], { rounds, routes }: TurnStory): string {
  if (reason === 'explicit-send') return silencer(rounds);
  if (via === 'envelope') return "its envelope's target was missing, unknown, ambiguous or unroutable";
  const route = routes.at(-1)?.route;
  if (route?.state === 'held' || route?.state === 'none') return `the route was ${describeRoute(route)}`;
  return 'the envelope before it had failed';
}

/** A post to a channel stays pending until its publish settles. */
export function fateOnDecision(fate: Fate): Verdict['fate'] {
  if (fate.kind === 'post') return fate.place.kind === 'surface' ? 'published' : 'pending';
  return fate.kind === 'draft' ? 'drafted' : fate.kind;
}

export function fateOnReceipt({ outcome, job: { source, parts, promised } }: EffectOf<'settled'>): Verdict['fate'] {
  if (outcome === 'delivered') return 'published';
  const leavesNoDraft = source === 'resend' || (source === 'tool' && !promised);
  return outcome === 'failed' && !parts && leavesNoDraft ? 'failed' : 'drafted';
}

/** `story` is the turn so far. */
export function verdictOnFate({ fate: decided, via, segment, draftId }: EffectOf<'fate'>, story: TurnStory): Verdict {
  const fate = fateOnDecision(decided);
  if (decided.kind === 'post') return { fate, place: decided.place, cause: PLACED_BY[via] };
  if (decided.kind !== 'draft') return { fate, cause: UNSAID[decided.cause] };
  const { reason } = decided;
  const cause = whyDrafted(reason, via, story);
  return { fate, cause, draft: { id: draftId ?? segment, reason, cause, unconfirmed: false } };
}

export const verdictOnRequest = ({ place, source }: Job): Verdict => ({
  fate: 'pending',
  place,
  cause:
    source === 'resend'
      ? 'the agent resent a draft'
      : source === 'program'
        ? 'the program called post'
        : 'the agent called channel_publish',
});

/** `cause` is why it was sent there. */
export function verdictOnReceipt(settled: EffectOf<'settled'>, cause: string): Verdict {
  const { place, parts } = settled.job;
  const fate = fateOnReceipt(settled);
  if (settled.outcome === 'delivered') return { fate, place, cause, messageId: settled.messageId ?? undefined };
  const what = parts ? `${plural(parts, 'part')} had been posted, and the publish of the next` : 'its publish';
  const missed = { fate, place, cause: `${what} to ${describeConversation(place)} ${describeOutcome(settled)}` };
  if (fate === 'failed') return missed;
  const id = settled.draftId ?? settled.job.segment;
  return {
    ...missed,
    ...(parts ? { parts } : {}),
    draft: { id, reason: 'bounced', cause: missed.cause, unconfirmed: settled.outcome === 'unknown' },
  };
}

/** A draft as the store has it, or as a `draft` effect has left it. */
export type DraftNews = Pick<Draft, 'id' | 'state' | 'place' | 'messageId'>;

/** A drafted segment shares its draft's fate, which a late receipt, a resend or a dismissal can change at any time. */
export function withDraft<Story extends Verdict>(verdict: Story, news: DraftNews | undefined): Story {
  if (!news || verdict.draft?.id !== news.id) return verdict;
  const { state, place = verdict.place, messageId } = news;
  const draft = { ...verdict.draft, unconfirmed: state === 'unconfirmed' };
  const now = { ...verdict, draft, place };
  if (state === 'delivered')
    return { ...now, fate: 'published', cause: 'its draft has been delivered since', messageId };
  return state === 'dismissed' ? { ...now, fate: 'dismissed', cause: 'its draft has been dismissed since' } : now;
}

/** Why a segment that is no longer a draft was one. */
export const describeFormerDraft = ({ fate, draft }: Verdict): string | undefined =>
  draft && fate !== 'drafted' ? `At first it was kept as a draft (${draft.reason}), because ${draft.cause}` : undefined;

/** A segment's fate and its cause, in one line. */
export function describeVerdict({ fate, cause, place, draft }: Verdict): string {
  const where = place ? describeConversation(place) : '';
  const what = {
    pending: place ? `on its way to ${where}` : 'undecided',
    published: `published to ${where}`,
    private: 'kept private',
    drafted: `drafted (${draft?.reason})`,
    dismissed: 'dismissed',
    withheld: 'withheld',
    failed: 'not sent',
  };
  return `${what[fate]}, because ${cause}`;
}
