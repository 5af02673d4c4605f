import { once } from 'node:events';
import { mkdtemp, rm, symlink } from 'node:fs/promises';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { digest } from './digest.ts';

/** The shortest limit on a socket's path, which is macOS's. */
const MAX_PATH_BYTES = 100;

/**
 * Calls `use` with the address of one of a store's sockets. The socket is inside the store's folder, so only the
 * folder's owner can reach it. A folder too deep for a socket's path is reached through a passing link.
 */
export async function withAddress<Result>(
  folder: string,
  name: string,
  use: (address: string) => Promise<Result>,
): Promise<Result> {
  const path = resolve(folder, name);
  if (process.platform === 'win32') return use(`\\\\.\\pipe\\sayso-${digest(path)}`);
  if (Buffer.byteLength(path) <= MAX_PATH_BYTES) return use(path);
  const shortcut = await mkdtemp(join(tmpdir(), 'sayso-'));
  try {
    await symlink(resolve(folder), join(shortcut, 'store'));
    return await use(join(shortcut, 'store', name));
  } finally {
    await rm(shortcut, { recursive: true });
  }
}

/** A socket that a crash has left behind does not. */
export const answers = (folder: string, name: string): Promise<boolean> =>
  withAddress(folder, name, (address) => {
    const socket = connect(address);
    return once(socket, 'connect').finally(() => socket.destroy());
  }).then(Boolean, () => false);
