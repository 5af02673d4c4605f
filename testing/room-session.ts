import type { Fields, Frame, RpcError, RpcResponse } from './room-types.ts';

/** The room's end of a transport. */
export interface Wire {
  send(json: string): void;
  drop(): void;
}

export const NO_CONNECTION: RpcResponse = { error: { code: -32000, message: 'The room has no connection to a host.' } };

/** Throw this from a handler to give an error response. */
export const rpcError = (code: number, message: string, data?: unknown): Error & RpcError =>
  Object.assign(new Error(message), { code, data });

/** One JSON-RPC connection, from the server's side. Every request that it sends is settled, by its end at the latest. */
export class RoomSession {
  state: 'greeting' | 'registering' | 'ready' | 'ended' = 'greeting';
  readonly #wire: Wire;
  readonly #onFrame: (frame: Frame) => void;
  readonly #onEnd: () => void;
  readonly #pending = new Map<Frame['id'], (response: RpcResponse) => void>();
  #serial = 0;

  constructor(wire: Wire, onFrame: (frame: Frame) => void, onEnd: () => void) {
    this.#wire = wire;
    this.#onFrame = onFrame;
    this.#onEnd = onEnd;
  }

  send(frame: Omit<Frame, 'result'> & { result?: unknown }): void {
    if (this.state !== 'ended') this.#wire.send(JSON.stringify({ jsonrpc: '2.0', ...frame }));
  }

  request(method: string, params: Fields): Promise<RpcResponse> {
    if (this.state === 'ended') return Promise.resolve(NO_CONNECTION);
    return new Promise((resolve) => {
      const id = ++this.#serial;
      this.#pending.set(id, resolve);
      this.send({ id, method, params });
    });
  }

  /** Answers a request with what `handle` returns or throws. */
  async answer(id: Frame['id'], handle: () => unknown): Promise<void> {
    try {
      const result = (await handle()) ?? {};
      if (id !== undefined) this.send({ id, result });
    } catch (thrown) {
      const { code, message = String(thrown), data } = Object(thrown) as Partial<RpcError>;
      if (id !== undefined) this.send({ id, error: { code: typeof code === 'number' ? code : -32603, message, data } });
    }
  }

  /** Takes a message from the host. One that is not a JSON object ends the connection. */
  receive(frame: unknown): void {
    if (this.state === 'ended') return;
    if (typeof frame !== 'object' || frame === null) return this.end();
    const { id, method, result, error } = frame as Frame;
    if (method === undefined) {
      this.#pending.get(id)?.(error ? { error } : { result });
      this.#pending.delete(id);
    }
    this.#onFrame(frame);
  }

  end(): void {
    if (this.state === 'ended') return;
    this.state = 'ended';
    this.#wire.drop();
    for (const resolve of this.#pending.values()) resolve(NO_CONNECTION);
    this.#onEnd();
  }
}
