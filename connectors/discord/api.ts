import {
  DiscordAPIError,
  makeURLSearchParams,
  RateLimitError,
  RequestMethod,
  REST,
  type InternalRequest,
  type RouteLike,
} from '@discordjs/rest';
import { delay, type Clock } from '../../adapters/clock.ts';
import { describeError } from '../../adapters/describe-error.ts';
import { fieldsOf } from '../../protocol/mcpl-fields.ts';
import { readAtMost } from '../kit/attachments.ts';
import { Unavailable } from '../kit/platform.ts';
import { NoAnswer } from '../kit/no-answer.ts';
import { BAD_TOKEN, WRONG_URL } from './setup.ts';

export interface Account {
  url: string;
  token: string;
  headers?: Record<string, string>;
}

type Query = Record<string, string | number | undefined>;

const TIMEOUT_MS = 30_000;
/** What needs the operator's hand rarely mends sooner. */
export const MISCONFIGURED_RETRY_MS = 300_000;
/** A longer rate limit is reported as an outage. */
const LONGEST_QUIET_WAIT_MS = 60_000;
const SHORTEST_WAIT_MS = 250;
const MAX_RATE_LIMITS = 60;
/** With these the connection was never made, so the request had no effect. */
const NEVER_SENT = /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT|CERT/;
const FILE_ORIGINS = ['https://cdn.discordapp.com', 'https://media.discordapp.net'];

/** Discord has turned a request down, and has done nothing. */
export class Refusal extends Error {}

export class RateLimited extends Unavailable {}

/** Discord's HTTP API, as one bot. The library keeps track of the rate limits, but neither waits nor repeats. */
export class Api {
  /** How far Discord's time is ahead of `performance.now()`. */
  #aheadMs = performance.timeOrigin;
  readonly #rest: REST;
  readonly #host: string;
  #revoked: Unavailable | undefined;

  constructor(
    readonly account: Account,
    readonly clock: Clock,
    readonly signal: AbortSignal,
  ) {
    this.#host = new URL(account.url).host;
    this.#rest = new REST({
      api: account.url.replace(/\/+$/, ''),
      headers: account.headers ?? {},
      retries: 0,
      rejectOnRateLimit: () => true,
      timeout: TIMEOUT_MS,
      makeRequest: async (url, init) => {
        const response = await fetch(url, { ...init, redirect: 'manual' });
        this.#aheadMs = (Date.parse(response.headers.get('date') ?? '') || Date.now()) - performance.now();
        return response;
      },
    }).setToken(account.token);
    signal.addEventListener('abort', () => {
      this.#rest.clearHashSweeper();
      this.#rest.clearHandlerSweeper();
    });
  }

  /** Discord's time, or up to a second before. This machine's date may be wrong. */
  get date(): number {
    return Math.floor(performance.now() + this.#aheadMs);
  }

  /** One try. */
  async request<Result>(request: InternalRequest): Promise<Result> {
    if (this.#revoked) throw this.#revoked;
    try {
      return await this.#abortable(async (signal) => {
        const response = await this.#rest.queueRequest({ ...request, signal });
        if (response.status === 204) return undefined as Result;
        if (response.ok && response.headers.get('content-type')?.includes('json'))
          return (await response.json()) as Result;
        throw new NoAnswer(`${this.#host} answered ${response.status}, and not as Discord does. ${WRONG_URL}`);
      });
    } catch (error) {
      this.signal.throwIfAborted();
      // A request without the bot's token says nothing of that token.
      throw request.auth === false ? error : this.#explain(error);
    }
  }

  /** Waits out brief rate limits. Only for a request that may be made twice. */
  async patiently<Result>(request: InternalRequest): Promise<Result> {
    for (let tries = 1; ; tries++) {
      try {
        return await this.request<Result>(request);
      } catch (error) {
        const isBrief = error instanceof RateLimited && error.retryAfterMs <= LONGEST_QUIET_WAIT_MS;
        if (!isBrief || tries === MAX_RATE_LIMITS) throw error;
        await delay(this.clock, error.retryAfterMs, this.signal);
      }
    }
  }

  get<Result>(fullRoute: RouteLike, query: Query = {}): Promise<Result> {
    return this.patiently({ method: RequestMethod.Get, fullRoute, query: makeURLSearchParams(query) });
  }

  /** Undefined for what Discord does not have, or will not show. */
  find<Result>(route: RouteLike, query?: Query): Promise<Result | undefined> {
    return this.get<Result>(route, query).catch((error: unknown) => {
      if (error instanceof Refusal) return undefined;
      throw error;
    });
  }

  /** Undefined for a file over `maxBytes`. A file's address is signed, so no credentials go with it. */
  download(url: string, maxBytes: number): Promise<Buffer | undefined> {
    return this.#abortable(async (signal) => {
      if (![...FILE_ORIGINS, new URL(this.account.url).origin].includes(new URL(url).origin))
        throw new Error("it is not on one of Discord's hosts");
      const response = await fetch(url, { signal, redirect: 'manual' });
      if (!response.ok) throw new Error(`its host answered ${response.status}`);
      return readAtMost(response, maxBytes);
    });
  }

  /** Each request has a signal of its own, as the library never removes its listener, and times only the headers. */
  async #abortable<Result>(run: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
    this.signal.throwIfAborted();
    const request = new AbortController();
    const stop = () => request.abort();
    const timeout = setTimeout(stop, TIMEOUT_MS);
    this.signal.addEventListener('abort', stop);
    try {
      return await run(request.signal);
    } finally {
      clearTimeout(timeout);
      this.signal.removeEventListener('abort', stop);
      stop();
    }
  }

  #explain(error: unknown): Error {
    if (error instanceof NoAnswer) return error;
    if (error instanceof RateLimitError) {
      const waitMs = Math.ceil(Math.max(error.retryAfter, error.timeToReset, SHORTEST_WAIT_MS));
      return new RateLimited("Discord is limiting the rate of this bot's requests", waitMs);
    }
    if (error instanceof DiscordAPIError)
      return error.status === 401
        ? (this.#revoked = new Unavailable(BAD_TOKEN, MISCONFIGURED_RETRY_MS))
        : new Refusal(`Discord answered ${error.status}: ${error.message.replaceAll('\n', '; ')}`);
    const { name, status, cause = error } = fieldsOf(error);
    if (name === 'AbortError') return new NoAnswer(`${this.#host} did not answer within ${TIMEOUT_MS / 1000} s`);
    if (typeof status === 'number') return new NoAnswer(`${this.#host} answered ${status}`);
    const neverSent = NEVER_SENT.test(String(fieldsOf(cause).code));
    return new NoAnswer(`cannot reach ${this.#host}: ${describeError(cause)}`, neverSent);
  }
}
