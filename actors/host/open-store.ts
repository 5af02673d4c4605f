import { after, systemClock } from '../../adapters/clock.ts';
import { reachHost } from '../../adapters/control/reach-host.ts';
import { DEFAULT_STORE } from '../../protocol/config.ts';
import { StoreError } from '../../protocol/errors.ts';
import type { Operator } from '../../protocol/operator.ts';
import type { HostOptions } from '../options.ts';
import { buildHost } from './host.ts';

/** Another command, or a host that is starting or stopping, holds a store only for a moment. */
const PATIENCE_MS = 3000;
const RETRY_MS = 50;

export interface OpenStore {
  operator: Operator;
  /** Whether a host is running on it. */
  running: boolean;
  close(): Promise<void>;
}

/**
 * Reads or steers a store, whether its host runs or not. A running one is reached through its control socket. A stopped
 * store is locked until `close`; no model is called, and servers are dialled only for `resend` and `findings`.
 */
export async function openStore(options: HostOptions): Promise<OpenStore> {
  const { store = DEFAULT_STORE } = options;
  for (const giveUpAt = performance.now() + PATIENCE_MS; ;) {
    const host = buildHost(options, false);
    const remote = typeof store === 'string' ? await reachHost(store) : undefined;
    if (remote) return { operator: remote, running: true, close: () => Promise.resolve() };
    try {
      await host.start();
      return { operator: host, running: false, close: () => host.stop() };
    } catch (error) {
      if (!(error instanceof StoreError) || error.code !== 'in-use' || performance.now() >= giveUpAt) throw error;
      await new Promise<void>((resolve) => after(systemClock, RETRY_MS, resolve));
    }
  }
}
