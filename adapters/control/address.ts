import { mkdtemp, rm, symlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Operator, Reloaded } from '../../protocol/operator.ts';
import { digest } from '../../store/digest.ts';

export const SOCKET = 'control.sock';
/** The shortest limit on a socket's path, which is macOS's. */
const MAX_PATH_BYTES = 100;

/** What a command can ask of a running host. */
export type Control = Operator & { reload(): Promise<Reloaded> };

export const METHODS: readonly (keyof Control)[] = [
  'reload',
  'spans',
  'steps',
  'mentions',
  'status',
  'agentId',
  'access',
  'allow',
  'disallow',
  'findings',
  'forget',
  'drafts',
  'draft',
  'resend',
  'dismiss',
  'nudge',
  'abort',
  'pause',
  'resume',
  'unstick',
];

/** What a call through the socket comes back with. */
export type Reply = { result?: unknown } | { error: string; refused: boolean; mistake?: boolean };

/**
 * Calls `use` with the address of a store's control socket. The socket is inside the store's folder, so only the
 * folder's owner can reach it. A folder too deep for a socket's path is reached through a passing link.
 */
export async function withAddress<Result>(folder: string, use: (address: string) => Promise<Result>): Promise<Result> {
  const path = resolve(folder, SOCKET);
  if (process.platform === 'win32') return use(`\\\\.\\pipe\\sayso-${digest(path)}`);
  if (Buffer.byteLength(path) <= MAX_PATH_BYTES) return use(path);
  const shortcut = await mkdtemp(join(tmpdir(), 'sayso-'));
  try {
    await symlink(resolve(folder), join(shortcut, 'store'));
    return await use(join(shortcut, 'store', SOCKET));
  } finally {
    await rm(shortcut, { recursive: true });
  }
}
