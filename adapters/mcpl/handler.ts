import type { Clock } from '../clock.ts';
import type { ConnectorHost, ServerSettings } from './contract.ts';
import type { Grant } from './grant.ts';
import type { Call, Peer } from './peer.ts';
import type { Reply } from './reply.ts';
import type { Reporter } from './reporter.ts';

/** The connection on which a call arrived. */
export interface CallContext {
  readonly settings: ServerSettings;
  readonly host: ConnectorHost;
  readonly clock: Clock;
  readonly reporter: Reporter;
  readonly peer: Peer;
  /** The grant of the moment. */
  readonly grant: Grant;
  /** Aborts when the connection ends. */
  readonly signal: AbortSignal;
  /** How many hooks and renders the server has yet to answer. */
  readonly assembling: number;
  /** How many of the server's `inference/request`s the model is at work on. */
  inferring: number;
  /** The server's version of MCPL tells it to send again what was refused for now. */
  readonly resends: boolean;
}

export type Handler = (call: Call, context: CallContext) => Reply | Promise<Reply>;

/** What the host answers once it has stored something, or `undefined` if it cannot. */
export async function stored<T>(store: () => Promise<T>): Promise<T | undefined> {
  try {
    return await store();
  } catch {
    return undefined;
  }
}
