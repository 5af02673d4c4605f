import { linkInMemory } from '../connectors/kit/link-in-memory.ts';
import { NO_CONNECTION, type Wire } from '../connectors/kit/rpc.ts';
import { ServerSession } from '../connectors/kit/server-session.ts';
import type { Dial } from '../protocol/link.ts';
import { Conditions, type Truthy } from './conditions.ts';
import { Chat } from './room-chat.ts';
import { RoomMethods } from './room-methods.ts';
import { listenOnLoopback, type Listening } from './room-transports.ts';
import type { Fields, Frame, MethodHandler, RoomOptions, RpcResponse } from './room-types.ts';

/** The side of a room that faces the host: connections, the handshake and raw JSON-RPC. It serves one host at a time. */
export class RoomServer {
  /** Every message from the host, in order, over all connections. */
  readonly frames: Frame[] = [];
  /** How many connections there have been. */
  connections = 0;

  protected readonly chat: Chat;
  protected readonly methods: RoomMethods;
  readonly #conditions = new Conditions();
  readonly #overrides = new Map<string, MethodHandler>();
  #session: ServerSession | undefined;
  #listening: Promise<Listening> | undefined;
  #online = true;

  constructor(options: RoomOptions = {}) {
    this.chat = new Chat(options, () => this.#conditions.changed());
    this.methods = new RoomMethods(this.chat, options);
  }

  /** Connects in memory: `mcpServers: { chat: { connect: room.connect } }`. */
  readonly connect: Dial = (listener, signal) =>
    new Promise((resolve) => {
      signal.throwIfAborted();
      if (!this.#online) throw new Error('The room is offline.');
      resolve(linkInMemory(listener, (wire) => this.#accept(wire)));
    });

  /** Also serves the room on a loopback WebSocket. The URL holds a secret token. */
  async listen(): Promise<string> {
    this.#listening ??= listenOnLoopback(
      (wire) => this.#accept(wire),
      () => this.#online,
    );
    return (await this.#listening).url;
  }

  /** Goes offline and stops listening. */
  async close(): Promise<void> {
    this.offline();
    const listening = this.#listening;
    this.#listening = undefined;
    await (await listening)?.close();
  }

  /** Drops the connection. The host may connect again. */
  disconnect(): void {
    this.#session?.end();
  }

  /** Drops the connection and refuses new ones, until `online()`. */
  offline(): void {
    this.#online = false;
    this.disconnect();
  }

  online(): void {
    this.#online = true;
  }

  /** Whether a host is connected and the handshake is over. */
  get isReady(): boolean {
    return this.#session?.isReady === true;
  }

  /** Waits until the channels are registered on the current connection, or else on the next. */
  async ready(): Promise<void> {
    await this.until(() => this.isReady);
  }

  /** Waits for a condition on the room, trying it again whenever anything happens there. Resolves to its value. */
  until<T>(condition: () => T): Promise<Truthy<T>> {
    return this.#conditions.until(condition);
  }

  /** The params of each request or notification of one method that the host has sent. */
  sent<Params = Fields>(method: string): Params[] {
    return this.frames.filter((frame) => frame.method === method).map(({ params = {} }) => params as Params);
  }

  /** Handles a method in place of the room, or of an earlier handler. Returns a function that undoes this. */
  on(method: string, handler: MethodHandler): () => void {
    this.#overrides.set(method, handler);
    return () => void (this.#overrides.get(method) === handler && this.#overrides.delete(method));
  }

  /** Sends any request at once, even during the handshake. */
  async request(method: string, params: Fields = {}): Promise<RpcResponse> {
    return this.#session ? this.#session.request(method, params) : NO_CONNECTION;
  }

  notify(method: string, params: Fields = {}): void {
    this.#session?.notify(method, params);
  }

  /** Sends a request once a handshake that is under way has finished. */
  protected async requestWhenReady(method: string, params: Fields): Promise<RpcResponse> {
    const session = this.#session;
    if (!session) return NO_CONNECTION;
    if (!this.isReady) await this.until(() => session.isReady || session.signal.aborted);
    return session.request(method, params);
  }

  #accept(wire: Wire): ServerSession {
    const { methods } = this;
    const changed = () => this.#conditions.changed();
    this.disconnect();
    this.#session = new ServerSession(wire, {
      name: 'room',
      manifest: methods.manifest,
      tools: methods.tools,
      methods: methods.handlers,
      descriptors: () => methods.descriptors(),
      onReady: changed,
      onFrame: (frame) => {
        this.frames.push(frame);
        changed();
      },
      intercept: async (method, params, usual) => {
        try {
          return await (this.#overrides.get(method) ?? usual)(params, usual);
        } finally {
          changed();
        }
      },
    });
    this.#session.signal.addEventListener('abort', changed);
    this.connections++;
    changed();
    return this.#session;
  }
}
