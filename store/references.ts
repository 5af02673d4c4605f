/** Checks that the rows which an agent's record leads to are all there, and gives the record that does without the rest. */
import { inline } from '../protocol/conversation.ts';
import type { AgentRecord, HistoryEntry } from '../protocol/records.ts';
import type { Store } from './store.ts';
import type { Key } from './table.ts';
import { AgentFile, agents } from './tables/agents.ts';
import { history } from './tables/history.ts';
import { items } from './tables/items.ts';
import { media } from './tables/media.ts';
import { segments } from './tables/segments.ts';
import { summaries } from './tables/summaries.ts';

const LOST_HISTORY = '(Some earlier messages were lost when the store was damaged.)';
const LOST_TEXT = '(This text was lost when the store was damaged.)';

export class References {
  /** Undefined if it cannot be read. */
  readonly record: AgentRecord | undefined;
  readonly #file: AgentFile;

  constructor(
    private readonly store: Store,
    private readonly agent: string,
  ) {
    this.#file = new AgentFile(store, agent);
    this.record = orNothing(() => this.#file.read());
  }

  /** With `mend`, it also stages a record that is sound. */
  problems(mend = false): string[] {
    const { record, store, agent } = this;
    const of = (what: string) => `${inline(agent, 300)} has lost ${what}`;
    if (!record) return [lostRecord(agent)];
    const { inbox, charts } = record;
    // A run that has ended is never read again, and a crash may have cut off its expiry.
    if (record.ephemeral && !charts.turn) return [];
    const unread = new Set(
      [...inbox.waking, ...inbox.stored, ...inbox.deferred].filter((item) => !this.#hasItem(item)),
    );
    const jobs = charts.deliveries.flatMap(({ queue }) => queue);
    const texts = jobs.filter(({ line, segment }) => !line && this.#get(segments.key(agent, segment)) === undefined);
    const from = this.#soundFrom(record.history, charts.turn ? record.round : null);
    if (mend && (unread.size > 0 || texts.length > 0 || from !== undefined)) {
      const left = (list: number[]) => list.filter((item) => !unread.has(item));
      for (const { segment } of texts) store.put(segments.key(agent, segment), LOST_TEXT);
      this.#file.save({
        ...(from === undefined ? record : this.#cut(record, from)),
        inbox: { ...inbox, waking: left(inbox.waking), stored: left(inbox.stored), deferred: left(inbox.deferred) },
      });
    }
    return [
      ...(from === undefined ? [] : [of('part of its history')]),
      ...(unread.size > 0 ? [of(`${unread.size} of its unread messages`)] : []),
      ...(texts.length > 0 ? [of(`${texts.length} of its queued posts`)] : []),
    ];
  }

  /** Whether all is there that the model would see of another branch. */
  hasAllOf(view: AgentRecord['history']): boolean {
    return this.#soundFrom(view) === undefined;
  }

  /** For a record whose view has been moved back from `was`: it does not reach over a gap that a repair has left. */
  afterGap(record: AgentRecord, was: number): AgentRecord {
    const from =
      record.history.from < was ? this.#soundFrom(record.history, record.charts.turn ? record.round : null) : undefined;
    return from === undefined ? record : this.#cut(record, Math.min(from, was));
  }

  /** Where the model's view must begin, to hold nothing that is missing. Undefined if all of it is there. */
  #soundFrom(
    { head, from, next, verbatim = [] }: AgentRecord['history'],
    round?: AgentRecord['round'],
  ): number | undefined {
    const mayBeRunning = (id: number) => round && id > round.id && id <= round.id + round.calls.length;
    let soundFrom = next;
    for (let id = head; id >= from;) {
      const entry = this.#get(history.key(this.agent, id));
      if (entry ? !this.#isWhole(entry) : !mayBeRunning(id)) return soundFrom;
      if (entry && entry.role !== 'tool' && entry.role !== 'send') soundFrom = id;
      id = entry?.parent ?? id - 1;
    }
    const hasSummary = from <= 1 || this.#get(summaries.key(this.agent, from)) !== undefined;
    return hasSummary && verbatim.every(({ item }) => this.#hasItem(item)) ? undefined : from;
  }

  #cut(record: AgentRecord, from: number): AgentRecord {
    const { history, round } = record;
    const summary = this.#get(summaries.key(this.agent, history.from));
    this.store.put(summaries.key(this.agent, from), summary ? `${summary}\n${LOST_HISTORY}` : LOST_HISTORY);
    return {
      ...record,
      history: { ...history, from, verbatim: undefined, beforeTrial: undefined },
      round: round && round.id >= from ? round : null,
    };
  }

  #isWhole(entry: HistoryEntry): boolean {
    if (entry.role === 'user') return entry.parts.every((part) => part.type !== 'item' || this.#hasItem(part.item));
    return entry.role !== 'tool' || this.#hasMedia(entry.content);
  }

  #hasItem(number: number): boolean {
    const item = this.#get(items.key(this.agent, number));
    return item !== undefined && this.#hasMedia(item.content);
  }

  #hasMedia(blocks: readonly { type: string; media?: string }[]): boolean {
    return blocks.every(({ media: id }) => id === undefined || this.#get(media.key(this.agent, id)) !== undefined);
  }

  #get<Value>(key: Key<Value>): Value | undefined {
    return orNothing(() => this.store.get(key));
  }
}

/** The agents that have a history but no record, from after `after` up to `last`. A removal takes the record last. */
export async function* withoutRecord(store: Store, after?: string, last?: string): AsyncGenerator<string> {
  const range = history.range();
  if (after !== undefined) range.gte = history.range(after).lt;
  if (last !== undefined) range.lt = history.range(last).lt;
  for (let rows; (rows = await store.page(range, 1)).length > 0;) {
    const [[agent]] = rows[0]!;
    if (!store.get(agents.key(agent))) yield agent;
    range.gte = history.range(agent).lt;
  }
}

export const lostRecord = (agent: string): string => `${inline(agent, 300)} has lost its record, and so its history`;

function orNothing<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
