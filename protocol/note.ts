import type { Conversation } from './conversation.ts';
import type { ContentBlock } from './mcpl.ts';

/** One agent or fork, which need not exist yet. */
export interface Address {
  id: string;
  home: Conversation | null;
}

/** What the host itself wakes a conversation with: a schedule that is due, another agent's words, an approved call's result. */
export interface Note {
  /** `sayso why` takes it, as it takes a message's. */
  id: string;
  conversation: Conversation;
  /** What it is, in the host's words, for its header. */
  about: string;
  /** It is quoted, as anyone's words are. */
  content: ContentBlock[];
  /** Those of the turn that caused it. */
  people: string[];
  /** It is about its conversation and does not speak there, so it gives its turn no route. */
  aside?: boolean;
  chain?: string;
  /** For a note to a fork on a peer surface: who gets that fork's prose. */
  asker?: Address & { conversation: Conversation };
}
