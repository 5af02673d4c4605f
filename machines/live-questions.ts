import { conversationKey, type Conversation } from '../protocol/conversation.ts';
import type { Effect, GateDecision } from '../protocol/effects.ts';
import { isHostLine, type AgentEvent, type EventOf, type ItemFacts, type Job } from '../protocol/events.ts';
import type { AgentData, ChartsSnapshot, QuestionState, SentTo } from '../protocol/snapshot.ts';
import { isDue } from './agent/wakes.ts';
import { newQuestion, questionChart, type Context, type QuestionEvent } from './question.ts';
import { RunningChart, type Start, type Watchers } from './run-chart.ts';
import type { Settled } from './signals.ts';

type Chart = RunningChart<typeof questionChart>;
export type StoredQuestion = NonNullable<ChartsSnapshot['questions']>[number];

const DAY_MS = 86_400_000;
/** How many of those that have been given up an agent remembers. */
const MAX_GIVEN_UP = 100;

/** A local caller is told of a failure directly, so it asks no question. */
export const asks = (
  { conversation, conversational, addressed, sender, person }: ItemFacts,
  decision: GateDecision,
): boolean =>
  (decision === 'wake' || decision === 'debounce') &&
  conversational &&
  addressed &&
  sender === 'person' &&
  person !== undefined &&
  conversation?.kind !== 'surface';

/** The charts of one agent's open questions, one for each conversation. */
export class LiveQuestions {
  /** The state of each that the present step has moved. */
  readonly moved = new Map<string, string>();
  readonly #charts = new Map<string, Chart>();
  /** Each chart as data. An entry is replaced only when its chart has changed, so that it is not written again. */
  readonly #stored = new Map<string, StoredQuestion>();

  constructor(
    questions: StoredQuestion[],
    private readonly apologises: boolean,
    private readonly watchers: Watchers,
    private readonly collect: Start['collect'],
  ) {
    for (const question of questions) this.#stored.set(conversationKey(question.conversation), question);
  }

  get all(): StoredQuestion[] {
    return [...this.#stored.values()];
  }

  /** What an event means for them, once it has had these `effects`. The other charts tell the rest by signals. */
  hear(event: AgentEvent, at: number, effects: Effect[], { continuations }: AgentData): void {
    switch (event.type) {
      case 'admitted':
        return this.#admitted(event, effects.find((effect) => effect.type === 'gated')!.decisions, at);
      case 'round-ended':
      case 'tool-calls':
        return this.tell({ type: 'round-ended' }, 'read');
      case 'round-failed':
        return this.tell({ type: 'held-up', at, detail: event.failure.detail }, 'read');
      case 'limit-reached':
        return this.tell({ type: 'held-up', at, limit: event.limit }, 'unread', 'read', 'followingUp');
      case 'bounces-settled':
        return continuations.some(isDue) ? undefined : this.tell({ type: 'nothing-due' }, 'followingUp', 'posting');
      case 'nudge':
        return this.tell(event, 'givenUp', 'awaitingServer');
      case 'checkout':
        if (!effects.some(({ type }) => type === 'move-head')) return;
        return this.tell({ type: 'undone' }, 'posting', 'followingUp', 'retrying');
      default:
        return;
    }
  }

  #admitted({ items, withdrawn = [] }: EventOf<'admitted'>, decisions: GateDecision[], at: number): void {
    for (const [index, facts] of items.entries()) {
      const { conversation, item, messageId, person = '', gate, tags } = facts;
      if (!conversation) continue;
      const key = conversationKey(conversation);
      if (asks(facts, decisions[index]!)) {
        const [asked, pauseMs] = [{ item, messageId, person, at }, gate.maxWaitMs ?? 0];
        if (this.#stored.has(key)) this.#send(key, { type: 'asked', asked, pauseMs });
        else this.#open(key, { apologises: this.apologises, ...newQuestion(conversation, asked, pauseMs) });
      } else if (tags?.includes('chat:deleted') && messageId !== null) {
        const { read = [], unread = [] } = this.#stored.get(key) ?? {};
        const deleted = [...read, ...unread].find((asked) => asked.messageId === messageId);
        if (deleted) this.#send(key, { type: 'retracted', item: deleted.item });
      }
    }
    // After the additions, so that a replaced message leaves its question open.
    for (const { conversation, item } of withdrawn)
      if (conversation) this.#send(conversationKey(conversation), { type: 'retracted', item });
  }

  shown(through: number, left: readonly number[]): void {
    const waits = new Set(left);
    for (const [key, { unread }] of this.#stored) {
      const items = unread.map(({ item }) => item).filter((item) => item <= through && !waits.has(item));
      if (items.length > 0) this.#send(key, { type: 'shown', items });
    }
  }

  /** A turn takes every follow-up and re-arm, but the wake for a returned server only once that is due. */
  turnStarted(followsUp: boolean, reconnected: Conversation[]): void {
    this.tell({ type: 'turn-started', followsUp }, 'followingUp', 'retrying', 'posting');
    for (const conversation of reconnected)
      this.#send(conversationKey(conversation), { type: 'turn-started', followsUp });
  }

  postDecided(job: Job): void {
    if (!isHostLine(job)) this.#send(conversationKey(job.place), { type: 'post-decided', segment: job.segment });
  }

  postPromised({ place, segment }: Job): void {
    this.#send(conversationKey(place), { type: 'post-promised', segment });
  }

  postSettled(settled: Settled): void {
    const { place, segment, promised } = settled.job;
    const key = conversationKey(place);
    if (promised) this.#send(key, { type: 'promise-settled', segment, failed: settled.outcome === 'failed' });
    if (!this.#stored.get(key)?.posts.includes(segment)) return;
    if (settled.outcome !== 'failed') this.#send(key, { type: 'post-landed' });
    else this.#send(key, { type: 'post-failed', segment, away: settled.away === true, detail: settled.detail });
  }

  /** A server's own send names no thread, and may name no channel. To answer twice would be worse than to assume. */
  sent(places: readonly SentTo[]): void {
    for (const [key, { conversation, state }] of this.#stored) {
      const reaches = ({ serverId, channelId = conversation.channelId }: SentTo) =>
        serverId === conversation.serverId &&
        (channelId === conversation.channelId || conversation.kind === 'unscoped');
      if (state === 'read' && places.some(reaches)) this.#send(key, { type: 'post-landed' });
    }
  }

  tell(event: QuestionEvent, ...states: QuestionState[]): void {
    for (const [key, { state }] of [...this.#stored]) if (states.includes(state)) this.#send(key, event);
  }

  /** `isStalled`: the turn is waiting for the provider or a limit, and so keeps those that it has read waiting too. */
  nextDeadline(isStalled: boolean): number {
    let next = Infinity;
    for (const question of this.#stored.values()) next = Math.min(next, this.#dueAt(question, isStalled));
    return next;
  }

  deadline(at: number, isStalled: boolean): void {
    for (const [key, question] of [...this.#stored])
      if (this.#dueAt(question, isStalled) <= at)
        this.#send(key, { type: question.state === 'awaitingServer' ? 'a-day-passed' : 'late' });
  }

  #dueAt({ state, lateAt, apologised, read }: StoredQuestion, isStalled: boolean): number {
    if (state === 'awaitingServer') return read.at(-1)!.at + DAY_MS;
    const isKeptWaiting = state === 'unread' || state === 'followingUp' || (state === 'read' && isStalled);
    return isKeptWaiting && this.apologises && !apologised ? (lateAt ?? Infinity) : Infinity;
  }

  #open(key: string, context: Context, value?: QuestionState): Chart {
    const chart = new RunningChart(questionChart, { context, value, collect: this.collect }, this.watchers);
    this.#charts.set(key, chart);
    if (!value) this.#note(key, chart);
    return chart;
  }

  #send(key: string, event: QuestionEvent): void {
    const stored = this.#stored.get(key);
    if (!stored) return;
    const { state, ...question } = stored;
    const chart = this.#charts.get(key) ?? this.#open(key, { apologises: this.apologises, ...question }, state);
    const { context, value } = chart;
    chart.send(event);
    if (chart.context !== context || chart.value !== value) this.#note(key, chart);
  }

  #note(key: string, { value, done, context: { apologises, ...question } }: Chart): void {
    this.moved.set(key, value);
    if (!done) this.#stored.set(key, { state: value as QuestionState, ...question });
    const givenUp = value === 'givenUp' ? [...this.#stored].filter(([, { state }]) => state === 'givenUp') : [];
    const gone = done ? key : givenUp.at(-MAX_GIVEN_UP - 1)?.[0];
    if (gone !== undefined) for (const map of [this.#stored, this.#charts]) map.delete(gone);
  }
}
