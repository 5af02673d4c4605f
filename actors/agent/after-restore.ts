import { restoredNotice } from '../../prompt/notices.ts';
import { conversationKey } from '../../protocol/conversation.ts';
import type { AgentRecord } from '../../protocol/records.ts';
import type { Store } from '../../store/store.ts';
import { approvals, awaitedApprovals } from '../../store/tables/approvals.ts';
import { questions as questionRows } from '../../store/tables/questions.ts';

const IN_DOUBT = 'the store was restored from an earlier state, and it may have been answered since';

/**
 * An agent as a backup had it, made safe to go on with: all that it was about to do may have been done since. Its turn is
 * ended, its wakes are dropped, each queued post and pending call is in doubt, and whoever waits is given up until a nudge.
 */
export function afterRestore(
  agent: string,
  record: AgentRecord,
  store: Pick<Store, 'get' | 'put'>,
  restoredAt: number,
): AgentRecord {
  const { charts, inbox, briefing, peers } = record;
  const { turn, deliveries, questions } = charts;
  for (const { conversation } of questions ?? []) {
    const key = questionRows.key(agent, conversationKey(conversation));
    const row = store.get(key);
    if (row) store.put(key, { ...row, state: 'givenUp', limit: undefined, detail: IN_DOUBT });
  }
  for (const { approval } of charts.calls ?? []) {
    const row = approval ? store.get(approvals.key(approval)) : undefined;
    if (row) store.put(approvals.key(row.id), { ...row, state: 'inDoubt' });
    if (approval) store.put(awaitedApprovals.key(approval), undefined);
  }
  const stillToCome = charts.agent.continuations?.filter(
    ({ cause, dueAt }) => cause === 'self-wake' && (dueAt ?? 0) > restoredAt,
  );
  return {
    ...record,
    peers: peers?.reply && { reply: { ...peers.reply, texts: [], isOwed: false } },
    inbox: { ...inbox, waking: [], deferred: [], stored: [...inbox.stored, ...inbox.waking].sort((a, b) => a - b) },
    briefing: { ...briefing, notices: [...briefing.notices, restoredNotice(restoredAt)] },
    charts: {
      ...charts,
      calls: charts.calls?.filter(({ approval }) => !approval),
      agent: { ...charts.agent, waiting: [], continuations: stillToCome ?? [], scripts: [] },
      turn: turn && { ...turn, ending: { kind: 'aborted' }, again: false, bounces: [] },
      deliveries: deliveries.map(({ queue }) => ({
        stage: 'queued',
        queue: queue.map((job) => ({ ...job, keyed: undefined, tries: { doubts: 1 } })),
      })),
      questions: questions?.map((question) => ({
        ...question,
        state: 'givenUp',
        read: [...question.read, ...question.unread],
        unread: [],
        posts: [],
        detail: IN_DOUBT,
      })),
    },
  };
}
