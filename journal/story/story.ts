/** A turn as people read it. It is plain JSON, and every text is absent from a redacted log. */
import type { Conversation } from '../../protocol/conversation.ts';
import type { EffectOf, Route, StreamPhase } from '../../protocol/effects.ts';
import type { Call, EventOf, Job } from '../../protocol/events.ts';
import type { ModelFailure, Usage } from '../../protocol/messages.ts';
import type { DraftReason, Ending, WakeCause } from '../../protocol/snapshot.ts';

/** The step at which something happened, and its time. */
export interface Moment {
  seq: number;
  at: number;
}

export interface CallStory {
  callId: number;
  /** As the model knows it, such as `chat--read`. */
  name: string;
  isSend: boolean;
  /** The `callId` of the script that made it. */
  parent?: number;
  refusal?: Call['refusal'] | 'prose-gone' | 'last-round';
  /** The start of its arguments. */
  input?: string;
  called: Moment;
  result?: Moment & { outcome: EventOf<'tool-result'>['outcome']; text?: string };
  /** It was closed with no result, so whether it took effect is not known. */
  cutOff?: Moment & { by: 'crash' | 'stop' | 'abort' | 'round-end' };
}

/** One model request, and the calls of its response. */
export interface RoundStory {
  /** Only a round that ended has one. */
  roundId?: number;
  streamId: string;
  outcome: 'running' | 'ended' | 'refused' | 'failed' | 'interrupted';
  failure?: ModelFailure;
  started: Moment;
  ended?: Moment;
  usage?: Usage;
  calls: CallStory[];
}

/** What has become of a segment. Only a tool's publish or a resend is ever `failed`: prose is drafted instead. */
export interface Verdict {
  fate: 'pending' | 'published' | 'private' | 'drafted' | 'dismissed' | 'withheld' | 'failed';
  /** Why, as a clause that can follow "because". */
  cause: string;
  /** Where it was published, or was meant to be. */
  place?: Conversation;
  messageId?: string;
  /** How many parts had been posted when its publish failed. */
  parts?: number;
  /** The draft that has or had its text, and why it was made. An unconfirmed one may have been posted. */
  draft?: { id: string; reason: DraftReason; cause: string; unconfirmed: boolean };
}

export interface SegmentStory extends Verdict {
  id: string;
  text?: string;
  source: Job['source'];
  /** The index in `rounds` of the round that wrote it, or whose call sent it. */
  round: number;
  written: Moment;
  /** When its fate became final. */
  settled?: Moment;
}

export interface StreamStory {
  id: string;
  started: Moment;
  ended?: Moment & { phase: StreamPhase; detail?: string };
  drained?: Moment;
  chunks: (Moment & EffectOf<'chunk'>)[];
  completes: (Moment & EffectOf<'complete'>)[];
}

export interface TurnStory {
  agent: string;
  turnId: string;
  causes: WakeCause[];
  started: Moment;
  /** The first is the route that it began with. */
  routes: (Moment & { route: Route; text: string })[];
  rounds: RoundStory[];
  /** In the order written. */
  segments: SegmentStory[];
  streams: StreamStory[];
  /** Whatever else changed its course: a failed request, a compaction, a rewind, a stop, a crash. */
  incidents: (Moment & { text: string })[];
  usage: Usage;
  /** Absent while the turn runs. */
  ended?: Moment & { ending: Ending; text: string };
}
