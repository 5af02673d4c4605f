import { once } from 'node:events';
import { rm } from 'node:fs/promises';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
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

/** A failure before the first rows is the answer. A later one cuts the response off, which the other end sees. */
async function sendRows(operator: Control, response: ServerResponse): Promise<void> {
  async function* rows() {
    try {
      yield* operator.rows();
    } catch (error) {
      if (response.headersSent) throw error;
      response.statusCode = 503;
      yield messageOf(error);
    }
  }
  await pipeline(rows(), response);
}

/** Lets commands reach the process that holds a store. The caller must hold it. Resolves to a function that stops. */
export async function serveControl(folder: string, operator: Control): Promise<() => Promise<void>> {
  const removeSocket = () => rm(join(folder, SOCKET), { force: true });
  const server = createServer((request, response) => {
    if (request.url === '/rows') return void sendRows(operator, response).catch(() => undefined);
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
