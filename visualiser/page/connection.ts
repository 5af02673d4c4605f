/** Whether the page can reach its server, and that its host. There is one answer for the whole page. */
import { useEffect, useLayoutEffect, useState } from 'preact/hooks';
import type { SourceState } from '../views.ts';
import { useRepeat } from './hooks.ts';
import { request } from './request.ts';

export const POLL_MS = 300;
const CHECK_MS = 1000;
const PATIENCE_MS = 5000;

export interface Connection {
  /** Absent until the first answer. */
  state?: SourceState | 'unreachable';
  /** How often the server or the host has come back. Whatever was asked before that is asked again. */
  returns: number;
}

let connection: Connection = { returns: 0 };
const listeners = new Set<(connection: Connection) => void>();

export function setConnection(state: NonNullable<Connection['state']>): void {
  const { state: before, returns } = connection;
  if (state === before) return;
  const isBack = before === 'unreachable' || (before === 'stopped' && state === 'live');
  connection = { state, returns: returns + Number(isBack) };
  for (const listener of listeners) listener(connection);
}

async function check(): Promise<Connection['state']> {
  setConnection(await request('state', {}, AbortSignal.timeout(PATIENCE_MS)).catch(() => 'unreachable' as const));
  return connection.state;
}

export function useConnection(): Connection {
  const [seen, see] = useState(connection);
  useLayoutEffect(() => {
    listeners.add(see);
    see(connection);
    return () => void listeners.delete(see);
  }, []);
  return seen;
}

/** Keeps the connection's state up to date. One component calls it. */
export function useConnectionChecks(): void {
  useEffect(() => void check(), []);
  useRepeat(CHECK_MS, true, check);
}

/** Repeats `work` while a host runs. It checks first, as a read of a stopped store could keep its host from starting. */
export function useWhileLive(ms: number, work: () => unknown, enabled = true): void {
  useRepeat(ms, useConnection().state === 'live' && enabled, async () => (await check()) === 'live' && work());
}
