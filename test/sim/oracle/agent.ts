import type { Step } from '../../../index.ts';
import { join, messageTags, TRUSTED, wordTags } from '../script.ts';
import { Answers } from './answers.ts';
import type { Ledger } from './ledger.ts';
import { Reach } from './reach.ts';
import { Turn, type Fate } from './turn.ts';
import { peopleOf, Wakes } from './wakes.ts';

const describeFate = ({ kind, place, reason }): Fate =>
  kind === 'post' ? `to ${join(place)}` : kind === 'draft' ? `draft ${reason}` : kind;

/**
 * Follows one agent. Its journal says in which order things happened; what each message and round held is taken from the
 * script's side, and what should come of them from the rules.
 */
export class Agent {
  readonly reach: Reach;
  readonly wakes: Wakes;
  readonly answers: Answers;
  /** It has been through a stop or a crash. */
  wasCutOff = false;
  #turn: Turn | undefined;
  /** The people whom the present turn answers. */
  #people: string[] = [];
  /** By segment: those whom its turn answered when it was written. */
  readonly #writtenFor = new Map<string, string[]>();
  /** Calls of `channel_publish` and resends that may be run, and have not been. */
  #asks = [];

  constructor(
    readonly name: string,
    private readonly ledger: Ledger,
  ) {
    this.reach = new Reach(name, ledger.setup, ledger.redeclared);
    this.wakes = new Wakes(this.reach);
    this.answers = new Answers(name, ledger.fail);
  }

  follow(step: Step): void {
    this.#hear(step);
    for (const effect of step.effects) this.#see(effect, step);
  }

  #hear({ event, effects, words }: Step): void {
    const { wakes, answers } = this;
    const turn = this.#turn;
    const round = turn?.round && turn.round.id === event.roundId ? turn.round : undefined;
    this.wasCutOff ||= event.type === 'stop' || event.type === 'restored';
    switch (event.type) {
      case 'admitted':
        answers.stirred();
        return event.items.forEach((facts) => this.#admit(facts, words?.[`item:${facts.item}`]));
      case 'turn-start':
        return this.#startTurn(event, effects);
      case 'boundary': {
        if (turn.silent) return;
        answers.taken();
        const shown = wakes.show(event.left);
        this.#people.push(...peopleOf(shown));
        return turn.shown(shown.filter(({ conversational }) => conversational));
      }
      case 'round-ended':
      case 'tool-calls':
        return this.#endRound(event, words);
      case 'tool-called': {
        const { callId, serverId, tool, parent } = event.call;
        const call = { name: serverId ? `${serverId}--${tool}` : tool, input: JSON.parse(words[`call:${callId}`]) };
        this.#checkRefusal(call, event.call);
        const runs = event.roundId === null ? this.reach.allows(call.name) : round && turn.called(callId, call, parent);
        return runs && this.#ask(call, event.roundId === null);
      }
      case 'tool-result':
        if (event.outcome === 'failed') this.ledger.calledFailed(round?.calls.get(event.callId));
        return round && turn.resulted(event);
      case 'script-settled':
        return round && turn.scriptReturned(event.callId);
      case 'script-started':
        return wakes.scriptStarted(event.scriptId);
      case 'script-woke':
      case 'script-ended':
        return event.wakes !== false && wakes.scriptWoke(event.scriptId);
      case 'server-back':
        return wakes.serverIsBack(event.serverId);
      case 'publish-requested':
        return this.#request(event.job, words[event.job.segment]);
      case 'nudge':
      case 'unstick':
        return answers.stirred(event.type === 'nudge');
      case 'restored':
        answers.restored();
        return turn?.interrupted();
      case 'abort':
      case 'stop':
        return turn?.interrupted();
    }
  }

  #see(effect, { event }: Step): void {
    const turn = this.#turn;
    if (effect.type === 'fate') {
      const segment = this.ledger.segments.get(effect.segment);
      if (segment?.isAnnouncement) this.ledger.expect(effect.segment, turn.announcementFate());
      this.ledger.decided(effect.segment, describeFate(effect.fate));
    } else if (effect.type === 'settled') {
      const { segment, place, source, turnId } = effect.job;
      if (turnId === turn?.id) turn.publishSettled(join(place), source, effect.outcome);
      // An `{{unsent}}` behind it in the queue can fail in the same step, but for a reason of its own.
      if (event.away && event.segment === segment && source === 'prose' && effect.outcome === 'failed')
        this.wakes.strandedIn(join(place), this.#writtenFor.get(segment));
    } else if (effect.type === 'rewind') this.answers.rewound();
    else if (effect.type === 'turn-ended') {
      this.wakes.turnEnded(
        { ...turn.answering, people: this.#people },
        turn.silent,
        effect.ending.kind,
        turn.endsUnheard,
      );
      if (!turn.silent) this.answers.turnEnded(event.type === 'abort' ? 'aborted' : turn.verdict(effect.ending.kind));
      this.#turn = undefined;
    } else if (effect.type === 'question') {
      const place = join(effect.conversation);
      // With no channel to apologise in, giving up leaves no other sign.
      if (effect.state === 'givenUp' && effect.conversation.kind === 'unscoped') this.answers.givenUp(place);
      // These are only for the next turn's route and people.
      this.answers.questionIs(place, effect.state);
      if (effect.state === 'followingUp') this.wakes.owedIn(place, this.answers.peopleIn(place), turn !== undefined);
      if (effect.state === 'awaitingServer') this.wakes.strandedIn(place, this.answers.peopleIn(place));
    }
  }

  #admit(facts, text = ''): void {
    const { ledger, reach, name } = this;
    const message = ledger.messages.get(messageTags(text)[0]);
    // A tick has no words, and nor has a deferred batch that is gated again.
    if (!message) return;

    if (reach.forks && reach.kind !== 'run' && message.place !== (reach.home ?? null))
      ledger.fail(3, `${message.tag} from ${message.place} was given to ${name}`);
    ledger.admitted(message, name);
    const followsUp = ledger.threads.addresses(message, reach.family, facts.addressed);
    // A one-off run's item is gone once the run has expired.
    const isWithdrawn = reach.kind !== 'run' && !ledger.items.has(`${name} ${facts.item}`);
    const asks = this.wakes.admit(message, facts, isWithdrawn, followsUp);
    if (asks) this.answers.asked(message, isWithdrawn);
    if (message.kind === 'retraction') this.answers.retracted(message.key);
  }

  #startTurn({ turnId, unroutable, left }, effects): void {
    const { wakes, reach, ledger } = this;
    const { causes } = effects.find(({ type }) => type === 'turn-started') ?? {};
    if (!causes) return;
    const silent = wakes.isSilent(causes, !effects.some(({ type, items }) => type === 'show' && items));
    const named = effects.find(({ type }) => type === 'route')?.route.candidates ?? [];
    const { answering, people } = wakes.take(
      causes,
      silent,
      named.map(({ conversation }) => join(conversation)),
      left,
    );
    if (!silent) this.answers.taken();
    this.#people = people;
    const [place] = answering.places;
    const why = unroutable.find(({ conversation }) => join(conversation) === place)?.why;
    const isTaken = why === 'fork-home' && reach.kind === 'main' && reach.sharesWithForks(place);
    const routable = place !== undefined && !isTaken && reach.isRoutable(place, !why);
    this.#turn = new Turn(turnId, answering, routable, silent, reach, {
      expect: (id, fate) => ledger.expect(id, fate),
      sent: (channel) => this.answers.sent(channel, ledger.redeclared.has(channel)),
    });
  }

  #endRound({ roundId, parts: read, usage }, words): void {
    const { ledger, name, reach } = this;
    const { parts: written, finished, wrapper } = ledger.rounds.get(usage.outputTokens);
    if (!finished) return ledger.fail(1, `round ${usage.outputTokens} did not finish, and yet it was routed`);
    const isSame = (part, at) => read[at].type === part.type && (part.text ?? '') === (words[read[at].segment] ?? '');
    if (read.length !== written.length || !written.every(isSame))
      return ledger.fail(3, `round ${usage.outputTokens} was not recorded as it was written`);

    const parts = written.map((part, at) => {
      const { segment, target, call } = read[at];
      for (const ref of part.refs ?? []) ledger.guarded.set(ref, this.#objectionToGuarded());
      if (call) this.#checkRefusal(part, call);
      if (segment) this.#writtenFor.set(segment, [...this.#people]);
      if (segment) ledger.written(segment, { agent: name, text: part.text });
      if (part.name === 'sleep' && !part.cut && reach.allows('sleep') && !this.#turn.isOutOfRounds)
        ledger.written(call.announcement, { agent: name, text: part.input.message, isAnnouncement: true });
      return { ...part, segment, claimed: target?.place && join(target.place) };
    });
    this.#turn.roundEnded(roundId, parts, wrapper);
    for (const call of this.#turn.round.calls.values()) if (call.runs) this.#ask(call, false);
  }

  /** Why the guarded tool must not run now, if so. A background script keeps the people that it was started for. */
  #objectionToGuarded(): string | null {
    if (this.reach.settings.shipped) return null;
    const people = this.#people;
    return people.length === 0 ? 'nobody' : (people.find((one) => one !== TRUSTED && one !== 'operator') ?? null);
  }

  #checkRefusal({ input: { ref } }, { refusal }): void {
    if (refusal === 'not-for-them' && !this.ledger.guarded.get(ref))
      this.ledger.fail(7, `the call ${ref} was refused, though its turn answers only those who may make it`);
  }

  #ask({ name, input }, background: boolean): void {
    const turn = background ? undefined : this.#turn;
    if (this.reach.isServerSend(name)) this.ledger.release(input.content);
    if (name === 'channel_publish')
      this.#asks.push({ text: input.content, to: input.channelId && join(input), turn, routeThen: turn?.defaultPlace });
    if (name === 'drafts' && input.action === 'resend')
      for (const draftId of input.draftIds)
        this.#asks.push({
          draftId,
          to: input.destination,
          confirm: input.confirmDuplicate,
          turn,
          routeThen: turn?.defaultPlace,
        });
  }

  askedByOperator({ draftId, to, confirm }): void {
    this.#asks.push({ draftId, to, confirm, byOperator: true });
  }

  /** A tool's publish or a resend is queued. Someone must have asked for those words in that place. */
  #request({ segment, source, ...job }, text: string): void {
    const { ledger, reach } = this;
    const place = join(job.place);
    const wasMeant = ({ to, turn, routeThen, byOperator }) => {
      if (to !== undefined) return reach.resolve(to, place) === place;
      if (reach.home) return place === reach.home;
      // A call keeps the route that it was made under.
      return byOperator ? ledger.wasBoundFor(text, place) : place === turn?.defaultPlace || place === routeThen;
    };
    const asks = this.#asks.filter(
      (ask) => (ask.text ?? ledger.drafts.get(ask.draftId)?.text) === text && wasMeant(ask),
    );
    const ask = asks.findLast(({ confirm }) => confirm) ?? asks.at(-1);
    if (!ask) return ledger.fail(2, `nobody asked for ${wordTags(text)} in ${place}`);
    // Asks that were refused cannot be told from the one that was not, so only a confirmation is used up.
    if (ask.confirm || source === 'tool') this.#asks = this.#asks.filter((other) => other !== ask);
    const [confirmed, isOutsideTurn] = [ask.confirm === true, !ask.turn];
    ledger.queued(segment, { agent: this.name, text, place, source, confirmed, isOutsideTurn });
  }
}
