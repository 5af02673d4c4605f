import { setMaxListeners } from 'node:events';
import type { Dial, Link } from '../../protocol/link.ts';
import { PROBLEMS } from '../../protocol/mcpl.ts';
import { fieldsOf, stringsOf } from '../../protocol/mcpl-fields.ts';
import { MAX_DEPTH, nestsDeeper } from '../../protocol/mcpl-limits.ts';
import { after, type Cancel, type Clock } from '../clock.ts';
import { describeError } from '../describe-error.ts';
import type { ConnectorHost, Finding, ServerSettings } from './contract.ts';
import { NO_GRANT, type Grant } from './grant.ts';
import type { CallContext } from './handler.ts';
import { Negotiation } from './negotiation.ts';
import { Peer, type Call } from './peer.ts';
import { Refresher } from './refresher.ts';
import { CODE, type Reply } from './reply.ts';
import type { Reporter } from './reporter.ts';
import { needsGrant, serve } from './serve.ts';
import { listTools } from './tools.ts';
import { WaitingRoom } from './waiting-room.ts';

const RELIST_MS = 30_000;
const RESUBSCRIBE_MS = 1000;
const MAX_UNSTORED = 256;
const SHARE_BYTES = 64 * 1024;
const MAX_PROBLEMS = 1000;

export interface SessionListener {
  granted(grant: Grant, first: boolean): void;
  /** The tools are listed, or have failed to be. */
  listed(): void;
  /** Called once. */
  ended(reason: string): void;
}

/** One connection, from dialling to its end. Nothing carries over to the next. */
export class Session implements CallContext {
  readonly peer: Peer;
  assembling = 0;
  inferring = 0;
  private unstored = 0;
  private link?: Link;
  private closed?: Promise<void>;
  private cancelDial?: Cancel;
  private cancelResubscribe?: Cancel;
  private toolsFailure?: string;
  /** What the server itself last said was wrong. */
  private problems: string[] = [];
  private readonly life = new AbortController();
  readonly signal: AbortSignal = this.life.signal;
  private readonly negotiation: Negotiation;
  private readonly waitingRoom: WaitingRoom;
  private readonly tools: Refresher;
  private readonly manifest: Refresher;

  constructor(
    readonly settings: ServerSettings,
    readonly host: ConnectorHost,
    readonly clock: Clock,
    readonly reporter: Reporter,
    private readonly listener: SessionListener,
  ) {
    setMaxListeners(0, this.signal);
    this.peer = new Peer({
      clock,
      reporter,
      timeoutMs: settings.requestTimeoutMs,
      send: (message) => this.link?.send(message),
      serve: (call) => this.route(call),
    });
    this.negotiation = new Negotiation({
      peer: this.peer,
      settings,
      reporter,
      granted: (grant, first) => this.granted(grant, first),
      failed: (reason) => void this.end(reason),
    });
    this.waitingRoom = new WaitingRoom(clock, (call) => this.admit(call));
    this.tools = new Refresher(clock, () => this.relist());
    this.manifest = new Refresher(clock, () => this.negotiation.refetch());
  }

  get grant(): Grant {
    return this.negotiation.grant ?? NO_GRANT;
  }

  get resends(): boolean {
    return !this.negotiation.isEarly;
  }

  /** The server is a plain MCP one. */
  get plain(): boolean {
    return !this.negotiation.greeting?.mcpl;
  }

  async open(dial: Dial): Promise<void> {
    const { requestTimeoutMs } = this.settings;
    this.cancelDial = after(
      this.clock,
      requestTimeoutMs,
      () => void this.end(`no connection within ${requestTimeoutMs} ms`),
    );
    // A transport can read a frame before its link is handed over, and until then nothing can be answered.
    const early: unknown[] = [];
    try {
      this.link = await dial(
        {
          message: (message, bytes) => (this.link ? this.peer.receive(message, bytes) : early.push(message)),
          noise: (text) => this.signal.aborted || this.reporter.noise(text),
          unanswered: (id, why) => this.peer.unanswered(id, why),
          closed: (reason) => void this.end(reason),
        },
        this.signal,
      );
    } catch (error) {
      return this.end(describeError(error));
    }
    if (this.signal.aborted) return this.link.close();
    this.cancelDial();
    this.negotiation.start();
    for (const message of early) this.peer.receive(message);
  }

  /** Resolves when the link is closed. */
  async end(cause: string): Promise<void> {
    if (this.signal.aborted) return this.closed;
    const reason = this.reporter.clean(cause);
    this.life.abort();
    this.cancelDial?.();
    this.cancelResubscribe?.();
    for (const part of [this.waitingRoom, this.tools, this.manifest]) part.stop();
    this.peer.end(reason);
    this.closed = this.link?.close();
    this.listener.ended(reason);
    return this.closed;
  }

  findings(): Finding[] {
    const tools = this.toolsFailure ? [{ problem: `its tools could not be listed: ${this.toolsFailure}` }] : [];
    return [...this.negotiation.findings(), ...tools, ...this.problems.map((problem) => ({ problem }))];
  }

  private granted(grant: Grant, first: boolean): void {
    if (this.signal.aborted) return;
    this.listener.granted(grant, first);
    if (!first) return;
    this.waitingRoom.granted(grant.capabilities.includes('channels.register'));
    void this.tools.refresh();
    const { stateless, tools } = this.negotiation.greeting ?? {};
    if (stateless && fieldsOf(tools).listChanged && grant.capabilities.includes('tools')) void this.subscribe();
  }

  /** Without a handshake, a server tells of changed tools only for as long as this request is open. */
  private async subscribe(): Promise<void> {
    const params = { notifications: { toolsListChanged: true } };
    const answer = await this.peer.request('subscriptions/listen', params, { timeoutMs: Infinity });
    if (this.signal.aborted) return;
    const refused = answer.kind === 'error' || answer.kind === 'unsent';
    if (refused) this.reporter.note(`subscriptions/listen failed: ${answer.detail}`);
    if (answer.kind === 'error' && answer.code === CODE.unknownMethod) return;
    this.cancelResubscribe = after(this.clock, refused ? RELIST_MS : RESUBSCRIBE_MS, () => void this.subscribe());
  }

  /** Refusing would lose what came as a notification, so with too much waiting for the store, reading stops. */
  private admit(call: Call): Promise<Reply> {
    const reply = serve(call, this);
    if (call.method === 'inference/request') return reply;
    // Each counts as a share of what may wait, and a large one as several.
    const shares = Math.ceil((call.bytes ?? 1) / SHARE_BYTES);
    this.countUnstored(shares);
    return reply.finally(() => this.countUnstored(-shares));
  }

  private countUnstored(shares: number): void {
    const wasFull = this.unstored >= MAX_UNSTORED;
    const isFull = (this.unstored += shares) >= MAX_UNSTORED;
    if (isFull !== wasFull) this.link?.read?.(wasFull);
  }

  private route(call: Call): Reply | Promise<Reply> {
    if (needsGrant(call.method)) return this.waitingRoom.enter(call);
    switch (call.method) {
      case 'ping':
        break;
      case 'notifications/progress':
        this.peer.progressed(fieldsOf(call.params).progressToken);
        break;
      // The tools may have changed while nothing was subscribed.
      case 'notifications/subscriptions/acknowledged':
      case 'notifications/tools/list_changed':
        if (this.negotiation.grant) void this.tools.refresh();
        break;
      case 'mcpl/manifestChanged':
        void this.manifest.refresh();
        break;
      case PROBLEMS:
        this.problems = stringsOf(fieldsOf(call.params).problems).slice(0, MAX_PROBLEMS);
        break;
      case 'notifications/message': {
        const { data = '' } = fieldsOf(call.params);
        if (!nestsDeeper(data, MAX_DEPTH)) this.reporter.noise(typeof data === 'string' ? data : JSON.stringify(data));
        break;
      }
      default:
        return serve(call, this);
    }
    return { result: {} };
  }

  /** When listing fails, chat goes on and the host keeps the tools that it had. */
  private async relist(): Promise<void> {
    const tools = this.grant.capabilities.includes('tools') ? await listTools(this) : [];
    if (this.signal.aborted) return;
    if ('failure' in tools) {
      this.toolsFailure = tools.failure;
      this.reporter.note(`tools/list failed: ${tools.failure}`);
      this.tools.refreshAt(this.clock.now() + RELIST_MS);
    } else {
      this.toolsFailure = undefined;
      this.host.toolsListed(tools);
    }
    this.listener.listed();
  }
}
