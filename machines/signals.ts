import type { Conversation } from '../protocol/conversation.ts';
import type { Chunks, EffectOf, Outcome, StreamPhase } from '../protocol/effects.ts';
import type { EventOf, Job } from '../protocol/events.ts';
import type { Candidate, Ending, Question, SentTo, TurnData } from '../protocol/snapshot.ts';

/** How a turn ended, and what it leaves for the agent to do. */
export interface TurnOutcome {
  ending: Ending;
  silent: boolean;
  /** The conversations that a continuation inherits. */
  endedWith: Candidate[];
  people: string[];
  bounces: string[];
  again: boolean;
  /** Its last prose was drafted, though it may have told what a tool had found. */
  followUp: boolean;
  endedPrivately: boolean;
  jitter: number;
  delivered: boolean;
  coolUntil: number;
}

export type Settled = { job: Job; chunks?: Chunks; away?: true } & Outcome;

/** What one chart tells another. Signals follow from the journalled event, so they are not journalled themselves. */
export type Signal =
  | {
      signal: 'begin-turn';
      turn: TurnData;
      boundary: EventOf<'boundary'> & { opens?: true };
      reconnected: Conversation[];
    }
  | { signal: 'items-shown'; through: number; left: number[] }
  | { signal: 'post-promised'; job: Job }
  | { signal: 'sent'; places: SentTo[] }
  | { signal: 'review'; after: Question['after']; wasAborted: boolean; detail?: string }
  | { signal: 'carry-on'; cause: 'follow-up' | 'reconnect'; candidate: Candidate; people: string[] }
  | { signal: 'turn-over'; outcome: TurnOutcome }
  | { signal: 'await-scripts'; roundId: number; scripts: number[] }
  | { signal: 'abandon-round' }
  | { signal: 'release-round' }
  | { signal: 'open-stream'; streamId: string }
  | { signal: 'close-stream'; streamId: string; phase: StreamPhase; owed: string[] }
  | ({ signal: 'start-call' } & Omit<EffectOf<'run-tool'>, 'type'>)
  | { signal: 'enqueue'; job: Job }
  | { signal: 'check-drafts'; job: Job }
  | { signal: 'part-landed'; landed: Extract<Settled, { outcome: 'delivered' }> }
  | { signal: 'publish-settled'; settled: Settled };
