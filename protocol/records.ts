/** What an agent keeps in the store, besides its journal and drafts. It is stored data: change it only with a migration. */
import type { SparseSnapshot } from './blanks.ts';
import type { Conversation } from './conversation.ts';
import type { ItemFacts } from './events.ts';
import type { ContentBlock } from './mcpl.ts';
import type { AssistantPart, TextPart, ToolOutput, Usage } from './messages.ts';
import type { Fate } from './snapshot.ts';

/** Where an item came from, frozen when it was accepted. Every field is the host's own reading. */
export interface Source {
  lane: 'incoming' | 'push' | 'surface';
  serverId: string | null;
  conversation: Conversation | null;
  messageId: string | null;
  eventId: string | null;
  /** The message that it answers. */
  replyTo: string | null;
  coalesced: boolean;
  acceptedAt: number;
  /** The connector's own timestamp. */
  sentAt: string | null;
  /** SHA-256 of the delivered body as canonical JSON, and of the content as it was stored. */
  bodyDigest: string;
  storedDigest: string;
}

/** Notices that a server will render into content when the agent is about to read them. */
export interface Deferred {
  featureSet: string;
  key: string;
  channelId?: string;
  notices: { eventId: string; timestamp?: string; data?: unknown }[];
  dropped: number;
  /** Its render has been asked for. */
  frozen?: true;
}

/** Something that came in. */
export interface Item {
  source: Source;
  author: string | null;
  tags: string[];
  content: ContentBlock[];
  facts: ItemFacts;
  /** It addressed the agent from a channel that was closed. */
  closed?: true;
  deferred?: Deferred;
}

/** One agent's copy of an item. */
export interface Holder {
  agent: string;
  item: number;
  eventId: string | null;
}

/** Something that its sender may revise or retract. */
export interface Subject {
  at: number;
  /** Whether a model has seen any version. */
  history: 'none' | 'some' | 'unknown';
  /** Copies that were unread when last looked at. */
  holders: Holder[];
  conversation: Conversation | null;
}

/** An item in the history, with the limits that it was first shown under. */
export interface ItemPart {
  type: 'item';
  item: number;
  maxChars?: number;
  maxImages?: number;
}

export type HistoryEntry = (
  | /** `opens`: it begins a turn that has a purpose of its own. */
    { role: 'user'; parts: (TextPart | ItemPart)[]; opens?: true }
  | { role: 'assistant'; content: AssistantPart[] }
  | ({ role: 'tool'; callId: string; name: string } & ToolOutput)
) & {
  /** The journal step that it belongs to. */
  step: number;
  /** The model sees placeholders for its items or result. The original stays here. */
  masked?: true;
  /** A rewind has taken it out of the model's sight. */
  hidden?: true;
};

/** The text of a segment that is not finished with. */
export interface Words {
  text: string;
  /** The draft that it carries: by a resend, or by `{{unsent}}`. `whole` when it carries nothing else. */
  draft?: { id: string; whole: boolean; confirmDuplicate?: true };
  /** Why it must not be sent. */
  objection?: string;
  /** All or part of it is an `{{unsent}}` that stands for nothing. */
  hollow?: 'all' | 'part';
}

export interface Notice {
  tag: string;
  text: string;
  /** It is dropped if this draft has been closed by the time it would be read. */
  draftId?: string;
  /** It waits for the start of a turn, because it belongs to a wake. */
  forTurn?: true;
  /** How to resend it depends on what else has bounced by then. */
  bounce?: true;
}

/** One segment in the `[delivered]` receipt. */
export interface ReceiptLine {
  segment: string;
  fate: Fate;
  delivered?: true;
  /** How many delivered segments it stands for, if several. */
  times?: number;
  draftId?: string;
  /** A notice has named its draft. */
  told?: true;
}

export interface InboxRecord {
  /** Items are numbered from 1. Those up to `read` have been shown or counted. */
  last: number;
  read: number;
  /** The newest unread items that woke the agent, and the newest that did not. */
  waking: number[];
  stored: number[];
  /** Unread items beyond those. */
  skipped: number;
  deferred: number[];
}

/** The entries that the model sees are `from` up to `next`, after the summary that is stored under `from`. */
export interface HistoryRecord {
  from: number;
  next: number;
}

/** The calls of the round under way. Each has a place reserved in the history, right after the round. */
export interface RoundRecord {
  id: number;
  /** `made` counts the tools that a script has called. */
  calls: { id: string; name: string; made?: [tool: string, times: number][] }[];
}

export interface BriefingRecord {
  notices: Notice[];
  receipt: ReceiptLine[];
  /** The last `[routing]` notice. */
  announced: string | null;
}

export interface AgentRecord {
  home: Conversation | null;
  ephemeral: boolean;
  /** The last step of its journal, and the step that began its last turn. */
  seq: number;
  turnSeq: number;
  turns: number;
  /** The last pause or resume of its family that it has followed. */
  pauseEpoch: number;
  usage: Usage;
  charts: SparseSnapshot;
  inbox: InboxRecord;
  history: HistoryRecord;
  round: RoundRecord | null;
  briefing: BriefingRecord;
  /** Those whose `Words` are in the store. */
  segments: string[];
  /** Its newest bounced drafts, for `{{unsent}}`. */
  bounces: string[];
}
