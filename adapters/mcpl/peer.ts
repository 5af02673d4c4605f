import { setMaxListeners } from 'node:events';
import type { Unanswered } from '../../protocol/link.ts';
import { fieldsOf, isRecord } from '../../protocol/mcpl-fields.ts';
import { DEPTH_LIMIT, MAX_DEPTH, nestsDeeper } from '../../protocol/mcpl-limits.ts';
import { after, type Cancel, type Clock } from '../clock.ts';
import { describeError } from '../describe-error.ts';
import type { Answer } from './contract.ts';
import { CODE, failure, refuse, unavailable, type Reply } from './reply.ts';
import type { Reporter } from './reporter.ts';

export interface RequestOptions {
  /** `Infinity` is for a request that is meant to stay open. */
  timeoutMs?: number;
  /** Asks for reports of progress, each of which starts the timeout again. */
  progress?: boolean;
  signal?: AbortSignal;
  /** Gets a response that arrives after the request was given up. */
  late?: (answer: Answer) => void;
}

/** A request from the server, or a notification if it has no `id`. */
export interface Call {
  method: string;
  params: unknown;
  id: string | number | null | undefined;
  /** Its size on the wire, where the transport knows it. */
  bytes?: number;
}

export interface PeerSetup {
  clock: Clock;
  reporter: Reporter;
  timeoutMs: number;
  send(message: object): void;
  serve(call: Call): Reply | Promise<Reply>;
}

type Settle = (answer: Answer) => void;

const MAX_OVERDUE = 1000;
/** How many timeouts long a request can become by reporting progress. */
const MAX_STRETCH = 10;

const isId = (id: unknown): id is Call['id'] => id == null || typeof id === 'string' || typeof id === 'number';

/** JSON-RPC over one connection. Each request, in either direction, gets exactly one answer. */
export class Peer {
  /** What every message must carry in `_meta`, in a revision of MCP that has no handshake. */
  meta?: object;
  private serial = 0;
  private ended?: string;
  private readonly pending = new Map<unknown, Settle>();
  private readonly overdue = new Map<unknown, Settle>();
  private readonly extenders = new Map<unknown, () => void>();
  private readonly owed = new Set<Call>();

  constructor(private readonly setup: PeerSetup) {}

  request(method: string, params: object, options?: RequestOptions): Promise<Answer> {
    return new Promise((resolve) => this.call(method, params, resolve, options));
  }

  /** As `request`, but `settle` runs before the next frame is read. */
  call(method: string, params: object, settle: Settle, options: RequestOptions = {}): void {
    const { timeoutMs = this.setup.timeoutMs, signal, late, progress } = options;
    if (this.ended !== undefined) return settle({ kind: 'unsent', detail: this.ended });
    if (signal?.aborted) return settle({ kind: 'unsent', detail: `${method} was cancelled before it was sent` });

    const id = ++this.serial;
    const finish: Settle = (answer) => {
      this.pending.delete(id);
      this.extenders.delete(id);
      cancelDeadline();
      cancelLimit?.();
      signal?.removeEventListener('abort', abort);
      settle(answer);
    };
    const giveUp = (kind: 'timeout' | 'aborted', detail: string) => {
      if (late) this.overdue.set(id, late);
      if (this.overdue.size > MAX_OVERDUE) this.overdue.delete(this.overdue.keys().next().value);
      if (method === 'tools/call') this.notify('notifications/cancelled', { requestId: id, reason: detail });
      finish({ kind, detail });
    };
    const abort = () => giveUp('aborted', `${method} was cancelled`);
    const expireIn = (ms: number, despite = ''): Cancel =>
      ms === Infinity
        ? () => {}
        : after(this.setup.clock, ms, () => giveUp('timeout', `no answer to ${method} within ${ms} ms${despite}`));
    let cancelDeadline = expireIn(timeoutMs);
    const cancelLimit = progress ? expireIn(timeoutMs * MAX_STRETCH, ', although it reported progress') : undefined;
    if (progress) {
      this.extenders.set(id, () => {
        cancelDeadline();
        cancelDeadline = expireIn(timeoutMs, ' of its last report of progress');
      });
    }
    if (signal) {
      // One signal serves all the calls of a round, and Node warns of a leak at the eleventh listener.
      setMaxListeners(0, signal);
      signal.addEventListener('abort', abort);
    }
    this.pending.set(id, finish);
    this.setup.send({ jsonrpc: '2.0', id, method, params: this.stamp(params, progress ? id : undefined) });
  }

  notify(method: string, params: object): void {
    if (this.ended === undefined) this.setup.send({ jsonrpc: '2.0', method, params: this.stamp(params) });
  }

  /** The server is still at work on the request that has this token. */
  progressed(token: unknown): void {
    this.extenders.get(token)?.();
  }

  unanswered(id: unknown, why: Unanswered): void {
    this.pending.get(id)?.({ ...why, detail: this.setup.reporter.clean(why.detail) });
  }

  receive(frame: unknown, bytes?: number): void {
    if (this.ended !== undefined) return;
    if (!isRecord(frame) || frame.jsonrpc !== '2.0') return this.reject(frame);
    if ('result' in frame || 'error' in frame) return this.takeResponse(frame);
    const { method, params, id } = frame;
    if (typeof method !== 'string' || !isId(id)) return this.reject(frame);
    void this.takeCall({ method, params, id, bytes });
  }

  /** Asks the server to send again what is still unanswered, and fails what it has not answered. */
  end(reason: string): void {
    for (const call of this.owed) this.answer(call, unavailable());
    this.ended = reason;
    for (const settle of this.pending.values()) settle({ kind: 'lost', detail: reason });
    this.overdue.clear();
  }

  private stamp(params: object, progressToken?: number): object {
    if (progressToken !== undefined) return { ...params, _meta: { ...this.meta, progressToken } };
    return this.meta ? { ...params, _meta: this.meta } : params;
  }

  private takeResponse(frame: Record<string, unknown>): void {
    const settle = this.pending.get(frame.id) ?? this.overdue.get(frame.id);
    this.overdue.delete(frame.id);
    if (nestsDeeper(frame, MAX_DEPTH))
      return settle?.({ kind: 'error', code: CODE.invalidRequest, detail: DEPTH_LIMIT });
    if (frame.error == null) return settle?.({ kind: 'result', result: frame.result });
    const { code, message, data } = fieldsOf(frame.error);
    const detail = typeof message === 'string' ? message : JSON.stringify(frame.error);
    if (!settle) return this.setup.reporter.noise(`an error that answers no open request: ${detail}`);
    settle({
      kind: 'error',
      code: typeof code === 'number' ? code : CODE.internal,
      detail: this.setup.reporter.clean(detail),
      data,
    });
  }

  private async takeCall(call: Call): Promise<void> {
    this.owed.add(call);
    let reply: Reply;
    try {
      reply = await this.setup.serve(call);
    } catch (error) {
      this.setup.reporter.note(`${call.method} failed in the host: ${describeError(error)}`);
      reply = failure(CODE.internal, 'the host failed to serve this request');
    }
    this.answer(call, reply);
  }

  private answer(call: Call, reply: Reply): void {
    if (!this.owed.delete(call)) return;
    if (call.id !== undefined) this.setup.send({ jsonrpc: '2.0', id: call.id, ...reply });
    if ('error' in reply && reply.error.code !== CODE.unknownMethod) {
      this.setup.reporter.note(`${call.method} was refused: ${reply.error.message}`);
    }
  }

  /** JSON that is not a message, such as a structured log line. Whatever in it looks like a request is answered. */
  private reject(frame: unknown): void {
    const reply = refuse(CODE.invalidRequest, 'invalid', 'expected one JSON-RPC 2.0 message');
    for (const part of Array.isArray(frame) ? frame : [frame]) {
      const { id, method, jsonrpc, result, error } = fieldsOf(part);
      const asks = method !== undefined || (jsonrpc !== undefined && result === undefined && error === undefined);
      if (asks && id !== undefined) this.setup.send({ jsonrpc: '2.0', id: isId(id) ? id : null, ...reply });
    }
    this.setup.reporter.noise(nestsDeeper(frame, MAX_DEPTH) ? DEPTH_LIMIT : String(JSON.stringify(frame)));
  }
}
