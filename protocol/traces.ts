import type { Conversation } from './conversation.ts';
import type { GateDecision, Route } from './effects.ts';
import type { GateVerdict, Limit } from './events.ts';
import type { Usage } from './messages.ts';
import type { Approval, Reloaded } from './operator.ts';
import type { DraftReason, Ending, Fate, WakeCause } from './snapshot.ts';

interface Place {
  serverId: string;
  channelId: string;
  threadId: string | null;
}

export type AgentTrace =
  | { type: 'agent:idle' }
  | {
      type: 'gate:decision';
      messageId: string | null;
      conversation: Conversation | null;
      decision: GateDecision;
      rule: GateVerdict['rule'];
    }
  | { type: 'turn:started'; turnId: string; causes: WakeCause[] }
  | ({ type: 'turn:route'; turnId: string } & Route)
  | { type: 'turn:ended'; turnId: string; ending: Ending['kind'] }
  | { type: 'inference:started' | 'inference:aborted' | 'inference:truncated'; inferenceId: string }
  /** The provider has refused the round or broken it off, so its tokens are void. A retry's may follow under the same id. */
  | { type: 'inference:discarded'; inferenceId: string }
  /** The text as written, before anything has decided whether it may be said. Never voice it. */
  | { type: 'inference:tokens'; inferenceId: string; text: string }
  /** One response's tokens, however its turn ends. A compaction belongs to no stream. */
  | { type: 'inference:usage'; inferenceId: string | null; usage: Usage }
  /** Someone who asked has been answered, or will not be. */
  | {
      type: 'question:ended';
      conversation: Conversation;
      messageId: string | null;
      outcome: 'answered' | 'declined' | 'givenUp';
    }
  | ({ type: 'question:apologised'; line: 'delayed' | 'failed' } & Place)
  | { type: 'approval:requested' | 'approval:ended'; approval: Approval }
  /** The agent has asked another, or has answered one. `to` is the agent or fork that is woken. */
  | { type: 'agent:asked' | 'agent:replied'; to: string; noteId: string }
  | { type: 'limit:reached'; limit: Limit }
  | { type: 'inference:completed'; inferenceId: string; usage: Usage }
  | { type: 'inference:failed' | 'inference:exhausted'; inferenceId: string; reason: string }
  | ({ type: 'inference:published'; inferenceId: string; index: number; text: string; messageId?: string } & Place)
  | ({ type: 'inference:published_complete'; inferenceId: string; text: string } & Place)
  | { type: 'context:compacted'; messages: number }
  | ({ type: 'mcpl:speech-routed'; messageId?: string } & Place)
  | ({ type: 'mcpl:speech-route-failed'; outcome: 'failed' | 'unknown'; reason: string } & Place)
  | { type: 'prose:drafts-held'; draftIds: string[]; reason: DraftReason }
  | { type: 'prose:withheld'; cause: Extract<Fate, { kind: 'private' | 'withheld' }>['cause'] }
  | { type: 'surface:reply'; surface: string; text: string }
  | { type: 'tool:started' | 'tool:completed' | 'tool:dropped'; tool: string; callId: string }
  | { type: 'tool:failed'; tool: string; callId: string; reason: string };

export type HostTrace =
  | { type: 'host:ready' | 'host:stopping' | 'host:stopped' | 'store:recovered' }
  | ({ type: 'host:reloaded' } & Reloaded)
  | { type: 'host:error' | 'store:failed'; reason: string }
  /** A stranger has sent a direct message or an invitation. It is reported once a day for each. */
  | { type: 'access:requested'; serverId: string; person: string; name: string | null; by: 'message' | 'invitation' }
  /** A schedule's note is on its way. `sayso why` takes its `noteId`. */
  | { type: 'schedule:fired'; agentName: string; scheduleId: string; noteId: string; lateMs: number }
  /** Its target named no channel, or it fell due before a restore. */
  | { type: 'schedule:skipped'; agentName: string; scheduleId: string; reason: string }
  | { type: 'mcpl:server-connected'; serverId: string; grant: string[] }
  | { type: 'mcpl:server-disconnected'; serverId: string; reason: string }
  | { type: 'mcpl:server-diagnostic'; serverId: string; text: string };

/** All that a host reports. Apart from `inference:tokens`, an agent's trace follows the commit that it tells of. */
export type Trace = { timestamp: number } & (HostTrace | (AgentTrace & { agentName: string }));

export type TraceOf<Type extends Trace['type']> = Trace & { type: Type };
