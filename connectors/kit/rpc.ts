export type Fields = Record<string, unknown>;

export interface RpcError {
  code: number;
  message: string;
  data?: unknown;
}

export interface RpcResponse {
  result?: Fields;
  error?: RpcError;
}

/** A JSON-RPC message: a request, a notification or a response. */
export interface Frame extends RpcResponse {
  id?: string | number;
  method?: string;
  params?: Fields;
}

/** The server's end of a transport. */
export interface Wire {
  send(json: string): void;
  drop(reason: string): void;
}

export const NO_CONNECTION: RpcResponse = { error: { code: -32000, message: 'There is no connection to a host.' } };

/** Throw this from a handler to give an error response. */
export const rpcError = (code: number, message: string, data?: unknown): Error & RpcError =>
  Object.assign(new Error(message), { code, data });

/** One JSON-RPC connection, from the server's side. Every request that it sends is settled, by its end at the latest. */
export abstract class RpcSession {
  readonly #wire: Wire;
  readonly #life = new AbortController();
  readonly #pending = new Map<Frame['id'], (response: RpcResponse) => void>();
  #serial = 0;

  constructor(wire: Wire) {
    this.#wire = wire;
  }

  /** Aborts when the connection ends. */
  get signal(): AbortSignal {
    return this.#life.signal;
  }

  notify(method: string, params: Fields): void {
    this.#send({ method, params });
  }

  request(method: string, params: Fields): Promise<RpcResponse> {
    if (this.signal.aborted) return Promise.resolve(NO_CONNECTION);
    return new Promise((resolve) => {
      const id = ++this.#serial;
      this.#pending.set(id, resolve);
      this.#send({ id, method, params });
    });
  }

  /** Takes a message from the host. One that is not a JSON object ends the connection. */
  receive(frame: unknown): void {
    if (this.signal.aborted) return;
    if (typeof frame !== 'object' || frame === null) return this.end('the host sent something that is not JSON-RPC');
    const { id, method, result, error } = frame as Frame;
    if (method === undefined) {
      this.#pending.get(id)?.(error ? { error } : { result });
      this.#pending.delete(id);
    }
    void this.received(frame);
  }

  end(reason = 'the connection ended'): void {
    if (this.signal.aborted) return;
    this.#life.abort();
    this.#wire.drop(reason);
    for (const resolve of this.#pending.values()) resolve(NO_CONNECTION);
  }

  /** Gets every frame, responses included. */
  protected abstract received(frame: Frame): Promise<void>;

  /** Answers a request with what `handle` returns or throws. */
  protected async answer(id: Frame['id'], handle: () => unknown): Promise<void> {
    try {
      const result = (await handle()) ?? {};
      if (id !== undefined) this.#send({ id, result });
    } catch (thrown) {
      const { code, message = String(thrown), data } = Object(thrown) as Partial<RpcError>;
      const error = { code: typeof code === 'number' ? code : -32603, message, data };
      if (id !== undefined) this.#send({ id, error });
    }
  }

  #send(frame: Omit<Frame, 'result'> & { result?: unknown }): void {
    if (!this.signal.aborted) this.#wire.send(JSON.stringify({ jsonrpc: '2.0', ...frame }));
  }
}
