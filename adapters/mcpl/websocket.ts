import { once } from 'node:events';
import WebSocket from 'ws';
import type { Dial, Link } from '../../protocol/link.ts';
import { FRAME_LIMIT, MAX_FRAME_BYTES } from '../../protocol/mcpl-limits.ts';
import { after, systemClock, within, type Cancel, type Clock } from '../clock.ts';
import { describeError } from '../describe-error.ts';
import { EDGE_BYTES, MAX_UNSENT_BYTES, NOT_READING, readFrame, refuseFrame, writeFrame } from './frames.ts';

const PING_MS = 30_000;

function explain(error: unknown): string {
  if ((error as NodeJS.ErrnoException).code === 'WS_ERR_UNSUPPORTED_MESSAGE_LENGTH') return FRAME_LIMIT;
  const text = describeError(error);
  if (/response: 40[13]/.test(text)) return `${text}; check "token" and "headers"`;
  if (/response: 3\d\d/.test(text)) return `${text}; redirects are not followed, so put the final address in "url"`;
  return text;
}

export const webSocket =
  (url: URL, headers: Record<string, string>, clock: Clock): Dial =>
  async (listener, signal) => {
    signal.throwIfAborted();
    // A frame somewhat over the limit is refused alone. One that is far over it costs the connection.
    const socket = new WebSocket(url, { headers, maxPayload: 2 * MAX_FRAME_BYTES, perMessageDeflate: false });
    const gone = new Promise<string>((resolve) =>
      socket.once('close', (code, why) => resolve(`the connection closed (${`${code} ${why.toString()}`.trim()})`)),
    );
    let cause: string | undefined;
    let heard = true;
    let cancelPing: Cancel;

    const drop = (reason: string) => {
      cause ??= reason;
      socket.terminate();
    };
    const ping = () => {
      if (!heard) return drop(`the server did not answer a ping within ${PING_MS / 1000} s`);
      heard = false;
      socket.ping();
      cancelPing = after(clock, PING_MS, ping);
    };
    const link: Link = {
      send(message) {
        if (socket.bufferedAmount > MAX_UNSENT_BYTES) drop(NOT_READING);
        else socket.send(writeFrame(message));
      },
      read: (on) => (on ? socket.resume() : socket.pause()),
      async close() {
        socket.resume();
        socket.close(1000);
        // A socket lives in real time, whatever clock the host has.
        await within(systemClock, 400, gone);
        socket.terminate();
        await gone;
      },
    };

    socket.on('error', (error) => drop(explain(error)));
    socket.on('pong', () => (heard = true));
    socket.on('message', (data: Buffer, binary) => {
      heard = true;
      if (binary) listener.noise('a binary message was ignored');
      else if (data.length <= MAX_FRAME_BYTES) readFrame(data, listener);
      else refuseFrame(data.subarray(0, EDGE_BYTES), data.subarray(-EDGE_BYTES), listener, link);
    });
    await once(socket, 'open', { signal }).catch((error: unknown) => {
      socket.terminate();
      throw new Error(`cannot reach ${url.host}: ${explain(error)}`);
    });
    cancelPing = after(clock, PING_MS, ping);
    void gone.then((reason) => {
      cancelPing();
      listener.closed(cause ?? reason);
    });
    return link;
  };
