import {
  SseError,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type FetchLike,
  type JSONRPCMessage,
  type Transport,
} from '@modelcontextprotocol/client';
import type { Dial, Link, LinkListener, Unanswered } from '../../protocol/link.ts';
import { fieldsOf } from '../../protocol/mcpl-fields.ts';
import { FRAME_LIMIT } from '../../protocol/mcpl-limits.ts';
import { META_REVISION } from '../../protocol/mcpl-revisions.ts';
import { after, systemClock, within, type Cancel } from '../clock.ts';
import { NO_HANDSHAKE } from './greeting.ts';
import { checkedFetch, explain, explainUnauthorized, Rejection } from './http-fetch.ts';
import { paramHeaders } from './param-headers.ts';
import { CODE, failure } from './reply.ts';

/** The statuses with which a request is turned away before it runs. */
const NOT_RUN = [400, 401, 403, 404, 405, 413, 429];
/** MCP says 404 for a session that the server has forgotten. Many servers say 400. */
const NO_SESSION = [400, 404];
/** How the address of a server on HTTP+SSE answers a POST. */
const NOT_STREAMABLE = [400, 404, 405];
/** How long the other requests of a session that is over have to learn their own fate. */
const DRAIN_MS = 2000;
/** How long a server on HTTP+SSE has to say where messages are to be posted. */
const ENDPOINT_MS = 10_000;
const STREAM_LOST = 'the event stream was lost';

interface Outgoing {
  id?: unknown;
  method?: string;
  params?: Record<string, unknown>;
}

const isStateless = ({ params }: Outgoing) => META_REVISION in fieldsOf(params?._meta);

/** MCP's streamable HTTP, or the older HTTP+SSE if that is what the address serves. */
export const http =
  (url: URL, headers: Record<string, string>): Dial =>
  async (listener, signal) => {
    signal.throwIfAborted();
    const link = new HttpLink(url, headers, listener);
    await link.start();
    return link;
  };

/** Its timers use the system's clock: a socket lives in real time, whatever clock the host has. */
class HttpLink implements Link {
  private transport: Transport;
  private readonly options: { requestInit: RequestInit; fetch: FetchLike };
  private readonly life = new AbortController();
  private greeted = false;
  /** Each message is a POST of its own, so it waits for the notifications before it, or it could overtake them. */
  private turn: Promise<void> = Promise.resolve();
  /** The requests that await a response, by id. */
  private readonly open = new Map<unknown, { method: string; abandon: AbortController }>();
  /** The input schemas of the tools, by name. */
  private readonly schemas = new Map<unknown, unknown>();
  /** Set once the session or the credential is no longer good. Nothing more is posted. */
  private over?: Unanswered;
  private cancelDrain?: Cancel;

  constructor(
    private readonly url: URL,
    headers: Record<string, string>,
    private readonly listener: LinkListener,
  ) {
    this.options = { requestInit: { headers }, fetch: checkedFetch(() => this.end(FRAME_LIMIT)) };
    this.transport = new StreamableHTTPClientTransport(url, this.options);
  }

  private get onOldTransport(): boolean {
    return this.transport instanceof SSEClientTransport;
  }

  async start(): Promise<void> {
    this.transport.onmessage = (message) => this.receive(message);
    this.transport.onerror = (error) => {
      // An EventSource would dial again by itself, into a session that has had no handshake.
      const lost = error instanceof SseError ? this.greeted : error.message.startsWith('Maximum reconnection attempts');
      if (lost) this.end(STREAM_LOST);
      else if (this.greeted && !this.life.signal.aborted) this.listener.noise(explain(error));
    };
    await this.transport.start();
  }

  send(message: Outgoing): void {
    const { id, method, params } = message;
    if (method === 'notifications/cancelled') {
      const cancelled = this.open.get(params?.requestId);
      this.forget(params?.requestId);
      // With no session to name a request in, hanging up on it is what cancels it.
      if (isStateless(message)) return cancelled?.abandon.abort();
    }
    const asks = method !== undefined && id !== undefined;
    if (asks) this.open.set(id, { method, abandon: new AbortController() });
    const posted = this.turn.then(() => this.post(message, asks ? id : undefined));
    if (!asks) this.turn = posted;
  }

  async close(): Promise<void> {
    const { transport } = this;
    const farewell = async () => {
      await this.turn;
      if (transport instanceof StreamableHTTPClientTransport) await transport.terminateSession().catch(() => {});
    };
    if (!this.life.signal.aborted) await within(systemClock, 400, farewell());
    this.end('the host closed the connection');
  }

  /** `id` is absent unless the message is a request. */
  private async post(message: Outgoing, id: unknown): Promise<void> {
    const request = this.open.get(id);
    if (id !== undefined && !request) return;
    if (this.over) return this.fail(id, this.over);
    const { method, params } = message;
    const mirrored = method === 'tools/call' && isStateless(message);
    try {
      await this.transport.send(message as JSONRPCMessage, {
        headers: Object.fromEntries(mirrored ? paramHeaders(this.schemas.get(params?.name), params?.arguments) : []),
        requestSignal: request?.abandon.signal,
        onRequestStreamEnd: () => this.fail(id, { kind: 'lost', detail: 'the response was cut off' }),
      });
    } catch (error) {
      if (request?.abandon.signal.aborted) return;
      if (!(error instanceof Rejection)) this.unreachable(explain(error));
      else if (this.greeted) this.rejected(id, error);
      else await this.rejectedGreeting(message, error);
    }
  }

  private receive(message: JSONRPCMessage): void {
    if ('method' in message) return this.listener.message(message);
    const method = this.open.get(message.id)?.method;
    if ('result' in message) {
      const { protocolVersion, tools } = message.result;
      if (method === 'initialize' || method === 'server/discover') this.greeted = true;
      if (method === 'initialize' && typeof protocolVersion === 'string')
        this.transport.setProtocolVersion?.(protocolVersion);
      if (method === 'tools/list' && Array.isArray(tools)) {
        for (const { name, inputSchema } of tools.map(fieldsOf)) this.schemas.set(name, inputSchema);
      }
    }
    this.listener.message(message);
    this.forget(message.id);
  }

  private async rejectedGreeting(message: Outgoing, rejection: Rejection): Promise<void> {
    const { status, rpcError } = rejection;
    if (status === 401) {
      const ask: FetchLike = (url, init) =>
        this.options.fetch(url, { ...init, redirect: 'manual', signal: this.life.signal });
      return this.unreachable(await explainUnauthorized(rejection, this.url, ask));
    }
    if (!NOT_STREAMABLE.includes(status)) return this.unreachable(explain(rejection));
    if (rpcError && NO_HANDSHAKE.includes(rpcError.code)) {
      // The handshake reads from it what the server speaks instead.
      return this.receive({ jsonrpc: '2.0', id: message.id, error: rpcError } as JSONRPCMessage);
    }
    if (message.method === 'initialize' && !this.onOldTransport) await this.tryOldTransport(message, rejection);
    else this.unreachable(explain(rejection));
  }

  /** If the address does not serve HTTP+SSE either, the first rejection is the one to report. */
  private async tryOldTransport(message: Outgoing, rejection: Rejection): Promise<void> {
    if (this.life.signal.aborted) return;
    void this.transport.close();
    this.transport = new SSEClientTransport(this.url, this.options);
    const opening = this.start().then(
      () => 'open' as const,
      (error: unknown) => (error instanceof SseError ? error.code : undefined),
    );
    const outcome = await within(systemClock, ENDPOINT_MS, opening, this.life.signal);
    if (outcome === 401) return this.rejectedGreeting(message, new Rejection(401, '', ''));
    if (outcome !== 'open') return this.unreachable(explain(rejection));
    await this.post(message, message.id);
  }

  private rejected(id: unknown, rejection: Rejection): void {
    const { status } = rejection;
    const detail = explain(rejection);
    const inSession = this.transport.sessionId !== undefined || this.onOldTransport;
    const expired = inSession && NO_SESSION.includes(status);
    if (expired || status === 401) {
      this.over ??= { kind: 'unsent', detail: expired ? `the session has expired: ${detail}` : detail, expired };
      const reason = this.over.detail;
      this.cancelDrain ??= after(systemClock, DRAIN_MS, () => this.end(reason));
      this.fail(id, this.over);
    } else if (NOT_RUN.includes(status)) this.fail(id, { kind: 'unsent', detail });
    else if (id !== undefined)
      this.receive({ jsonrpc: '2.0', id, ...failure(CODE.internal, detail) } as JSONRPCMessage);
  }

  private fail(id: unknown, why: Unanswered): void {
    if (this.open.has(id)) this.listener.unanswered?.(id, why);
    this.forget(id);
  }

  private forget(id: unknown): void {
    this.open.delete(id);
    const { over } = this;
    // Later, since this may be within `send`.
    if (over && this.open.size === 0) queueMicrotask(() => this.open.size === 0 && this.end(over.detail));
  }

  private unreachable(cause: string): void {
    this.end(`cannot reach ${this.url.host}: ${cause}`);
  }

  private end(reason: string): void {
    if (this.life.signal.aborted) return;
    this.life.abort();
    this.cancelDrain?.();
    // Later, since an EventSource that is closed from its own error handler still sets a timer to dial again.
    queueMicrotask(() => void this.transport.close());
    this.listener.closed(reason);
  }
}
