import { StringDecoder } from 'node:string_decoder';
import { createParser } from 'eventsource-parser';
import { isRecord } from '../../protocol/mcpl-fields.ts';
import type { Clock } from '../clock.ts';
import { parseJson, type JsonObject } from './json-object.ts';

/** Text that is held back still has to count as a sign of life. */
const HOLD_MS = 1000;
/** The providers' packages have the same limit. */
const MAX_EVENT_CHARS = 64 * 2 ** 20;

/** An event that says nothing but `holder[field]`, which is more of the text that `block` names. */
interface Delta {
  event: JsonObject;
  holder: JsonObject;
  field: string;
  block: string;
}

const ANTHROPIC_FIELDS = new Map<unknown, string>([
  ['text_delta', 'text'],
  ['thinking_delta', 'thinking'],
  ['input_json_delta', 'partial_json'],
]);
const CHAT_FIELDS = ['content', 'reasoning_content', 'reasoning'];

function deltaOf(event: JsonObject): Delta | undefined {
  const found = (holder: JsonObject, field: string | undefined, ...block: unknown[]) =>
    field && typeof holder[field] === 'string' ? { event, holder, field, block: [field, ...block].join() } : undefined;
  const { type, delta, choices } = event;
  if (type === 'content_block_delta' && isRecord(delta))
    return found(delta, ANTHROPIC_FIELDS.get(delta.type), event.index);
  if (type === 'response.output_text.delta') return found(event, 'delta', event.item_id, event.content_index);

  if (!Array.isArray(choices) || choices.length !== 1 || event.usage || 'error' in event) return undefined;
  const [choice] = choices as unknown[];
  if (!isRecord(choice) || choice.finish_reason != null || !isRecord(choice.delta)) return undefined;
  const holder = choice.delta;
  const [field, other] = Object.keys(holder).filter((key) => key !== 'role' && holder[key] !== null);
  return other === undefined && CHAT_FIELDS.includes(field!) ? found(holder, field, choice.index) : undefined;
}

/**
 * Rewrites server-sent events so that each run of deltas is one, since a provider's package spends far more on an event
 * than on its text. Any other event passes at once, after the text before it. Only `data` is kept: they read no more.
 */
export class DeltaJoiner {
  readonly #decoder = new StringDecoder();
  readonly #parser = createParser({
    onEvent: ({ data }) => this.#add(data),
    onError(error) {
      if (error.type === 'max-buffer-size-exceeded') throw error;
    },
    maxBufferSize: MAX_EVENT_CHARS,
  });
  #held: Delta | undefined;
  #hasBegun = false;
  #ready = '';
  #passedAt = -Infinity;

  constructor(private readonly clock: Pick<Clock, 'now'>) {}

  /** Takes more of a response, and returns what is to be passed on now. */
  write(bytes: Uint8Array): string {
    const text = this.#decoder.write(bytes);
    // A stream may begin with a byte order mark, which would hide its first event from the parser.
    this.#parser.feed(this.#hasBegun ? text : text.replace(/^\ufeff/, ''));
    this.#hasBegun ||= text !== '';
    const now = this.clock.now();
    if (now - this.#passedAt >= HOLD_MS) this.#release();
    if (this.#ready) this.#passedAt = now;
    return this.#take();
  }

  end(): string {
    this.#release();
    return this.#take();
  }

  #add(data: string): void {
    const event = parseJson(data);
    const delta = isRecord(event) ? deltaOf(event) : undefined;
    const held = this.#held;
    if (delta && held?.block === delta.block) {
      (held.holder[held.field] as string) += delta.holder[delta.field] as string;
      return;
    }
    this.#release();
    this.#held = delta;
    if (!delta) this.#ready += `data: ${data.replaceAll('\n', '\ndata: ')}\n\n`;
  }

  #release(): void {
    if (this.#held) this.#ready += `data: ${JSON.stringify(this.#held.event)}\n\n`;
    this.#held = undefined;
  }

  #take(): string {
    const ready = this.#ready;
    this.#ready = '';
    return ready;
  }
}
