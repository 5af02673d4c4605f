/** What a tool is given. Each names the few parts of it that it uses. */
import type { Clock } from '../../adapters/clock.ts';
import type { Resolved } from '../../machines/rules/targets.ts';
import type { AgentKind } from '../../protocol/agent-id.ts';
import type { ProseMode } from '../../protocol/config.ts';
import { surface, type Conversation } from '../../protocol/conversation.ts';
import type { TurnView } from '../../protocol/effects.ts';
import type { Job } from '../../protocol/events.ts';
import type { ToolOutput } from '../../protocol/messages.ts';
import type { Draft, Receipt } from '../../protocol/operator.ts';
import type { Scheduler } from '../schedules/scheduler.ts';
import type { ServerSet } from '../servers/server.ts';
import type { TargetResolver } from '../servers/target-resolver.ts';

/** `doubt`: an error after which the call may still have taken effect. `chosen`: the turn's new route. */
export type CallResult = ToolOutput & { doubt?: boolean; chosen?: Conversation };

export interface ResendRequest {
  /** Asked only if there is something to send. */
  place(draft: Draft): Resolved;
  confirmDuplicate: boolean;
  turnId: string | null;
  call?: string;
  signal?: AbortSignal;
}

/** A tool is not kept waiting long for a channel that takes no post just now. Its post then stays queued. */
export type ToolReceipt = Receipt & { isQueued?: true };

/** One agent's own drafts. */
export interface DraftActions {
  get(id: string): Draft | undefined;
  /** The open ones, newest first, and how many there are in all. */
  page(offset: number, limit: number): Promise<{ drafts: Draft[]; open: number }>;
  /** Sends drafts in order, up to the first that is not delivered. A refusal sends none of them. */
  resend(drafts: Draft[], request: ResendRequest): Promise<{ problem: string } | { receipts: ToolReceipt[] }>;
  /** Returns why it cannot be done, if it can't. */
  dismiss(id: string): string | undefined;
}

/** The call that runs a script. A background script has no round. */
export interface Caller {
  roundId: number | null;
  callId: number;
  people: string[];
  signal: AbortSignal;
}

export interface ScriptActions {
  run(code: string, timeLimitMs: number | undefined, caller: Caller): Promise<CallResult>;
  start(code: string, timeLimitMs: number | undefined, people: string[]): CallResult;
  list(): CallResult;
  cancel(scriptId: string): CallResult;
}

interface PeerActions {
  ask(peer: string, message: string, conversation: Conversation, people: string[]): CallResult;
  hop(conversation: Conversation): { chain: string } | { problem: string };
}

export interface ToolPorts {
  agent: { id: string; kind: AgentKind; home: Conversation | null; forks: boolean; proseRouting: ProseMode };
  servers: ServerSet;
  targets: TargetResolver;
  drafts: DraftActions;
  scheduler: Scheduler;
  files: { keep: (output: CallResult) => CallResult };
  peers: PeerActions;
  scripts: ScriptActions | undefined;
  clock: Clock;
  /** Resolves once its outcome is on disk, or once its server has put it off for long. */
  publish: (text: string, job: Pick<Job, 'place' | 'turnId' | 'call' | 'replyTo' | 'files'>) => Promise<ToolReceipt>;
  committed: () => Promise<void>;
}

export interface CallSite extends ToolPorts, Caller {
  /** The call's id in traces. */
  traceId: string;
  /** The turn as it stood when the call was made. A background script has none. */
  turn: TurnView | undefined;
  /** A call that runs once approved has no turn either, but it has the conversation in which it was made. */
  approvedIn?: Conversation;
}

/** What a tool may use to tell the charts about a call before it runs. */
export interface FactPorts {
  /** Gives a text an id, under which it is stored with the call. */
  newSegment: (text: string) => string;
  mightSilence: (code: string) => boolean;
}

/** Where the later outcome of a call goes. A turn with no route has a local surface for that, and a held one has nowhere. */
export function ownConversation({
  agent,
  turn,
  approvedIn,
}: Pick<CallSite, 'agent' | 'turn' | 'approvedIn'>): Conversation | undefined {
  const [only, another] = turn?.route.candidates ?? [];
  return agent.home ?? (another ? undefined : (only?.conversation ?? approvedIn ?? surface('background')));
}
