import { conversationKey } from '../../protocol/conversation.ts';
import type { GateDecision } from '../../protocol/effects.ts';
import type { Arrival, ItemFacts } from '../../protocol/events.ts';
import { EXCERPT_CHARS } from '../../protocol/journal.ts';
import type { AgentRecord, Item, NewItem } from '../../protocol/records.ts';
import type { Store } from '../../store/store.ts';
import { items } from '../../store/tables/items.ts';
import { media, takeMedia } from '../../store/tables/media.ts';
import { scheduleOf } from '../schedules/note-id.ts';
import type { InboxChange } from '../servers/admission/ports.ts';
import type { Mail, Unread } from './mail.ts';

/** A request shows this many items that woke the agent, and as many that did not. It is also where a flood begins. */
const MAX_SHOWN = 200;

const without = (list: number[], item: number | undefined) => list.filter((other) => other !== item);

function excerptOf({ author, content }: NewItem): string {
  const text = content
    .map((block) => (block.type === 'text' ? block.text.slice(0, EXCERPT_CHARS) : `[${block.type}]`))
    .join(' ');
  return (author ? `${author}: ${text}` : text).slice(0, EXCERPT_CHARS);
}

/** An agent's items. All of them are in the store; memory holds only the numbers of those it will be shown. */
export class Inbox {
  #lastGiven: number;
  /** A cache for the waking items, filled only when there are too many to show, or a schedule fires. */
  readonly #origins = new Map<number, { conversation: string; sender: string }>();

  constructor(
    private readonly agent: string,
    private readonly store: Pick<Store, 'get' | 'need' | 'put'>,
    public record: AgentRecord['inbox'],
  ) {
    this.#lastGiven = record.last;
  }

  get size(): number {
    return this.record.waking.length + this.record.stored.length + this.record.skipped;
  }

  newNumber(): number {
    return ++this.#lastGiven;
  }

  get(item: number): Item {
    return this.store.need(items.key(this.agent, item));
  }

  unread(item: number): Item | undefined {
    const { read, deferred, waking } = this.record;
    return item > read || deferred.includes(item) || waking.includes(item)
      ? this.store.get(items.key(this.agent, item))
      : undefined;
  }

  /** The mail that tells the charts of a change. */
  mailOf({ items, removed, lost }: InboxChange): Mail {
    const withdrawn = removed.map(({ facts }) => facts).filter(({ item }) => this.record.waking.includes(item));
    return {
      event: {
        type: 'admitted',
        items: items.map(({ facts, source, tags }) => ({ serverId: source.serverId, tags, ...facts })),
        ...(removed.length > 0 && { removed: removed.map(({ facts }) => facts.item), withdrawn }),
      },
      words: Object.fromEntries(items.map((item) => [`item:${item.facts.item}`, excerptOf(item)])),
      items,
      lost,
    };
  }

  /** Stores an item, or a new version of one. */
  put(item: NewItem): void {
    const { item: number, tick } = item.facts;
    if (tick) return;
    const content = takeMedia(item.content, `item${number}`, (id, data) =>
      this.store.put(media.key(this.agent, id), data),
    );
    this.store.put(items.key(this.agent, number), { ...item, content });
    const deferred = [...without(this.record.deferred, number), ...(item.deferred ? [number] : [])];
    this.record = { ...this.record, last: Math.max(this.record.last, number), deferred };
  }

  /** Lists an item as unread, once the agent chart has said whether it wakes. */
  list(facts: ItemFacts, decision: GateDecision): void {
    const { record } = this;
    const { item, tick } = facts;
    const which = decision === 'wake' || decision === 'debounce' ? 'waking' : 'stored';
    if (tick || record[which].includes(item)) return;
    const all = [...record[which], item];
    // Of the runs of a cron that pile up during a pause or a sleep, only the newest is shown.
    const most = which === 'waking' && scheduleOf(facts) ? 1 : MAX_SHOWN;
    const isOwn = (other: number) => this.#originOf(other).sender === this.#originOf(item).sender;
    const flood = all.length > most && which === 'waking' ? all.filter(isOwn) : all;
    const dropped = flood.length > most ? flood[0] : undefined;
    const list = without(all, dropped);
    if (dropped !== undefined) this.#origins.delete(dropped);
    const skipped = record.skipped + Number(dropped !== undefined);
    this.record = { ...record, [which]: list, skipped, deferred: without(record.deferred, dropped) };
  }

  /** Removes an unread item without a trace. */
  remove(item: number): void {
    const { waking, stored, deferred, skipped } = this.record;
    for (const block of this.get(item).content)
      if ('media' in block) this.store.put(media.key(this.agent, block.media), undefined);
    this.store.put(items.key(this.agent, item), undefined);
    this.record = {
      ...this.record,
      waking: without(waking, item),
      stored: without(stored, item),
      deferred: without(deferred, item),
      skipped: waking.includes(item) || stored.includes(item) ? skipped : skipped - 1,
    };
  }

  /** What a request with room for that many waking items would show now. A batch that is not rendered waits too. */
  peek(room: number): Unread {
    const { waking, stored, deferred, skipped, last } = this.record;
    const isReady = (item: number) => !deferred.includes(item);
    const chosen = new Set(this.#inTurns(waking.filter(isReady), Math.min(room, MAX_SHOWN)));
    const numbers = [...chosen, ...stored.filter(isReady)].sort((a, b) => a - b);
    return {
      items: numbers.map((item) => this.get(item)),
      waking: chosen,
      left: waking.filter((item) => !chosen.has(item)),
      skipped,
      through: numbers.length + skipped > 0 ? last : 0,
    };
  }

  /** Marks what `peek` gave as read. Returns the items that woke the agent and are still unread. */
  take({ through, left, waking }: Unread): ItemFacts[] {
    if (through === 0) return [];
    const { stored, deferred } = this.record;
    for (const item of waking) this.#origins.delete(item);
    this.record = {
      ...this.record,
      read: through,
      skipped: 0,
      waking: left,
      stored: stored.filter((item) => deferred.includes(item)),
    };
    return left.map((item) => this.get(item).facts);
  }

  /** Up to `most` items: each conversation's oldest, then each one's second oldest, and so on. */
  #inTurns(items: number[], most: number): number[] {
    if (items.length <= most) return items;
    const counts = new Map<string, number>();
    const ranked = items.map((item) => {
      const { conversation } = this.#originOf(item);
      const rank = counts.get(conversation) ?? 0;
      counts.set(conversation, rank + 1);
      return { item, rank };
    });
    return ranked
      .sort((a, b) => a.rank - b.rank)
      .slice(0, most)
      .map(({ item }) => item);
  }

  /** All that does not address the agent counts as from one sender, and each schedule as a sender of its own. */
  #originOf(item: number) {
    if (!this.#origins.has(item)) {
      const { facts } = this.get(item);
      const { conversation: place, addressed, person } = facts;
      const conversation = place ? conversationKey(place) : '';
      this.#origins.set(item, {
        conversation,
        sender: scheduleOf(facts) ?? (addressed ? `${conversation} ${person}` : ''),
      });
    }
    return this.#origins.get(item)!;
  }
}

/** One arrival for each conversation that someone has written in: its newest addressed message, or else its newest. */
export function arrivalsOf({ items }: Unread): Arrival[] {
  const arrivals = new Map<string, Arrival>();
  for (const { facts } of items) {
    const { conversation, conversational, addressed, item } = facts;
    const messageId = facts.note ? null : facts.messageId;
    if (!conversation || !conversational) continue;
    const key = conversationKey(conversation);
    if (addressed || !arrivals.get(key)?.addressed) arrivals.set(key, { conversation, addressed, messageId, item });
  }
  return [...arrivals.values()];
}
