import { z } from 'zod';
import { familyOf } from '../../protocol/agent-id.ts';
import { conversation, conversationKey, type Conversation } from '../../protocol/conversation.ts';
import { draftFacts, isOpen } from '../../protocol/events.ts';
import type { Draft, DraftQuery } from '../../protocol/operator.ts';
import { draftReason } from '../../protocol/snapshot.ts';
import { digest } from '../digest.ts';
import { Table, type Rows } from '../table.ts';

const text = z.string();

/** By id. */
export const drafts = new Table(
  'Draft',
  ['text'],
  draftFacts.extend({
    agent: text,
    text,
    reason: draftReason,
    createdAt: z.number(),
    updatedAt: z.number(),
    place: conversation.optional(),
    detail: text.optional(),
    messageId: text.optional(),
    files: z.array(text).optional(),
  }),
);

/** By scope, `open` or `all`, and id. A scope is one agent, a family (`ada*`) or everyone (`*`). */
export const draftIndex = new Table('DraftIndex', ['text', 'text', 'text'], z.literal(1));
/** By scope: how many are open. */
export const draftCounts = new Table('DraftCount', ['text'], z.number());
/** By agent and digest of place and text: the unconfirmed draft that has those. */
export const doubts = new Table('Doubt', ['text', 'text'], text);

const PAGE = 50;
const EVERYONE = '*';
const withForks = (agent: string) => (agent === familyOf(agent) ? `${agent}*` : agent);
const scopesOf = ({ agent }: Draft) => [...new Set([EVERYONE, withForks(familyOf(agent)), agent])];

const doubtKey = (agent: string, place: Conversation, text: string) =>
  doubts.key(agent, digest(conversationKey(place) + text));

/** Every agent's drafts, indexed so that a page costs the same however many there are. */
export class Drafts {
  constructor(private readonly store: Rows) {}

  get(id: string): Draft | undefined {
    return this.store.get(drafts.key(id));
  }

  save(draft: Draft): void {
    this.#replace(this.get(draft.id), draft);
  }

  remove(draft: Draft): void {
    this.#replace(draft, undefined);
  }

  /** The unconfirmed draft of exactly this text to this place. */
  doubted(agent: string, place: Conversation, text: string): string | undefined {
    return this.store.get(doubtKey(agent, place, text));
  }

  /** `own` leaves out the agent's forks. */
  countOpen(agent: string, own = false): number {
    return this.store.get(draftCounts.key(own ? agent : withForks(agent))) ?? 0;
  }

  async list(
    { agent, all, before, limit = PAGE, offset = 0 }: DraftQuery & { offset?: number },
    own = false,
  ): Promise<Draft[]> {
    await this.store.committed();
    const scope = agent === undefined ? EVERYONE : own ? agent : withForks(agent);
    const which = all ? 'all' : 'open';
    const range = draftIndex.range(scope, which);
    if (before !== undefined) range.lt = draftIndex.key(scope, which, before);
    const entries = (await this.store.page(range, offset + limit, true)).slice(offset);
    return entries.flatMap(([[, , id]]) => this.get(id) ?? []);
  }

  #replace(old: Draft | undefined, next: Draft | undefined): void {
    const draft = (next ?? old)!;
    const { store } = this;
    store.put(drafts.key(draft.id), next);
    const opened = Number(isOpen(next)) - Number(isOpen(old));
    for (const scope of scopesOf(draft)) {
      if (!old || !next) store.put(draftIndex.key(scope, 'all', draft.id), next && 1);
      if (opened === 0) continue;
      store.put(draftIndex.key(scope, 'open', draft.id), opened > 0 ? 1 : undefined);
      store.put(draftCounts.key(scope), (store.get(draftCounts.key(scope)) ?? 0) + opened || undefined);
    }
    if (old?.place && this.doubted(old.agent, old.place, old.text) === old.id)
      store.delete(doubtKey(old.agent, old.place, old.text));
    if (next?.place && next.state === 'unconfirmed') store.put(doubtKey(next.agent, next.place, next.text), next.id);
  }
}
