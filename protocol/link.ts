/** One connection to a server, as parsed JSON-RPC messages. Every transport, in memory too, has this shape. */
export interface Link {
  /** Never throws: a link that cannot send reports `closed`. */
  send(message: object): void;
  /** Sends what is buffered, then ends the connection. Resolves in bounded time and never rejects. */
  close(): Promise<void>;
  /** Stops or resumes reading, so that a server which outruns the store fills its own buffers and not the host's memory. */
  read?(on: boolean): void;
}

export interface Unanswered {
  /** `unsent` proves that the server did nothing. */
  kind: 'unsent' | 'lost';
  detail: string;
  /** The server has forgotten this session. The link is about to close, and a new one may serve the request. */
  expired?: boolean;
}

export interface LinkListener {
  /** Anything that parsed as JSON, in the order received. Never called from within `send`. `bytes` is its size. */
  message(message: unknown, bytes?: number): void;
  /** Something that was not a message: a log line, garbage, a frame over the limit. */
  noise(text: string): void;
  /** One request will get no response, although the connection may go on. Never called from within `send`. */
  unanswered?(id: unknown, why: Unanswered): void;
  /** Called once, when the connection has ended for any reason. */
  closed(reason: string): void;
}

/** Opens a connection, or rejects with the cause. `signal` abandons the attempt. */
export type Dial = (listener: LinkListener, signal: AbortSignal) => Promise<Link>;
