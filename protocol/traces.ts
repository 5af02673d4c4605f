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

// The comment above each member is its row in docs/traces.md. Run `npm run reference` after a change.
export type AgentTrace =
  /** It has no turn, no wake due and no post under way. */
  | { type: 'agent:idle' }
  /** The wake rules have judged a message. */
  | {
      type: 'gate:decision';
      messageId: string | null;
      conversation: Conversation | null;
      decision: GateDecision;
      rule: GateVerdict['rule'];
    }
  /** A turn has begun. */
  | { type: 'turn:started'; turnId: string; causes: WakeCause[] }
  /** Its route is decided or held. */
  | ({ type: 'turn:route'; turnId: string } & Route)
  /** A turn is over. */
  | { type: 'turn:ended'; turnId: string; ending: Ending['kind'] }
  /** An inference has begun, was interrupted, or was cut off by the token limit. */
  | { type: 'inference:started' | 'inference:aborted' | 'inference:truncated'; inferenceId: string }
  /** A round was refused or broken off, so its tokens are void. A retry's may follow under the same id. */
  | { type: 'inference:discarded'; inferenceId: string }
  /** The text as written, which may yet be kept private. Never voice it. */
  | { type: 'inference:tokens'; inferenceId: string; text: string }
  /** One response's tokens, even in a failed turn. A summary's `inferenceId` is null. */
  | { type: 'inference:usage'; inferenceId: string | null; usage: Usage }
  /** Someone who asked is `answered`, `declined` or `givenUp`. */
  | {
      type: 'question:ended';
      conversation: Conversation;
      messageId: string | null;
      outcome: 'answered' | 'declined' | 'givenUp';
    }
  /** An apology was posted, or may have been. */
  | ({ type: 'question:apologised'; line: 'delayed' | 'failed' } & Place)
  /** A call waits for approval, or has run, been denied or expired. */
  | { type: 'approval:requested' | 'approval:ended'; approval: Approval }
  /** It has asked or answered the agent `to`. */
  | { type: 'agent:asked' | 'agent:replied'; to: string; noteId: string }
  /** Work waits for one of its `limits`. */
  | { type: 'limit:reached'; limit: Limit }
  /** An inference has finished. */
  | { type: 'inference:completed'; inferenceId: string; usage: Usage }
  /** The provider failed or refused. After `exhausted`, the turn has failed. */
  | { type: 'inference:failed' | 'inference:exhausted'; inferenceId: string; reason: string }
  /** A post is confirmed. Later text for the same place and inference starts with a blank line. */
  | ({ type: 'inference:published'; inferenceId: string; index: number; text: string; messageId?: string } & Place)
  /** No more follows there. `text` is the whole. */
  | ({ type: 'inference:published_complete'; inferenceId: string; text: string } & Place)
  /** A summary has replaced so many messages. */
  | { type: 'context:compacted'; messages: number }
  /** Prose was delivered. */
  | ({ type: 'mcpl:speech-routed'; messageId?: string } & Place)
  /** Prose was not delivered, or may not have been. */
  | ({ type: 'mcpl:speech-route-failed'; outcome: 'failed' | 'unknown'; reason: string } & Place)
  /** New drafts are stored. */
  | { type: 'prose:drafts-held'; draftIds: string[]; reason: DraftReason }
  /** Prose was kept private or withheld. */
  | { type: 'prose:withheld'; cause: Extract<Fate, { kind: 'private' | 'withheld' }>['cause'] }
  /** The agent answers on a surface. */
  | { type: 'surface:reply'; surface: string; text: string }
  /** A call has begun, has succeeded, or has ended after its turn. */
  | { type: 'tool:started' | 'tool:completed' | 'tool:dropped'; tool: string; callId: string }
  /** A call has failed. */
  | { type: 'tool:failed'; tool: string; callId: string; reason: string };

export type HostTrace =
  /** The host or its store has changed state. */
  | { type: 'host:ready' | 'host:stopping' | 'host:stopped' | 'store:recovered' }
  /** A reload has been applied. */
  | ({ type: 'host:reloaded' } & Reloaded)
  /** Something had a fault. After `store:failed`, input is refused until `store:recovered`. */
  | { type: 'host:error' | 'store:failed'; reason: string }
  /** A stranger has sent a direct message or an invitation. Once a day for each. */
  | { type: 'access:requested'; serverId: string; person: string; name: string | null; by: 'message' | 'invitation' }
  /** A schedule has fired. `sayso why` takes its `noteId`. */
  | { type: 'schedule:fired'; agentName: string; scheduleId: string; noteId: string; lateMs: number }
  /** Its target named no channel, or it fell due before a restore. */
  | { type: 'schedule:skipped'; agentName: string; scheduleId: string; reason: string }
  /** A server is connected. */
  | { type: 'mcpl:server-connected'; serverId: string; grant: string[] }
  /** A connection was lost, or failed for a new reason. */
  | { type: 'mcpl:server-disconnected'; serverId: string; reason: string }
  /** A server logged a line, or sent something that was refused. */
  | { type: 'mcpl:server-diagnostic'; serverId: string; text: string };

/** All that a host reports. Apart from `inference:tokens`, an agent's trace follows the commit that it tells of. */
export type Trace = { timestamp: number } & (HostTrace | (AgentTrace & { agentName: string }));

export type TraceOf<Type extends Trace['type']> = Trace & { type: Type };
