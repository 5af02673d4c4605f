import type { Conversation, Unroutable } from './conversation.ts';
import type { Call, EventOf, Job } from './events.ts';
import type { Candidate, Ending, Placed, RouteState, WakeCause } from './snapshot.ts';

/** Where a turn's unaddressed prose goes. `why` explains the state `none`. */
export interface Route {
  state: RouteState;
  candidates: Candidate[];
  why?: Unroutable | 'no-conversation' | 'explicit-mode' | 'silent-tick';
}

/** The one conversation that a route leads to, unless it is held or there is none. */
export const placeOfRoute = (route: Route | undefined): Candidate | undefined =>
  route && route.state !== 'held' && route.state !== 'none' ? route.candidates[0] : undefined;

export type GateDecision = 'wake' | 'debounce' | 'store' | 'braked';
export type StreamPhase = 'completed' | 'aborted' | 'failed';
export type Chunks = EventOf<'publish-confirmed'>['chunks'];

export type Outcome =
  | { outcome: 'delivered'; messageId: string | null }
  /** `failed`: it is certain that no post exists. `unknown`: one may. */
  | { outcome: 'failed' | 'unknown'; detail: string };

/** What the statecharts decide. Whatever an effect does outside the process waits for the commit that records it. */
export type Effect =
  /** One decision for each item of the `admitted` event. */
  | { type: 'gated'; decisions: GateDecision[] }
  /** Asks for `turn-start`. */
  | { type: 'start-turn' }
  | { type: 'turn-started'; turnId: string; causes: WakeCause[] }
  | { type: 'route'; turnId: string; route: Route }
  /** Asks for `boundary`. */
  | { type: 'prepare' }
  /** Move the waiting notices, and the unread items unless the turn is silent, into the history. */
  | { type: 'show'; items: boolean }
  | { type: 'infer'; streamId: string; holdTokens: boolean }
  | { type: 'compact' }
  /** Replace with placeholders what the model has not yet answered: all of it, or only the tool results. */
  | { type: 'mask'; what: 'newest' | 'results' }
  | { type: 'rewind' }
  /** Abandon the model request and the running tools, and close each call that has no result. */
  | { type: 'interrupt' }
  | { type: 'run-tool'; roundId: number | null; callId: number; refusal?: Call['refusal'] | 'prose-gone' }
  | ({ type: 'fate' } & Placed)
  | { type: 'publish' | 'open-channel' | 'await-server'; job: Job }
  | ({ type: 'settled'; job: Job } & Outcome)
  | { type: 'stream-started'; streamId: string }
  | { type: 'stream-ended'; streamId: string; phase: StreamPhase; detail?: string }
  | {
      type: 'chunk';
      streamId: string;
      segment: string;
      place: Conversation;
      index: number;
      first: boolean;
      messageId: string | null;
      chunks: Chunks;
    }
  | { type: 'complete'; streamId: string; place: Conversation; segments: string[]; chunks: Chunks }
  | { type: 'stream-drained'; streamId: string; phase: StreamPhase }
  | { type: 'turn-ended'; turnId: string; streamId: string; ending: Ending }
  /** Send `deadline` at this time, in place of any earlier request. */
  | { type: 'deadline'; at: number | null }
  | { type: 'idle' };

export type EffectOf<Type extends Effect['type']> = Effect & { type: Type };
