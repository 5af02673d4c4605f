import { conversationKey, type Conversation } from '../../../protocol/conversation.ts';
import type { AgentRecord } from '../../../protocol/records.ts';
import type { HistoryErasure } from './history-erasure.ts';
import type { Marks } from './marks.ts';

const keyOf = (conversation: Conversation | null) => (conversation ? conversationKey(conversation) : '');

/**
 * An agent's record without the wakes, questions and schedules that are a person's alone. A conversation in which
 * someone else waits too is left to run its course. `erasedDrafts` are about to be dismissed.
 */
export function recordWithout(
  record: AgentRecord,
  marks: Marks,
  erasure: HistoryErasure,
  erasedDrafts: ReadonlySet<string>,
  placeOf: (item: number) => Conversation | null,
): AgentRecord {
  const { inbox, charts, briefing } = record;
  const { agent, questions = [], drafts = [] } = charts;
  const isOthers = (item: number) => !erasure.items.has(item);
  const asked = questions.filter(({ read, unread }) => [...read, ...unread].some(({ item }) => isOthers(item)));
  const shared = new Set(
    [...inbox.waking.filter(isOthers).map(placeOf), ...asked.map(({ conversation }) => conversation)].map(keyOf),
  );
  const left = questions.filter(({ conversation }) => shared.has(keyOf(conversation)));
  const live = drafts.filter(({ id, claims }) => !erasedDrafts.has(id) || claims.length > 0);

  return marks.without({
    ...record,
    edited: true,
    inbox: {
      ...inbox,
      waking: inbox.waking.filter((item) => shared.has(keyOf(placeOf(item)))),
      stored: inbox.stored.filter(isOthers),
      deferred: inbox.deferred.filter(isOthers),
    },
    briefing: {
      notices: briefing.notices.filter(({ tag, text }) => !erasure.isPrivateNotice(`[${tag}] ${text}`)),
      receipt: briefing.receipt.filter(({ fate }) => fate.kind !== 'post' || !marks.isDirect(fate.place)),
      announced: null,
    },
    charts: {
      ...charts,
      questions: left.length > 0 ? left : undefined,
      drafts: live.length > 0 ? live : undefined,
      agent: {
        ...agent,
        waiting: agent.waiting?.filter(({ tick, conversation }) => tick || shared.has(keyOf(conversation))) ?? [],
        continuations:
          agent.continuations?.filter(({ people, inherited }) => !marks.isOnlyFor(people, inherited)) ?? [],
        scripts: agent.scripts?.filter(({ people, inherited }) => !marks.isOnlyFor(people, inherited)) ?? [],
        lastEndedWith: agent.lastEndedWith?.filter(({ conversation }) => !marks.isDirect(conversation)) ?? [],
        fallback: marks.isDirect(agent.fallback) ? null : (agent.fallback ?? null),
      },
    },
  });
}

/** The segments that are on their way to a person's direct channels. They are posted nowhere, as those have stand-ins. */
export function segmentsFor({ charts: { deliveries, streams, turn } }: AgentRecord, marks: Marks): string[] {
  const placed = turn?.round?.placed ?? [];
  return [
    ...deliveries.flatMap(({ queue }) => queue).flatMap(({ place, segment }) => (marks.isDirect(place) ? segment : [])),
    ...streams
      .flatMap(({ places }) => places)
      .flatMap(({ place, segments }) => (marks.isDirect(place) ? segments : [])),
    ...placed.flatMap(({ fate, segment }) => (fate.kind === 'post' && marks.isDirect(fate.place) ? segment : [])),
  ];
}
