import { textPart, type Message } from '../../protocol/messages.ts';
import type { HistoryEntry, HistoryRecord } from '../../protocol/records.ts';
import { keys } from '../../store/keys.ts';
import type { Store } from '../../store/store.ts';
import { messageTokens } from '../../prompt/budget.ts';
import type { Inbox } from './inbox.ts';
import { maskItem, presentItem } from '../../prompt/present.ts';

const MASKED_RESULT = [
  textPart("(not shown: the model's provider refused a request that held this result. The tool did run.)"),
];

const opensExchange = (entry: HistoryEntry) =>
  entry.role === 'user' && (entry.opens ?? entry.parts.some(({ type }) => type === 'item'));

interface Shown {
  seq: number;
  entry: HistoryEntry;
  tokens: number;
}

/** The oldest whole rounds, which a summary can replace. */
export interface Cut {
  messages: Message[];
  from: number;
}

/**
 * What the model has been shown and has said. It only grows, so that each request extends the one before, except by the
 * remedies here, which leave the originals in the store. Read it only between rounds, when every call has its result.
 */
export class History {
  /** The visible entries up to `#loaded`, and their messages. The summary, if any, is the first message. */
  #shown: Shown[] = [];
  #messages: Message[] = [];
  #tokens = 0;
  #loaded: number | undefined;
  readonly #callIds = new Set<string>();
  /** Written since the last read, which would otherwise parse them back from the store. */
  readonly #fresh = new Map<number, HistoryEntry>();

  constructor(
    private readonly agent: string,
    private readonly store: Store,
    readonly record: HistoryRecord,
    private readonly inbox: Inbox,
    private readonly budget: number,
  ) {}

  get messages(): readonly Message[] {
    this.#load();
    return this.#messages;
  }

  get tokens(): number {
    this.#load();
    return this.#tokens;
  }

  /** The items of its last message as the model sees them, without the host's notices, which may quote what was kept back. */
  get lastItems(): Message | undefined {
    this.#load();
    const entry = this.#shown.at(-1)?.entry;
    const parts = entry?.role === 'user' ? entry.parts.filter(({ type }) => type === 'item') : [];
    return parts.length > 0 ? this.#messageOf({ ...entry!, role: 'user', parts }) : undefined;
  }

  /** The model has yet to answer some tool result. */
  get endsWithResults(): boolean {
    return this.#unanswered().some(({ entry }) => entry.role === 'tool' && !entry.masked);
  }

  get summary(): string | undefined {
    return this.record.from > 1 ? this.store.get(keys.summary(this.agent, this.record.from)) : undefined;
  }

  /** Appends an entry, and keeps the next `reserved` places for the results of its calls. */
  append(entry: HistoryEntry, reserved = 0): number {
    const seq = this.record.next;
    this.record.next += 1 + reserved;
    this.put(seq, entry);
    // Now, while its items are still staged and need no parsing.
    if (entry.role === 'user') this.#load();
    return seq;
  }

  put(seq: number, entry: HistoryEntry): void {
    this.store.put(keys.history(this.agent, seq), entry);
    if (this.#loaded !== undefined) this.#fresh.set(seq, entry);
  }

  has(seq: number): boolean {
    return this.#read(seq) !== undefined;
  }

  /** Some models reuse call ids, which providers reject within one request. */
  uniqueCallId(id: string): string {
    let unique = id.replace(/[^\w-]/g, '_') || 'call';
    if (this.#callIds.has(unique)) unique = `call_${this.store.nextId()}`;
    this.#callIds.add(unique);
    return unique;
  }

  /** Puts placeholders in place of what the model has not answered yet. */
  mask(what: 'newest' | 'results'): void {
    this.#rewrite(
      this.#unanswered().filter(({ entry }) => what === 'newest' || entry.role === 'tool'),
      { masked: true },
    );
  }

  /** Hides the newest exchange and all after it. Returns the journal step at which it began. */
  rewind(): number | undefined {
    // Wakes that have all gone unanswered are one exchange: the first of them may be why.
    const unanswered = this.#unanswered().find(({ entry }) => opensExchange(entry));
    const start = unanswered ? this.#shown.indexOf(unanswered) : this.#newestExchange();
    const hidden = this.#shown.slice(start);
    this.#rewrite(hidden, { hidden: true });
    return hidden[0]?.entry.step;
  }

  /** Chooses what to summarise so that about `keepTokens` remain. The newest exchange always does. */
  cut(keepTokens: number): Cut | undefined {
    let end = this.#newestExchange();
    let kept = this.#shown.slice(end).reduce((sum, { tokens }) => sum + tokens, 0);
    while (end > 1 && (kept += this.#shown[end - 1]!.tokens) <= keepTokens) end--;
    while (this.#shown[end]?.entry.role === 'tool') end++;
    const first = this.#messages.length - this.#shown.length;
    const next = this.#shown[end];
    return end > 0 && next ? { messages: this.#messages.slice(first, first + end), from: next.seq } : undefined;
  }

  compact({ from }: Cut, summary: string): void {
    this.store.put(keys.summary(this.agent, from), summary);
    this.record.from = from;
    this.#loaded = undefined;
  }

  #unanswered(): Shown[] {
    this.#load();
    return this.#shown.slice(this.#shown.findLastIndex(({ entry }) => entry.role === 'assistant') + 1);
  }

  /** An exchange begins with a wake, with items, or with a round that has results. */
  #newestExchange(): number {
    this.#load();
    let at = this.#shown.findLastIndex(({ entry }) => entry.role === 'tool' || opensExchange(entry));
    while (this.#shown[at]?.entry.role === 'tool') at--;
    return at < 0 ? Math.max(this.#shown.length - 1, 0) : at;
  }

  #rewrite(entries: Shown[], change: Pick<HistoryEntry, 'masked' | 'hidden'>): void {
    this.#loaded = undefined;
    for (const { seq, entry } of entries) this.put(seq, { ...entry, ...change });
  }

  #read(seq: number): HistoryEntry | undefined {
    return this.#fresh.get(seq) ?? this.store.get(keys.history(this.agent, seq));
  }

  #load(): void {
    if (this.#loaded === undefined) {
      const { summary } = this;
      this.#fresh.clear();
      this.#callIds.clear();
      this.#shown = [];
      this.#messages = [];
      this.#tokens = 0;
      this.#loaded = this.record.from;
      if (summary !== undefined)
        this.#push({ role: 'user', content: [textPart(`[summary] Of what came before:\n${summary}`)] });
    }
    for (; this.#loaded < this.record.next; this.#loaded++) {
      const entry = this.#read(this.#loaded)!;
      if (entry.role === 'tool') this.#callIds.add(entry.callId);
      if (!entry.hidden) this.#shown.push({ seq: this.#loaded, entry, tokens: this.#push(this.#messageOf(entry)) });
    }
    this.#fresh.clear();
  }

  #push(message: Message): number {
    const tokens = messageTokens(message, this.budget);
    this.#messages.push(message);
    this.#tokens += tokens;
    return tokens;
  }

  #messageOf(entry: HistoryEntry): Message {
    if (entry.role === 'assistant') return entry;
    if (entry.role === 'tool') return entry.masked ? { ...entry, content: MASKED_RESULT } : entry;
    const content = entry.parts.flatMap((part) => {
      if (part.type === 'text') return [part];
      const item = this.inbox.get(part.item)!;
      return entry.masked ? maskItem(item) : presentItem(item, part);
    });
    return { role: 'user', content };
  }
}
