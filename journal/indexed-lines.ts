import { conversationKey } from '../protocol/conversation.ts';
import type { JournalSpan, Mention } from '../protocol/operator.ts';
import { backwards } from '../store/backwards.ts';
import type { Line } from '../store/search/line-reader.ts';
import { readRun } from '../store/search/read-runs.ts';
import type { Store } from '../store/store.ts';
import { agents } from '../store/tables/agents.ts';
import { items } from '../store/tables/items.ts';
import { Journal } from '../store/tables/journal.ts';
import { questions } from '../store/tables/questions.ts';
import { blocks, blockWords, chatBlocks, chatLatest, chatOrder, orderKey, type Run } from '../store/tables/search.ts';
import type { LineSource } from './chat-reader.ts';
import { DraftStates } from './draft-states.ts';
import { mayMatch } from './query.ts';
import type { Reader } from './why.ts';

/** A store's lines, found by its index, which must be up to date. `present` is what only a host knows. */
export function indexedLines(
  store: Store,
  present: Pick<LineSource, 'now' | 'waiting'> & Required<Pick<Reader, 'draft' | 'status'>>,
): LineSource {
  const journal = new Journal(store);
  const read = async (runs: Run[] = []) =>
    (await Promise.all(runs.map((run) => readRun(store, run)))).flat().sort((a, b) => a.at - b.at);

  return {
    now: present.now,
    waiting: present.waiting,

    async *batches(of, from) {
      if (typeof of === 'string') {
        const range = { ...chatBlocks.range(of), ...(from && { lt: chatBlocks.range(of, from).lt }) };
        for await (const [[, id], { runs, at }] of backwards(store, chatBlocks, range))
          yield { id, newest: at, read: () => read(runs) };
        return;
      }
      const range = { ...blockWords.range(), ...(from && { lt: blockWords.range(from).lt }) };
      for await (const [[id], block] of backwards(store, blockWords, range))
        if (mayMatch(of, block)) yield { id, read: () => read(store.get(blocks.key(id))?.runs) };
    },

    async *recent(after) {
      const [, at, chat] = /^(\d+) (.*)$/s.exec(after ?? '') ?? [];
      const range = { ...chatOrder.range(), ...(chat && { lt: orderKey(Number(at), chat) }) };
      for await (const [[, , key], { conversation, agent, at }] of backwards(store, chatOrder, range))
        yield [`${Math.floor(at)} ${key}`, { conversation: conversation!, agent, at }];
    },

    lastActivity(conversation) {
      const key = conversationKey(conversation);
      const latest = store.get(chatLatest.key(key));
      const activity = latest && store.get(orderKey(latest.at, key));
      return Promise.resolve(activity && { ...activity, conversation: activity.conversation! });
    },

    async contextOf(lines) {
      const shown = new Map<Line, Mention['shown']>();
      for (const line of lines) if (line.facts) shown.set(line, await journal.showing(line.agent, line.facts.item));
      // The journal's own `spans` reads every chapter, and a fate needs only the ends of these.
      const spans = [...new Set(lines.map(({ agent }) => agent))].map((agent): JournalSpan => ({
        agent,
        first: 1,
        last: store.get(agents.key(agent))?.seq ?? 0,
      }));
      let status: ReturnType<typeof present.status> | undefined;
      const reader: Reader = {
        spans: () => Promise.resolve(spans),
        steps: (...span) => journal.steps(...span),
        mentions: (messageId) => journal.mentions(messageId),
        hasItem: (agent, item) => store.get(items.key(agent, item)) !== undefined,
        openQuestion(agent, { conversation, messageId }) {
          const row = conversation ? store.get(questions.key(agent, conversationKey(conversation))) : undefined;
          return row && messageId !== null && row.messageId === messageId ? { ...row, apologies: [] } : undefined;
        },
        draft: present.draft,
        status: () => (status ??= present.status()),
      };
      return { reader, shown, drafts: new DraftStates(reader) };
    },
  };
}
