import { once } from 'node:events';
import { rm } from 'node:fs/promises';
import { createServer, type IncomingMessage } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { ConfigError, messageOf, Refused } from '../../protocol/errors.ts';
import { withAddress } from '../../store/socket-address.ts';
import { METHODS, SOCKET, type Control, type Reply } from './address.ts';

async function answer(operator: Control, request: IncomingMessage): Promise<Reply> {
  try {
    const method = METHODS.find((name) => request.url === `/${name}`);
    if (!method) throw new Refused('The running host does not know that command. It may be an older release.');
    const args = ((await json(request)) as unknown[]).map((arg) => arg ?? undefined);
    return { result: await (operator[method] as (...args: unknown[]) => Promise<unknown>)(...args) };
  } catch (error) {
    return { error: messageOf(error), refused: error instanceof Refused, mistake: error instanceof ConfigError };
  }
}

/** Lets commands reach the process that holds a store. The caller must hold it. Resolves to a function that stops. */
export async function serveControl(folder: string, operator: Control): Promise<() => Promise<void>> {
  const removeSocket = () => rm(join(folder, SOCKET), { force: true });
  const server = createServer((request, response) => {
    // A failure cuts the response off, which the other end sees.
    if (request.url === '/rows') return void pipeline(operator.rows(), response).catch(() => undefined);
    void answer(operator, request).then((reply) => response.end(JSON.stringify(reply)));
  });
  // One that is there already was left by a crash.
  await removeSocket();
  await withAddress(folder, SOCKET, (address) => once(server.listen(address), 'listening'));
  return async () => {
    server.close();
    server.closeAllConnections();
    await removeSocket();
  };
}
