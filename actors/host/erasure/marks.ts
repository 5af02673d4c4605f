import { bareLabel } from '../../../machines/rules/targets.ts';
import { described, earlierBy, ERASED, inByLine, literally, placeIn } from '../../../prompt/erased.ts';
import type { Conversation } from '../../../protocol/conversation.ts';
import type { ItemFacts } from '../../../protocol/events.ts';
import { personOf } from '../../../protocol/person.ts';
import type { ErasedPerson } from '../../../store/tables/forgetting.ts';

type Place = Pick<Conversation, 'serverId' | 'channelId'>;

/** `server/id` as a word of its own, and not as the start of a longer id or the end of a fork's name. */
const whole = (name: string) => new RegExp(String.raw`(?<![\w/])${literally(name)}(?![.:@=+/-]?\w)`, 'g');
const inJson = (text: string) => JSON.stringify(text).slice(1, -1);

/**
 * The marks that one person leaves in stored data: their id, their direct channels, and what the host wrote of either.
 * Each is replaced with a stand-in of its own. What was equal stays equal, so a journal still replays.
 */
export class Marks {
  readonly serverId: string;
  readonly person: string;
  readonly standIn: string;
  /** The stand-in of each direct channel. */
  readonly #channels: Map<string, string>;
  readonly #summarised: string[];
  readonly #described: RegExp[] = [];
  readonly #replacements: [RegExp, string][];
  /** A text with none of these has no mark, which is quicker to find out. */
  readonly #hints: string[];
  readonly #jsonHints: string[];
  /** What a model may call their direct channels, in small letters. */
  readonly #targets = new Set<string>();

  constructor({ serverId, id, channels, summarised = [] }: ErasedPerson, serial: string) {
    this.#summarised = summarised;
    this.serverId = serverId;
    this.person = personOf(serverId, id);
    this.standIn = personOf(serverId, `erased-${serial}`);
    this.#channels = new Map(channels.map(({ id }, index) => [id, `erased-${serial}-${index}`]));
    this.#hints = [this.person, inByLine(this.person)];
    this.#replacements = [
      [earlierBy(this.person), `[earlier] ${ERASED}`],
      [whole(this.person), this.standIn],
    ];
    for (const { id, label } of channels) {
      const [standIn, full, pattern] = [this.#channels.get(id)!, `${serverId}/${id}`, described(serverId, id, label)];
      this.#described.push(pattern);
      this.#replacements.push(
        [pattern, `#${ERASED} ${placeIn(serverId, standIn)}`],
        [whole(full), `${serverId}/${standIn}`],
      );
      this.#hints.push(placeIn(serverId, id), full);
      const bare = label === undefined ? [] : [bareLabel(label), bareLabel(label).replace(/^dm:\s*@?/, '@')];
      for (const target of [id, full, ...bare]) if (target !== '') this.#targets.add(target.toLowerCase());
    }
    this.#jsonHints = [...this.#hints.map(inJson), ...channels.map(({ id }) => `"channelId":${JSON.stringify(id)}`)];
  }

  isDirect(place: Place | null | undefined): boolean {
    return place?.serverId === this.serverId && this.#channels.has(place.channelId);
  }

  /** They wrote it, it came in one of their direct channels, or it is a note for them alone or a summary of them. */
  owns({ person, people, conversation, note, addressed }: Omit<ItemFacts, 'item' | 'gate'>): boolean {
    if (person === this.person || this.isOnlyFor(people) || this.isDirect(conversation)) return true;
    const isSummary = note === true && !addressed && conversation?.serverId === this.serverId;
    return isSummary && this.#summarised.includes(conversation.channelId);
  }

  /** Whether some work is for them alone. */
  isOnlyFor(people: string[] = [], places: { conversation: Conversation }[] | null = []): boolean {
    if (people.length > 0) return people.every((person) => person === this.person);
    return Boolean(places?.length) && places!.every(({ conversation }) => this.isDirect(conversation));
  }

  /** Whether a text of the host's names one of their direct channels. */
  describesDirect(text: string): boolean {
    return this.#described.some((pattern) => text.search(pattern) >= 0);
  }

  /** Whether a model means one of their direct channels by this argument, or by the start of this envelope. */
  isTarget(written: string, isEnvelope = false): boolean {
    const text = written
      .trim()
      .toLowerCase()
      .replace(/^["'#]+/, '');
    const end = isEnvelope ? /^($|[\s~"'])/ : /^($|~)/;
    return [...this.#targets].some((target) => text.startsWith(target) && end.test(text.slice(target.length)));
  }

  /** A copy without the marks, or the value itself if it has none. */
  without<Value>(value: Value): Value {
    const json = JSON.stringify(value);
    return this.#jsonHints.some((hint) => json.includes(hint)) ? (this.#replace(value) as Value) : value;
  }

  #replace(value: unknown): unknown {
    if (typeof value === 'string') {
      if (!this.#hints.some((hint) => value.includes(hint))) return value;
      return this.#replacements.reduce((text, [pattern, standIn]) => text.replace(pattern, () => standIn), value);
    }
    if (typeof value !== 'object' || value === null) return value;
    const fields = value as Record<string, unknown>;
    const changes: Record<string, unknown> = {};
    for (const key in fields) {
      const replaced = this.#replace(fields[key]);
      if (replaced !== fields[key]) changes[key] = replaced;
    }
    if (this.isDirect(value as Place)) {
      changes.channelId = this.#channels.get((value as Place).channelId);
      if ('label' in value) changes.label = ERASED;
    }
    if (Object.keys(changes).length === 0) return value;
    return Array.isArray(value) ? Object.assign([...(value as unknown[])], changes) : { ...value, ...changes };
  }
}
