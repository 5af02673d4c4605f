import type { AnyStateMachine, ContextFrom, StateValue } from 'xstate';
import { BLANK_AGENT, filledIn, type SparseSnapshot } from '../protocol/blanks.ts';
import type { Effect, EffectOf, Route, TurnView } from '../protocol/effects.ts';
import { isHostLine, type AgentEvent, type Carried, type Job } from '../protocol/events.ts';
import type { ChartStates } from '../protocol/journal.ts';
import type { AgentData, ChartSettings, ChartsSnapshot, RouteState } from '../protocol/snapshot.ts';
import { agentChart } from './agent/agent.ts';
import { askForTurn } from './agent/wakes.ts';
import { deadlineOf, snapshotOf, statesOf, viewOf, type LiveCharts } from './as-data.ts';
import type { Outbox } from './chart.ts';
import { LiveCalls } from './live-calls.ts';
import { LiveDeliveries } from './live-deliveries.ts';
import { LiveDrafts } from './live-drafts.ts';
import { LiveQuestions, type StoredQuestion } from './live-questions.ts';
import { newStream, outgoingStreamChart } from './outgoing-stream.ts';
import { RunningChart, type Inspect, type Watchers } from './run-chart.ts';
import { scriptRoundChart } from './script-round.ts';
import type { Settled, Signal } from './signals.ts';
import { streamStates, turnStates } from './stored-states.ts';
import type { ChartTransition } from './transitions.ts';
import { routeOf } from './turn/route.ts';
import type { Turn } from './turn/setup.ts';
import { turnChart } from './turn/turn.ts';

/** Rises with every change to what the charts decide, or to the names of their states. */
export const CHART_VERSION = 2;

export const NEW_CHARTS: ChartsSnapshot = { agent: BLANK_AGENT, turn: null, streams: [], deliveries: [] };

/**
 * The live statecharts of one agent, and the post between them. It is pure: the same snapshot and events give the same
 * effects, in the host and in a replay. Each chart reports to one outbox, and signals are delivered one at a time in
 * the order sent, so no chart is ever re-entered.
 */
export class Charts {
  readonly #agent: RunningChart<typeof agentChart>;
  #turn: RunningChart<typeof turnChart> | undefined;
  #scriptRound: RunningChart<typeof scriptRoundChart> | undefined;
  readonly #streams = new Map<string, RunningChart<typeof outgoingStreamChart>>();
  readonly #deliveries: LiveDeliveries;
  readonly #drafts: LiveDrafts;
  readonly #calls: LiveCalls;
  readonly #questions: LiveQuestions;
  readonly #watchers: Watchers;

  #effects: Effect[] = [];
  #signals: Exclude<Signal, { signal: 'start-call' }>[] = [];
  /** Jobs decided during a recovery. They wait until the queues have had `restored`, which would take them for cut off. */
  #putAside: (Signal & { signal: 'enqueue' })[] | undefined;
  #at = 0;
  #deadline: number | null;
  #idle: boolean;

  /** A snapshot with work under way must be followed by `restored`, unless it was taken outside a turn for a replay. */
  constructor(
    readonly settings: ChartSettings,
    snapshot: SparseSnapshot = NEW_CHARTS,
    inspect?: Inspect,
  ) {
    const { agent, turn, streams, deliveries, questions = [], drafts = [], calls = [] } = filledIn(snapshot);
    this.#watchers = { inspect };
    this.#drafts = new LiveDrafts(drafts, this.#watchers);
    this.#calls = new LiveCalls(calls, this.#watchers, this.#collect);
    this.#questions = new LiveQuestions(questions, settings.apologises === true, this.#watchers, this.#collect);
    const context = { settings, ...agent };
    this.#agent = this.#start(agentChart, context, turn ? 'inTurn' : undefined);
    if (turn) {
      const { phase, route, envelope, ...data } = turn;
      this.#turn = this.#start(
        turnChart,
        { settings, ...data },
        turnStates.revive({ phase, route, envelope }, data, settings),
      );
    }
    for (const stream of streams) {
      this.#streams.set(stream.id, this.#start(outgoingStreamChart, stream, streamStates.revive(stream)));
    }
    this.#deliveries = new LiveDeliveries(deliveries, this.#watchers, this.#collect);
    this.#effects = [];
    this.#deadline = deadlineOf(this.#live);
    this.#idle = this.#isIdle();
  }

  /** Runs one event to completion. The caller must store the step before it acts on an effect. */
  send(event: AgentEvent, at: number, watch?: (transition: ChartTransition) => void): Effect[] {
    this.#watchers.took =
      watch && ((chart, event, from, to) => watch({ chart, type: event.type, event, from, to } as ChartTransition));
    this.#at = event.type === 'deadline' ? (event.due ?? at) : at;
    this.#drafts.moved.clear();
    this.#questions.moved.clear();
    this.#calls.ended = [];
    this.#dispatch(event);
    this.#calls.hear(event, this.#at, this.state === 'stopped');
    this.#questions.hear(event, this.#at, this.#effects, this.agent);
    this.#deliverSignals();
    const scriptsAreGone = event.type === 'restored' || event.type === 'stop';
    this.#calls.abandon(({ roundId }) => (roundId === null ? scriptsAreGone : roundId !== this.turn?.round?.id));
    this.#drafts.prune();

    const effects = this.#effects;
    this.#effects = [];
    const deadline = deadlineOf(this.#live);
    const timerIsGone = event.type === 'deadline' || event.type === 'restored';
    if (deadline !== (timerIsGone ? null : this.#deadline)) effects.push({ type: 'deadline', at: deadline });
    this.#deadline = deadline;
    const idle = this.#isIdle();
    if (idle && !this.#idle) effects.push({ type: 'idle' });
    this.#idle = idle;
    return effects;
  }

  /** No turn, no wake due, and all speech settled. */
  get idle(): boolean {
    return this.#idle;
  }

  /** Some publish has not settled. */
  get speaking(): boolean {
    return this.#deliveries.size > 0;
  }

  get queued(): Job[] {
    return this.#deliveries.jobs;
  }

  /** A resend holds some draft, which nothing else may send until it lets go. */
  get resending(): boolean {
    return this.#drafts.all.some(({ claims }) => claims.length > 0);
  }

  get deadline(): number | null {
    return this.#deadline;
  }

  get state(): string {
    return this.#agent.value;
  }

  get agent(): AgentData {
    return this.#agent.context;
  }

  get turn(): Turn | undefined {
    return this.#turn?.context;
  }

  get questions(): StoredQuestion[] {
    return this.#questions.all;
  }

  get phase(): string | undefined {
    return this.#turn?.value.phase;
  }

  /** What the charts are waiting to be told, as they would ask for it now. */
  get request(): EffectOf<'start-turn' | 'prepare'> | undefined {
    if (this.state === 'starting') return askForTurn(this.#agent.context);
    return this.phase === 'preparing' ? { type: 'prepare' } : undefined;
  }

  view(): TurnView | undefined {
    return this.#turn && viewOf(this.#turn, this.#drafts);
  }

  get route(): Route | undefined {
    const turn = this.#turn;
    return turn && routeOf(turn.context, turn.value.route as RouteState);
  }

  states(): ChartStates {
    return statesOf(this.#live);
  }

  snapshot(): ChartsSnapshot {
    return filledIn(this.sparse());
  }

  sparse(): SparseSnapshot {
    return snapshotOf(this.#live);
  }

  get #live(): LiveCharts {
    return {
      agent: this.#agent,
      turn: this.#turn,
      scriptRound: this.#scriptRound,
      streams: this.#streams,
      deliveries: this.#deliveries,
      questions: this.#questions,
      drafts: this.#drafts,
      calls: this.#calls,
    };
  }

  #dispatch(event: AgentEvent): void {
    const timed = { at: this.#at, ...event };
    switch (timed.type) {
      case 'boundary':
      case 'round-ended':
      case 'tool-calls':
      case 'round-refused':
      case 'round-failed':
      case 'compacted':
      case 'abort':
        return this.#turn?.send(timed);
      case 'tool-result':
        this.#calls.tell(timed);
        return this.#turn?.send(timed);
      case 'tool-called':
        return timed.roundId === null ? this.#agent.send(timed) : this.#turn?.send(timed);
      case 'limit-reached':
        return (this.#turn ?? this.#agent).send(timed);
      case 'nudge':
        return this.phase === 'retrying' ? this.#turn?.send(timed) : this.#agent.send(timed);
      case 'deadline':
        // First, since a turn that this moves on is no longer stalled.
        this.#questions.deadline(this.#at, this.phase === 'retrying');
        if ((this.turn?.dueAt ?? Infinity) <= this.#at) this.#turn?.send(timed);
        this.#deliveries.tellAll(timed);
        return this.#agent.send(timed);
      case 'stop':
        this.#agent.send(timed);
        return this.#turn?.send(timed);
      case 'script-settled':
        return this.#scriptRound ? this.#scriptRound.send(timed) : this.#calls.tell(timed);
      case 'publish-requested':
        this.#drafts.claim(timed.job.segment, timed.job.carries);
        return this.#agent.send(timed);
      case 'publish-keyed':
      case 'publish-confirmed':
      case 'part-confirmed':
      case 'publish-deferred':
      case 'publish-failed':
      case 'publish-unknown':
      case 'channel-closed':
      case 'server-away':
      case 'channel-ready':
        return this.#deliveries.get(timed.serverId)?.send(timed);
      case 'halt':
        this.#deliveries.tellAll(timed);
        return this.#abandonStreams();
      case 'restored':
        return this.#recover(timed);
      case 'resend-requested':
        return this.#collect(this.#drafts.resend(timed));
      case 'resend-ended':
        return this.#drafts.unclaim((claim) => claim === timed.claim);
      case 'dismiss-requested':
        return this.#collect(this.#drafts.dismiss(timed));
      case 'receipt-late':
        return this.#collect(this.#drafts.lateReceipt(timed));
      case 'approval-requested':
      case 'approval-answered':
      case 'approval-ready':
        return;
      default:
        return this.#agent.send(timed);
    }
  }

  /** Every old stream is completed with what it had, and prose that is still queued gets a stream of its own. */
  #recover(event: AgentEvent & { type: 'restored'; at: number }): void {
    this.#putAside = [];
    this.#agent.send(event);
    this.#turn?.send(event);
    this.#abandonStreams();
    this.#deliveries.tellAll(event);
    this.#signals.push(...this.#putAside);
    this.#putAside = undefined;
    const { streamId } = event;
    const queued = this.#deliveries.jobs;
    this.#drafts.unclaim((claim) => !queued.some(({ segment }) => segment === claim));
    const owed = queued.flatMap((job) => (job.streamId ? [job.segment] : []));
    if (owed.length === 0) return;
    this.#signals.push(
      { signal: 'open-stream', streamId },
      { signal: 'close-stream', streamId, phase: 'completed', owed },
    );
    this.#deliverSignals();
    this.#effects.push({ type: 'stream-ended', streamId, phase: 'completed' });
  }

  #abandonStreams(): void {
    this.#deliverSignals();
    for (const stream of this.#streams.values()) stream.send({ type: 'abandon' });
  }

  #deliverSignals(): void {
    this.#removeFinished();
    for (let signal; (signal = this.#signals.shift()); this.#removeFinished()) this.#deliver(signal);
  }

  #deliver(signal: Exclude<Signal, { signal: 'start-call' }>): void {
    switch (signal.signal) {
      case 'begin-turn':
        this.#turn = this.#start(turnChart, { settings: this.settings, ...signal.turn });
        if (!signal.turn.silent) this.#questions.turnStarted(signal.turn.followsUp, signal.reconnected);
        return this.#turn.send(signal.boundary);
      case 'sent':
        return this.#questions.sent(signal.places);
      case 'review':
        return this.#questions.tell({ type: 'turn-over', at: this.#at, ...signal }, 'read');
      case 'carry-on':
        return this.#agent.send({ type: 'carry-on', ...signal });
      case 'items-shown':
        this.#questions.shown(signal.through, signal.left);
        return this.agent.waiting.length > 0 ? this.#agent.send({ type: 'items-shown' }) : undefined;
      case 'turn-over':
        this.#turn = undefined;
        return this.#agent.send({ type: 'turn-over', at: this.#at, ...signal.outcome });
      case 'await-scripts':
        this.#scriptRound = this.#start(scriptRoundChart, { roundId: signal.roundId, scripts: signal.scripts });
        return;
      case 'abandon-round':
        return this.#scriptRound?.send({ type: 'abandon' });
      case 'release-round':
        return this.#turn?.send({ type: 'release' });
      case 'open-stream':
        this.#streams.set(signal.streamId, this.#start(outgoingStreamChart, newStream(signal.streamId)));
        return;
      case 'close-stream':
        return this.#streams.get(signal.streamId)?.send({ type: 'complete', phase: signal.phase, owed: signal.owed });
      case 'enqueue':
        if (this.#putAside) return void this.#putAside.push(signal);
        this.#questions.postDecided(signal.job);
        return this.#deliveries.enqueue(signal.job, this.#at);
      case 'post-promised':
        return this.#questions.postPromised(signal.job);
      case 'check-drafts':
        return this.#deliveries.checked(signal.job, this.#drafts.check(signal.job), this.#at);
      case 'part-landed':
        return this.#streams.get(signal.landed.job.streamId ?? '')?.send({ type: 'publish-landed', ...signal.landed });
      case 'publish-settled':
        return this.#tellSettled(signal.settled);
    }
  }

  #tellSettled(settled: Settled): void {
    const { job } = settled;
    const stream = job.streamId === null ? undefined : this.#streams.get(job.streamId);
    stream?.send(
      settled.outcome === 'delivered' ? { type: 'publish-landed', ...settled } : { type: 'publish-missed', ...settled },
    );
    this.#questions.postSettled(settled);
    if (job.turnId === this.turn?.id) this.#turn?.send({ type: 'publish-settled', ...settled });
    if (!settled.away || job.source !== 'prose') return;
    const candidate = {
      conversation: job.place,
      addressed: true,
      messageId: null,
      item: 0,
      cause: 'inherited',
    } as const;
    this.#agent.send({ type: 'carry-on', cause: 'reconnect', candidate, people: job.people ?? [] });
  }

  #removeFinished(): void {
    if (this.#scriptRound?.done) this.#scriptRound = undefined;
    for (const [id, stream] of this.#streams) if (stream.done) this.#streams.delete(id);
    for (const [serverId, delivery] of this.#deliveries) if (delivery.done) this.#deliveries.delete(serverId);
  }

  #isIdle(): boolean {
    const isQuiet = this.#streams.size === 0 && this.#deliveries.size === 0 && !this.#calls.areUnderWay;
    return !this.#turn && this.state !== 'starting' && isQuiet;
  }

  #start<Chart extends AnyStateMachine>(
    chart: Chart,
    context: ContextFrom<Chart>,
    value?: StateValue,
  ): RunningChart<Chart> {
    return new RunningChart(chart, { context, value, collect: this.#collect }, this.#watchers);
  }

  /** Drafts and calls signal no other chart, so they are told at once, and their effects keep their place in the order. */
  readonly #collect = (out: Outbox['out']): void => {
    let carries: Carried | undefined;
    for (const output of out) {
      if ('signal' in output) {
        if (output.signal === 'start-call') this.#calls.start(output);
        // A segment's job comes straight after its fate.
        else if (output.signal === 'enqueue' && carries)
          this.#signals.push({ ...output, job: { ...output.job, carries } });
        else this.#signals.push(output);
      } else if (output.type === 'fate') {
        const effects = this.#drafts.decided(output);
        ({ carries } = effects.at(-1) as EffectOf<'fate'>);
        this.#effects.push(...effects);
      } else if (output.type === 'settled' && !isHostLine(output.job))
        this.#effects.push(...this.#drafts.settled(output));
      else if (output.type === 'part-posted') this.#effects.push(...this.#drafts.partPosted(output));
      else this.#effects.push(output);
    }
  };
}
