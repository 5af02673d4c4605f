import { mayUse } from '../../machines/rules/may-use.ts';
import { roleOf } from '../../machines/turn/calls.ts';
import { fitResult } from '../../prompt/budget.ts';
import { describeSend } from '../../prompt/notices.ts';
import {
  approvalOutcome,
  approvalRequest,
  NO_APPROVAL,
  pendingResult,
  requestFailedNotice,
  requestUnconfirmedNotice,
  SEVERAL_CONVERSATIONS,
} from '../../prompt/teams.ts';
import { familyOf } from '../../protocol/agent-id.ts';
import { isPeerSurface, sameConversation, type Conversation } from '../../protocol/conversation.ts';
import type { EffectOf, TurnView } from '../../protocol/effects.ts';
import { EXCERPT_CHARS } from '../../protocol/journal.ts';
import { textOf, textPart } from '../../protocol/messages.ts';
import type { Address, Note } from '../../protocol/note.ts';
import type { Approval } from '../../protocol/operator.ts';
import type { Notice } from '../../protocol/records.ts';
import type { OpenCall } from '../../protocol/snapshot.ts';
import type { Rows } from '../../store/table.ts';
import { approvals, awaitedApprovals, UNENDED } from '../../store/tables/approvals.ts';
import { ownConversation, type CallResult, type ToolPorts } from '../tools/call-site.ts';
import { refuse, reply } from '../tools/handler.ts';
import type { Toolbox } from '../tools/toolbox.ts';
import type { Askers } from './askers.ts';
import type { History } from './history.ts';
import type { Exit, Occasion, PreparedCall, Sender } from './mail.ts';
import type { Peers } from './peers.ts';
import { prepareCall } from './prepare-call.ts';
import { outcomeOf, runHandler } from './run-handler.ts';

const MAX_AWAITED = 20;

interface Ports {
  store: Pick<Rows, 'get' | 'need' | 'put' | 'nextId'>;
  sender: Pick<Sender, 'send'>;
  exit: Exit;
  tools: ToolPorts;
  peers: Pick<Peers, 'origin' | 'record' | 'waitFor'>;
  askers: Pick<Askers, 'began'>;
  history: Pick<History, 'noteSend'>;
  /** False when a command has opened a stopped store. */
  attended: boolean;
  toolbox(): Toolbox;
  budget(): number;
  post(to: Address, note: Note): void;
  /** Has a request posted that is marked as unposted. It must not be called during an agent's step. */
  postRequest(approval: string): void;
  tell(notice: Notice): void;
  now(): number;
}

/** An agent's calls that need a person's word. It acts for their call charts, and reports back to them. */
export class Approvals {
  readonly #open: Set<string>;
  #running: AbortController | undefined;

  constructor(
    private readonly ports: Ports,
    calls: OpenCall[] = [],
  ) {
    this.#open = new Set(calls.flatMap(({ approval }) => approval ?? []));
  }

  /** Stores a call as pending, in the step that took it. Gives what its caller is told at once. */
  request({ name: tool, written: input, people, excerpt }: PreparedCall, turn: TurnView | undefined): CallResult {
    const { store, sender, peers, askers, tools } = this.ports;
    const { agent } = tools;
    const conversation = ownConversation({ agent, turn });
    if (agent.kind === 'ephemeral') return refuse(`${tool} was not run. ${NO_APPROVAL.ephemeral}`);
    if (!conversation) return refuse(`${tool} was not run. ${SEVERAL_CONVERSATIONS}`);
    const open = Array.from(this.#open, (id) => store.need(approvals.key(id)));
    const same = open.find(
      (other) =>
        other.tool === tool &&
        JSON.stringify(other.input) === JSON.stringify(input) &&
        sameConversation(other.conversation, conversation),
    );
    const pending = (id: string) => {
      peers.waitFor(id);
      if (turn) askers.began(id);
      return reply(pendingResult(id));
    };
    if (same) return pending(same.id);
    if (open.length >= MAX_AWAITED) return refuse(`${tool} was not run. ${NO_APPROVAL.tooMany}`);

    const { approvers, expiresInMs } = this.ports.toolbox().find(tool).approval!;
    const [id, requestedAt] = [`a${store.nextId()}`, this.ports.now()];
    const expiresAt = requestedAt + expiresInMs;
    const listed = [...new Set(approvers.flat())].filter((person) => mayUse(approvers, [person]));
    const row = { id, agent: agent.id, tool, input, conversation, people, approvers: listed, requestedAt, expiresAt };
    store.put(approvals.key(id), { ...row, state: 'awaitingApproval', chain: peers.record?.chain });
    this.#open.add(id);
    sender.send({ event: { type: 'approval-requested', approval: id, tool, expiresAt }, words: { 'call:0': excerpt } });
    return pending(id);
  }

  /** Posts the host's request in a conversation, through the agent's own queue. The call may be another agent's. */
  announce(approval: Approval, place: Conversation): void {
    const { store, sender } = this.ports;
    const { id, agent } = approval;
    const segment = `d${store.nextId()}`;
    const job = { segment, place, source: 'approval', approval: id, turnId: null, streamId: null } as const;
    store.put(awaitedApprovals.key(id), { agent });
    sender.send({
      event: { type: 'publish-requested', job },
      texts: { [segment]: approvalRequest(approval, familyOf(agent)) },
    });
  }

  /**
   * A request that surely was not posted is tried again when its server next registers its channels. One in doubt is
   * not.
   */
  settled(effect: EffectOf<'settled'>): void {
    const id = effect.job.approval;
    if (id && effect.outcome === 'failed' && this.#markUnposted(id))
      this.ports.tell(requestFailedNotice(id, effect.detail));
    if (id && effect.outcome === 'unknown' && this.ports.store.get(awaitedApprovals.key(id)))
      this.ports.tell(requestUnconfirmedNotice(id));
  }

  changed({ approval: id, state }: EffectOf<'approval'>, { mail: { event, result }, seq }: Occasion): void {
    const { store, exit, tools, history } = this.ports;
    const before = store.need(approvals.key(id));
    const isAnswer = event.type === 'approval-answered' && state !== 'expired';
    const row = { ...before, state, ...(isAnswer && { answeredBy: event.person }) };
    const { chain, ...approval } = row;
    store.put(approvals.key(id), row);
    store.put(awaitedApprovals.key(id), state === 'awaitingApproval' ? { agent: row.agent } : undefined);
    if (state === 'awaitingApproval') this.#ask(approval);
    if (state === 'approved' && this.ports.attended) exit.afterCommit(() => this.#getReady(id));
    if (state === 'running') this.#start(approval, seq);
    if (UNENDED.includes(state)) return;

    this.#open.delete(id);
    const hasFailed = state === 'finished' && result?.output.isError;
    if (hasFailed && roleOf(result.call.facts) === 'send') history.noteSend(id, undefined, seq);
    const output = result && fitResult(result.output, this.ports.budget(), 1);
    const { conversation, people } = row;
    const content = output?.content ?? [textPart(JSON.stringify(row.input).slice(0, EXCERPT_CHARS))];
    const about = approvalOutcome(approval, output?.isError ?? false);
    this.ports.post(tools.agent, { id, conversation, about, content, people, chain });
    exit.trace({ type: 'approval:ended', approval });
  }

  dispose(): void {
    this.#running?.abort();
  }

  /** Nobody reads what one agent says to another, so that request goes to where their chain began. */
  #ask(approval: Approval): void {
    const { exit, peers } = this.ports;
    const { id, conversation } = approval;
    exit.trace({ type: 'approval:requested', approval });
    if (conversation.kind === 'channel') return this.announce(approval, conversation);
    if (!isPeerSurface(conversation) || peers.origin?.conversation.kind !== 'channel') return;
    // Another agent queues it, in a later commit. The mark is what outlives a crash between the two.
    this.#markUnposted(id);
    exit.evenIfGone(() => this.ports.postRequest(id));
  }

  /** Returns whether it still waits for an answer. */
  #markUnposted(id: string): boolean {
    const { store } = this.ports;
    const awaited = store.get(awaitedApprovals.key(id));
    if (awaited) store.put(awaitedApprovals.key(id), { ...awaited, unposted: true });
    return awaited !== undefined;
  }

  async #getReady(approval: string): Promise<void> {
    for (const { warmingUp } of this.ports.tools.servers.servers) await warmingUp;
    this.ports.sender.send({ event: { type: 'approval-ready', approval } });
  }

  /** The rules are applied again, since the config may have changed. It runs only once its state is on disk. */
  #start(approval: Approval, seq: number): void {
    const { id, tool, input, people } = approval;
    const call = prepareCall(this.ports.toolbox(), { name: tool, input }, { callId: 0 }, people, undefined);
    const { facts, excerpt } = call;
    if (roleOf(facts) === 'send') this.ports.history.noteSend(id, describeSend(facts.tool, excerpt), seq);
    this.ports.exit.afterCommit(() => this.#run(approval, call));
  }

  async #run({ id, tool, people, conversation }: Approval, call: PreparedCall): Promise<void> {
    const { sender, exit, tools } = this.ports;
    const { refusal = 'needs-approval' } = call.facts;
    const { signal } = (this.#running ??= new AbortController());
    const site = { signal, roundId: null, callId: 0, traceId: id, people, turn: undefined, approvedIn: conversation };
    exit.traceNow({ type: 'tool:started', tool, callId: id });
    const output =
      refusal === 'needs-approval'
        ? await runHandler(call, { ...site, ...tools })
        : refuse(`${tool} was not run, as it can no longer be called so (${refusal}).`);
    if (exit.isGone) return exit.traceNow({ type: 'tool:dropped', tool, callId: id });
    const text = textOf(output.content).slice(0, EXCERPT_CHARS);
    sender.send({
      event: { type: 'tool-result', roundId: null, callId: 0, outcome: outcomeOf(output), approval: id },
      words: { 'result:0': text },
      result: { call, traceId: id, output },
    });
    exit.trace(
      output.isError
        ? { type: 'tool:failed', tool, callId: id, reason: text }
        : { type: 'tool:completed', tool, callId: id },
    );
  }
}
