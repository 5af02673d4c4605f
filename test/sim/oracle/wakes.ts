import type { Message } from '../observations.ts';
import type { Place } from '../script.ts';
import type { Reach } from './reach.ts';
import type { Answering } from './turn.ts';

const ADDRESSED = ['mention', 'dm', 'reaction', 'stranger', 'surface', 'run'];
const CONVERSATIONAL = ['mention', 'dm', 'chatter', 'stranger', 'surface', 'run'];
const CARRY_ON_THE_LAST = ['bounce', 'again', 'unstick', 'self-wake'];

/** The people whose messages these are, if they woke the agent or address it. */
export const peopleOf = (messages): string[] =>
  messages.flatMap(({ person, wakes, addressed }) => (person && (wakes || addressed) ? person : []));

/** A turn that has ended, as its continuations inherit it. */
type Ended = Answering & { people: string[] };

/** What has woken one agent, and so which conversations and people its next turn answers. */
export class Wakes {
  unread = [];
  #fallback: Place | undefined;
  #last: Ended = { places: [], people: [] };
  /** What failed turns have passed on. That of a silent one has no places. */
  #failed: (Ended & { silent: boolean })[] = [];
  readonly #scripts = new Map<string, { answering?: Ended; woke?: boolean }>();
  #stranded: { place: Place; people: string[]; back?: boolean }[] = [];

  /** Conversations that are to have a follow-up, and what that inherits besides. */
  #owed: { place: Place; people: string[] }[] = [];
  #followed: Ended | undefined;
  #lastMayEarnFollowUp = false;

  constructor(private readonly reach: Reach) {}

  /**
   * `facts` are the host's. They are believed only where they depend on what another agent has read or founded.
   * Returns whether a person is now owed an answer. A local caller is not, since it is told of a failure directly.
   */
  admit({ kind, place, person }: Message, facts, withdrawn: boolean, followsUp: boolean): boolean {
    const { reach } = this;
    const overheard = facts.gate.rule === 'fork-home' && !reach.forks && reach.sharesWithForks(place);
    const addressed = kind === 'edit' ? facts.addressed : ADDRESSED.includes(kind) || (followsUp && !overheard);
    const conversational = !overheard && (kind === 'edit' ? facts.conversational : CONVERSATIONAL.includes(kind));
    const byRule = reach.has('eager') || reach.has('debounce');
    const wakes = !overheard && kind !== 'echo' && (byRule || addressed || place === null);
    if (conversational && !(kind === 'edit' && facts.revision)) this.#fallback = place;
    if (!withdrawn) this.unread.push({ item: facts.item, place, person, addressed, conversational, wakes });
    return wakes && addressed && conversational && person !== undefined && person !== 'operator';
  }

  /** `left` are the items for which, by the host's word, this request has no room. */
  show(left: number[] = []) {
    const shown = this.unread.filter(({ item }) => !left.includes(item));
    this.unread = this.unread.filter(({ item }) => left.includes(item));
    return shown;
  }

  scriptStarted(id: string): void {
    this.#scripts.set(id, {});
  }

  scriptWoke(id: string): void {
    this.#scripts.get(id).woke = true;
  }

  strandedIn(place: Place, people: string[]): void {
    const known = this.#stranded.find((wake) => wake.place === place);
    if (known) known.people.push(...people);
    else this.#stranded.push({ place, people: [...people] });
  }

  /** A post that fails during a later turn earns a follow-up that inherits nothing of that turn, unless it earns one too. */
  owedIn(place: Place, people: string[], inTurn: boolean): void {
    if (this.#owed.length === 0 && inTurn) this.#followed = { places: [], people: [] };
    this.#owed.push({ place, people });
  }

  serverIsBack(server: string): void {
    for (const wake of this.#stranded) wake.back ||= wake.place.startsWith(`${server}/`);
  }

  /** `causes` are the host's word for which timers were due. `claimed` settles the one case that they leave open. */
  isSilent(causes: string[], claimed: boolean): boolean {
    if (!causes.every((cause) => cause === 'tick' || cause === 're-arm')) return false;
    const kinds = new Set(this.#failed.map(({ silent }) => silent));
    return !causes.includes('re-arm') || (kinds.size > 1 ? claimed : kinds.has(true));
  }

  /** `named` is the host's route. It settles only which of those that may have earned a follow-up are in this one. */
  take(causes: string[], silent: boolean, named: Place[], left: number[]): { answering: Answering; people: string[] } {
    const failed = this.#failed.filter((turn) => !turn.silent);
    this.#failed = silent ? failed : [];
    if (silent) return { answering: { places: [] }, people: [] };

    const scripts = [...this.#scripts.values()].filter(({ woke, answering }) => woke && answering);
    for (const script of scripts) script.woke = false;
    const earlier: Ended[] = [
      ...failed,
      ...scripts.map(({ answering }) => answering),
      ...this.#stranded.filter(({ back }) => back).map(({ place, people }) => ({ places: [place], people })),
      ...(causes.some((cause) => CARRY_ON_THE_LAST.includes(cause)) ? [this.#last] : []),
      ...(causes.includes('follow-up') ? [this.#followUp(named)] : []),
    ];
    this.#owed = [];
    this.#followed = undefined;
    this.#stranded = this.#stranded.filter(({ back }) => !back);
    const woke = this.unread.filter(({ wakes }) => wakes);
    const shown = this.show(left);
    return {
      answering: this.reach.home ? { places: [this.reach.home] } : this.#infer(woke, earlier),
      people: [...earlier.flatMap(({ people }) => people), ...peopleOf(shown)],
    };
  }

  turnEnded(answering: Ended, silent: boolean, ending: string, mayEarnFollowUp: boolean): void {
    this.#last = answering;
    this.#lastMayEarnFollowUp = mayEarnFollowUp;
    if (ending === 'failed' || ending === 'refused') this.#failed.push({ ...answering, silent });
    for (const script of this.#scripts.values()) script.answering ??= answering;
  }

  #followUp(named: Place[]): Ended {
    const hasEarned = this.#lastMayEarnFollowUp && this.#last.places.every((place) => named.includes(place));
    const { places, people, isFallback } = (!hasEarned && this.#followed) || this.#last;
    const owed = this.#owed.filter(({ place }) => named.includes(place));
    const all = [...new Set([...places, ...owed.map(({ place }) => place)])];
    return {
      places: all,
      isFallback: isFallback && all.length === 1,
      people: [...people, ...owed.flatMap((each) => each.people)],
    };
  }

  #infer(woke, earlier: Answering[]): Answering {
    const distinct = (places: Place[]) => [...new Set(places)];
    const spoken = woke.filter(({ conversational }) => conversational);
    const addressed = [
      ...earlier.flatMap(({ places, isFallback }) => (isFallback ? [] : places)),
      ...spoken.flatMap(({ place, addressed }) => (addressed ? [place] : [])),
    ];
    const places = distinct(addressed.length > 0 ? addressed : spoken.map(({ place }) => place));
    if (places.length > 0) return { places };
    if (woke.some(({ place }) => place) || earlier.some((turn) => turn.places.length === 0)) return { places: [] };
    const { reach } = this;
    const own = this.#fallback && !reach.has('no-fallback') && !reach.forks ? [this.#fallback] : [];
    const fallbacks = earlier.length > 0 ? distinct(earlier.flatMap((turn) => turn.places)) : own;
    return { places: fallbacks, isFallback: fallbacks.length === 1 };
  }
}
