import { channelOf, CHANNELS, FEW_ROUNDS, join, type Place } from '../script.ts';
import { isSurface, type Reach } from './reach.ts';

/** `to PLACE`, `draft REASON`, `private` or `withheld`. */
export type Fate = string;

/** The conversations that a turn answers. */
export interface Answering {
  places: Place[];
  isFallback?: boolean;
}

/** Where the rules let each segment of one turn go. It is written from the rules, and not from the statecharts. */
export class Turn {
  round;
  /** Its last prose was silenced by an earlier round's send, or was a call written as text. That may earn a follow-up. */
  endsUnheard = false;
  #rounds = 0;
  #isLastRound = false;
  #choseSilence = false;
  #endsPrivately = false;
  #route: 'guessed' | 'chosen' | 'held' | 'none';
  /** What the last envelope said: a place, `private` or `failed`. */
  #pin: string | undefined;
  readonly #sends = new Set();
  /** Conversations, and `CHANNEL~*` for every thread of one. */
  readonly #engaged = new Set<string>();

  constructor(
    readonly id: string,
    public answering: Answering,
    routable: boolean,
    readonly silent: boolean,
    private readonly reach: Reach,
    private readonly tell: { expect(segment: string, fate: Fate): void; sent(channel: Place): void },
  ) {
    const several = answering.places.length > 1;
    this.#route = several ? 'held' : !routable ? 'none' : reach.home ? 'chosen' : 'guessed';
  }

  /** Where a send with no place of its own goes. */
  get defaultPlace(): Place | undefined {
    return this.#route === 'held' || this.#mode === 'explicit' ? undefined : this.answering.places[0];
  }

  /** The model is shown these conversational messages in mid-turn. */
  shown(messages): void {
    const { places } = this.answering;
    const calls = ({ place, addressed }) =>
      addressed || this.#engaged.has(place) || this.#engaged.has(`${channelOf(place)}~*`);
    if (messages.some((message) => calls(message) || String(places) === message.place)) this.#sends.clear();
    const all = [...new Set([...places, ...messages.filter(calls).map(({ place }) => place)])];
    if (all.length === places.length || places.length === 0 || this.#route === 'chosen') return;
    this.answering = { places: all };
    if (this.#route === 'guessed') this.#route = 'held';
  }

  /** `parts` are what the model wrote, each with the host's id for its text and the host's reading of its target. */
  roundEnded(id: number, parts, wrapper: boolean): void {
    const round = (this.round = { id, calls: new Map(), placed: [], scripts: new Set(), lastEnvelope: 0, lastOpen: 0 });
    this.#isLastRound = this.isOutOfRounds;
    this.#rounds++;
    if (wrapper && !this.reach.has('no-wrapper-guard')) {
      this.#endsPrivately &&= this.#rounds === 1;
      this.endsUnheard = this.#rounds > 1;
      return this.tell.expect(parts[0].segment, 'withheld');
    }
    let waits = false;
    for (const part of parts) {
      if (part.type === 'call') {
        const callId = round.calls.size;
        this.called(callId, part, callId);
        if (part.name !== 'code_execution' || part.cut || part.input.background) continue;
        round.scripts.add(callId);
        waits ||= part.names.some((tool) => this.#isRoutingTool(tool));
        continue;
      }
      const fate = part.type === 'envelope' ? this.#open(part) : this.#place();
      if (part.segment) round.placed.push([part.segment, fate]);
    }
    const muted = this.silent || round.private || (this.#mode === 'disabled' && !this.#onSurface);
    if (!waits || muted) this.#release();
  }

  /** `position` is that of the model's own call: itself, or its script. Returns whether it may be run. */
  called(callId: number, { name, input, cut }, position: number): boolean {
    const { round, reach } = this;
    const isResend = name === 'drafts' && (cut || input.action === 'resend');
    const allowed = reach.allows(name) && (!this.#isLastRound || name === 'skip_reply');
    this.#choseSilence ||= allowed && !cut && (name === 'skip_reply' || name === 'sleep');
    const send = allowed && (name === 'channel_publish' || isResend || reach.isServerSend(name));
    const call = { name, input, position, send, own: callId === position };
    round.calls.set(callId, call);
    round.private ||= name === 'skip_reply' || (name === 'think' && reach.has('private-think'));
    const silences = send && this.#sendsSilence;
    if (silences) this.#sends.add(call);
    round.sent ||= silences;
    return (call.runs = allowed && !cut && !(silences && round.spoke));
  }

  resulted({ callId, outcome, chosen }): void {
    const { round, reach } = this;
    const call = round.calls.get(callId);
    if (!call) return;
    round.calls.delete(callId);
    if (outcome === 'failed') this.#sends.delete(call);
    else this.#mayHaveSent(call);
    const place = join(call.input);
    const chooses = call.name === 'channel_open' && outcome === 'ok' && reach.kind === 'main';
    if (chooses && reach.isRoutable(place, chosen !== undefined) && call.position >= round.lastOpen) {
      round.lastOpen = call.position;
      if (call.position >= round.lastEnvelope) this.#pin = undefined;
      if (this.#mode !== 'explicit' && !this.silent) [this.#route, this.answering] = ['chosen', { places: [place] }];
    }
    if (![...round.calls.values()].some(({ own }) => own)) this.#forgetCalls();
  }

  scriptReturned(callId: number): void {
    if (this.round.scripts.delete(callId) && this.round.scripts.size === 0) this.#release();
  }

  interrupted(): void {
    if (!this.round) return;
    for (const [segment] of this.round.placed.splice(0)) this.tell.expect(segment, 'withheld');
    this.round.interrupted = true;
    this.#forgetCalls();
  }

  publishSettled(place: Place, source: string, outcome: string): void {
    if (source === 'prose' && outcome !== 'delivered' && place === this.#pin) this.#pin = 'failed';
    if ((source === 'tool' || source === 'resend') && outcome !== 'failed') this.#engaged.add(place);
  }

  /** A sleep's announcement is placed once its round is over. */
  announcementFate(): Fate {
    return this.round.interrupted ? 'withheld' : this.#overrule(this.#place());
  }

  /** What its end means for those whom it leaves unanswered. */
  verdict(ending: string) {
    if (this.#choseSilence || (this.#endsPrivately && ending !== 'failed')) return 'chose silence';
    return ending === 'refused' || this.#isLastRound ? 'hopeless' : 'otherwise';
  }

  /** Whether its next round is the one in which no call runs. */
  get isOutOfRounds(): boolean {
    return this.reach.has('few-rounds') && this.#rounds >= FEW_ROUNDS;
  }

  get #mode() {
    return this.reach.settings.mode;
  }

  get #sendsSilence() {
    return this.#mode === 'locus' || this.#mode === 'hybrid';
  }

  get #onSurface() {
    return this.answering.places.length === 1 && isSurface(this.answering.places[0]);
  }

  #isRoutingTool(tool: string): boolean {
    if (tool === 'skip_reply' || tool === 'think') return tool === 'skip_reply' || this.reach.has('private-think');
    const sends = tool === 'channel_publish' || tool === 'drafts' || this.reach.isServerSend(tool);
    return sends && this.#sendsSilence && this.reach.allows(tool);
  }

  #open({ target, claimed }): Fate {
    this.round.lastEnvelope = this.round.calls.size;
    this.#pin = target === 'skip_reply' ? 'private' : (this.reach.resolve(target, claimed) ?? 'failed');
    return this.#pin === 'failed' ? 'draft bounced' : this.#place();
  }

  #place(): Fate {
    const pin = this.#pin;
    if (pin && pin !== 'failed') return pin === 'private' ? pin : `to ${pin}`;
    if (this.#mode === 'explicit' && (pin || !this.#onSurface)) return 'draft bounced';
    if (pin || this.#route === 'none') return 'draft no-destination';
    return this.#route === 'held' ? 'draft ambiguous' : `to ${this.answering.places[0]}`;
  }

  #overrule(fate: Fate): Fate {
    if (fate === 'private' || this.silent || this.round.private) return 'private';
    if (fate.startsWith('to local/')) return fate;
    if (this.#mode === 'disabled') return 'private';
    return this.round.sent || this.#sends.size > 0 ? 'draft explicit-send' : fate;
  }

  #release(): void {
    for (const [segment, placed] of this.round.placed.splice(0)) {
      const fate = this.#overrule(placed);
      this.round.spoke ||= fate.startsWith('to ') && !fate.startsWith('to local/');
      this.#endsPrivately = fate === 'private';
      this.endsUnheard = fate === 'draft explicit-send' && !this.round.sent;
      this.tell.expect(segment, fate);
    }
  }

  #mayHaveSent({ name, input, runs }): void {
    const channel = `${name.split('--')[0]}/${input.channelId}`;
    if (!runs || !this.reach.isServerSend(name)) return;
    this.tell.sent(channel);
    if (channel in CHANNELS) this.#engaged.add(`${channel}~*`);
  }

  #forgetCalls(): void {
    for (const call of this.round.calls.values()) this.#mayHaveSent(call);
    this.round.calls.clear();
  }
}
