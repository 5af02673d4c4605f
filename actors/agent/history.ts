import { ITEMS_SHARE, messageTokens } from '../../prompt/budget.ts';
import { MASKED_RESULT, summaryNotice, VERBATIM } from '../../prompt/notices.ts';
import { maskItem, presentItem } from '../../prompt/present.ts';
import { imageTypeOf } from '../../protocol/image-type.ts';
import {
  textPart,
  type AssistantPart,
  type FilePart,
  type ImagePart,
  type Message,
  type ToolOutput,
} from '../../protocol/messages.ts';
import type { AgentRecord, HistoryContent, HistoryEntry, Item, ItemPart, MediaRef } from '../../protocol/records.ts';
import type { Store } from '../../store/store.ts';
import { history } from '../../store/tables/history.ts';
import { media, takeMedia } from '../../store/tables/media.ts';
import { summaries } from '../../store/tables/summaries.ts';

type Visible = Exclude<HistoryEntry, { role: 'send' }>;
type Input = Extract<HistoryEntry, { role: 'user' | 'tool' }>;

const opensExchange = (entry: Visible) =>
  entry.role === 'user' && (entry.opens ?? entry.parts.some(({ type }) => type === 'item'));

const itemsIn = (entry: HistoryEntry): ItemPart[] =>
  entry.role === 'user' ? entry.parts.filter((part) => part.type === 'item') : [];

const isMasked = (entry: Visible) => entry.role !== 'assistant' && Boolean(entry.masked);

interface Shown {
  id: number;
  entry: Visible;
  tokens: number;
}

/** The oldest whole rounds, which a summary can replace. `from` is the first entry after them. */
export interface OldRounds {
  messages: Message[];
  from: number;
}

/**
 * What the model has been shown and has said: a chain of entries that never change. It only grows, so that each request
 * extends the one before. A remedy moves the head to another branch. Read it only when every call has its result.
 */
export class History {
  /** The visible entries up to `#loadedHead`, and their messages. The summary, if any, is the first message. */
  #shown: Shown[] = [];
  #messages: Message[] = [];
  #tokens = 0;
  #loadedHead: number | undefined;
  readonly #callIds = new Set<string>();
  /** Written since the last read, which would otherwise parse them back from the store. */
  readonly #fresh = new Map<number, HistoryEntry>();
  /** The items that have left unseen since the agent was loaded: rewound, or summarised as placeholders. */
  readonly #lost = new Set<number>();

  constructor(
    private readonly agent: string,
    private readonly store: Pick<Store, 'need' | 'put'>,
    public record: AgentRecord['history'],
    private readonly itemOf: (item: number) => Item,
    private readonly budget: () => number,
  ) {}

  get messages(): readonly Message[] {
    this.#load();
    return this.#messages;
  }

  get tokens(): number {
    this.#load();
    return this.#tokens;
  }

  /** Some items of its last message as the model sees them, without the host's notices, which may quote what was kept back. */
  lastItems(picks: (item: Item) => boolean): Message | undefined {
    this.#load();
    const entry = this.#shown.at(-1)?.entry;
    const parts = entry ? itemsIn(entry).filter(({ item }) => picks(this.itemOf(item))) : [];
    return parts.length > 0 ? this.#messageOf({ ...entry!, role: 'user', parts }) : undefined;
  }

  /** The model has yet to answer some tool result. */
  get endsWithResults(): boolean {
    return this.#unanswered().some(({ entry }) => entry.role === 'tool' && !entry.masked);
  }

  get hasPast(): boolean {
    return this.#unanswered().length < this.#messages.length;
  }

  get summary(): string | undefined {
    return this.record.from > 1 ? this.store.need(summaries.key(this.agent, this.record.from)) : undefined;
  }

  /** Whether a rewind or a placeholder kept this item out of the last request. */
  hides(item: number): boolean {
    const shown = this.#shown.findLast(({ entry }) => itemsIn(entry).some((part) => part.item === item));
    return shown ? isMasked(shown.entry) : this.#lost.has(item);
  }

  hasCall(providerId: string): boolean {
    this.#load();
    return this.#callIds.has(providerId);
  }

  /** `reserved` numbers are kept after it, for entries that `putResult` will write. */
  append(content: HistoryContent, step: number, reserved = 0): void {
    const { head: parent, next: id } = this.record;
    this.record = { ...this.record, head: id + reserved, next: id + reserved + 1 };
    this.#put(id, { step, parent, ...content });
    // Loaded at once, while its items are still staged and need not be parsed from the store.
    if (content.role === 'user') this.#load();
  }

  appendRound(content: AssistantPart[], step: number): void {
    if (this.record.beforeTrial) this.record = { ...this.record, beforeTrial: undefined };
    this.append({ role: 'assistant', content }, step, content.filter(({ type }) => type === 'call').length);
  }

  putResult(id: number, call: { id: string; name: string }, { content, isError }: ToolOutput, step: number): void {
    const stored = takeMedia(content, `entry${id}`, (name, data) => this.store.put(media.key(this.agent, name), data));
    this.#put(id, { step, parent: id - 1, role: 'tool', callId: call.id, name: call.name, content: stored, isError });
  }

  /** Notes that something may have been posted, or with no `what`, that it is known not to have been. */
  noteSend(send: string, what: string | undefined, step: number): void {
    this.append({ role: 'send', send, what }, step);
  }

  /** Puts placeholders in place of what the model has not answered yet. */
  mask(what: 'newest' | 'results'): void {
    this.#rewriteUnanswered((entry) => {
      if (what === 'newest') return entry.masked ? entry : { ...entry, masked: 'on-trial' };
      return entry.role === 'tool' ? { ...entry, content: [], masked: true } : entry;
    });
  }

  undoRemedies(): void {
    const { beforeTrial, ...record } = this.record;
    if (beforeTrial) this.record = { ...record, verbatim: undefined, ...beforeTrial };
    this.#loadedHead = undefined;
    this.#rewriteUnanswered((entry) => (entry.masked === 'on-trial' ? { ...entry, masked: undefined } : entry));
  }

  /** Takes back the newest exchange and all after it. Returns what had been sent since it began, if that is known. */
  rewind(): string[] | undefined {
    // Several unanswered wakes count as one exchange, since the first of them may be what is refused.
    const start = this.#unanswered().find(({ entry }) => opensExchange(entry)) ?? this.#shown[this.#newestExchange()];
    const sent = new Map<string, string | undefined>();
    for (const entry of start ? this.#moveHeadBefore(start.id) : []) {
      for (const { item } of itemsIn(entry)) this.#lost.add(item);
      if (entry.role !== 'send') continue;
      sent.set(entry.send, entry.what);
      // Copied to the new branch, so that a further rewind reports it too.
      this.noteSend(entry.send, entry.what, entry.step);
    }
    const isKnown = !start || start.id >= (this.record.sendsFrom ?? 0);
    return isKnown ? [...sent.values()].filter((what) => what !== undefined) : undefined;
  }

  /** Moves to another branch. It skips a number, since a summary of the whole of the old one may be stored under that. */
  moveTo({ head, from, verbatim }: Pick<AgentRecord['history'], 'head' | 'from' | 'verbatim'>, turn: number): void {
    const { next, sendsFrom } = this.record;
    this.record = { head, from, verbatim, next: next + 1, sendsFrom, turn };
    this.#loadedHead = undefined;
  }

  /** Chooses what to summarise so that about `keepTokens` remain. The newest exchange always does. */
  oldRounds(keepTokens: number): OldRounds | undefined {
    let end = this.#newestExchange();
    let kept = this.#shown.slice(end).reduce((sum, { tokens }) => sum + tokens, 0);
    while (end > 1 && (kept += this.#shown[end - 1]!.tokens) <= keepTokens) end--;
    while (this.#shown[end]?.entry.role === 'tool') end++;
    const first = this.#messages.length - this.#shown.length;
    const next = this.#shown[end];
    return end > 0 && next ? { messages: this.#messages.slice(first, first + end), from: next.id } : undefined;
  }

  allRounds(): OldRounds {
    this.#load();
    return { messages: this.#messages.slice(this.#messages.length - this.#shown.length), from: this.record.next };
  }

  compact(from: number, summary: string, onTrial = false): void {
    const { record } = this;
    const beforeTrial = record.beforeTrial ?? (onTrial ? { from: record.from, verbatim: record.verbatim } : undefined);
    this.store.put(summaries.key(this.agent, from), summary);
    this.record = { ...record, from, verbatim: this.#answering(from), beforeTrial };
    for (const { entry } of this.#shown)
      if (isMasked(entry)) for (const { item } of itemsIn(entry)) this.#lost.add(item);
    this.#loadedHead = undefined;
  }

  /** The waking messages of the newest turn that had any, as far as they are before `from` and fit their share. */
  #answering(from: number): ItemPart[] | undefined {
    this.#load();
    const asked = ({ entry }: Shown) =>
      itemsIn(entry).filter(({ item }) => this.itemOf(item).facts.gate.behavior !== 'store');
    const start = this.#shown.findLastIndex(
      (shown) => shown.entry.role === 'user' && shown.entry.opens && asked(shown).length > 0,
    );
    const summarised = this.#shown.slice(Math.max(start, 0)).filter(({ id, entry }) => id < from && !isMasked(entry));
    let room = this.budget() * ITEMS_SHARE;
    const parts = [...(start < 0 ? (this.record.verbatim ?? []) : []), ...summarised.flatMap(asked)].filter(
      (part, index) =>
        (room -= messageTokens({ role: 'user', content: this.#present(part) }, this.budget())) > 0 || index === 0,
    );
    return parts.length > 0 ? parts : undefined;
  }

  #present(part: ItemPart) {
    return presentItem(this.itemOf(part.item), part, this.#image);
  }

  /** Moves to a branch that has the changed entries, if any is. */
  #rewriteUnanswered(change: (entry: Input) => Input): void {
    const changed = (entry: HistoryEntry) => (entry.role === 'user' || entry.role === 'tool' ? change(entry) : entry);
    const first = this.#unanswered().find(({ entry }) => changed(entry) !== entry);
    for (const entry of first ? this.#moveHeadBefore(first.id) : []) {
      const { parent, step, ...content } = changed(entry);
      this.append(content, step);
    }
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

  /** Returns the entries that it has left on the old branch. */
  #moveHeadBefore(id: number): HistoryEntry[] {
    const left = this.#chainFrom(id).map(([, entry]) => entry);
    this.record = { ...this.record, head: left[0]!.parent };
    this.#loadedHead = undefined;
    return left;
  }

  /** The head and its ancestors whose number is at least `first`, oldest first. A parent's number is always lower. */
  #chainFrom(first: number): [id: number, entry: HistoryEntry][] {
    const chain: [number, HistoryEntry][] = [];
    for (let id = this.record.head; id >= first; id = chain.at(-1)![1].parent)
      chain.push([id, this.#fresh.get(id) ?? this.store.need(history.key(this.agent, id))]);
    return chain.reverse();
  }

  #put(id: number, entry: HistoryEntry): void {
    this.store.put(history.key(this.agent, id), entry);
    if (this.#loadedHead !== undefined) this.#fresh.set(id, entry);
  }

  #load(): void {
    const { head, from } = this.record;
    if (this.#loadedHead === head) return;
    if (this.#loadedHead === undefined) {
      const { summary } = this;
      this.#callIds.clear();
      [this.#shown, this.#messages, this.#tokens] = [[], [], 0];
      const { verbatim } = this.record;
      const kept = verbatim ? [textPart(VERBATIM), ...verbatim.flatMap((part) => this.#present(part))] : [];
      if (summary !== undefined) this.#push({ role: 'user', content: [textPart(summaryNotice(summary)), ...kept] });
    }
    for (const [id, entry] of this.#chainFrom(Math.max(from, (this.#loadedHead ?? 0) + 1))) {
      if (entry.role === 'tool') this.#callIds.add(entry.callId);
      if (entry.role !== 'send') this.#shown.push({ id, entry, tokens: this.#push(this.#messageOf(entry)) });
    }
    this.#loadedHead = head;
    this.#fresh.clear();
  }

  #push(message: Message): number {
    const tokens = messageTokens(message, this.budget());
    this.#messages.push(message);
    this.#tokens += tokens;
    return tokens;
  }

  #messageOf(entry: Visible): Message {
    if (entry.role === 'assistant') return entry;
    if (entry.role === 'tool') {
      const parts = entry.masked ? [textPart(MASKED_RESULT)] : entry.content;
      return { ...entry, content: parts.map((part) => (part.type === 'text' ? part : this.#image(part))) };
    }
    const content = entry.parts.flatMap((part) => {
      if (part.type === 'text') return [part];
      return entry.masked ? maskItem(this.itemOf(part.item)) : this.#present(part);
    });
    return { role: 'user', content };
  }

  readonly #image = ({ type, mimeType, name, media: id }: MediaRef): ImagePart | FilePart => {
    const data = this.store.need(media.key(this.agent, id));
    if (type === 'file') return { type, mimeType, name, data };
    return { type: 'image', mimeType: imageTypeOf({ mimeType, data }), data };
  };
}
