import type { Conversation } from './conversation.ts';
import type { ApprovalState, Outcome, Route } from './effects.ts';
import type { Recording } from './incident.ts';
import type { Step } from './journal.ts';
import type { Usage } from './messages.ts';
import type { PastReader } from './past.ts';
import type { NewSchedule, Schedule, ScheduleQuery } from './schedule.ts';
import type { ChatReader } from './search.ts';
import type { DraftReason, WakeCause } from './snapshot.ts';

/** Prose that could not go where it was meant to, kept word for word. */
export interface Draft {
  id: string;
  agent: string;
  text: string;
  reason: DraftReason;
  state: 'held' | 'unconfirmed' | 'delivered' | 'dismissed';
  createdAt: number;
  updatedAt: number;
  /** Attempts that may have posted it. It is unconfirmed while there is one. */
  doubts: number;
  /** Where it was last tried, or was delivered. */
  place?: Conversation;
  /** Why the last attempt did not deliver it. */
  detail?: string;
  messageId?: string;
  /** The ids of the files that go with it. */
  files?: string[];
  /** A draft whose text is part of this one, by way of `{{unsent}}`. Delivering this delivers that. */
  includes?: string;
}

export interface DraftQuery {
  /** This agent and its forks. */
  agent?: string;
  /** Closed drafts too. */
  all?: boolean;
  /** Only drafts older than this one: the last id of the page before. */
  before?: string;
  limit?: number;
}

export interface Resend {
  /** A target, written as in an envelope. The default is where the draft was last tried. */
  to?: string;
  threadId?: string;
  confirmDuplicate?: boolean;
}

/** With `parts`, so many had been delivered before, and the outcome is that of the rest. */
export type Receipt = Outcome & { place: Conversation; parts?: number; draftId?: string };

/** A call that waits for a person's word, or once did. */
export interface Approval {
  id: string;
  agent: string;
  tool: string;
  /** Exactly what runs if it is approved. */
  input: Record<string, unknown>;
  state: ApprovalState;
  /** Where its result goes. */
  conversation: Conversation;
  /** Whom the turn answered that made the call. */
  people: string[];
  approvers: string[];
  requestedAt: number;
  expiresAt: number;
  answeredBy?: string;
}

export interface AgentStatus {
  name: string;
  /** The agent chart's state. */
  state: string;
  /** The turn chart's phase. */
  phase?: string;
  route?: Route;
  wakes: { cause: WakeCause; conversation: Conversation | null; dueAt: number | null }[];
  /** When a sleep, a cool-down or a retry's delay ends. */
  until?: number;
  unread: number;
  openDrafts: number;
  /** A configured agent's includes that of all its forks and ephemeral runs. */
  usage: Usage;
}

export interface ServerStatus {
  id: string;
  state: 'connecting' | 'ready' | 'down' | 'closed';
  grant: string[];
  channels: number;
  tools: number;
  /** Why it was last lost. */
  reason?: string;
}

/** Someone who has asked to be let in. */
export interface Stranger {
  /** As `allow` takes it: `server/id`. */
  person: string;
  /** Their own choice, so it proves nothing. */
  name: string | null;
  /** How many of their messages are kept. None, if they have only sent an invitation, or have deleted them. */
  messages: number;
  lastAt: number;
}

/** A conversation in which someone is owed an answer. */
export interface Waiting {
  agent: string;
  conversation: Conversation;
  /** The newest of its messages, and who wrote that. */
  messageId: string | null;
  person: string;
  since: number;
  cause:
    | 'paused'
    | 'asleep'
    | 'limit'
    | 'queued'
    | 'unread'
    | 'answering'
    | 'posting'
    | 'follow-up'
    | 'provider'
    | 'server-away'
    | 'given-up';
  /** The limit, or the last error. */
  detail?: string;
}

export interface Access {
  strangers: Stranger[];
  /** The people and groups that are in an `allowFrom`, or have been allowed. */
  known: string[];
}

export interface Status {
  running: boolean;
  /** The configured agents, and the forks that are in memory. */
  agents: AgentStatus[];
  servers: ServerStatus[];
  strangers: Stranger[];
  /** Oldest first, forks out of memory included. */
  waiting: Waiting[];
  givenUp: Waiting[];
}

/** Something that would leave an agent silent, with the config that mends it where there is one. */
export interface Finding {
  problem: string;
  fix?: string;
}

/** One thing that a reload has changed. It names keys and never their values, which may be secrets. */
export interface Change {
  kind: 'agent' | 'server';
  name: string;
  /** Only a server is `reconnected`. */
  action: 'added' | 'removed' | 'updated' | 'reconnected';
  keys: string[];
}

export interface Reloaded {
  changes: Change[];
  /** The host's own settings that differ. They keep their old values until the next start. */
  needsRestart: string[];
}

/** A turn that has ended. */
export interface RecordedTurn {
  id: string;
  /** The turn that it went on from. Null for the first of a branch that begins before any recorded turn. */
  parent: string | null;
  endedAt: number;
  /** `head`: the next turn goes on from it. `abandoned`: it is on another branch, which the model does not see. */
  state: 'head' | 'past' | 'abandoned';
  /** The start of the newest message that it began with, if any. */
  excerpt?: string;
}

/** Where an undo or a checkout has left a history. A turn's id is null for the point before the first recorded one. */
export interface Moved {
  agent: string;
  from: string | null;
  to: string | null;
}

/** The span of one agent's journal that has not expired. */
export interface JournalSpan {
  agent: string;
  first: number;
  last: number;
}

/** Where the journal tells of one message, for one agent. */
export interface Mention {
  agent: string;
  item: number;
  /** The step that admitted it. */
  admitted: number;
  /** The step that showed it to the model, and the one that began that turn. Absent while it is unread. */
  shown?: { seq: number; turn: number };
}

/** Read access to the journal. Arguments and results are plain JSON. */
export interface JournalReader {
  spans(): Promise<JournalSpan[]>;
  /** Up to `limit` of an agent's steps, from `from` on. */
  steps(agent: string, from: number, limit: number): Promise<Step[]>;
  /** From an index. Empty for an unknown or expired id. */
  mentions(messageId: string): Promise<Mention[]>;
}

/**
 * What an operator can do to a store, whether its host is running or stopped. Arguments and results are plain JSON,
 * so the same calls work through a socket. A call that cannot be done rejects with a `Refused`.
 */
export interface Operator extends JournalReader, PastReader, ChatReader {
  status(): Promise<Status>;
  /**
   * The id of an agent or a fork. Wherever a call takes one, a fork can also be named by its conversation, as in
   * `ada/#general` or `ada/#general~THREAD`.
   */
  agentId(name: string): Promise<string>;
  access(): Promise<Access>;
  /** Lets in a person or a group, named `server/id`. Resolves to how many kept messages that has released. */
  allow(who: string): Promise<number>;
  disallow(who: string): Promise<void>;
  /** Those of the config, and then the others from the oldest. */
  schedules(query?: ScheduleQuery): Promise<Schedule[]>;
  /** Resolves once it is on disk. Each call adds another, so put one that every start needs in the agent's `schedules`. */
  addSchedule(agent: string, schedule: NewSchedule): Promise<Schedule>;
  cancelSchedule(id: string): Promise<void>;
  /** The calls that wait for approval, oldest first. */
  approvals(): Promise<Approval[]>;
  /** Resolves once the answer is on disk. The call then runs, or on a stopped store, at the next start. */
  approve(id: string): Promise<Approval>;
  deny(id: string): Promise<Approval>;
  /** Newest first. */
  drafts(query?: DraftQuery): Promise<Draft[]>;
  draft(id: string): Promise<Draft>;
  resend(id: string, how?: Resend): Promise<Receipt>;
  dismiss(id: string): Promise<Draft>;
  /** Wakes an agent now, and tries again for everyone who waits for it or its forks, or has been given up. */
  nudge(agent: string): Promise<void>;
  /** Resolves to whether there was a turn to end. An agent's forks are aborted with it. */
  abort(agent: string): Promise<boolean>;
  /** An agent's forks are paused and resumed with it. */
  pause(agent: string): Promise<void>;
  resume(agent: string): Promise<void>;
  unstick(agent: string): Promise<void>;
  /** The turns of one agent or fork, on all branches, newest first. `before` is the last id of the page before. */
  turns(agent: string, query?: { limit?: number; before?: string }): Promise<RecordedTurn[]>;
  /** Moves a history back by `count` whole turns, 1 by default. Nothing is deleted, posted or run. */
  undo(agent: string, count?: number): Promise<Moved>;
  /** Moves a history to the end of any of its `turns`. */
  checkout(agent: string, turn: string): Promise<Moved>;
  /**
   * Erases, from the store's files too, an agent with its forks, or one fork, or a person (`server/id`): their direct
   * conversations, their messages elsewhere, summaries made from those, their schedules and their pairing.
   * `mayRemainIn` names the agents and forks that hold messages with no author's id, any of which may be the person's.
   */
  forget(what: string | { person: string }): Promise<{ mayRemainIn: string[] }>;
  /** For `sayso export --as-test`: the work around a message. `agent` chooses among several that got it. */
  incident(messageId: string, agent?: string): Promise<Recording>;
  findings(): Promise<Finding[]>;
  /** What deserves a look but is no problem. Tools are judged as their servers last listed them. */
  advice(): Promise<Finding[]>;
  /** For `backupStore` and `verifyStore`: every row, as lines of text. */
  rows(): AsyncIterable<string>;
  /** For `verifyStore`: the rows that some agents lack. Call it again with `last`, until that is absent. */
  brokenReferences(after?: string): Promise<{ problems: string[]; last?: string }>;
}
