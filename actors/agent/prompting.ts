import { describeConversation, sameChannel } from '../../protocol/conversation.ts';
import type { EventOf } from '../../protocol/events.ts';
import { textPart } from '../../protocol/messages.ts';
import type { Item } from '../../protocol/records.ts';
import type { WakeCause } from '../../protocol/snapshot.ts';
import { alreadySent } from './already-sent.ts';
import { fitItems, textTokens, type Fitted } from '../../prompt/budget.ts';
import type { Cut } from './history.ts';
import { arrivalsOf, type Unread } from './inbox.ts';
import { WOKEN_BY } from '../../prompt/notices.ts';
import type { Runner } from './agent.ts';

/** Room for the notices that a request may add. */
const NOTICE_TOKENS = 150;
/** How much of the budget a compaction leaves as it was. */
const KEPT_SHARE = 0.35;
const MAX_UNDERESTIMATE = 4;

/** Puts each request together: what is new goes into the history, within the budget. */
export class Prompting {
  /** What the last `turn-start` or `boundary` told the charts would be shown. */
  #next: { unread: Unread; fitted: Fitted } | undefined;
  /** The provider's count of the last request over the estimate of it. */
  #scale = 1;
  #opens = false;

  constructor(private readonly runner: Runner) {}

  get tokens(): number {
    const { history, toolbox, system } = this.runner;
    return history.tokens + toolbox.tokens + textTokens(system);
  }

  /** The budget, in the estimate's own units. */
  get budget(): number {
    return this.runner.definition.settings.contextBudgetTokens / this.#scale;
  }

  calibrate(estimated: number, counted: number): void {
    this.#scale = Math.min(Math.max(counted / estimated, 1), MAX_UNDERESTIMATE);
  }

  /** Answers `start-turn`. */
  startTurn(): void {
    this.#whenRendered(() => {
      const { runner } = this;
      const { charts, briefing, reach, world } = runner;
      if (charts.state !== 'starting') return;
      const { waiting, continuations, fallback } = charts.agent;
      const bounces = continuations.find(({ cause }) => cause === 'bounce')?.bounces;
      if (bounces && !bounces.some((segment) => runner.drafting.isOpen(briefing.draftOf(segment)))) {
        runner.send({ type: 'bounces-settled' });
        return runner.betweenEvents(() => this.startTurn());
      }
      const named = [
        ...waiting.map(({ conversation }) => conversation),
        ...continuations.flatMap(({ inherited }) => inherited ?? []).map(({ conversation }) => conversation),
        runner.home ?? fallback,
      ];
      const unroutable = named.flatMap((conversation) => {
        const why = conversation && reach.noRoute(conversation);
        return why ? [{ conversation, why }] : [];
      });
      const { arrivals, ...showing } = this.#peek();
      // The batches that were rendered came to nothing, and newer ones are waiting.
      if (showing.through === 0 && runner.inbox.record.deferred.length > 0) return this.startTurn();
      runner.send({
        type: 'turn-start',
        turnId: `${world.store.name}-${world.store.nextId()}`,
        unroutable,
        ...showing,
      });
    });
  }

  /** Answers `prepare`. */
  prepare(): void {
    this.#whenRendered(() => {
      if (this.runner.charts.phase === 'preparing') this.runner.send({ type: 'boundary', ...this.#peek() });
    });
  }

  turnStarted(causes: WakeCause[]): void {
    for (const cause of causes) if (cause !== 'message') this.runner.briefing.add('wake', WOKEN_BY[cause]);
    // These only try the last exchange again.
    this.#opens = causes.some((cause) => cause !== 're-arm' && cause !== 'unstick');
  }

  show(showsItems: boolean, turnStart: boolean): void {
    const { runner } = this;
    const { inbox, briefing, history } = runner;
    const { unread, fitted } = (showsItems && this.#next) || {};
    this.#next = undefined;
    const skipped = (unread?.skipped ?? 0) + (fitted?.leftOut ?? 0);
    const before = [
      ...briefing.take(turnStart),
      ...(skipped ? [`[unread] ${skipped} earlier messages are not shown.`] : []),
    ];
    const after = [...this.#invitations(unread?.items ?? []), ...briefing.routing(runner.charts.route!)];
    const parts = [...before.map(textPart), ...(fitted?.parts ?? []), ...after.map(textPart)];
    // A request must begin and end with the host's side.
    if (parts.length === 0 && (history.messages.at(-1)?.role ?? 'assistant') === 'assistant')
      parts.push(textPart('[wake] Go on.'));
    if (parts.length > 0)
      history.append({ role: 'user', parts, opens: (turnStart && this.#opens) || undefined, step: runner.seq });

    const stillWaking = unread ? inbox.take(unread) : [];
    if (stillWaking.length > 0)
      runner.send({ type: 'admitted', items: stillWaking.map((facts) => ({ ...facts, revision: true })) });
  }

  /** What a compaction would summarise. A provider's own limit may be below the budget, so it always frees a share. */
  cut(): Cut | undefined {
    return this.runner.history.cut(Math.min(this.budget, this.tokens) * KEPT_SHARE);
  }

  /** Hides the newest exchange, and tells the model what it had sent during it, so that it does not send that again. */
  rewind(): void {
    const { history, briefing, world, id, seq } = this.runner;
    const from = history.rewind() ?? seq;
    const sent = alreadySent(
      Array.from({ length: seq - from + 1 }, (_, index) => world.journal.step(id, from + index) ?? []).flat(),
    );
    const already =
      sent.length > 0
        ? `During it you had already sent: ${sent.join('; ')}. Do not send that again.`
        : 'You had sent nothing during it.';
    briefing.add('rewind', `Your newest exchange has been hidden, because it could not be answered. ${already}`);
    briefing.forgetRoute();
  }

  #peek(): Omit<EventOf<'boundary'>, 'type'> {
    const unread = this.runner.inbox.peek();
    const fitted = fitItems(unread.items, this.budget);
    const arrivals = arrivalsOf(unread);
    this.#next = { unread, fitted };
    return {
      arrivals,
      through: unread.through,
      asked: arrivals.some(({ addressed }) => addressed),
      overBudget: this.tokens + fitted.tokens + NOTICE_TOKENS > this.budget && this.cut() !== undefined,
      afterResults: this.runner.history.endsWithResults || undefined,
      only: unread.skipped + fitted.leftOut > 0 ? fitted.parts.map(({ item }) => item) : undefined,
    };
  }

  /** Runs `then` once the deferred batches in the inbox are rendered, and no event is waiting to change what it reads. */
  #whenRendered(then: () => void): void {
    const { runner } = this;
    const { inbox, world } = runner;
    if (!world.attended) return;
    if (inbox.record.deferred.length === 0 || runner.charts.turn?.silent) return runner.betweenEvents(then);
    const renders = inbox.record.deferred.map((item) => world.renderer.render(runner.id, inbox.get(item)!));
    void Promise.allSettled(renders).then(() => runner.betweenEvents(then));
  }

  #invitations(items: Item[]): string[] {
    const closed = items.flatMap(({ closed, source }) => (closed && source.conversation ? [source.conversation] : []));
    const how = this.runner.toolbox.allows('channel_open')
      ? 'channel_open opens it, and so does speaking there'
      : 'Speaking there opens it';
    return closed
      .filter((place, index) => closed.findIndex((other) => sameChannel(other, place)) === index)
      .map(
        (place) =>
          `[channels] ${describeConversation({ ...place, threadId: null })} is closed, so you hear only what addresses you. ${how}.`,
      );
  }
}
