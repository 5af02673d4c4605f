import { resolve } from 'node:path';
import { after, systemClock } from '../../adapters/clock.ts';
import { reachHost } from '../../adapters/control/reach-host.ts';
import { StoreError } from '../../protocol/errors.ts';
import type { Operator } from '../../protocol/operator.ts';
import { filesIn } from '../../store/open-level.ts';
import { readHostOptions, type HostOptions } from '../options.ts';
import { buildHost } from './host.ts';

/** Another command, or a host that is starting or stopping, holds a store only for a moment. */
const PATIENCE_MS = 3000;
const RETRY_MS = 50;

export interface OpenStore {
  operator: Operator;
  /** Whether a host is running on it. */
  running: boolean;
  /** False if there was no store, and `ifMissing` has supplied one. */
  existed: boolean;
  close(): Promise<void>;
}

export interface OpenOptions {
  /** Where there is no store: reject (the default), make one, or act as on an empty one and keep nothing. */
  ifMissing?: 'reject' | 'create' | 'pretend';
}

export const noStoreAt = (folder: string): string =>
  `There is no store at ${resolve(folder)}. Check "store" in the config; \`sayso run\` makes one at its first start.`;

/** A folder that cannot be read, or that holds anything, is left for the opening to judge. */
export const isMissing = (folder: string): Promise<boolean> =>
  filesIn(folder).then(
    (files) => files.length === 0,
    ({ code }: NodeJS.ErrnoException) => code === 'ENOENT',
  );

/**
 * Reads or steers a store, whether its host runs or not. A running one is reached through its control socket. A stopped
 * store is locked until `close`; no model is called, and servers are dialled only for `resend` and `findings`.
 */
export async function openStore(options: HostOptions, { ifMissing = 'reject' }: OpenOptions = {}): Promise<OpenStore> {
  const { store } = readHostOptions(options);
  const existed = typeof store !== 'string' || !(await isMissing(store));
  if (!existed && ifMissing === 'reject') throw new StoreError('missing', noStoreAt(store));
  if (!existed && ifMissing === 'pretend') {
    const { MemoryLevel } = await import('memory-level');
    return { ...(await openStore({ ...options, store: new MemoryLevel({ storeEncoding: 'utf8' }) })), existed };
  }
  for (const giveUpAt = performance.now() + PATIENCE_MS; ;) {
    const host = buildHost(options, false);
    const remote = typeof store === 'string' ? await reachHost(store) : undefined;
    if (remote) return { operator: remote, running: true, existed, close: () => Promise.resolve() };
    try {
      await host.start();
      return { operator: host, running: false, existed, close: () => host.stop() };
    } catch (error) {
      if (!(error instanceof StoreError) || error.code !== 'in-use' || performance.now() >= giveUpAt) throw error;
      await new Promise<void>((resolve) => after(systemClock, RETRY_MS, resolve));
    }
  }
}
