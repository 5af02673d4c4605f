import type { LanguageModelV3StreamPart, LanguageModelV3StreamResult } from '@ai-sdk/provider';
import type { ModelFailure } from '../../protocol/messages.ts';
import type { ModelRequest, ModelResult } from '../../protocol/model.ts';
import type { Clock } from '../clock.ts';
import { RoundCollector } from './round-collector.ts';

const SILENCE_MS = 5 * 60_000;
/** How long a stream may hold nothing but signs of life, since a stalled one can go on sending them. */
const UNSEEN_MS = 60 * 60_000;
/** Specification v4 has `ping`. */
const SIGNS_OF_LIFE = ['raw', 'ping'];
export const ABORTED: ModelFailure = { kind: 'transient', detail: 'The request was aborted.' };
const SILENT: ModelFailure = { kind: 'transient', detail: 'The model was silent for 5 minutes.' };
/** Made once: the default reason takes a stack trace, which tells at a stop with thousands of requests open. */
const ENDED = new DOMException('The request was aborted.', 'AbortError');

interface Round extends Pick<ModelRequest, 'signal' | 'onText'> {
  clock: Clock;
  open: (signal: AbortSignal) => Promise<LanguageModelV3StreamResult>;
  classify: (error: unknown) => ModelFailure;
}

/** Reads one response. It settles on abort or silence even when the provider ignores its signal. */
export function streamRound({ clock, signal, onText, open, classify }: Round): Promise<ModelResult> {
  if (signal.aborted) return Promise.resolve({ ok: false, failure: ABORTED });

  return new Promise((resolve) => {
    const request = new AbortController();
    let reader: ReadableStreamDefaultReader<LanguageModelV3StreamPart> | undefined;
    let settled = false;
    let heardAt = clock.now();
    let wroteAt = heardAt;
    let cancelWatch = clock.at(heardAt + SILENCE_MS, watch);
    signal.addEventListener('abort', onAbort);
    read().catch((error) => settled || fail(classify(error)));

    async function read() {
      reader = (await open(request.signal)).stream.getReader();
      if (settled) return reader.cancel();
      const collector = new RoundCollector(onText);
      for (;;) {
        const { done, value } = await reader.read();
        if (settled) return;
        if (done) return settle(collector.result());
        if (value.type === 'error') return fail(classify(value.error));
        const now = clock.now();
        if (!SIGNS_OF_LIFE.includes(value.type)) wroteAt = now;
        heardAt = Math.min(now, wroteAt + UNSEEN_MS - SILENCE_MS);
        collector.add(value);
      }
    }

    // One timer serves the whole stream: when it fires early, it moves to the real deadline.
    function watch() {
      if (clock.now() >= heardAt + SILENCE_MS) fail(SILENT);
      else cancelWatch = clock.at(heardAt + SILENCE_MS, watch);
    }

    function onAbort() {
      fail(ABORTED);
    }

    function fail(failure: ModelFailure) {
      settle({ ok: false, failure });
      request.abort(ENDED);
      reader?.cancel().catch(() => {});
    }

    function settle(result: ModelResult) {
      settled = true;
      cancelWatch();
      signal.removeEventListener('abort', onAbort);
      resolve(result);
    }
  });
}
