import type { Clock } from '../adapters/clock.ts';
import type { Fields, RpcError } from '../connectors/kit/rpc.ts';
import type { Tools } from '../connectors/kit/tools.ts';
import type { Coalesce, CoalesceResult, Posting } from '../protocol/mcpl.ts';

export type { Fields, Frame, RpcError, RpcResponse } from '../connectors/kit/rpc.ts';
export type { ConnectorTool as RoomTool, ToolHandler } from '../connectors/kit/tools.ts';

export interface RoomOptions {
  /** The default is `general` (with threads), `ops` (without) and `dm-noor`. */
  channels?: readonly RoomChannel[];
  /** Members that replace those of the default MCPL manifest, or `false` for a plain MCP server. */
  manifest?: Fields | false;
  /** Tools beside `send_message`, which can be replaced, or removed with `null`. */
  tools?: Tools;
  /** Dates the messages. */
  clock?: Pick<Clock, 'now'>;
  /** Starts each id that the room makes. A store drops an id that it has seen, so rooms that share one need their own. */
  idPrefix?: string;
}

export interface RoomChannel {
  id: string;
  /** The default is `#id`. */
  label?: string;
  /** The declared publish target: `exact` (the default) has threads, `root` has none, `none` declares nothing. */
  target?: 'exact' | 'root' | 'none';
  direction?: 'inbound' | 'outbound' | 'bidirectional';
  /** The default is true. */
  initiallyOpen?: boolean;
  /** The platform's own id, sent as `address.channelId`. The default is `raw-id`. */
  rawId?: string;
  /** More to declare in `capabilities.publish`, such as `maxLength`. With `idempotentForMs`, each key is posted once. */
  posting?: Posting;
  /** Whether this is a direct message, where everything is addressed to the agent. */
  dm?: boolean;
  metadata?: Fields;
}

export interface MessageOptions {
  thread?: string;
  /** The default is Noor. */
  author?: string | { id: string; name: string };
  /** Whether it mentions the agent. */
  addressed?: boolean;
  /** In place of the tags that a person's message would have. */
  tags?: string[];
  /** Repeat one to test deduplication. */
  messageId?: string;
  eventId?: string;
  /** Content blocks to follow the text, such as images. */
  attachments?: Fields[];
  metadata?: Fields;
  coalesce?: Coalesce;
}

export interface PushOptions {
  featureSet?: string;
  eventId?: string;
  origin?: Fields;
  tags?: string[];
  attachments?: Fields[];
  coalesce?: Coalesce;
}

/** A message of `channels/incoming`, as it is on the wire. */
export interface WireMessage extends Pick<MessageOptions, 'eventId' | 'metadata' | 'coalesce'> {
  channelId: string;
  messageId: string;
  threadId?: string;
  author: { id: string; name: string };
  timestamp: string;
  content: Fields[];
  tags: string[];
}

export interface Post {
  channelId: string;
  /** `null` at the top level. */
  threadId: string | null;
  text: string;
  messageId: string;
}

export interface TranscriptEntry extends Post {
  from: 'person' | 'agent';
  author: string;
  timestamp: string;
}

/** What the host said to one message or push. A lost connection is an `error`, like an error response. */
export interface Answer {
  accepted: boolean;
  messageId?: string;
  reason?: string;
  refusal?: string;
  coalesce?: CoalesceResult;
  error?: RpcError;
}

/** Gives the result, or throws `rpcError(…)`. `usual` does what the room would have done. */
export type MethodHandler = (params: Fields, usual: () => Promise<unknown>) => unknown;

/**
 * With nothing posted: `refuse` answers `delivered: false`, and `error` gives an error response. After posting:
 * `lose-receipt` never answers, `disconnect` drops the connection, `no-echo` and `wrong-echo` spoil the receipt's
 * `threadId`, and `partial` says that only some of it went.
 */
export type PublishFault = 'refuse' | 'error' | 'lose-receipt' | 'disconnect' | 'no-echo' | 'wrong-echo' | 'partial';

export interface HeldPublish {
  /** Resolves to the publish's params once it has arrived. */
  reached: Promise<Fields>;
  /** Lets it go on, as usual or with a fault. */
  release(fault?: PublishFault): void;
}
