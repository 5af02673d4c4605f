/** What a connector's author writes. The kit speaks MCPL for it. */
import type { Clock } from '../../adapters/clock.ts';
import type { Posting } from '../../protocol/mcpl.ts';
import type { Json } from '../../protocol/messages.ts';
import type { Fields } from './rpc.ts';
import type { Tools } from './tools.ts';

export interface Channel {
  id: string;
  /** As people write it: `#garden`, or `DM: Noor`. */
  label: string;
}

export interface ChatMessage {
  channelId: string;
  /** Left out at the top level. */
  threadId?: string;
  /** The platform's own. The host drops a repeat, so it is always safe to deliver a message again. */
  id: string;
  author: { id: string; name?: string };
  text: string;
  /** MCP content blocks to follow the text, as `attachment` makes them. */
  attachments?: Fields[];
  /** `chat:mention`, `chat:reply` and `chat:dm` address the agent. `chat:to-self` marks a thread under its post. */
  tags: string[];
  /** Milliseconds since the epoch. */
  sentAt?: number;
  /** The id of the message that it answers. */
  replyTo?: string;
  /** The id of the message whose new text this is. While no model has read that one, this takes its place. */
  edits?: string;
  /** As `edits`, for an edit that must be answered like a new message, as one that adds a mention must. */
  restates?: string;
  /** The id of the message that has been deleted. `text` is shown only if a model may have read that one. */
  deletes?: string;
}

export interface Place {
  channelId: string;
  /** `null` at the top level. */
  threadId: string | null;
}

export interface Post extends Place {
  /** Markdown, as the model wrote it. It is empty in a post that is a file. */
  text: string;
  /** With `idempotentForMs`: the same for each try of one post, and for no other. */
  key?: string;
  /** Only in a repeat of a try that may have posted: when that one began, in milliseconds since the epoch. */
  firstTriedAt?: number;
  /** With `replyTo`: the id of the message that it answers. If that has gone, post without it. */
  replyTo?: string;
  /** With `buttons`. A press is delivered as a message of the person who pressed, whose whole text is `says`. */
  buttons?: { label: string; says: string }[];
  /** With `maxFileBytes`. Each file is a post of its own. */
  file?: { name: string; mimeType: string; bytes: Buffer };
}

/** With `retryAfterMs`, the host sends the post again after that time. */
export type Receipt = { messageId: string } | { refused: string; retryAfterMs?: number };

export type { Posting };

export type Acknowledgement = { channelId: string; messageId: string; emoji?: string };
export type HistoryQuery = { channelId: string; limit: number; beforeMessageId?: string };

/** The host, as a platform that is listening sees it. */
export interface Listener<Cursor extends Json = Json> {
  /** The last cursor that was given to `deliver`, on any connection. Undefined at the first start. */
  readonly cursor: Cursor | undefined;
  /**
   * Resolves once each message is on the host's disk or is refused for good, and `cursor` has been stored after them.
   * Calls take effect in order. If one rejects, so does every later one, and the connection is made again.
   */
  deliver: (messages: Iterable<ChatMessage> | AsyncIterable<ChatMessage>, cursor?: Cursor) => Promise<void>;
  /** Tells the host that the platform's `channels` or `problems` may give something new. */
  refresh: () => Promise<void>;
  /** Writes a line in the host's log. */
  log: (text: string) => void;
}

/** One connection to a chat platform. */
export interface Platform<Cursor extends Json = Json> {
  /** For a platform that cannot list its channels. It is given the stored cursor before `channels` is first called. */
  restore?(cursor: Cursor | undefined): void;
  channels(): Channel[];
  /** What keeps the agent from hearing or answering, each with its remedy. `sayso doctor` lists them. */
  problems?(): string[];
  /**
   * Delivers what has happened since `listener.cursor`, and then whatever happens. To be connected again, reject.
   * It is not called while a command such as `doctor` is only checking the connection.
   */
  listen(listener: Listener<Cursor>): Promise<void>;
  /** The host asks for nothing that this leaves out. */
  posting?: Posting;
  /**
   * Posts exactly there, or nowhere, and tries once. Say `refused` only when this try has posted nothing: if it throws, a
   * post may exist.
   */
  publish(post: Post): Promise<Receipt>;
  typing?(place: Place, isTyping: boolean): Promise<void>;
  /** Marks a message as seen, usually with a reaction. */
  acknowledge?(message: Acknowledgement): Promise<void>;
  /** The newest messages of a channel, or those before one, oldest first. */
  history?(query: HistoryQuery): Promise<ChatMessage[]>;
  tools?: Tools;
}

export interface ConnectContext {
  /** Aborts when this connection is over. Let go of everything then. */
  signal: AbortSignal;
  /** For waits and timeouts. It does not tell the date. */
  clock: Clock;
}

/** The platform cannot be used, and must be left alone for a while: it has said so, or has rejected the credentials. */
export class Unavailable extends Error {
  override name = 'Unavailable';

  constructor(
    message: string,
    readonly retryAfterMs: number,
  ) {
    super(message);
  }
}

/** Whom the host has let in. A built-in connector asks before it joins a group. */
export interface KnownPeople {
  knows(...ids: string[]): boolean;
  /** Tells the operator that this stranger has invited the agent. */
  invited(id: string): void;
  /** Says whether the platform itself counts this person as one of its own, as Slack does a workspace's member. */
  vouch(id: string, isMember: boolean): void;
  watch(changed: () => void, signal: AbortSignal): void;
}
