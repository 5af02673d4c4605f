/** The journal as conversations: what was said, by whom, and what became of it. It is all plain JSON. */
import type { Conversation } from './conversation.ts';

/** An id that every approval has, so that a search can list them. */
export const ANY_APPROVAL = 'is:approval';

/** Something that was said or done, for one agent. A message that reached two agents has two entries. */
export interface Entry {
  /** A `post` is anything that the agent wrote, delivered or not. The last three kinds are found only by their ids. */
  kind: 'message' | 'post' | 'turn' | 'approval' | 'schedule';
  /** A post's is also its draft's, if it has one. */
  id: string | null;
  agent: string;
  /** The step that recorded it. A schedule has none. */
  seq?: number;
  at: number;
  conversation: Conversation | null;
  /** A display name, which proves nothing. A post's is its agent's. */
  author?: string;
  /** As `server/id`. */
  person?: string;
  /** Absent once it is erased, and in a redacted log. A log has only the start of a long message. */
  text?: string;
  /** What has become of it by now, in one line of plain words. */
  fate: string;
  /** For a colour or an icon. `done` is answered or delivered, and `silent` is nothing said, by rule or by choice. */
  mood: 'done' | 'waiting' | 'silent' | 'failed';
  /** The turn that read or wrote it, and the steps that began and ended that. */
  turn?: { id: string; seq: number; end?: number };
  /** A message from the host, a schedule or another agent, which nobody in its conversation has seen. */
  note?: true;
  /** Whether a message woke its agent. If not, the turn that read it was not about it. */
  wakes?: boolean;
  /** Whether a post has reached its conversation. `later` is a draft that has been delivered since. */
  posted?: 'yes' | 'later' | 'not yet' | 'maybe' | 'partly' | 'never';
  /** Which of the host's fixed lines a post is. The journal does not hold their words. */
  apology?: 'delayed' | 'failed';
  /** The id that its server gave a post. */
  messageId?: string;
  draftId?: string;
}

/** One conversation, in a list of them. */
export interface Chat {
  conversation: Conversation;
  /** The time of its last activity, and the agent or fork that recorded it. */
  at: number;
  agent: string;
  /** Who is owed an answer there, longest first. `why` is a clause, such as "the agent is paused". */
  waiting: { agent: string; person: string; since: number; givenUp: boolean; why: string }[];
}

/** One agent's message to another. */
export interface AgentLink {
  from: string;
  to: string;
  message: Entry;
}

export interface PageQuery {
  /** 50 by default, and 500 at most. */
  limit?: number;
  /** The `next` of the page before. */
  cursor?: string;
}

/** Each call does a bounded amount of work, so a page may be short or empty. Only the last has no `next`. */
export interface Page<Item> {
  items: Item[];
  next?: string;
}

export interface ChatQuery extends PageQuery {
  /** A time. Without a cursor, half of the page at most comes after it. */
  near?: number;
}

export interface ChatPage extends Page<Entry> {
  /** `near` has left out newer entries. */
  hasLater?: true;
}

/** Each list is newest first. */
export interface ChatReader {
  /** Words, "phrases" and ids, with `from:`, `in:`, `agent:`, `on:`, `since:` and `until:`. All must match. */
  search(query: string, page?: PageQuery): Promise<Page<Entry>>;
  /** Those in which someone waits come before the others. */
  chats(page?: PageQuery): Promise<Page<Chat>>;
  chat(conversation: Conversation, page?: ChatQuery): Promise<ChatPage>;
  links(page?: PageQuery): Promise<Page<AgentLink>>;
}
