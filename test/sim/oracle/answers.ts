import type { Message, Observation } from '../observations.ts';
import { channelOf, messageTags, type Place } from '../script.ts';
import type { Fail } from './check.ts';

/** Requests for one message to a provider that is well: a turn, its follow-up, two bounce wakes and their summaries. */
export const MAX_REQUESTS = 8;
/** And for each minute of an outage. A 429 is tried again every 45 to 60 seconds, and anything else less often. */
const REQUESTS_A_MINUTE = 2;
/** And at the start of one, while the delays are still short. */
const EARLY_RETRIES = 8;
/** A rejected turn tries every remedy, so it makes this many times as many. */
const REMEDIES = 4;
/**
 * At first that is too few. Such a turn has five streams of up to four requests, and three summaries of several parts. It
 * is tried again within two minutes, and so is a silent tick that came before it.
 */
const EARLY_REJECTIONS = 3 * 32;

/** A person's addressed message that has woken an agent. */
interface Ask {
  message: Message;
  isWithdrawn: boolean;
  /** A request has held it. */
  shown?: boolean;
  /** A turn has taken it, though that may end before any request leaves. */
  taken?: boolean;
  /** Turns that have ended since it was taken. */
  turns: number;
  /** One of them ended in a way that another would not mend. */
  hopeless?: boolean;
  /** It was given up, and a later message has opened a new question there, so no turn is for it any more. */
  isReplaced?: boolean;
  /** A post was decided on while it waited. */
  hasPost?: boolean;
  end?: 'answered' | 'declined' | 'given up';
}

/** Who is owed an answer by one agent. It is worked out from messages, requests and posts, and not from the host's questions. */
export class Answers {
  readonly #asks: Ask[] = [];
  /** How many more requests it may make before something new happens to it. */
  #allowance = MAX_REQUESTS;
  #failedAt: number | undefined;
  /** How the last request of an outage ended. An outage that turns into rejections earns the remedies too. */
  #failedWith: string | undefined;
  /** By place: how often a wait has ended there, and how many apologies of each kind it has had. */
  readonly #tallies = new Map<Place, { ended: number; delayed: number; failed: number }>();
  #nudges = 0;
  readonly #givenUpIn = new Set<Place>();

  constructor(
    private readonly agent: string,
    private readonly fail: Fail,
  ) {}

  /** `isWithdrawn`: a later version will take its place before it is read. */
  asked(message: Message, isWithdrawn: boolean): void {
    this.#asks.push({ message, isWithdrawn, turns: 0 });
  }

  /** A message has come, or the operator has asked for a turn. */
  stirred(byNudge = false): void {
    this.#allowance = MAX_REQUESTS;
    this.#failedAt = undefined;
    this.#nudges += Number(byNudge);
  }

  /** A stop or a crash has cut off a request, perhaps, and a turn that met an outage begins its tries anew. */
  restored(): void {
    this.#failedAt = undefined;
    this.#allowance++;
  }

  taken(): void {
    for (const ask of this.#asks) ask.taken = !ask.isWithdrawn;
  }

  /** What a rewind hides before any request has held it, the model hears of by a notice. */
  rewound(): void {
    for (const ask of this.#asks) ask.shown ||= ask.taken;
  }

  requested({ text, at, cause, ending }: Observation & { type: 'request' }): void {
    const tags = messageTags(text);
    for (const ask of this.#asks) ask.shown ||= tags.includes(ask.message.tag);
    // What the script dictates is finite, and each such reply may earn one more request.
    if (cause === 'script') return void this.#allowance++;
    if (cause === 'outage') {
      const [early, factor] = ending === 'rejected' ? [EARLY_REJECTIONS, REMEDIES] : [EARLY_RETRIES, 1];
      if (ending === 'rejected' && this.#failedWith !== ending) this.#failedAt = undefined;
      this.#failedWith = ending;
      this.#allowance +=
        this.#failedAt === undefined ? early : ((at - this.#failedAt) / 60_000) * REQUESTS_A_MINUTE * factor;
      this.#failedAt = at;
    }
    if (--this.#allowance >= 0) return;
    this.fail(8, `${this.agent} made too many requests for ${tags.at(-1)}`);
    this.#allowance = Infinity;
  }

  /**
   * A post has been decided on. What it returns is to be called if that is delivered or in doubt. One from outside a turn
   * can race the request that holds a message, and the host cannot know whether that request has left.
   */
  posting(place: Place, isOutsideTurn = false): () => void {
    const asks = this.#asks.filter(
      ({ message, shown, taken }) => message.place === place && (shown || (isOutsideTurn && taken)),
    );
    for (const ask of asks) ask.hasPost ||= !ask.end;
    return () => this.#end(asks, 'answered');
  }

  /**
   * A server's own tool may have sent. The host cannot read a thread from its arguments, so any in the channel counts, and
   * so does the whole server if the channel `mayBeUnknown`.
   */
  sent(channel: Place, mayBeUnknown: boolean): void {
    const [server] = channel.split('/');
    const reaches = ({ message: { kind, via, place } }: Ask) =>
      kind === 'stranger' || mayBeUnknown ? via === server : channelOf(place) === channel;
    this.#end(this.#shown.filter(reaches), 'answered');
  }

  retracted(key: string): void {
    this.#end(
      this.#asks.filter(({ message }) => message.key === key),
      'declined',
    );
  }

  turnEnded(how: 'chose silence' | 'aborted' | 'hopeless' | 'otherwise'): void {
    const taken = this.#asks.filter((ask) => ask.taken);
    for (const ask of taken) Object.assign(ask, { turns: ask.turns + 1, hopeless: ask.hopeless || how === 'hopeless' });
    if (how === 'aborted') this.#end(taken, 'declined');
    if (how === 'chose silence') this.#end(this.#shown, 'declined');
  }

  /** The state of the host's question. It decides only whom a later turn is for. */
  questionIs(place: Place, state: string): void {
    if (this.#givenUpIn.delete(place) && state === 'unread')
      for (const ask of this.#shown) ask.isReplaced ||= ask.message.place === place;
    if (state === 'givenUp') this.#givenUpIn.add(place);
  }

  /** Those who wait in this place, or would again after a nudge. */
  peopleIn(place: Place): string[] {
    const waits = ({ message, taken, end, isReplaced }: Ask) =>
      taken && !isReplaced && message.place === place && (end ?? 'given up') === 'given up';
    const waiting = this.#asks.filter(waits);
    // Silence in a later turn does not close a question whose answer is still on its way, and may yet fail.
    const owed = this.#asks.filter(
      ({ message, end, hasPost }) => message.place === place && end === 'declined' && hasPost,
    );
    const asks = waiting.length > 0 ? waiting : owed.filter(({ turns }) => turns === owed.at(-1).turns);
    return asks.map(({ message }) => message.person);
  }

  /** The host has tried to post an apology, whether or not it could reach the server. */
  apologised(place: Place, line: 'delayed' | 'failed'): void {
    const asks = this.#asks.filter(({ message }) => message.place === place);
    if (asks.length === 0) return this.fail(8, `${this.agent} apologised in ${place}, where no person has asked`);
    const tally = this.#tallyOf(place);
    // A nudge takes up again what was given up, and so may be given up again.
    const ended = tally.ended + asks.filter(({ isWithdrawn }) => isWithdrawn).length;
    const questions = Math.min(asks.length, ended + 1) + (line === 'failed' ? this.#nudges : 0);
    if (++tally[line] > questions) this.fail(8, `${this.agent} repeated the apology "${line}" in ${place}`);
    if (line === 'failed') this.givenUp(place);
  }

  /** This excuses only what has had its second turn, or would gain nothing by one. */
  givenUp(place: Place): void {
    const isTried = ({ message, turns, hopeless }: Ask) => message.place === place && (turns > 1 || hopeless);
    this.#end(this.#asks.filter(isTried), 'given up');
  }

  atRest(): void {
    for (const { message, end, isWithdrawn } of this.#asks)
      if (!end && !isWithdrawn) this.fail(8, `${message.tag} in ${message.place} still waits for ${this.agent}`);
  }

  get #shown(): Ask[] {
    return this.#asks.filter(({ shown }) => shown);
  }

  #end(asks: Ask[], end: Ask['end']): void {
    const open = asks.filter((ask) => !ask.end || (ask.end === 'given up' && end !== 'given up'));
    // Apologies can queue behind a slow one, so messages that different turns took are different questions.
    const waits = new Map(
      open.map(({ message: { place }, turns }) => [`${place} ${end === 'given up' && turns}`, place]),
    );
    for (const place of waits.values()) this.#tallyOf(place).ended++;
    for (const ask of open) ask.end = end;
  }

  #tallyOf(place: Place) {
    if (!this.#tallies.has(place)) this.#tallies.set(place, { ended: 0, delayed: 0, failed: 0 });
    return this.#tallies.get(place);
  }
}
