import type { StoredQuestion } from '../../machines/live-questions.ts';
import type { Fitted } from '../../prompt/budget.ts';
import type { EffectOf, TurnView } from '../../protocol/effects.ts';
import type { AgentEvent, Call } from '../../protocol/events.ts';
import type { Step } from '../../protocol/journal.ts';
import type { AssistantPart, Usage } from '../../protocol/messages.ts';
import type { Item, NewItem, Notice } from '../../protocol/records.ts';
import type { AgentTrace } from '../../protocol/traces.ts';
import type { CallResult } from '../tools/call-site.ts';
import type { Handler } from '../tools/handler.ts';

/** What a request would show of the inbox. */
export interface Unread {
  /** Oldest first. */
  items: Item[];
  /** The numbers of those that woke the agent, and of the waking items that must wait for a later request. */
  waking: Set<number>;
  left: number[];
  skipped: number;
  through: number;
}

/** A call that has been checked, with all that is needed to run it. */
export interface PreparedCall {
  facts: Call;
  /** As the model or the script wrote it. */
  name: string;
  /** Those of its turn. A background script keeps those that it was started for. */
  people: string[];
  /** The start of its arguments, as JSON. */
  excerpt: string;
  handler: Handler | undefined;
  input: unknown;
  /** Its arguments before they were parsed. */
  written: Record<string, unknown>;
  /** What is wrong with its arguments. */
  problem?: string;
  /** The script that waits for it. */
  script?: { signal: AbortSignal; reply(text: string): void };
}

/** An event, and what the charts must not see of it. None of the rest is used before they have decided. */
export interface Mail {
  event: AgentEvent;
  /** For people who read the journal. */
  words?: Step['words'];
  /** The texts of the segments that the event brings, by id. */
  texts?: Record<string, string>;
  /** The text of a part that has been posted, and what is left. */
  split?: { part: string; rest: string };
  notices?: Notice[];
  /** A compaction belongs to no stream. */
  spent?: { streamId: string | null; usage: Usage };
  items?: NewItem[];
  preview?: { unread: Unread; fitted: Fitted };
  round?: AssistantPart[];
  summary?: { from: number; text: string; messages: number };
  calls?: PreparedCall[];
  result?: { call: PreparedCall; traceId: string; output: CallResult };
  /** Told why the charts refuse what the event asks for. */
  objected?: (detail: string) => void;
  /** Called if the agent has a fault, or has left memory, before this is stored. */
  lost?: () => void;
}

/** What a handler gets beside its effect. */
export interface Occasion {
  mail: Mail;
  /** The step's number in the journal. */
  seq: number;
  turn: TurnView | undefined;
  /** The open questions as the step has left them. */
  questions: () => StoredQuestion[];
}

/** How a handler tells the charts something. */
export interface Sender {
  /** Runs the event now, or after those ahead of it. */
  send: (mail: Mail) => void;
  /** As `send`, for mail that must be written when nothing else can come before it. */
  compose: (write: () => Mail | undefined) => void;
  /** As `compose`, but only if the charts are still waiting for an answer then. */
  answer: (write: (request: EffectOf<'start-turn' | 'prepare'>) => Mail | undefined) => void;
}

/** How a handler lets something leave the process: only after the commit that records the decision. */
export interface Exit {
  /** The agent has left memory. */
  readonly isGone: boolean;
  /** Runs `action` after the commit, unless the agent has left memory by then. What it throws is the agent's fault. */
  afterCommit: (action: () => void | Promise<void>) => void;
  /** As `afterCommit`, with a signal that aborts when the turn is interrupted. */
  afterCommitInTurn: (action: (signal: AbortSignal) => Promise<void>) => void;
  /** As `afterCommit`, but also if the agent has left memory. */
  evenIfGone: (action: () => void) => void;
  /** Reports something after the commit. */
  trace: (trace: AgentTrace) => void;
  /** Reports something that no commit records. */
  traceNow: (trace: AgentTrace) => void;
}
