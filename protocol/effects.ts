import type { Conversation, Unroutable } from './conversation.ts';
import type { Call, Carried, DraftFacts, EventOf, Job, Limit } from './events.ts';
import type {
  Candidate,
  DraftReason,
  Ending,
  OpenCall,
  Placed,
  QuestionState,
  RouteState,
  WakeCause,
} from './snapshot.ts';

/** Where a turn's unaddressed prose goes. `why` explains the state `none`. */
export interface Route {
  state: RouteState;
  candidates: Candidate[];
  why?: Unroutable | 'no-conversation' | 'explicit-mode' | 'silent-tick';
}

/** The one conversation that a route leads to, unless it is held or there is none. */
export const placeOfRoute = (route: Route | undefined): Candidate | undefined =>
  route && route.state !== 'held' && route.state !== 'none' ? route.candidates[0] : undefined;

export type ApprovalState = 'awaitingApproval' | 'approved' | 'running' | 'denied' | 'expired' | 'finished' | 'inDoubt';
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
  /** Asks for `turn-start`, with a look at these conversations. `bounces` are the segments that a bounce wake is for. */
  | { type: 'start-turn'; conversations: Conversation[]; bounces?: string[] }
  | { type: 'turn-started'; turnId: string; causes: WakeCause[] }
  /** Work is put off, and the limit is looked at again at that time. */
  | { type: 'limited'; limit: Limit; until: number }
  | { type: 'route'; turnId: string; route: Route }
  /** Asks for `boundary`. */
  | { type: 'prepare' }
  /**
   * Move the waiting notices, and the unread items unless the turn is silent, into the history. `opens`: they
   * begin a turn that has a purpose of its own, and does not only try the last exchange again.
   */
  | { type: 'show'; items: boolean; opens?: true; warning?: 'repeating' | 'last-round' }
  | { type: 'infer'; streamId: string; holdTokens: boolean; model?: number }
  /** Store the round that the event tells of. Any remedy on trial has helped, and stays. */
  | { type: 'keep-round' }
  | { type: 'keep-summary'; onTrial?: true }
  /** It keeps the newest share of the history, unless it `keeps` less. */
  | { type: 'compact'; model?: number; keeps?: 'newest-exchange' | 'nothing' }
  /** Take back the summaries and placeholders that are on trial. */
  | { type: 'undo-remedies' }
  /** Replace with placeholders what the model has not yet answered: all of it, on trial, or only the tool results. */
  | { type: 'mask'; what: 'newest' | 'results' }
  | { type: 'rewind' }
  /** Give the model the history that it had when this turn ended. */
  | { type: 'move-head'; turn: number }
  /** Abandon the model request and the running tools. */
  | { type: 'interrupt' }
  | {
      type: 'run-tool';
      roundId: number | null;
      callId: number;
      refusal?: Call['refusal'] | 'prose-gone' | 'last-round';
    }
  /** `interrupted`: no result came. `dropped`: one has come after that. */
  | ({ type: 'call-ended'; outcome: EventOf<'tool-result'>['outcome'] | 'interrupted' | 'dropped' } & OpenCall)
  /** A call that needs an approval has a new state. */
  | { type: 'approval'; approval: string; state: ApprovalState }
  /** Put that draft's text in the place of the segment's `{{unsent}}`. */
  | { type: 'expand'; segment: string; draftId: string }
  /** A draft has changed. One with a `reason` is new, and takes the text of the segment whose id it has. */
  | ({ type: 'draft'; reason?: DraftReason; place?: Conversation; detail?: string; messageId?: string } & DraftFacts)
  /** A question has a new state. It applies to the messages up to `item`, and `messageId` is the newest of them. */
  | {
      type: 'question';
      conversation: Conversation;
      state: QuestionState | 'answered' | 'declined';
      item: number;
      messageId: string | null;
      person: string;
      since: number;
      limit?: Limit;
      detail?: string;
    }
  /** What was asked for a draft is refused. */
  | { type: 'objection'; detail: string }
  /** `draftId` is the draft that now has the segment's text, here and in `settled`. */
  | ({ type: 'fate'; draftId?: string; carries?: Carried } & Placed)
  | { type: 'publish' | 'open-channel' | 'await-server' | 'promise-post'; job: Job }
  /** `job` is as it was before this part. `part` is the segment with its text, unless it was a file. */
  | { type: 'part-posted'; job: Job; part: string | null; messageId: string | null }
  | ({ type: 'settled'; job: Job; draftId?: string } & Outcome)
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

/** The turn as a step has left it. It follows from the journal, so it goes to the handlers beside the effects. */
export interface TurnView {
  id: string;
  route: Route;
  /** Where unprefixed prose goes in place of the route. */
  pin: Conversation | null;
  /** No envelope has taken the prose off the route. */
  followsRoute: boolean;
  silent: boolean;
  /** A send stands, so its prose is drafted. */
  silenced: boolean;
  rounds: number;
  people: string[];
  /** The draft for which `{{unsent}}` stands. */
  latestBounce: string | undefined;
}
