import { z } from 'zod';
import { familyOf } from '../../protocol/agent-id.ts';
import { isPeerSurface, isSideSurface } from '../../protocol/conversation.ts';
import { Refused } from '../../protocol/errors.ts';
import type { ContentBlock } from '../../protocol/mcpl.ts';
import type { HistoryEntry, Item } from '../../protocol/records.ts';
import type { ReceivedMessage, StoredConversation, PastEntry, PastReader } from '../../protocol/past.ts';
import type { Store } from '../../store/store.ts';
import { AgentFile, agents as records } from '../../store/tables/agents.ts';
import { history } from '../../store/tables/history.ts';
import { items } from '../../store/tables/items.ts';
import { media } from '../../store/tables/media.ts';
import { readCall } from './asking/call-options.ts';
import type { Registry } from './registry.ts';
import { resolveAgent } from './resolve-agent.ts';

const limit = z.int().positive().default(50);
const historyQuery = z.strictObject({ limit, before: z.int().positive().optional() });
const conversationsQuery = z.strictObject({ limit, after: z.string().default('') });

function readEntry(store: Store, agent: string, id: number, entry: HistoryEntry): PastEntry | undefined {
  const whole = (block: Item['content'][number]): ContentBlock => {
    if (!('media' in block)) return block;
    const { media: key, chars, ...rest } = block;
    return { ...rest, data: store.need(media.key(agent, key)) };
  };
  const received = (item: number): ReceivedMessage => {
    const { source, author, facts, content } = store.need(items.key(agent, item));
    const { messageId, conversation, acceptedAt } = source;
    return { messageId, conversation, author, person: facts.person, acceptedAt, content: content.map(whole) };
  };
  switch (entry.role) {
    case 'send':
      return undefined;
    case 'assistant':
      return { id, role: entry.role, content: entry.content };
    case 'tool': {
      const { role, callId, name, isError } = entry;
      return { id, role, callId, name, isError, content: entry.content.map(whole) };
    }
    case 'user':
      return {
        id,
        role: entry.role,
        messages: entry.parts.flatMap((part) => (part.type === 'item' ? received(part.item) : [])),
        notices: entry.parts.flatMap((part) => (part.type === 'text' ? part.text : [])),
      };
  }
}

/** It reads the store alone, so no agent is loaded. */
export const readPast = (ready: () => { store: Store; agents: Registry }): PastReader => ({
  async history(name, query) {
    const { limit, before } = readCall(historyQuery, query, 'query');
    await ready().store.committed();
    const { store, agents } = ready();
    const agent = resolveAgent(ready(), name);
    const record = new AgentFile(store, agent).read();
    if (!record && !agents.definitions.has(agent)) throw agents.unavailable(agent);
    let id = before === undefined ? (record?.history.head ?? 0) : store.get(history.key(agent, before))?.parent;
    if (id === undefined) throw new Refused(`before: ${agent} has no entry ${before}.`);

    const page: PastEntry[] = [];
    while (id > 0 && page.length < limit) {
      const entry: HistoryEntry | undefined = store.get(history.key(agent, id));
      const shown = entry && readEntry(store, agent, id, entry);
      if (shown) page.push(shown);
      // A call that is still running has a number and no entry.
      id = entry?.parent ?? id - 1;
    }
    return page;
  },

  async conversations(name, query) {
    const { limit, after } = readCall(conversationsQuery, query, 'query');
    const { store, agents } = ready();
    agents.definition(name);
    if (after && familyOf(after) !== name) throw new Refused(`after: expected ${name}, or one of its forks.`);
    await store.committed();
    const found: StoredConversation[] = [];
    const [own, forks] = records.ofFamily(name);
    for (const range of after ? [after === name ? forks! : { ...forks!, gte: records.key(after) }] : [own!, forks!]) {
      for await (const page of store.scan(range, limit + 1)) {
        for (const [[agent], { home, ephemeral, turns }] of page) {
          const isInternal = ephemeral || isPeerSurface(home) || isSideSurface(home);
          if (agent !== after && turns > 0 && !isInternal) found.push({ agent, conversation: home, turns });
          if (found.length === limit) return found;
        }
      }
    }
    return found;
  },
});
