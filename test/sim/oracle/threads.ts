import type { Step } from '../../../index.ts';
import type { Message, Publish } from '../observations.ts';
import { channelOf, join, split, wordTags, type Place } from '../script.ts';

/** How many messages before a thread's parent may be shown with it. */
export const LEAD_UP = 5;

const isSpeech = ({ kind }: Message) => kind === 'mention' || kind === 'chatter';

/** What was said at the top level of each channel, and who has taken part in each thread. */
export class Threads {
  /** Messages and posts at the top level, in the order in which they set out. `tags` are those of every version. */
  readonly #top: { id: string; place: Place; tags: string[]; isPost: boolean }[] = [];
  /** By message id: its turn in the journal, and how many had set out by then. A slow receipt lets others pass a post. */
  readonly #recorded = new Map<string, { order: number; begun: number }>();
  /** By `family place`: the authors that it has heard there. */
  readonly #heard = new Map<string, Set<string>>();
  /** By thread: the authors who have written there, heard or not. */
  readonly #wrote = new Map<Place, Set<string>>();
  /** `family place`, for each thread in which the family has posted, or may have. */
  readonly #posted = new Set<string>();
  /** The same, for threads that hang from a post of the family. Whether each had its receipt before anyone replied. */
  readonly #underOwn = new Map<string, boolean>();

  sent(message: Message): void {
    const { place, key: id, tag, kind, person } = message;
    if (place?.includes('~')) return void (isSpeech(message) && add(this.#wrote, place, person));
    if (isSpeech(message)) this.#top.push({ id, place, tags: [tag], isPost: false });
    if (kind === 'edit') this.#top.find((entry) => entry.id === id)?.tags.push(tag);
  }

  published({ messageId: id, place, text, posted }: Publish): void {
    if (posted && !place.includes('~')) this.#top.push({ id, place, tags: wordTags(text), isPost: true });
  }

  follow({ event, effects }: Step, family: string): void {
    for (const { messageId } of [event, ...(event.items ?? [])])
      if (!this.#recorded.has(messageId))
        this.#recorded.set(messageId, { order: this.#recorded.size, begun: this.#top.length });
    for (const { type, job, outcome = 'delivered', messageId } of effects) {
      // An apology is the host's line, so the agent has taken no part by it.
      if ((type !== 'settled' && type !== 'part-posted') || outcome === 'failed' || job.source === 'apology') continue;
      const place = join(job.place);
      const thread = `${place}~${messageId}`;
      if (place.includes('~')) this.#posted.add(`${family} ${place}`);
      else if (outcome === 'delivered') this.#underOwn.set(`${family} ${thread}`, !this.#wrote.has(thread));
    }
  }

  /** Whether a message with no mention addresses the family, now that it is admitted. `claimed` settles what is a race. */
  addresses(message: Message, family: string, claimed: boolean): boolean {
    const { place, person } = message;
    if (!isSpeech(message) || !place.includes('~')) return false;
    const key = `${family} ${place}`;
    if (add(this.#heard, key, person).size > 1) return false;
    if (!this.#posted.has(key) && !this.#underOwn.has(key)) return false;
    const isSure = (this.#posted.has(key) || this.#underOwn.get(key)) && this.#wrote.get(place).size === 1;
    return isSure || claimed;
  }

  /** The tags of a thread's parent, and of what may count as the last few messages before it. */
  background(thread: Place): string[] {
    const { threadId } = split(thread);
    const isHere = ({ place }) => place === channelOf(thread);
    // A parent that was retracted in the batch that brought it is in no journal.
    const { order = Infinity, begun = Infinity } = this.#recorded.get(threadId) ?? {};
    const entries = this.#top.slice(0, begun).filter(isHere);
    const parent = entries.findIndex(({ id }) => id === threadId);
    if (parent < 0) return [];
    // A server's messages arrive in order, but a post may land anywhere among them.
    const end = entries[parent].isPost ? entries.length : parent;
    const isSurelyBefore = ({ id, isPost }) => !isPost && this.#recorded.get(id)?.order < order;
    const isNear = ({ isPost }, at: number) =>
      isPost || at === parent || (at < end && entries.slice(at + 1, end).filter(isSurelyBefore).length < LEAD_UP);
    return entries.filter(isNear).flatMap(({ tags }) => tags);
  }
}

function add(sets: Map<string, Set<string>>, key: string, value: string): Set<string> {
  return sets.set(key, (sets.get(key) ?? new Set<string>()).add(value)).get(key);
}
