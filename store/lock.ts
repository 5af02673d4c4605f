/**
 * LevelDB's own lock is a POSIX one, which a process loses when it closes any handle of that file, as a program does that
 * copies its store. So whoever holds a store also listens on a socket in it, which only its exit or `release` closes.
 */
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { answers, withAddress } from './socket-address.ts';

const SOCKET = 'lock.sock';

export const isHeld = (folder: string): Promise<boolean> => answers(folder, SOCKET);

/** The caller must have LevelDB's lock. Resolves to the function that lets go. */
export async function hold(folder: string): Promise<() => void> {
  const remove = () => rmSync(join(folder, SOCKET), { force: true });
  const server = createServer((socket) => socket.destroy()).unref();
  remove();
  // On a file system that has no sockets, LevelDB's lock must do.
  await withAddress(folder, SOCKET, (address) => once(server.listen(address), 'listening')).catch(() => undefined);
  return () => {
    remove();
    server.close();
  };
}
