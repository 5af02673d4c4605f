import { conversationKey } from '../../protocol/conversation.ts';
import type { GateDecision } from '../../protocol/effects.ts';
import type { Arrival, GateVerdict, ItemFacts } from '../../protocol/events.ts';
import type { InboxRecord, Item } from '../../protocol/records.ts';
import { keys } from '../../store/keys.ts';
import type { Store } from '../../store/store.ts';
import type { Arrived } from '../servers/admission/read-inbound.ts';

/** Of the items that woke the agent, and again of those that did not, a request shows this many and counts the rest. */
const MAX_SHOWN = 200;

export interface Unread {
  /** Oldest first. */
  items: Item[];
  skipped: number;
  through: number;
}

/** An agent's items. All of them are in the store; memory holds only the numbers of those it will be shown. */
export class Inbox {
  constructor(
    private readonly agent: string,
    private readonly store: Store,
    readonly record: InboxRecord,
    private readonly changed: () => void,
  ) {}

  get size(): number {
    return this.record.waking.length + this.record.stored.length + this.record.skipped;
  }

  get(item: number): Item | undefined {
    return this.store.get(keys.item(this.agent, item));
  }

  unread(item: number): Item | undefined {
    const { read, deferred } = this.record;
    return item > read || deferred.includes(item) ? this.get(item) : undefined;
  }

  /** Stores an item. It is not listed until the agent chart has said whether it wakes. */
  add(arrived: Arrived, gate: GateVerdict): Item {
    const item = { ...arrived, facts: { item: arrived.facts.tick ? 0 : ++this.record.last, gate, ...arrived.facts } };
    if (item.facts.tick) return item;
    if (item.deferred) this.record.deferred.push(item.facts.item);
    this.store.put(keys.item(this.agent, item.facts.item), item);
    return item;
  }

  list({ item, tick }: ItemFacts, decision: GateDecision): void {
    const { record } = this;
    const list = decision === 'wake' || decision === 'debounce' ? record.waking : record.stored;
    if (tick || list.includes(item) || list.push(item) <= MAX_SHOWN) return;
    const dropped = list.shift();
    record.deferred = record.deferred.filter((other) => other !== dropped);
    record.skipped++;
  }

  rewrite(item: Item): void {
    this.store.put(keys.item(this.agent, item.facts.item), item);
    if (!item.deferred) this.record.deferred = this.record.deferred.filter((other) => other !== item.facts.item);
    this.changed();
  }

  /** Removes an unread item without a trace. Returns whether it is known to have woken the agent. */
  withdraw(item: number, listed: boolean): boolean {
    const { record } = this;
    const woke = record.waking.includes(item);
    if (listed && !woke && !record.stored.includes(item)) record.skipped--;
    for (const list of ['waking', 'stored', 'deferred'] as const)
      record[list] = record[list].filter((other) => other !== item);
    this.store.delete(keys.item(this.agent, item));
    return woke;
  }

  /** What a request would show now. A batch that has not been rendered waits for the next one. */
  peek(): Unread {
    const { waking, stored, deferred, skipped, last } = this.record;
    const numbers = [...waking, ...stored].filter((item) => !deferred.includes(item)).sort((a, b) => a - b);
    return {
      items: numbers.flatMap((item) => this.get(item) ?? []),
      skipped,
      through: numbers.length + skipped > 0 ? last : 0,
    };
  }

  /** Marks what `peek` gave as read. Returns the items that woke the agent and are still unread. */
  take({ through }: Unread): ItemFacts[] {
    const { record } = this;
    if (through === 0) return [];
    record.read = through;
    record.skipped = 0;
    record.waking = record.waking.filter((item) => record.deferred.includes(item));
    record.stored = record.stored.filter((item) => record.deferred.includes(item));
    return record.waking.flatMap((item) => this.get(item)?.facts ?? []);
  }
}

/** One arrival for each conversation that someone has written in: its newest addressed message, or else its newest. */
export function arrivalsOf({ items }: Unread): Arrival[] {
  const arrivals = new Map<string, Arrival>();
  for (const { facts } of items) {
    const { conversation, conversational, addressed, messageId, item } = facts;
    if (!conversation || !conversational) continue;
    const key = conversationKey(conversation);
    if (addressed || !arrivals.get(key)?.addressed) arrivals.set(key, { conversation, addressed, messageId, item });
  }
  return [...arrivals.values()];
}
