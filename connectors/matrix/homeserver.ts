import type { z } from 'zod';
import { after, delay, type Clock } from '../../adapters/clock.ts';
import { describeError } from '../../adapters/describe-error.ts';
import { fieldsOf, firstIssue } from '../../protocol/mcpl-fields.ts';
import { readAtMost } from '../kit/attachments.ts';
import { Unavailable } from '../kit/platform.ts';

export interface Account {
  url: string;
  token: string;
  headers?: Record<string, string>;
}

export interface Call {
  method?: 'GET' | 'POST' | 'PUT';
  query?: Record<string, string | number | undefined>;
  /** A `Blob` is sent as it is, and anything else as JSON. */
  body?: object;
  /** How long the homeserver may keep the request on purpose. */
  pollMs?: number;
  /** A rate limit is thrown, and not waited out. */
  once?: boolean;
}

const TIMEOUT_MS = 20_000;
/** A token that has been rejected rarely becomes good again. */
const BAD_TOKEN_RETRY_MS = 300_000;
const DEFAULT_RETRY_MS = 5000;
/** A longer rate limit is reported as an outage. */
const LONGEST_QUIET_WAIT_MS = 60_000;
const MAX_RATE_LIMITS = 60;
/** With these the connection was never made, so the request had no effect. */
const NEVER_SENT = /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT|CERT/;

/** The homeserver itself has answered with an error. */
export class MatrixError extends Error {
  constructor(
    readonly status: number,
    readonly errcode: string,
    detail: string,
  ) {
    super(`the homeserver answered ${status} ${errcode}: ${detail}`);
  }
}

export class RateLimited extends Unavailable {}

/** The homeserver has turned the request down, and would do so again. */
export const isRefusal = (error: unknown): error is MatrixError => error instanceof MatrixError && error.status < 500;

/** No answer came from the homeserver. Unless `neverSent`, the request may have taken effect. */
export class NoAnswer extends Error {
  constructor(
    message: string,
    readonly neverSent = false,
  ) {
    super(message);
  }
}

/** A path of the client API, with each value escaped as one part. */
export const client = (parts: TemplateStringsArray, ...values: string[]): string =>
  `/_matrix/client${String.raw(parts, ...values.map(encodeURIComponent))}`;

/** The client-server API of one account. It waits out rate limits, and repeats nothing else. */
export class Homeserver {
  /** Says nothing until there is a host to tell. */
  log: (text: string) => void = () => {};
  readonly #host: string;

  constructor(
    private readonly account: Account,
    readonly clock: Clock,
    readonly signal: AbortSignal,
  ) {
    this.#host = new URL(account.url).host;
  }

  json<Schema extends z.ZodType>(schema: Schema, path: string, call: Call = {}): Promise<z.output<Schema>> {
    return this.#request(path, call, 'manual', async (response) => {
      const { data, error } = schema.safeParse(await this.#jsonOf(response));
      if (error) throw new NoAnswer(`${this.#host} gave an answer that is not Matrix's (${firstIssue(error).reason})`);
      return data;
    });
  }

  /** Resolves to undefined for a file over `maxBytes`. Media may be redirected. */
  download(path: string, query: Call['query'], maxBytes: number): Promise<{ type: string; bytes: Buffer } | undefined> {
    return this.#request(path, { query }, 'follow', async (response) => {
      const bytes = await readAtMost(response, maxBytes);
      return bytes && { type: response.headers.get('content-type')?.split(';')[0] ?? '', bytes };
    });
  }

  async #request<Result>(
    path: string,
    call: Call,
    redirect: RequestInit['redirect'],
    read: (response: Response) => Promise<Result>,
  ): Promise<Result> {
    for (let tries = 1; ; tries++) {
      try {
        return await this.#once(path, call, redirect, read);
      } catch (error) {
        const isBrief = error instanceof RateLimited && error.retryAfterMs <= LONGEST_QUIET_WAIT_MS;
        if (!isBrief || call.once || tries === MAX_RATE_LIMITS) throw error;
        if (tries === 1) this.log(`${error.message}, so the next try is in ${Math.ceil(error.retryAfterMs / 1000)} s`);
        await delay(this.clock, error.retryAfterMs, this.signal);
      }
    }
  }

  async #once<Result>(
    path: string,
    { method = 'GET', query = {}, body, pollMs = 0 }: Call,
    redirect: RequestInit['redirect'],
    read: (response: Response) => Promise<Result>,
  ): Promise<Result> {
    const { url, token, headers } = this.account;
    const credentials = { ...headers, authorization: `Bearer ${token}` };
    const payload =
      !body || body instanceof Blob ? body : new Blob([JSON.stringify(body)], { type: 'application/json' });
    const target = new URL(url.replace(/\/+$/, '') + path);
    for (const [name, value] of Object.entries(query))
      if (value !== undefined) target.searchParams.set(name, `${value}`);

    this.signal.throwIfAborted();
    const request = new AbortController();
    const stop = () => request.abort(this.signal.reason);
    const late = new NoAnswer(`${this.#host} did not answer within ${(pollMs + TIMEOUT_MS) / 1000} s`);
    const cancelTimeout = after(this.clock, pollMs + TIMEOUT_MS, () => request.abort(late));
    this.signal.addEventListener('abort', stop);
    try {
      let response = await fetch(target, {
        method,
        redirect: 'manual',
        signal: request.signal,
        headers: credentials,
        body: payload,
      });
      const location =
        redirect === 'follow' && response.status >= 300 && response.status < 400 && response.headers.get('location');
      // `fetch` would drop the token at another origin, but send the other headers, which may be secrets too.
      if (location) {
        await response.body?.cancel();
        const next = new URL(location, target);
        response = await fetch(next, {
          signal: request.signal,
          headers: next.origin === target.origin ? credentials : {},
        });
      }
      if (!response.ok) throw await this.#errorOf(response);
      return await read(response);
    } catch (error) {
      request.signal.throwIfAborted();
      if (error instanceof MatrixError || error instanceof NoAnswer || error instanceof Unavailable) throw error;
      const { cause = error } = fieldsOf(error);
      const neverSent = NEVER_SENT.test(String(fieldsOf(cause).code));
      throw new NoAnswer(`cannot reach ${this.#host}: ${describeError(cause)}`, neverSent);
    } finally {
      cancelTimeout();
      this.signal.removeEventListener('abort', stop);
    }
  }

  async #errorOf(response: Response): Promise<Error> {
    const { status, headers } = response;
    const { errcode, error, retry_after_ms } = fieldsOf(await this.#jsonOf(response).catch(() => undefined));
    if (status === 429) {
      const waitMs = Number(retry_after_ms) || Number(headers.get('retry-after')) * 1000 || DEFAULT_RETRY_MS;
      return new RateLimited(`${this.#host} is limiting the rate of this account's requests`, waitMs);
    }
    // A proxy before the homeserver may have a lower limit, and has then passed nothing on.
    if (status === 413) return new MatrixError(status, 'M_TOO_LARGE', 'that is larger than it takes');
    if (typeof errcode !== 'string') return this.#notMatrix(response);
    if (status !== 401) return new MatrixError(status, errcode, typeof error === 'string' ? error : 'no reason given');
    const remedy = 'Log in again as the agent\'s account, and put the new access token in "token"';
    return new Unavailable(`the homeserver rejects the token (${errcode}). ${remedy}`, BAD_TOKEN_RETRY_MS);
  }

  async #jsonOf(response: Response): Promise<unknown> {
    return response.json().catch((error: Error) => {
      throw error.name === 'SyntaxError' ? this.#notMatrix(response) : error;
    });
  }

  #notMatrix({ status, headers }: Response): NoAnswer {
    const type = headers.get('content-type')?.split(';')[0] ?? 'no content';
    const what = status >= 300 && status < 400 ? 'a redirect' : type;
    const cause = status >= 500 ? 'The homeserver behind it is probably down' : WRONG_URL;
    return new NoAnswer(`${this.#host} answered ${status} with ${what}, not as a Matrix homeserver does. ${cause}`);
  }
}

export const WRONG_URL =
  'Check "url": it is the homeserver\'s own address with no /_matrix path, not that of a web client or of the domain in your id';
