import { ERASED, filesIn, isRouting, quotesAgent } from '../../../prompt/erased.ts';
import { textPart } from '../../../protocol/messages.ts';
import { hasId } from '../../../protocol/person.ts';
import type { HistoryEntry, Item } from '../../../protocol/records.ts';
import type { Marks } from './marks.ts';

type Entry<Role> = Extract<HistoryEntry, { role: Role }>;

const stringsIn = (value: unknown): string[] =>
  typeof value === 'string'
    ? [value]
    : typeof value === 'object' && value
      ? Object.values(value).flatMap(stringsIn)
      : [];

/**
 * Reads one agent's items and then its history, oldest first, and works out what must change for a person to be gone
 * from them. No entry and no call is removed, so every call keeps its result and the roles keep their order.
 *
 * A turn is private from the point where it reads one of their direct channels, is routed to one or addresses one.
 * All that the agent writes and all that its tools return in a private turn is erased.
 */
export class HistoryErasure {
  /** The new versions, by number. */
  readonly items = new Map<number, Item>();
  readonly entries = new Map<number, HistoryEntry>();
  /** Notes that were also for someone else. They lose only the person's id. */
  readonly sharedNotes = new Map<number, Item>();
  /** The ids of rows to delete. */
  readonly media: string[] = [];
  readonly files: string[] = [];
  /** The agent's texts that have been erased, by which their drafts are known. */
  readonly texts: string[] = [];
  /** The first entry that holds anything of them. */
  first = Infinity;

  readonly #messages = new Set<string>();
  readonly #directItems = new Set<number>();
  /** The journal's steps of the private turns that have ended, and the first step of one that has not. */
  readonly #privateSteps = new Set<number>();
  #privateSince = Infinity;
  /** The entries written after a direct channel was read. An undo or a checkout can go on from any of them. */
  readonly #afterDirect = new Set<number>();
  /** What was sent to them. The notice of an undo quotes it. */
  readonly #sends = new Set<string>();
  #hasReadDirect = false;
  #isRoutedToDirect = false;

  constructor(private readonly marks: Marks) {}

  isPrivateStep(seq: number): boolean {
    return seq >= this.#privateSince || this.#privateSteps.has(seq);
  }

  readItem(number: number, item: Item): void {
    const { marks } = this;
    const { source, facts, content } = item;
    const message = JSON.stringify([source.serverId, source.conversation?.channelId, source.messageId]);
    // An edit may name no author.
    const isEdit = !hasId(facts.person) && this.#messages.has(message);
    if (!marks.owns(facts) && !isEdit) {
      if (facts.people?.includes(marks.person)) this.sharedNotes.set(number, marks.without(item));
      return;
    }
    if (source.messageId !== null) this.#messages.add(message);
    if (marks.isDirect(facts.conversation)) this.#directItems.add(number);
    for (const block of content) if ('media' in block) this.media.push(block.media);
    this.items.set(
      number,
      marks.without({
        // No later edit has this event id, so none takes the item for an unread one of its own.
        source: { ...source, eventId: ERASED, replyTo: null, bodyDigest: '', storedDigest: '' },
        author: null,
        tags: [],
        content: [textPart(ERASED)],
        facts: { ...facts, person: undefined },
      }),
    );
  }

  readEntry(number: number, entry: HistoryEntry): void {
    const wasPrivate = this.#isPrivate;
    this.#hasReadDirect ||= this.#afterDirect.has(entry.parent);
    const next = this.#erase(entry, this.#isPrivate);
    if (this.#hasReadDirect) this.#afterDirect.add(number);
    if (this.#isPrivate && !wasPrivate) this.#privateSince = entry.step;
    if (wasPrivate && !this.#isPrivate) {
      for (let seq = this.#privateSince; seq < entry.step; seq++) this.#privateSteps.add(seq);
      this.#privateSince = Infinity;
    }
    const isChanged = next !== entry && JSON.stringify(next) !== JSON.stringify(entry);
    if (isChanged) this.entries.set(number, next);
    if (isChanged && entry.role === 'tool' && !this.#isPrivate) this.#privateSteps.add(entry.step);
    const showsTheirs =
      entry.role === 'user' && entry.parts.some((part) => part.type === 'item' && this.items.has(part.item));
    if (isChanged || showsTheirs) this.first = Math.min(this.first, number);
  }

  /** Whether a notice may quote what the agent wrote to them. By default it is one that comes after the last entry. */
  isPrivateNotice(text: string, followsPrivate = this.#isPrivate): boolean {
    if (!quotesAgent(text)) return false;
    return followsPrivate || this.marks.describesDirect(text) || [...this.#sends].some((what) => text.includes(what));
  }

  get #isPrivate(): boolean {
    return this.#hasReadDirect || this.#isRoutedToDirect;
  }

  #erase(entry: HistoryEntry, wasPrivate: boolean): HistoryEntry {
    if (entry.role === 'user') return this.#input(entry, wasPrivate);
    if (entry.role === 'assistant') return this.#round(entry);
    if (entry.role === 'tool') return this.#result(entry);
    const isPrivate = entry.what !== undefined && (wasPrivate || this.marks.describesDirect(entry.what));
    if (isPrivate && entry.what !== ERASED) this.#sends.add(entry.what!);
    return isPrivate ? { ...entry, what: ERASED } : this.marks.without(entry);
  }

  #input(entry: Entry<'user'>, wasPrivate: boolean): HistoryEntry {
    const shown = entry.parts.filter((part) => part.type === 'item');
    if (shown.some(({ item }) => this.#directItems.has(item))) this.#hasReadDirect = true;
    // A turn with nothing new to read may be carrying on the last one.
    else if (shown.length > 0 && entry.opens) this.#hasReadDirect = false;
    const parts = entry.parts.map((part) => {
      if (part.type === 'item') return part;
      if (isRouting(part.text)) this.#isRoutedToDirect = this.marks.describesDirect(part.text);
      return this.isPrivateNotice(part.text, wasPrivate) ? textPart(ERASED) : this.marks.without(part);
    });
    return { ...entry, parts };
  }

  #round(entry: Entry<'assistant'>): HistoryEntry {
    const { marks } = this;
    this.#hasReadDirect ||= entry.content.some((part) =>
      part.type === 'call'
        ? stringsIn(part.input).some((text) => marks.isTarget(text))
        : part.type === 'text' &&
          [...part.text.matchAll(/^\s*>>>?(.*)/gm)].some(([, line]) => marks.isTarget(line!, true)),
    );
    const content = entry.content.flatMap((part): Entry<'assistant'>['content'] => {
      const unmarked = marks.without(part);
      if (!this.#isPrivate && unmarked === part) return [part];
      // Reasoning is signed, so it cannot be changed, and a provider's own data may hold a copy of any part.
      if (part.type === 'reasoning') return [];
      if (!this.#isPrivate) return [{ ...unmarked, provider: undefined }];
      this.texts.push(...stringsIn(part.type === 'text' ? part.text : part.input));
      return [part.type === 'text' ? textPart(ERASED) : { type: 'call', id: part.id, name: part.name, input: {} }];
    });
    return { ...entry, content: content.length > 0 || entry.content.length === 0 ? content : [textPart(ERASED)] };
  }

  #result(entry: Entry<'tool'>): HistoryEntry {
    const texts = entry.content.flatMap((part) => (part.type === 'text' ? part.text : []));
    const listsTheirDraft = entry.name === 'drafts' && texts.some((text) => this.marks.describesDirect(text));
    if (!this.#isPrivate && !listsTheirDraft) return this.marks.without(entry);
    this.files.push(...texts.flatMap(filesIn));
    for (const part of entry.content) if ('media' in part) this.media.push(part.media);
    return { ...entry, content: [textPart(ERASED)] };
  }
}
