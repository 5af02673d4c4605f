import { sameConversation, type Conversation } from '../../protocol/conversation.ts';
import type { Candidate, Continuation, Waiting } from '../../protocol/snapshot.ts';

export interface Wakes {
  waiting: readonly Waiting[];
  continuations: readonly Pick<Continuation, 'inherited'>[];
  /** Where to speak when the wakes name nothing, if anywhere. */
  fallback: Conversation | null;
  home: Conversation | null;
}

function candidateOf(
  { conversation, conversational, addressed, latest, latestAddressed }: Waiting,
  all: boolean,
): Candidate[] {
  if (!conversation || conversational === 0) return [];
  const edge = all || addressed === 0 ? latest : latestAddressed;
  return [
    {
      conversation,
      addressed: addressed > 0,
      messageId: edge?.messageId ?? null,
      item: edge?.item ?? 0,
      cause: 'woke',
    },
  ];
}

/** One candidate for each conversation: the one with the newest message. */
function newestOfEach(candidates: Candidate[]): Candidate[] {
  const kept: Candidate[] = [];
  for (const next of candidates) {
    const at = kept.findIndex(({ conversation }) => sameConversation(conversation, next.conversation));
    if (at < 0) kept.push(next);
    else if (next.item > kept[at]!.item) kept[at] = next;
  }
  return kept;
}

const standIn = (conversation: Conversation, cause: 'home' | 'fallback'): Candidate => ({
  conversation,
  addressed: false,
  messageId: null,
  item: 0,
  cause,
});

/** The conversations that a turn with these wakes answers. One is its route; several hold it. */
export function inferRoute({ waiting, continuations, fallback, home }: Wakes): Candidate[] {
  const passedOn = continuations.flatMap(({ inherited }) => inherited ?? []);
  const isFallbackOnly = ({ inherited }: Wakes['continuations'][number]) =>
    inherited?.length === 1 && inherited[0]?.cause === 'fallback';
  const named = continuations
    .filter((continuation) => !isFallbackOnly(continuation))
    .flatMap(({ inherited }) => inherited ?? [])
    .map((candidate): Candidate => ({ ...candidate, addressed: true, cause: 'inherited' }));

  const anyAddressed = named.length > 0 || waiting.some(({ addressed }) => addressed > 0);
  const woke = waiting.flatMap((group) => candidateOf(group, !anyAddressed));
  const counts = (candidate: Candidate) =>
    candidate.addressed ||
    !anyAddressed ||
    named.some(({ conversation }) => sameConversation(conversation, candidate.conversation));
  const counted = newestOfEach([...named, ...woke.filter(counts)]);

  if (home) {
    const own = counted.find(({ conversation }) => sameConversation(conversation, home));
    return [{ ...(own ?? standIn(home, 'home')), cause: 'home' }];
  }
  if (counted.length > 0) return counted;
  // A reaction, or the continuation of a turn with no place, gets no fallback: that could answer in the wrong room.
  const namesNoPlace =
    waiting.some(({ conversation }) => conversation) || continuations.some(({ inherited }) => inherited?.length === 0);
  if (namesNoPlace) return [];
  if (passedOn.length > 0) return newestOfEach(passedOn);
  return fallback ? [standIn(fallback, 'fallback')] : [];
}
