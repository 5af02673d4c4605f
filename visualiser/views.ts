/** What the page asks of the server, and what it gets. All of it is plain JSON. */
import type { Moment, SegmentStory, TurnStory } from '../journal/story/story.ts';
import type { Step } from '../protocol/journal.ts';
import type { Draft, JournalSpan } from '../protocol/operator.ts';
import type { Transition } from './transitions.ts';

export interface Overview {
  /** The first agents whose names hold the filter, configured ones before forks. */
  agents: JournalSpan[];
  matches: number;
  /** The journal may grow. */
  live: boolean;
  hasDrafts: boolean;
  hasRoom: boolean;
}

/** One line of the timeline. */
export interface Row extends Moment {
  type: Step['event']['type'];
  text: string;
  inTurn: boolean;
  /** The heading of the turn that it starts. */
  starts?: string;
  /** What it decided or settled for each segment. */
  fates: SegmentStory['fate'][];
}

/** Where one chart stands, or one region of the turn's. There are several states when it has several instances. */
export interface Standing {
  /** Such as `agent` or `turn.route`. */
  region: string;
  states: string[];
  /** It has finished, and this is where. */
  over: boolean;
}

export interface Change {
  path: string;
  before?: string;
  after?: string;
}

export interface TurnView extends Omit<TurnStory, 'causes' | 'segments' | 'streams'> {
  wokenBy: string;
  segments: (SegmentStory & { where?: string })[];
  /** The chunks and the completes. */
  outgoing: (Moment & { text: string })[];
}

export interface StepView {
  step: Step;
  text: string;
  effects: string[];
  standings: Standing[];
  /** In the order taken. */
  taken: Transition[];
  /** The ids of those taken earlier in the turn. */
  trail: string[];
  changes: Change[];
  /** Why only the recorded states are known, and not the transitions or the changes. */
  unreplayed?: string;
  turn?: TurnView;
}

/** A message's story, as `sayso why` tells it, and the step to see it at. */
export interface Found {
  agent: string;
  seq: number;
  story: string;
}

export interface RoomView {
  channels: { id: string; label: string; threads: boolean; dm: boolean }[];
  messages: { channelId: string; threadId: string | null; id: string; author: string; text: string; own: boolean }[];
}

export interface Api {
  overview(ask: { filter: string }): Promise<Overview>;
  /** The agent's newest step, given the newest that is known. */
  newest(ask: { agent: string; seq: number }): Promise<{ last: number; live: boolean }>;
  rows(ask: { agent: string; seq: number; limit: number }): Promise<Row[]>;
  step(ask: { agent: string; seq: number }): Promise<StepView>;
  /** The nearest step that starts a turn. */
  turnNear(ask: { agent: string; seq: number; forward: boolean }): Promise<number | null>;
  find(ask: { messageId: string }): Promise<Found[]>;
  drafts(ask: { before?: string; limit: number }): Promise<(Draft & { where?: string })[]>;
  room(ask: object): Promise<RoomView>;
  say(ask: { channel: string; thread?: string; text: string; addressed: boolean }): Promise<null>;
}
