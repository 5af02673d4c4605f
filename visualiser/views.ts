/** What the page asks of the server, and what it gets. All of it is plain JSON. */
import type { CallStory, Moment, SegmentStory, TurnStory } from '../journal/story/story.ts';
import type { Step } from '../protocol/journal.ts';
import type { Draft, JournalSpan } from '../protocol/operator.ts';
import type { ChatApi } from './chat-views.ts';
import type { Transition } from './transitions.ts';

/** `live`: a host runs. `stopped`: the store's host does not. `log`: a file, which never grows. */
export type SourceState = 'live' | 'stopped' | 'log';

export interface AgentView extends JournalSpan {
  /** A fork's is made from its conversation's, as `ada/#billing`. */
  label: string;
}

/** What holds for as long as the visualiser runs. */
export interface Overview {
  redacted: boolean;
  hasDrafts: boolean;
  hasSchedules: boolean;
  hasRoom: boolean;
}

/** Someone's words, or a call's arguments. */
export interface Excerpt {
  /** `name` is the author's or the argument's. Code runs from the left, whatever its strings hold. */
  parts: { name?: string; text: string; isCode?: boolean }[];
  /** The journal keeps only so many characters, and they are all used. */
  cutAt?: number;
}

/** One of the items that a step admitted. */
export interface MessageView {
  where?: string;
  said?: Excerpt;
  wakes: boolean;
  /** Whether it woke the agent, as the words that follow "It". */
  gate: string;
}

/** In the place of a step whose line in a log cannot be read. */
export interface DamagedRow {
  seq: number;
  damage: string;
}

/** One line of the timeline. */
export interface Row extends Moment {
  type: Step['event']['type'];
  text: string;
  messages: MessageView[];
  inTurn: boolean;
  /** It ends a turn that failed. */
  fails: boolean;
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

export interface SegmentView extends SegmentStory {
  where?: string;
  /** Why it was a draft, if it is one no longer. */
  formerly?: string;
}

export interface CallView extends CallStory {
  /** What became of it. Absent while it is open. */
  end?: string;
  given?: Excerpt;
  returned?: Excerpt;
}

export interface TurnView extends Omit<TurnStory, 'causes' | 'segments' | 'streams'> {
  wokenBy: string;
  failed: boolean;
  /** With the fates that they have now. */
  segments: SegmentView[];
  calls: CallView[];
  /** The chunks and the completes. */
  outgoing: (Moment & { text: string })[];
}

export interface StepView {
  step: Step;
  text: string;
  effects: string[];
  messages: MessageView[];
  words: [key: string, Excerpt][];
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

export interface DraftView extends Draft {
  /** Its agent's. */
  label: string;
  where?: string;
  because: string;
  /** What resends it and what dismisses it. */
  commands: string[];
}

export interface RoomView {
  channels: { id: string; label: string; threads: boolean; dm: boolean }[];
  messages: { channelId: string; threadId: string | null; id: string; author: string; text: string; own: boolean }[];
}

/** Times in an answer's sentences are written in `zone`, which is the browser's. The default is UTC. */
export interface Api extends ChatApi {
  /** It reads no store, so it can be asked at any time. */
  state(ask: object): Promise<SourceState>;
  overview(ask: object): Promise<Overview>;
  /** The one that is asked for, or else the first. */
  agent(ask: { agent?: string }): Promise<AgentView | null>;
  /** The first agents whose labels or ids hold each word of the filter, configured ones before forks. */
  agents(ask: { filter: string }): Promise<{ agents: AgentView[]; matches: number }>;
  /** The agent's newest step, given the newest that is known. */
  newest(ask: { agent: string; seq: number }): Promise<number>;
  rows(ask: { agent: string; seq: number; limit: number }): Promise<(Row | DamagedRow)[]>;
  step(ask: { agent: string; seq: number; zone?: string }): Promise<StepView>;
  /** The nearest step that starts a turn. */
  turnNear(ask: { agent: string; seq: number; forward: boolean }): Promise<number | null>;
  /** As `sayso why` tells it, of the message that arrived in that step. */
  story(ask: { agent: string; seq: number; messageId: string; zone?: string }): Promise<string>;
  drafts(ask: { before?: string; limit: number }): Promise<DraftView[]>;
  /** The step that wrote a draft. */
  draftStep(ask: { id: string }): Promise<number>;
  room(ask: object): Promise<RoomView>;
  say(ask: { channel: string; thread?: string; text: string; addressed: boolean }): Promise<null>;
}
