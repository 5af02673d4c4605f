/** What a connector hands to the host, once the wire's many forms have been read into one. */

export const CAPABILITIES = [
  'pushEvents',
  'tools',
  'modelInfo',
  'inferenceLifecycle',
  'inferenceRequest',
  'inferenceRequest.streaming',
  'contextHooks.beforeInference.observe',
  'contextHooks.beforeInference.inject.system',
  'contextHooks.beforeInference.inject.beforeUser',
  'contextHooks.beforeInference.inject.afterUser',
  'channels.register',
  'channels.lifecycle',
  'channels.publish',
  'channels.incoming',
  'channels.streaming',
  'channels.acknowledge',
  'channels.typing',
] as const;

export type Capability = (typeof CAPABILITIES)[number];

/** In `allow`, it shows a server's hook what was said on other servers too. It is the host's own, and in no grant. */
export const OBSERVE_ALL = 'contextHooks.beforeInference.observeAll';

/** Each of these implies that the message is meant for the agent. */
export const ADDRESSING_TAGS: readonly string[] = ['chat:addressed', 'chat:mention', 'chat:reply', 'chat:dm'];

// Sayso's own methods, which a server may call. docs/writing-a-connector.md describes them.
export const RESUME = 'sayso/resume';
export const CURSOR = 'sayso/cursor';
export const PROBLEMS = 'sayso/problems';

export type ContentBlock =
  | { type: 'text'; text: string }
  | { type: 'image' | 'audio'; data: string; mimeType: string }
  | { type: 'file'; data: string; mimeType: string; name?: string }
  /** Anything given by URI, or of a type that Sayso does not know. `uri` is absent when it must not be shown. */
  | { type: 'reference'; kind: string; uri?: string; name?: string; mimeType?: string; sizeBytes?: number };

/** What a channel declares of its posts, beside `target`. Sayso's extensions: see docs/writing-a-connector.md. */
export interface Posting {
  /** In UTF-16 units of the Markdown. The host splits a longer text. */
  maxLength?: number;
  /** For this long after its first try, a post is made once however often its key is sent. */
  idempotentForMs?: number;
  replyTo?: boolean;
  maxFileBytes?: number;
  buttons?: boolean;
}

export interface ChannelDescriptor {
  id: string;
  type: string;
  label: string;
  direction: 'inbound' | 'outbound' | 'bidirectional';
  address?: unknown;
  metadata?: Record<string, unknown>;
  initiallyOpen?: boolean;
  /** The declared `capabilities.publish.target`. */
  target?: 'root' | 'exact';
  posting?: Posting;
  /** `capabilities.history.maxMessages`. */
  maxHistory?: number;
}

export interface Coalesce {
  key: string;
  channelId?: string;
  deferred?: boolean;
  retract?: boolean;
  initial?: boolean;
  data?: unknown;
}

interface Inbound {
  /** The connector's own, unchecked. */
  timestamp?: string;
  content: ContentBlock[];
  /** As sent, before closure. */
  tags: string[];
  coalesce?: Coalesce;
  /** The message or event as it was on the wire, for its digest. */
  body: unknown;
}

export interface IncomingMessage extends Inbound {
  channelId: string;
  messageId: string;
  threadId?: string;
  eventId?: string;
  author?: { id?: string; name?: string };
  metadata: Record<string, unknown>;
}

export interface PushEvent extends Inbound {
  featureSet: string;
  eventId: string;
  origin: Record<string, unknown>;
}

export interface CoalesceResult {
  outcome: 'first' | 'replaced' | 'appended' | 'retracted' | 'noted' | 'consumed';
  priorEventId?: string;
}

export type Refusal = 'invalid' | 'not_permitted' | 'unknown_channel' | 'unavailable' | 'too_large';

export type Admission =
  { accepted: true; coalesce?: CoalesceResult } | { accepted: false; refusal: Refusal; reason: string };
