import { EventEmitter, on } from 'node:events';
import { WebSocket } from 'ws';
import { after } from '../../adapters/clock.ts';
import { describeError } from '../../adapters/describe-error.ts';
import { fieldsOf } from '../../protocol/mcpl-fields.ts';
import { MISCONFIGURED_RETRY_MS } from '../kit/http.ts';
import { Unavailable } from '../kit/platform.ts';
import type { Fields } from '../kit/rpc.ts';
import type { Api } from './api.ts';

/** After a `gap`, Slack pushes events again, but not those from the time when no socket was open. */
export type Arrival = 'gap' | { event: Fields; acknowledge(): void };

const PING_MS = 20_000;
const SWITCHED_OFF = "Socket Mode is turned off. Turn it on under Socket Mode in the Slack app's settings";

function parse(data: Buffer): Fields {
  try {
    return fieldsOf(JSON.parse(data.toString()));
  } catch {
    return {};
  }
}

/** An interaction names its time and its channel in other places than an event does. */
function eventOfInteraction({ type, user, channel, message, actions }: Fields): Fields {
  const action = fieldsOf(Array.isArray(actions) ? actions[0] : undefined);
  return { type, user, message, action, channel: fieldsOf(channel).id, event_ts: action.action_ts };
}

/**
 * Socket Mode: what Slack pushes, in order, until the socket is lost. Slack's own client needs a later Node than Sayso
 * does, and hides the gaps that it reconnects over.
 */
export async function* arrivals(api: Api): AsyncGenerator<Arrival> {
  const { clock, signal } = api;
  const queue = new EventEmitter().on('error', () => {});
  const items = on(queue, 'arrival', { signal }) as AsyncIterable<[Arrival]>;
  const fail = (error: unknown) => queue.emit('error', error);
  const greeted = new Set<WebSocket>();
  api.onRejected = fail;

  async function open(): Promise<void> {
    const url = await api.socketUrl();
    signal.throwIfAborted();
    const socket = new WebSocket(url);
    const end = () => socket.terminate();
    let isReplaced = false;
    let isAlive = false;
    let cause = 'it was closed';
    const check = () => {
      if (!isAlive) {
        cause = 'it has gone silent';
        return end();
      }
      isAlive = false;
      socket.ping();
      cancel = after(clock, PING_MS, check);
    };
    let cancel = after(clock, PING_MS, check);
    signal.addEventListener('abort', end);
    socket.on('pong', () => (isAlive = true));
    socket.on('error', (error) => (cause = describeError(error)));
    socket.on('close', () => {
      cancel();
      signal.removeEventListener('abort', end);
      greeted.delete(socket);
      if (!isReplaced) fail(new Error(`the socket to Slack is lost: ${cause}`));
    });
    socket.on('message', (data: Buffer) => {
      isAlive = true;
      const { type, reason, envelope_id, payload } = parse(data);
      if (type === 'hello') {
        if (greeted.size === 0) queue.emit('arrival', 'gap');
        greeted.add(socket);
      } else if (type === 'disconnect' && reason === 'link_disabled') {
        fail(new Unavailable(SWITCHED_OFF, MISCONFIGURED_RETRY_MS));
      } else if (type === 'disconnect' && (reason === 'warning' || reason === 'refresh_requested')) {
        // Slack renews each socket every few hours, and keeps the old one open for a moment.
        if (!isReplaced) open().catch(fail);
        isReplaced = true;
      } else if (type === 'disconnect') {
        cause = `Slack ended it (${String(reason)})`;
        end();
      } else if (envelope_id !== undefined) {
        const acknowledge = () => socket.send(JSON.stringify({ envelope_id }), () => {});
        if (type !== 'interactive')
          return void queue.emit('arrival', { event: fieldsOf(fieldsOf(payload).event), acknowledge });
        // Slack waits 3 s for this and never repeats a press, so it cannot wait behind a catch-up.
        acknowledge();
        queue.emit('arrival', { event: eventOfInteraction(fieldsOf(payload)), acknowledge() {} });
      }
    });
  }

  await open();
  for await (const [arrival] of items) yield arrival;
}
