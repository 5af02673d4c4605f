/** A history as a program reads it. */
import type { Conversation } from './conversation.ts';
import type { ContentBlock } from './mcpl.ts';
import type { AssistantPart } from './messages.ts';

export interface ReceivedMessage {
  messageId: string | null;
  conversation: Conversation | null;
  author: string | null;
  person: string | undefined;
  acceptedAt: number;
  content: ContentBlock[];
}

export type PastEntry = { id: number } & (
  | { role: 'user'; messages: ReceivedMessage[]; notices: string[] }
  /** All that the model wrote, with what was kept back. */
  | { role: 'assistant'; content: AssistantPart[] }
  | { role: 'tool'; callId: string; name: string; content: ContentBlock[]; isError: boolean }
);

export interface StoredConversation {
  /** The agent or fork that has its history. */
  agent: string;
  /** Null for a resident, whose one history has all its conversations. */
  conversation: Conversation | null;
  turns: number;
}

export interface PastReader {
  /** An agent's or a fork's history, newest first, from before any summary too. `before` is the last id of a page. */
  history(agent: string, query?: { limit?: number; before?: number }): Promise<PastEntry[]>;
  /** A configured agent's histories, by id. `after` is the last `agent` of a page. */
  conversations(agent: string, query?: { limit?: number; after?: string }): Promise<StoredConversation[]>;
}
