import type { z } from 'zod';
import type { Clock } from '../../adapters/clock.ts';
import { followRedirects, type Send } from '../../adapters/follow-redirects.ts';
import { fieldsOf, firstIssue } from '../../protocol/mcpl-fields.ts';
import { readAtMost } from '../kit/attachments.ts';
import {
  MISCONFIGURED_RETRY_MS,
  NoAnswer,
  patiently,
  RateLimited,
  unreachable,
  withTimeout,
  type Account,
} from '../kit/http.ts';
import { Unavailable } from '../kit/platform.ts';
import { whoami } from './schemas.ts';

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
const DEFAULT_RETRY_MS = 5000;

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

/** The homeserver has turned the request down, and would do so again. */
export const isRefusal = (error: unknown): error is MatrixError => error instanceof MatrixError && error.status < 500;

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
    return this.#request(path, call, fetch, async (response) => {
      const { data, error } = schema.safeParse(await this.#jsonOf(response));
      if (error) throw new NoAnswer(`${this.#host} gave an answer that is not Matrix's (${firstIssue(error).reason})`);
      return data;
    });
  }

  /** Whose token this is. It is the first request, so a wrong address shows here. */
  async whoami(): Promise<string> {
    const answer = await this.json(whoami, client`/v3/account/whoami`).catch((error: unknown) => {
      throw error instanceof MatrixError && error.status === 404 ? new Error(`${error.message}. ${WRONG_URL}`) : error;
    });
    return answer.user_id;
  }

  /** Resolves to undefined for a file over `maxBytes`. Media may be redirected. */
  download(path: string, query: Call['query'], maxBytes: number): Promise<{ type: string; bytes: Buffer } | undefined> {
    return this.#request(path, { query }, followRedirects, async (response) => {
      const bytes = await readAtMost(response, maxBytes);
      return bytes && { type: response.headers.get('content-type')?.split(';')[0] ?? '', bytes };
    });
  }

  #request<Result>(
    path: string,
    call: Call,
    send: Send,
    read: (response: Response) => Promise<Result>,
  ): Promise<Result> {
    const once = () => this.#once(path, call, send, read);
    const tell = ({ message, retryAfterMs }: RateLimited) =>
      this.log(`${message}, so the next try is in ${Math.ceil(retryAfterMs / 1000)} s`);
    return call.once ? once() : patiently(this, once, tell);
  }

  #once<Result>(
    path: string,
    { method = 'GET', query = {}, body, pollMs = 0 }: Call,
    send: Send,
    read: (response: Response) => Promise<Result>,
  ): Promise<Result> {
    const { url, token, headers } = this.account;
    const credentials = { ...headers, authorization: `Bearer ${token}` };
    const payload =
      !body || body instanceof Blob ? body : new Blob([JSON.stringify(body)], { type: 'application/json' });
    const target = new URL(url.replace(/\/+$/, '') + path);
    for (const [name, value] of Object.entries(query))
      if (value !== undefined) target.searchParams.set(name, `${value}`);

    return withTimeout(this, this.#host, pollMs + TIMEOUT_MS, async (signal) => {
      try {
        const response = await send(target.href, {
          method,
          redirect: 'manual',
          signal,
          headers: credentials,
          body: payload,
        });
        if (!response.ok) throw await this.#errorOf(response);
        return await read(response);
      } catch (error) {
        if (error instanceof MatrixError || error instanceof NoAnswer || error instanceof Unavailable) throw error;
        throw unreachable(this.#host, error);
      }
    });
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
    return new Unavailable(`the homeserver rejects the token (${errcode}). ${remedy}`, MISCONFIGURED_RETRY_MS);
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

const WRONG_URL =
  'Check "url": it is the homeserver\'s own address with no /_matrix path, not that of a web client or of the domain in your id';
