import { setMaxListeners } from 'node:events';
import { monotonic, systemClock, type Clock } from '../../adapters/clock.ts';
import type { Dial } from '../../protocol/link.ts';
import type { Json } from '../../protocol/messages.ts';
import { Bridge, type Memory } from './bridge.ts';
import { linkInMemory } from './link-in-memory.ts';
import { Unavailable, type ConnectContext, type Platform } from './platform.ts';
import { ServerSession } from './server-session.ts';

export interface ConnectorOptions<Cursor extends Json> {
  name: string;
  /** Reaches the platform and checks the credentials, or throws the reason why not. It must take in no message. */
  connect(context: ConnectContext): Platform<Cursor> | Promise<Platform<Cursor>>;
  clock?: Clock;
}

/**
 * Makes a connector, to be a server's `connect` or to be given to `serveStdio`. The link to the host lives exactly as
 * long as the connection to the platform, so the host reports an outage, holds its posts, and dials again with back-off.
 */
export function connector<Cursor extends Json = Json>(options: ConnectorOptions<Cursor>): Dial {
  const { name } = options;
  const clock = monotonic(options.clock ?? systemClock);
  let unavailable: { error: Unavailable; until: number } | undefined;
  const memory: Memory = {
    failed(error) {
      if (error instanceof Unavailable) unavailable = { error, until: clock.now() + error.retryAfterMs };
    },
  };

  return async (listener, dialling) => {
    dialling.throwIfAborted();
    if (unavailable && clock.now() < unavailable.until) throw unavailable.error;
    const life = new AbortController();
    // Each request that is under way listens to it.
    setMaxListeners(0, life.signal);
    const end = () => life.abort();
    dialling.addEventListener('abort', end, { signal: life.signal });
    try {
      const platform = (await options.connect({ signal: life.signal, clock })) as unknown as Platform;
      return linkInMemory(listener, (wire) => {
        const session = new ServerSession(wire, new Bridge(name, platform, clock, memory));
        session.signal.addEventListener('abort', end);
        return session;
      });
    } catch (error) {
      end();
      memory.failed(error);
      throw error;
    }
  };
}
