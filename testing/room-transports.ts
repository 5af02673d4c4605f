import { randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { parseJson } from '../adapters/models/json-object.ts';
import type { RpcSession, Wire } from '../connectors/kit/rpc.ts';

type Accept = (wire: Wire) => RpcSession;

export interface Listening {
  url: string;
  close(): Promise<void>;
}

/** Serves on loopback, to whoever has the token: any page in a browser can reach a local port. */
export async function listenOnLoopback(accept: Accept, isOnline: () => boolean): Promise<Listening> {
  const { WebSocketServer } = await import('ws');
  const token = randomBytes(16).toString('hex');
  const server = new WebSocketServer({
    host: '127.0.0.1',
    port: 0,
    verifyClient({ req }, done) {
      if (hasToken(req, token)) done(isOnline(), 503);
      else done(false, 401);
    },
  });
  server.on('connection', (socket) => {
    const session = accept({ send: (json) => socket.send(json), drop: () => socket.terminate() });
    socket.on('message', (data: Buffer) => session.receive(parseJson(data.toString())));
    socket.on('error', () => session.end());
    socket.on('close', () => session.end());
  });
  await once(server, 'listening');
  return {
    url: `ws://127.0.0.1:${(server.address() as AddressInfo).port}/?token=${token}`,
    close: () => new Promise((resolve) => server.close(() => resolve())),
  };
}

function hasToken({ url = '', headers }: IncomingMessage, token: string): boolean {
  const offered = new URLSearchParams(url.split('?')[1]).get('token') ?? headers.authorization?.replace('Bearer ', '');
  const bytes = Buffer.from(offered ?? '');
  return bytes.length === token.length && timingSafeEqual(bytes, Buffer.from(token));
}
