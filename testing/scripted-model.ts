import {
  APICallError,
  UnsupportedFunctionalityError,
  type LanguageModelV3,
  type LanguageModelV3CallOptions,
  type LanguageModelV3StreamPart,
  type LanguageModelV3StreamResult,
} from '@ai-sdk/provider';
import { Conditions } from './conditions.ts';
import { promptFault } from './prompt-fault.ts';
import { RecordedRequest } from './recorded-request.ts';
import { httpError, type Ending, type HttpError, type Reply, type Round } from './rounds.ts';
import { streamParts } from './stream-parts.ts';

export { call, cutOff, httpError, refusal, stalled, thought, truncated, type Reply, type Round } from './rounds.ts';
export type { RecordedRequest } from './recorded-request.ts';

/**
 * A model that says what you tell it to, word by word and with no delay.
 *
 *     const model = new ScriptedModel().script(['Looking.', call('chat--read')], 'Found it.');
 */
export class ScriptedModel implements LanguageModelV3 {
  readonly specificationVersion = 'v3';
  readonly provider = 'scripted';
  readonly modelId = 'scripted';
  readonly supportedUrls = {};

  readonly requests: RecordedRequest[] = [];
  /** Malformed requests, and errors thrown by rounds that are functions. A sound test leaves this empty. */
  readonly faults: string[] = [];
  /** Answers once the script has run out. The default is an empty reply. */
  otherwise: Round = [];

  readonly #rounds: Round[] = [];
  readonly #conditions = new Conditions();
  #calls = 0;

  /** How many scripted rounds have not been used. */
  get remaining(): number {
    return this.#rounds.length;
  }

  /** Adds rounds. Each answers one request. */
  script(...rounds: Round[]): this {
    this.#rounds.push(...rounds);
    return this;
  }

  /** Waits for the nth request, counting from 1. */
  requested(n = 1): Promise<RecordedRequest> {
    return this.#conditions.until(() => this.requests[n - 1]);
  }

  doGenerate(): Promise<never> {
    return Promise.reject(new UnsupportedFunctionalityError({ functionality: 'generating without a stream' }));
  }

  async doStream(options: LanguageModelV3CallOptions): Promise<LanguageModelV3StreamResult> {
    const { abortSignal, prompt } = options;
    const request = new RecordedRequest(options);
    this.requests.push(request);
    this.#conditions.changed();

    const reply = normalise(await this.#choose(request));
    abortSignal?.throwIfAborted();
    if (reply.type === 'http-error') throw apiError(reply);
    const parts = streamParts(reply, prompt, () => `call_${++this.#calls}`);
    const stream = new ReadableStream<LanguageModelV3StreamPart>({
      start(controller) {
        for (const part of parts) controller.enqueue(part);
        if (reply.how !== 'stalled') controller.close();
        else abortSignal?.addEventListener('abort', () => controller.error(abortSignal.reason), { once: true });
      },
    });
    return { stream };
  }

  async #choose(request: RecordedRequest): Promise<Reply> {
    const fault = promptFault(request.options);
    if (fault) return this.#refuse(400, `Malformed request: ${fault}.`);
    const round = this.#rounds.shift() ?? this.otherwise;
    try {
      return typeof round === 'function' ? await round(request) : round;
    } catch (error) {
      // A status that is never retried, so that a failed assertion does not use up the next round.
      return this.#refuse(418, `A scripted round threw ${String(error)}`);
    }
  }

  #refuse(status: number, message: string): HttpError {
    this.faults.push(message);
    return httpError(status, { message });
  }
}

function normalise(reply: Reply): Ending | HttpError {
  const whole = typeof reply === 'object' && 'type' in reply;
  if (whole && (reply.type === 'ending' || reply.type === 'http-error')) return reply;
  return { type: 'ending', how: 'stop', blocks: [reply].flat() };
}

function apiError({ status, retryAfter, message = 'Scripted failure.' }: HttpError): APICallError {
  const header = typeof retryAfter === 'number' ? String(retryAfter) : retryAfter?.toUTCString();
  const responseHeaders = header === undefined ? undefined : { 'retry-after': header };
  return new APICallError({ message, statusCode: status, responseHeaders, url: 'scripted:', requestBodyValues: {} });
}
