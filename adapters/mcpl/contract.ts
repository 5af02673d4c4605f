import type { ServerConfig } from '../../protocol/config.ts';
import type { Dial, Unanswered } from '../../protocol/link.ts';
import type { Admission, Capability, ChannelDescriptor, IncomingMessage, PushEvent } from '../../protocol/mcpl.ts';
import type { Json, ListedTool } from '../../protocol/messages.ts';
import type { Model } from '../../protocol/model.ts';

/** `connect` comes first. Without it, exactly one of `url` and `command` is set. */
export type ServerSettings = ServerConfig & { connect?: Dial };

/** How a request to a server ended. Only `unsent` proves that the server did nothing. */
export type Answer =
  | { kind: 'result'; result: unknown }
  | { kind: 'error'; code: number; detail: string; data?: unknown }
  | { kind: 'timeout' | 'aborted'; detail: string }
  | Unanswered;

export type { Finding } from '../../protocol/operator.ts';

/** The host as one connector sees it. Calls come in the order of the wire, and take effect before they return. */
export interface ConnectorHost {
  /** The grant is live. Nothing is registered on this connection yet. */
  connected(grant: readonly Capability[]): void;
  /** The grant of a live connection has changed. */
  regranted(grant: readonly Capability[]): void;
  /** The tools are listed, for the first time on this connection or again. Names are the server's own. */
  toolsListed(tools: ListedTool[]): void;
  /** A connection, or an attempt at one, has ended. `reason` holds no secret. */
  disconnected(reason: string): void;
  /**
   * `channels/register` (`whole`) or `channels/changed`. Resolves, once it is stored, to the reason for each
   * descriptor that was refused, by id.
   */
  channelsChanged(change: {
    upserted: ChannelDescriptor[];
    removed: string[];
    whole: boolean;
  }): Promise<Map<string, string>>;
  descriptors(): ChannelDescriptor[];
  /** False while a command has only opened a stopped store, and so wants no message. */
  readonly listens: boolean;
  /** How far the server has said that it had read its platform. Both reject when the host is stopping or cannot write. */
  cursor(): Promise<Json | undefined>;
  saveCursor(cursor: Json): Promise<void>;
  /** Resolves, once they are stored, to one answer for each. Rejects when the host is stopping or cannot write. */
  admit(items: (IncomingMessage | PushEvent)[]): Promise<Admission[]>;
  /** The model that serves `model/info` and `inference/request`, if any agent uses this server. */
  model(): { model: Model; contextWindow: number } | undefined;
  /** A log line, garbage, a refused notification, a manifest change. Holds no secret, and is rate-limited. */
  diagnostic(text: string): void;
}
