import { StreamableHTTPClientTransport, StreamableHTTPError } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import type { JSONRPCMessage } from '@modelcontextprotocol/sdk/types.js';
import type { Dial } from '../../protocol/link.ts';
import { FRAME_LIMIT, MAX_FRAME_BYTES } from '../../protocol/mcpl-limits.ts';
import { systemClock, within } from '../clock.ts';
import { describeError } from '../describe-error.ts';
import { CODE, failure } from './reply.ts';

/** The statuses with which servers say that a session or its credential is no longer good. */
const SESSION_OVER = [400, 401, 403, 404];

function explain(error: unknown): string {
  if (!(error instanceof StreamableHTTPError)) return describeError(error);
  const hint = error.code === 401 || error.code === 403 ? '; check "token" and "headers"' : '';
  return `HTTP ${error.code}${hint} (${error.message})`;
}

/** The SDK reads a body of any size. This `fetch` stops at a frame over the limit: a whole body, or an event's line. */
const boundedFetch = (overflowed: () => void) => async (url: string | URL, init?: RequestInit) => {
  const response = await fetch(url, init);
  if (!response.body) return response;
  const events = response.headers.get('content-type')?.startsWith('text/event-stream');
  let length = 0;
  const meter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      length = events && chunk.includes(0x0a) ? 0 : length + chunk.length;
      if (length > MAX_FRAME_BYTES) overflowed();
      else controller.enqueue(chunk);
    },
  });
  return new Response(response.body.pipeThrough(meter), response);
};

/** MCP's streamable HTTP. */
export const http =
  (url: URL, headers: Record<string, string>): Dial =>
  async (listener, signal) => {
    signal.throwIfAborted();
    let ended = false;
    let initializing = true;
    /** Each message is a POST of its own, so it waits for the notifications before it, or it could overtake them. */
    let turn: Promise<void> = Promise.resolve();

    const end = (reason: string) => {
      if (ended) return;
      ended = true;
      void transport.close();
      listener.closed(reason);
    };
    const transport = new StreamableHTTPClientTransport(url, {
      requestInit: { headers },
      fetch: boundedFetch(() => end(FRAME_LIMIT)),
    });
    transport.onmessage = (message) => {
      if (initializing && 'result' in message) {
        initializing = false;
        const { protocolVersion } = message.result;
        if (typeof protocolVersion === 'string') transport.setProtocolVersion(protocolVersion);
      }
      listener.message(message);
    };
    transport.onerror = (error) => {
      if (error.message.startsWith('Maximum reconnection attempts')) end('the event stream was lost');
      else if (!ended) listener.noise(explain(error));
    };
    await transport.start();

    const post = (message: JSONRPCMessage, id: unknown) =>
      transport.send(message).catch((error: unknown) => {
        const alone = error instanceof StreamableHTTPError && !initializing && !SESSION_OVER.includes(error.code ?? 0);
        if (!alone) end(`cannot reach ${url.host}: ${explain(error)}`);
        else if (id !== undefined) listener.message({ jsonrpc: '2.0', id, ...failure(CODE.internal, explain(error)) });
      });

    return {
      send(message) {
        const id = 'method' in message && 'id' in message ? message.id : undefined;
        const posted = turn.then(() => post(message as JSONRPCMessage, id));
        if (id === undefined) turn = posted;
      },
      async close() {
        const farewell = () => turn.then(() => transport.terminateSession()).catch(() => {});
        // A socket lives in real time, whatever clock the host has.
        if (!ended) await within(systemClock, 400, farewell());
        end('the host closed the connection');
      },
    };
  };
