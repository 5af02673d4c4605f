import { delay, type Clock } from '../../adapters/clock.ts';
import { messageOf } from '../../protocol/errors.ts';
import { fieldsOf } from '../../protocol/mcpl-fields.ts';
import type { Json } from '../../protocol/messages.ts';
import type { ChatMessage } from './platform.ts';
import type { Fields, RpcSession } from './rpc.ts';
import { writeMessage } from './write-wire.ts';

const BATCH_MESSAGES = 100;
/** Well below the limit of a frame, and a bound on memory while a long absence is caught up. */
const BATCH_CHARS = 8 * 2 ** 20;
const RETRY_MS = 1000;

const sizeOf = ({ text, attachments = [] }: ChatMessage) =>
  attachments.reduce((sum, { data }) => sum + (typeof data === 'string' ? data.length : 0), text.length);

export interface ForwarderPorts {
  session: RpcSession;
  clock: Clock;
  /** Whether the host wants it. */
  wants(message: ChatMessage): boolean;
  /** Registers the channels that the host does not know yet. */
  refresh(): Promise<void>;
  saveCursor(cursor: Json): Promise<unknown>;
  log(text: string): void;
}

/** Sends a request until the host has taken it or has refused it for good. */
export async function insist(session: RpcSession, clock: Clock, method: string, params: Fields): Promise<Fields> {
  for (;;) {
    const { result = {}, error } = await session.request(method, params);
    if (!error) return result;
    const { retryable, retryAfterMs } = fieldsOf(error.data);
    if (retryable !== true) throw Object.assign(new Error(`the host refused ${method}: ${error.message}`), error);
    await delay(clock, typeof retryAfterMs === 'number' ? retryAfterMs : RETRY_MS, session.signal);
  }
}

/** Brings messages to the host in order. A cursor never passes a message that the host has yet to take. */
export class Forwarder {
  #last = Promise.resolve();

  constructor(private readonly ports: ForwarderPorts) {}

  deliver(messages: Iterable<ChatMessage> | AsyncIterable<ChatMessage>, cursor?: Json): Promise<void> {
    return (this.#last = this.#last.then(async () => {
      let batch: ChatMessage[] = [];
      let chars = 0;
      for await (const message of messages) {
        if (!this.ports.wants(message)) continue;
        chars += sizeOf(message);
        if (batch.push(message) < BATCH_MESSAGES && chars < BATCH_CHARS) continue;
        await this.#offer(batch);
        [batch, chars] = [[], 0];
      }
      await this.#offer(batch);
      if (cursor !== undefined) await this.ports.saveCursor(cursor);
    }));
  }

  /** The host answers for each message, inside a successful result. */
  async #offer(batch: ChatMessage[]): Promise<void> {
    const { session, clock } = this.ports;
    for (let isFirst = true; batch.length > 0; isFirst = false) {
      const results = await this.#send(batch);
      const again: ChatMessage[] = [];
      let waitMs = 0;
      for (const [index, message] of batch.entries()) {
        const answer = results[index];
        const { accepted, refusal, retryable = refusal === 'unavailable', retryAfterMs, reason } = fieldsOf(answer);
        if (accepted === true || refusal === 'duplicate') continue;
        if (retryable === true || accepted !== false) {
          waitMs = Math.max(waitMs, typeof retryAfterMs === 'number' ? retryAfterMs : RETRY_MS);
          again.push(message);
        } else if (refusal === 'unknown_channel' && isFirst) again.push(message);
        else this.ports.log(`the message ${message.id} is skipped, as the host refused it: ${String(reason)}`);
      }
      if (waitMs > 0) await delay(clock, waitMs, session.signal);
      if (again.length > 0) await this.ports.refresh();
      batch = again;
    }
  }

  /** One message can have a whole request refused. It is then found by sending each alone. */
  async #send(batch: ChatMessage[]): Promise<unknown[]> {
    const { session, clock } = this.ports;
    try {
      const { results } = await insist(session, clock, 'channels/incoming', { messages: batch.map(writeMessage) });
      return Array.isArray(results) ? (results as unknown[]) : [];
    } catch (error) {
      const { refusal } = fieldsOf(fieldsOf(error).data);
      if (refusal !== 'invalid' && refusal !== 'too_large') throw error;
      if (batch.length === 1) return [{ accepted: false, refusal, reason: messageOf(error) }];
      const results: unknown[] = [];
      for (const message of batch) results.push((await this.#send([message]))[0]);
      return results;
    }
  }
}
