import { STATUS_CODES } from 'node:http';
import { pipeline, type Readable, type Transform } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import { request } from 'undici';
import type { Clock } from '../clock.ts';
import { followRedirects } from '../follow-redirects.ts';
import { DeltaJoiner } from './join-deltas.ts';

const BODILESS = [204, 205, 304];
const DECOMPRESSORS = new Map<unknown, () => Transform>([
  ['gzip', createUnzip],
  ['deflate', createUnzip],
  ['br', createBrotliDecompress],
]);

/** undici reads a header as UTF-8, and `Headers` takes only characters that are one byte. */
const asBytes = (text: string) => Buffer.from(text).toString('latin1');

/**
 * As much of `fetch` as the providers' packages use, at a fraction of its cost for each chunk. It goes through the same
 * global dispatcher, and so through the same proxy. With a `clock`, deltas are joined.
 */
export const modelFetch =
  (clock?: Clock): typeof fetch =>
  (url, init = {}) =>
    followRedirects(url as string, init, (url, init) => send(url, init, clock));

async function send(url: string, init: RequestInit, clock: Clock | undefined): Promise<Response> {
  // undici would drop these credentials unsaid, where `fetch` names the mistake.
  if (/^\w+:\/\/[^/]*@/.test(url)) return fetch(url, init);
  const { statusCode: status, ...response } = await request(url, init as Parameters<typeof request>[1]);
  const headers = new Headers(Object.entries(response.headers).map(([name, value]) => [name, asBytes(String(value))]));
  const decompressor = DECOMPRESSORS.get(headers.get('content-encoding'));
  const body = decompressor ? pipeline(response.body, decompressor(), () => {}) : response.body;
  const isEvents = status === 200 && headers.get('content-type')?.startsWith('text/event-stream');
  const stream = webStream(body, clock && isEvents ? new DeltaJoiner(clock) : undefined);
  return new Response(BODILESS.includes(status) ? null : stream, { status, statusText: STATUS_CODES[status], headers });
}

/** It has no back-pressure: a round is read as it comes, and is kept whole anyway. */
function webStream(body: Readable, joiner: DeltaJoiner | undefined): ReadableStream<Uint8Array> {
  return new ReadableStream({
    start(controller) {
      const pass = (text: string | undefined) => text && controller.enqueue(Buffer.from(text));
      body.on('error', (error) => controller.error(error));
      body.on('data', (bytes: Buffer) => {
        try {
          if (joiner) pass(joiner.write(bytes));
          else controller.enqueue(bytes);
        } catch (error) {
          body.destroy(error as Error);
        }
      });
      body.on('end', () => {
        pass(joiner?.end());
        controller.close();
      });
    },
    cancel: () => void body.removeAllListeners('end').destroy(),
  });
}
