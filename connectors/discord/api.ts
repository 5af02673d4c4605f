import {
  DiscordAPIError,
  makeURLSearchParams,
  RateLimitError,
  RequestMethod,
  REST,
  type InternalRequest,
  type RouteLike,
} from '@discordjs/rest';
import { systemClock, type Clock } from '../../adapters/clock.ts';
import { fieldsOf } from '../../protocol/mcpl-fields.ts';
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
import { BAD_TOKEN, WRONG_URL } from './setup.ts';

type Query = Record<string, string | number | undefined>;

const TIMEOUT_MS = 30_000;
const SHORTEST_WAIT_MS = 250;
const FILE_ORIGINS = ['https://cdn.discordapp.com', 'https://media.discordapp.net'];

/** Discord has turned a request down, and has done nothing. */
export class Refusal extends Error {}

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
      return await this.#timed(async (signal) => {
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

  /** Only for a request that may be made twice. */
  patiently<Result>(request: InternalRequest): Promise<Result> {
    return patiently(this, () => this.request<Result>(request));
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
    return this.#timed(async (signal) => {
      if (![...FILE_ORIGINS, new URL(this.account.url).origin].includes(new URL(url).origin))
        throw new Error("it is not on one of Discord's hosts");
      const response = await fetch(url, { signal, redirect: 'manual' });
      if (!response.ok) throw new Error(`its host answered ${response.status}`);
      return readAtMost(response, maxBytes);
    });
  }

  /** The library never removes its listener from a signal, and times only the headers. Its own timer is in real time. */
  #timed<Result>(run: (signal: AbortSignal) => Promise<Result>): Promise<Result> {
    return withTimeout({ clock: systemClock, signal: this.signal }, this.#host, TIMEOUT_MS, run);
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
    const { name, status } = fieldsOf(error);
    if (name === 'AbortError') return new NoAnswer(`${this.#host} did not answer within ${TIMEOUT_MS / 1000} s`);
    if (typeof status === 'number') return new NoAnswer(`${this.#host} answered ${status}`);
    return unreachable(this.#host, error);
  }
}
