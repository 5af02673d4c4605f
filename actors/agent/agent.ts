import { isDeepStrictEqual } from 'node:util';
import { after, monotonic, type Cancel } from '../../adapters/clock.ts';
import { isDue } from '../../machines/agent/wakes.ts';
import { Charts, NEW_CHARTS } from '../../machines/charts.ts';
import type { Inspect } from '../../machines/run-chart.ts';
import type { Transition } from '../../machines/transitions.ts';
import { lostScriptNotice } from '../../prompt/notices.ts';
import type { AgentKind } from '../../protocol/agent-id.ts';
import { isSideSurface, sameConversation, type Conversation } from '../../protocol/conversation.ts';
import { placeOfRoute } from '../../protocol/effects.ts';
import type { AgentEvent } from '../../protocol/events.ts';
import { NO_USAGE, type Usage } from '../../protocol/messages.ts';
import type { Receipt } from '../../protocol/operator.ts';
import type { AgentRecord, Item, NewItem } from '../../protocol/records.ts';
import type { AgentTrace } from '../../protocol/traces.ts';
import type { AgentFile } from '../../store/tables/agents.ts';
import type { Outlets } from '../outlets.ts';
import type { InboxChange, Recipient } from '../servers/admission/ports.ts';
import type { TargetResolver } from '../servers/target-resolver.ts';
import { afterRestore } from './after-restore.ts';
import type { Approvals } from './approvals.ts';
import type { Branches } from './branches.ts';
import { hasLocalWork, type Listen } from './askers.ts';
import type { Definition } from './definition.ts';
import type { AgentDrafts } from './drafts.ts';
import { AgentExit } from './exit.ts';
import { createHandlers, type Handlers, type HostPorts } from './handlers.ts';
import { JournalWriter } from './journal-writer.ts';
import type { Mail, Sender } from './mail.ts';
import { Mailbox } from './mailbox.ts';
import { perform, unpack } from './perform.ts';

export interface AgentPorts extends HostPorts {
  outlets: Outlets;
  inspect: Inspect;
  retentionMs: number;
  /** What the agent has in memory can no longer be trusted. */
  fault: (agent: Agent, error: unknown) => void;
}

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
  history: { head: 0, from: 1, next: 1 },
  round: null,
  briefing: { notices: [], receipt: [], announced: null },
});

/**
 * One agent in memory: an actor. Each piece of mail is one step, in which the charts decide and the handlers act. A step
 * is staged whole or not at all, so after a fault the store has the agent as its last good step left it.
 */
export class Agent implements Recipient {
  readonly kind: AgentKind;
  readonly home: Conversation | null;
  /** The time of its last step, on the monotonic clock. */
  activeAt: number;
  /** Its last step is on disk, and what that step led to has begun. */
  isCommitted = true;
  /** It has been taken out of the host, and so starts no more turns. */
  isRetired = false;

  #charts: Charts;
  /** The settings that it takes as soon as it is between turns. */
  #next: Definition | undefined;
  readonly #journal: JournalWriter;
  readonly #mailbox: Mailbox;
  readonly #exit: AgentExit;
  readonly #handlers: Handlers;
  readonly #wasRestored: boolean;
  #pauseEpoch: number;
  #cancelDeadline: Cancel | undefined;

  constructor(
    readonly id: string,
    public definition: Definition,
    private readonly file: AgentFile,
    record: AgentRecord,
    private readonly host: AgentPorts,
  ) {
    const { store, outlets } = host;
    this.#wasRestored = record.seq > 0 && record.restoredAt !== store.restoredAt;
    if (this.#wasRestored) record = afterRestore(id, record, store, store.restoredAt!);
    const kind = (this.kind = record.ephemeral
      ? 'ephemeral'
      : isSideSurface(record.home)
        ? 'side'
        : record.home
          ? 'fork'
          : 'main');
    const settings = definition.chartSettings(kind, record.home);
    const fault = (error: unknown) => void (this.isGone || host.fault(this, error));
    this.home = record.home;
    this.activeAt = monotonic(host.clock).now();
    this.#pauseEpoch = record.pauseEpoch;
    this.#charts = new Charts(settings, record.charts, host.inspect);
    this.#journal = new JournalWriter(id, this.#charts, store, host.retentionMs, record);
    this.#mailbox = new Mailbox((mail) => store.atomically(() => this.#step(mail)), fault);
    const trace = (trace: AgentTrace) => {
      outlets.traceAgent(id, trace);
      this.#handlers.askers.traced(trace);
    };
    const exit = (this.#exit = new AgentExit(store, trace, fault));
    const post = this.#mailbox.post.bind(this.#mailbox);
    const sender: Sender = {
      send: post,
      compose: post,
      answer: (write) => post(() => (host.attended && this.#charts.request ? write(this.#charts.request) : undefined)),
    };
    const turnIndex = () => Math.max(this.#journal.record.turns - 1, 0);
    const mayStart = () => !this.isRetired && this.#queue.mayStart(id);
    const queued = () => this.#charts.queued;
    this.#handlers = createHandlers(
      { id, kind, definition, settings, record, turnIndex, mayStart, queued, sender, exit },
      host,
    );
  }

  /** For the host to look at. Only mail changes them. */
  get charts(): Omit<Charts, 'send'> {
    return this.#charts;
  }

  get drafts(): Pick<AgentDrafts, 'get' | 'resend' | 'dismiss' | 'lateReceipt'> {
    return this.#handlers.drafts;
  }

  get branches(): Pick<Branches, 'head' | 'viewAt'> {
    return this.#handlers.branches;
  }

  get approvals(): Pick<Approvals, 'announce'> {
    return this.#handlers.approvals;
  }

  get targets(): TargetResolver {
    return this.#handlers.targets;
  }

  get tally(): { unread: number; usage: Usage } {
    return { unread: this.#handlers.inbox.size, usage: this.#handlers.outgoing.usage };
  }

  /** It has left memory. */
  get isGone(): boolean {
    return this.#exit.isGone;
  }

  /** It is busy, or waits for something that would not load it: anything but its own timer or a new message. */
  get hasWork(): boolean {
    const { agent, idle, resending, state } = this.#charts;
    const { waiting, continuations, scripts, paused } = agent;
    if (!idle || resending) return true;
    if (this.kind === 'ephemeral') return false;
    const awaitsResume = (paused || state === 'stopped') && (waiting.some(isDue) || continuations.some(isDue));
    return awaitsResume || scripts.length > 0 || continuations.some(({ serverId }) => serverId !== undefined);
  }

  /** It has nothing to do but wait in line for its model, which it can do out of memory. */
  get onlyQueues(): boolean {
    const { state, speaking, agent } = this.#charts;
    return (
      state === 'starting' &&
      !this.isRetired &&
      !speaking &&
      agent.scripts.length === 0 &&
      this.#queue.isInLine(this.id)
    );
  }

  get mayLeave(): boolean {
    return (
      this.isCommitted &&
      (!this.hasWork || this.onlyQueues) &&
      !this.#handlers.scripts?.busy &&
      !this.#handlers.askers.waiting
    );
  }

  /** Its turn in line has come. Returns whether it still wants one. */
  startTurn(): boolean {
    if (this.#charts.state !== 'starting') return false;
    this.#mailbox.post(() => void this.#handlers.prompting.prepare(undefined));
    return true;
  }

  send(event: AgentEvent): void {
    this.#mailbox.post({ event });
  }

  /** Takes up what it was doing. All that `then` sends is queued behind that, so no turn starts before the rest is known. */
  resume(crashed: boolean, wasQueueing: boolean, then: () => void): void {
    const { store } = this.host;
    this.#mailbox.post(() => {
      if (!this.#wasRestored && (!this.hasWork || wasQueueing)) this.#setDeadline(this.#charts.deadline);
      else this.send({ type: 'restored', streamId: `${store.name}-${store.nextId()}.1`, crashed });
      then();
      this.#loseScripts('restart');
      return undefined;
    });
  }

  /** A turn under way keeps the settings that it began with. */
  redefine(definition: Definition): void {
    this.#next = definition;
    this.#mailbox.post(() => void this.#takeNextDefinition());
  }

  /** Follows the last pause or resume of its family, unless it has done so. */
  follow({ paused, epoch }: { paused: boolean; epoch: number }): void {
    if (epoch === this.#pauseEpoch || this.kind === 'ephemeral') return;
    this.#pauseEpoch = epoch;
    if (paused === this.#charts.agent.paused) this.#save();
    else this.send({ type: paused ? 'pause' : 'resume' });
  }

  newItemNumber(): number {
    return this.#handlers.inbox.newNumber();
  }

  unread(item: number): Item | undefined {
    try {
      return this.#handlers.inbox.unread(item);
    } catch (error) {
      return void this.host.fault(this, error);
    }
  }

  rewrite(item: NewItem): void {
    this.#handlers.inbox.put(item);
    this.#save();
  }

  admit(change: InboxChange): void {
    this.#mailbox.post(this.#handlers.inbox.mailOf(change));
  }

  /** Settles at its next step if it has local work under way or due, whose turn a new message would join. */
  busyLocally(): Promise<void> | undefined {
    return !this.isGone && hasLocalWork(this.#charts) ? this.#handlers.askers.nextStep() : undefined;
  }

  /** Resolves to what it says on a local surface, in the turn that reads `item`. */
  answerTo(item: number, surface: Conversation, listen?: Listen): Promise<string[]> {
    return this.#handlers.askers.wait(item, surface, listen);
  }

  /** Takes the item back if it is unread. Otherwise ends its turn, unless that is another conversation's too. */
  cancelAnswer(item: number, surface: Conversation): void {
    const { askers, inbox } = this.#handlers;
    this.#mailbox.post(() => {
      const unread = inbox.unread(item);
      if (unread) {
        askers.withdrawn(item);
        return inbox.mailOf({ items: [], removed: [unread], lost: () => undefined });
      }
      const isOwn =
        this.kind !== 'main' || sameConversation(placeOfRoute(this.#charts.route)?.conversation ?? null, surface);
      return isOwn && askers.isAnswering(item) ? { event: { type: 'abort' } } : undefined;
    });
  }

  /** Posts a program's words. */
  post(text: string, place: Conversation): Promise<Receipt> {
    return this.#handlers.speech.publish(text, { place, source: 'program', turnId: null });
  }

  async stopScripts(): Promise<void> {
    await this.#handlers.scripts?.close();
  }

  /** Lets go of every timer, request and process. No step is taken. `why` is for the callers that wait for an answer. */
  dispose(why?: string): Promise<void> {
    const { outgoing, publisher, speech, askers } = this.#handlers;
    this.#mailbox.close();
    this.#exit.close();
    this.file.flush();
    this.#setDeadline(null);
    outgoing.dispose();
    publisher.dispose();
    this.#handlers.approvals.dispose();
    speech.abandon();
    askers.abandon(why);
    this.#queue.leave(this.id);
    return this.stopScripts();
  }

  get #queue() {
    return this.definition.queues[0]!;
  }

  get #awaitsFirstResponse(): boolean {
    const { state, turn, phase } = this.#charts;
    return state === 'starting' || (turn?.rounds === 0 && (phase === 'inferring' || phase === 'preparing'));
  }

  #step(mail: Mail): void {
    const { store, clock, outlets } = this.host;
    const transitions: Transition[] = [];
    const step = this.#journal.step(mail, clock.now(), outlets.wantsTransitions ? transitions : undefined);
    const occasion = { mail, seq: step.seq, turn: this.#charts.view(), questions: () => this.#charts.questions };
    unpack(this.#handlers, this.#exit, mail);
    for (const effect of step.effects) {
      if (effect.type === 'deadline') this.#setDeadline(effect.at);
      else perform(this.#handlers, this.#exit, effect, occasion);
    }
    if (!this.#awaitsFirstResponse) this.#queue.leave(this.id);
    this.#takeNextDefinition();
    this.#save();
    this.activeAt = monotonic(clock).now();
    this.isCommitted = false;
    store.after(() => {
      this.isCommitted = this.#journal.record.seq === step.seq;
      outlets.stepped(step, transitions);
      this.#handlers.askers.stepped();
    });
  }

  /** New settings wait for the turn to end, and for its posts too unless another turn is about to start. */
  #takeNextDefinition(): void {
    const next = this.#next;
    if (!next) return;
    const { turn, state, speaking } = this.#charts;
    if (turn || state === 'stopped' || (speaking && state !== 'starting')) return;
    const settings = next.chartSettings(this.kind, this.home);
    this.#queue.handOver([this.id], next.queues[0]!);
    this.definition = next;
    this.#next = undefined;
    if (!isDeepStrictEqual(settings, this.#charts.settings)) {
      this.#charts = new Charts(settings, this.#charts.snapshot(), this.host.inspect);
      this.#journal.continueWith(this.#charts);
      this.#setDeadline(this.#charts.deadline);
    }
    if (this.#handlers.redefine(next, settings)) this.#loseScripts('settings');
  }

  #loseScripts(by: 'restart' | 'settings'): void {
    for (const { scriptId } of this.#charts.agent.scripts.filter(({ ended }) => !ended))
      this.#mailbox.post({
        event: { type: 'script-ended', scriptId, wakes: true },
        notices: [lostScriptNotice(scriptId, by)],
      });
  }

  #save(): void {
    const { inbox, history, calls, briefing, outgoing } = this.#handlers;
    if (this.isGone) return;
    this.file.save({
      home: this.home,
      ephemeral: this.kind === 'ephemeral',
      pauseEpoch: this.#pauseEpoch,
      peers: this.#handlers.peers.record,
      restoredAt: this.host.store.restoredAt,
      usage: outgoing.usage,
      charts: this.#charts.sparse(),
      inbox: inbox.record,
      history: history.record,
      round: calls.round,
      briefing: briefing.record,
      ...this.#journal.record,
    });
  }

  #setDeadline(at: number | null): void {
    const { clock, attended } = this.host;
    this.#cancelDeadline?.();
    // A command's own resend may have to wait for its server.
    if (at === null || !(attended || this.#charts.resending)) return;
    const fire = () => this.send({ type: 'deadline', due: clock.now() < at ? at : undefined });
    this.#cancelDeadline = after(clock, at - clock.now(), fire);
  }
}
