import { setMaxListeners } from 'node:events';
import { Subject } from 'rxjs';
import { Charts, CHART_VERSION, NEW_CHARTS } from '../../machines/charts.ts';
import { filledIn } from '../../protocol/blanks.ts';
import type { Conversation } from '../../protocol/conversation.ts';
import type { AgentEvent } from '../../protocol/events.ts';
import type { Step } from '../../protocol/journal.ts';
import type { AgentRecord } from '../../protocol/records.ts';
import type { AgentTrace } from '../../protocol/traces.ts';
import { digest } from '../../store/digest.ts';
import { keys } from '../../store/keys.ts';
import type { Cancel } from '../../adapters/clock.ts';
import type { AgentKind, Definition } from './definition.ts';
import { modelInfoOf } from '../../adapters/models/model.ts';
import type { Toolbox } from '../tools/toolbox.ts';
import type { World } from '../world.ts';
import { Askers } from './askers.ts';
import { Briefing } from './briefing.ts';
import { Calls } from './calls.ts';
import { Prompting } from './prompting.ts';
import { Drafting } from './drafting.ts';
import { History } from './history.ts';
import { Inbox } from './inbox.ts';
import { Inference } from './inference.ts';
import { NO_USAGE, Outgoing } from './outgoing.ts';
import { perform } from './perform.ts';
import { Publisher } from './publisher.ts';
import { Reach } from '../servers/target-resolver.ts';
import { Scripts } from './scripts.ts';
import { Speech } from './speech.ts';

const STEPS_PER_SEGMENT = 128;
/** A segment expires whole, so it must be short beside the retention. */
const SEGMENTS_PER_RETENTION = 30;

/** Made once: the default reason takes a stack trace, for each agent that leaves memory. */
const TURN_ENDED = new DOMException('The turn has ended.', 'AbortError');

export const newRecord = (home: Conversation | null, ephemeral = false): AgentRecord => ({
  home,
  ephemeral,
  seq: 0,
  turnSeq: 0,
  turns: 0,
  pauseEpoch: 0,
  usage: NO_USAGE,
  charts: NEW_CHARTS,
  inbox: { last: 0, read: 0, waking: [], stored: [], skipped: 0, deferred: [] },
  history: { from: 1, next: 1 },
  round: null,
  briefing: { notices: [], receipt: [], announced: null },
  segments: [],
  bounces: [],
});

/**
 * One agent in memory. Each event runs through its charts, is journalled with what it led to, and has its effects
 * carried out by the parts below. The agent's record is written with every commit, so the store always holds a whole one.
 */
export class Runner {
  readonly kind: AgentKind;
  readonly home: Conversation | null;
  /** What servers know the agent by. A fork's own name would tell each of them where it lives. */
  readonly conversationId: string;
  readonly charts: Charts;
  readonly inbox: Inbox;
  readonly history: History;
  readonly briefing: Briefing;
  readonly reach: Reach;
  readonly speech: Speech;
  readonly drafting: Drafting;
  readonly calls: Calls;
  readonly outgoing: Outgoing;
  readonly scripts: Scripts | undefined;
  readonly prompting = new Prompting(this);
  readonly inference = new Inference(this);
  readonly publisher = new Publisher(this);
  readonly askers = new Askers(this);
  seq: number;
  pauseEpoch: number;
  /** The time of its last step. */
  activeAt: number;
  /** Its last step is on disk, and what that step led to has begun. */
  isCommitted = true;
  disposed = false;

  readonly #events = new Subject<{ event: AgentEvent; words: Step['words'] }>();
  readonly #key: string;
  readonly #queue: (() => void)[] = [];
  #turnSeq: number;
  #turns: number;
  #segment: { seq: number; at: number } | undefined;
  #turnAbort: AbortController | undefined;
  #cancelDeadline: Cancel | undefined;

  constructor(
    readonly id: string,
    readonly definition: Definition,
    readonly world: World,
    record: AgentRecord,
  ) {
    const { settings } = definition;
    this.home = record.home;
    this.kind = record.ephemeral ? 'ephemeral' : record.home ? 'fork' : 'main';
    this.conversationId = record.home ? `${definition.name}-${digest(id).slice(0, 16)}` : id;
    this.#key = keys.agent(id);
    this.seq = record.seq;
    this.pauseEpoch = record.pauseEpoch;
    this.activeAt = world.clock.now();
    this.#turnSeq = record.turnSeq;
    this.#turns = record.turns;
    this.charts = new Charts(definition.chartSettings(this.kind, this.home), filledIn(record.charts), world.inspect);
    this.inbox = new Inbox(id, world.store, record.inbox, () => this.save());
    this.history = new History(id, world.store, record.history, this.inbox, settings.contextBudgetTokens);
    this.briefing = new Briefing(this, record.briefing);
    this.reach = new Reach(world, definition, this.home);
    this.speech = new Speech(this, record.segments);
    this.drafting = new Drafting(this, record.bounces);
    this.calls = new Calls(this, record.round);
    this.outgoing = new Outgoing(this, record.usage);
    this.scripts = settings.codeExecution ? new Scripts(this, settings.codeExecution) : undefined;
    this.#events.subscribe(({ event, words }) => this.#guard(() => this.#step(event, words)));
  }

  get toolbox(): Toolbox {
    return this.definition.toolbox(this.kind);
  }

  get system(): string {
    return this.definition.system(this.kind);
  }

  get turnIndex(): number {
    return Math.max(this.#turns - 1, 0);
  }

  get modelInfo() {
    const { model, settings } = this.definition;
    return modelInfoOf(model, settings.contextBudgetTokens);
  }

  /** Runs an event now, or after those ahead of it. `words` are for people reading the journal. */
  send(event: AgentEvent, words?: Step['words']): void {
    this.betweenEvents(() => this.#events.next({ event, words }));
  }

  /** Runs `task` between events, never inside one. */
  betweenEvents(task: () => void): void {
    if (this.#queue.push(task) > 1) return;
    for (const next of this.#queue) if (!this.disposed) this.#guard(next);
    this.#queue.length = 0;
  }

  /** Runs `action` after the commit, unless the agent has left memory by then. */
  afterCommit(action: () => void | Promise<void>): void {
    this.world.store.after(() => {
      if (this.disposed) return;
      action()?.catch((error: unknown) => this.#fault(error));
    });
  }

  /** As `afterCommit`, with a signal that aborts when the turn is interrupted. */
  afterCommitInTurn(action: (signal: AbortSignal) => Promise<void>): void {
    if (!this.#turnAbort) setMaxListeners(0, (this.#turnAbort = new AbortController()).signal);
    const { signal } = this.#turnAbort;
    this.afterCommit(() => action(signal));
  }

  abortTurn(): void {
    this.#turnAbort?.abort(TURN_ENDED);
    this.#turnAbort = undefined;
  }

  trace(trace: AgentTrace): void {
    this.world.store.after(() => this.world.traceAgent(this.id, trace));
  }

  setDeadline(at: number | null): void {
    this.#cancelDeadline?.();
    this.#cancelDeadline =
      at === null || !this.world.attended ? undefined : this.world.clock.at(at, () => this.send({ type: 'deadline' }));
  }

  /** The record is read as the commit begins, so any number of steps cost one write. */
  save(): void {
    if (!this.disposed) this.world.store.put(this.#key, this.#record);
  }

  /** Lets go of every timer, request and process. Nothing is recorded. */
  async dispose(): Promise<void> {
    this.disposed = true;
    this.#events.complete();
    this.abortTurn();
    this.setDeadline(null);
    this.outgoing.dispose();
    this.publisher.dispose();
    this.speech.abandon();
    this.askers.abandon();
    await this.scripts?.close();
  }

  #step(event: AgentEvent, words: Step['words']): void {
    const { charts, world } = this;
    const at = (this.activeAt = world.clock.now());
    const seq = ++this.seq;
    const checkpoint = this.#beginsSegment(at)
      ? { chartVersion: CHART_VERSION, settings: charts.settings, snapshot: charts.snapshot() }
      : undefined;
    const effects = charts.send(event, at);
    if (event.type === 'turn-start' && charts.turn?.id === event.turnId) {
      this.#turnSeq = seq;
      this.#turns++;
    }
    const step: Step = { agent: this.id, seq, at, checkpoint, event, effects, states: charts.states(), words };
    world.journal.append(step, this.#turnSeq);
    this.save();
    for (const effect of effects) perform(this, effect, event);
    this.isCommitted = false;
    world.store.after(() => {
      this.isCommitted = this.seq === seq;
      world.stepped(step);
    });
  }

  /** A snapshot is exact as it is loaded, and between turns. */
  #beginsSegment(at: number): boolean {
    const segment = this.#segment;
    const isOld =
      segment &&
      (this.seq - segment.seq >= STEPS_PER_SEGMENT ||
        at - segment.at > this.world.retentionMs / SEGMENTS_PER_RETENTION);
    if (segment && (!isOld || this.charts.turn || this.charts.state === 'stopped')) return false;
    this.#segment = { seq: this.seq, at };
    return true;
  }

  readonly #record = (): AgentRecord => ({
    home: this.home,
    ephemeral: this.kind === 'ephemeral',
    seq: this.seq,
    turnSeq: this.#turnSeq,
    turns: this.#turns,
    pauseEpoch: this.pauseEpoch,
    usage: this.outgoing.usage,
    charts: this.charts.sparse(),
    inbox: this.inbox.record,
    history: this.history.record,
    round: this.calls.round,
    briefing: this.briefing.record,
    segments: this.speech.words.segments,
    bounces: this.drafting.bounces,
  });

  #guard(task: () => void): void {
    try {
      task();
    } catch (error) {
      this.#fault(error);
    }
  }

  #fault(error: unknown): void {
    if (!this.disposed) this.world.fault(error);
  }
}
