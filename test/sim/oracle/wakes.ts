import type { Message } from '../observations.ts';
import type { Place } from '../script.ts';
import type { Reach } from './reach.ts';
import type { Answering } from './turn.ts';

const ADDRESSED = ['mention', 'reaction', 'stranger', 'surface', 'run'];
const CONVERSATIONAL = ['mention', 'chatter', 'stranger', 'surface', 'run'];
const CARRY_ON_THE_LAST = ['bounce', 'again', 'follow-up', 'unstick', 'self-wake'];

/** What has woken one agent, and so which conversations its next turn answers. */
export class Wakes {
  unread = [];
  #fallback: Place | undefined;
  #last: Answering = { places: [] };
  /** What failed turns have passed on. That of a silent one has no places. */
  #failed: (Answering & { silent: boolean })[] = [];
  readonly #scripts = new Map<string, { answering?: Answering; woke?: boolean }>();
  #stranded: { place: Place; back?: boolean }[] = [];

  constructor(private readonly reach: Reach) {}

  /** `facts` are the host's. They are believed only where they depend on what another agent has read or founded. */
  admit({ kind, place }: Message, facts, withdrawn: boolean): void {
    const { reach } = this;
    const overheard = facts.gate.rule === 'fork-home' && !reach.has('forks') && reach.sharesWithForks(place);
    const addressed = kind === 'edit' ? facts.addressed : ADDRESSED.includes(kind);
    const conversational = !overheard && (kind === 'edit' ? facts.conversational : CONVERSATIONAL.includes(kind));
    const byRule = reach.has('eager') || reach.has('debounce');
    const wakes = !overheard && kind !== 'echo' && (byRule || addressed || place === null);
    if (conversational && !(kind === 'edit' && facts.revision)) this.#fallback = place;
    if (!withdrawn) this.unread.push({ place, addressed, conversational, wakes });
  }

  scriptStarted(id: string): void {
    this.#scripts.set(id, {});
  }

  scriptWoke(id: string): void {
    this.#scripts.get(id).woke = true;
  }

  strandedIn(place: Place): void {
    if (!this.#stranded.some((wake) => wake.place === place)) this.#stranded.push({ place });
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

  take(causes: string[], silent: boolean): Answering {
    const failed = this.#failed.filter((turn) => !turn.silent);
    this.#failed = silent ? failed : [];
    if (silent) return { places: [] };

    const scripts = [...this.#scripts.values()].filter(({ woke, answering }) => woke && answering);
    for (const script of scripts) script.woke = false;
    const earlier: Answering[] = [
      ...failed,
      ...scripts.map(({ answering }) => answering),
      ...this.#stranded.filter(({ back }) => back).map(({ place }) => ({ places: [place] })),
      ...(causes.some((cause) => CARRY_ON_THE_LAST.includes(cause)) ? [this.#last] : []),
    ];
    this.#stranded = this.#stranded.filter(({ back }) => !back);
    const woke = this.unread.splice(0).filter(({ wakes }) => wakes);
    return this.reach.home ? { places: [this.reach.home] } : this.#infer(woke, earlier);
  }

  turnEnded(answering: Answering, silent: boolean, ending: string): void {
    this.#last = answering;
    if (ending === 'failed' || ending === 'refused') this.#failed.push({ ...answering, silent });
    for (const script of this.#scripts.values()) script.answering ??= answering;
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
    const own = this.#fallback && !reach.has('no-fallback') && !reach.has('forks') ? [this.#fallback] : [];
    const fallbacks = earlier.length > 0 ? distinct(earlier.flatMap((turn) => turn.places)) : own;
    return { places: fallbacks, isFallback: fallbacks.length === 1 };
  }
}
