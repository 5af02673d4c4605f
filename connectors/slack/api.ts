import { LogLevel, WebAPIHTTPError, WebAPIPlatformError, WebAPIRequestError, WebClient } from '@slack/web-api';
import type { Logger, WebAPICallResult, WebClientOptions } from '@slack/web-api';
import { delay, monotonic, type Clock } from '../../adapters/clock.ts';
import { fieldsOf } from '../../protocol/mcpl-fields.ts';
import { MISCONFIGURED_RETRY_MS, unreachable, withTimeout, type Account } from '../kit/http.ts';
import { Unavailable } from '../kit/platform.ts';
import { addScopes, badAppToken, badToken, isRejection } from './findings.ts';

export type App = Account & { appToken: string };

export type Call<Result> = (client: WebClient) => Promise<Result>;

const TIMEOUT_MS = 20_000;
const DEFAULT_RETRY_MS = 5000;
/** Slack counts calls by the minute. A longer wait, or many in a row, is reported as an outage. */
const LONGEST_QUIET_WAIT_MS = 60_000;
const MAX_WAITS = 5;
/** With these some of the work may have been done. */
const IN_DOUBT = ['internal_error', 'fatal_error', 'service_unavailable'];

const ignore = () => {};
/** The library's own would write to the console. */
const logger: Logger = {
  ...{ debug: ignore, info: ignore, warn: ignore, error: ignore, setLevel: ignore, setName: ignore },
  getLevel: () => LogLevel.ERROR,
};

/** Slack has refused a call, and has done nothing. */
export class Refusal extends Error {
  constructor(
    readonly code: string,
    message = `Slack answered ${code}`,
  ) {
    super(message);
  }
}

/** The call had no effect, and may work later. */
export class NotNow extends Error {
  constructor(
    message: string,
    readonly retryAfterMs = DEFAULT_RETRY_MS,
  ) {
    super(message);
  }
}

class RateLimited extends NotNow {
  constructor(seconds: unknown) {
    super('Slack has limited the rate of requests', Number(seconds) > 0 ? Number(seconds) * 1000 : undefined);
  }
}

/** Turns a refusal into nothing, and lets an outage through. */
export function unlessRefused(error: unknown): undefined {
  if (error instanceof Refusal) return undefined;
  throw error;
}

/** Slack's Web API, for one connection. Any error but a `Refusal`, a `NotNow` or an `Unavailable` leaves a doubt. */
export class Api {
  /** Slack's time at its last answer, in milliseconds. It is never late, and at most a second early. */
  date: number;
  /** How far Slack's clock is ahead of the host's, to the second. */
  skewMs = 0;
  /** Told when Slack rejects a token. */
  onRejected: (error: Unavailable) => void = ignore;
  readonly clock: Clock;
  readonly #root: URL;
  readonly #client: WebClient;
  /** A token that is given to one call also goes in its body, and there Slack rejects an app-level one. */
  readonly #appClient: WebClient;
  readonly #limitedUntil = new Map<string, number>();

  constructor(
    readonly account: App,
    private readonly calendar: Clock,
    readonly signal: AbortSignal,
  ) {
    this.clock = monotonic(calendar);
    this.date = calendar.now();
    this.#root = new URL(account.url);
    const options: WebClientOptions = {
      slackApiUrl: account.url,
      retryConfig: { retries: 0 },
      logger,
      fetch: (url, init) => this.#fetchApi(url, init as RequestInit),
    };
    this.#client = new WebClient(account.token, { ...options, headers: { ...account.headers } });
    this.#appClient = new WebClient(account.appToken, { ...options, headers: { ...account.headers } });
  }

  async once<Result>(call: Call<Result>): Promise<Result> {
    try {
      return await call(this.#client);
    } catch (error) {
      const failure = this.#classify(error);
      if (failure instanceof Unavailable) this.onRejected(failure);
      throw failure;
    }
  }

  /** For a call that changes nothing. It waits out a rate limit. */
  readonly read = async <Result>(call: Call<Result>): Promise<Result> => {
    for (let waits = 0; ; waits++) {
      try {
        return await this.once(call);
      } catch (error) {
        if (!(error instanceof RateLimited)) throw error;
        if (error.retryAfterMs > LONGEST_QUIET_WAIT_MS || waits === MAX_WAITS)
          throw new Unavailable(error.message, error.retryAfterMs);
        await delay(this.clock, error.retryAfterMs, this.signal);
      }
    }
  };

  /** For what nothing should wait for. While calls of this `kind` are limited, none is made. */
  async optional<Result>(kind: string, call: Call<Result>): Promise<Result | undefined> {
    if (this.clock.now() < (this.#limitedUntil.get(kind) ?? 0)) return undefined;
    return this.once(call).catch((error: unknown) => {
      if (error instanceof RateLimited) this.#limitedUntil.set(kind, this.clock.now() + error.retryAfterMs);
      return undefined;
    });
  }

  /** Where to open a socket. The address holds a ticket for one use, so it is a secret. */
  async socketUrl(): Promise<string> {
    const { url = '' } = await this.read(() =>
      this.#appClient.apps.connections.open().catch((error: unknown) => {
        const code = error instanceof WebAPIPlatformError ? error.data.error : '';
        throw isRejection(code) || code === 'missing_scope'
          ? new Unavailable(badAppToken(code), MISCONFIGURED_RETRY_MS)
          : error;
      }),
    );
    if (!this.isOwn(url.replace(/^ws/, 'http'))) throw new Error("the address given for the socket is not Slack's");
    return url;
  }

  /** Whether an address is at the configured host, or at one of Slack's own. */
  isOwn(address: string): boolean {
    if (!URL.canParse(address)) return false;
    const { origin, protocol, host } = new URL(address);
    return origin === this.#root.origin || (protocol === 'https:' && /\.slack(-gov)?\.com$/.test(host));
  }

  /** One request that follows no redirect. `take` reads the answer within the same time limit. */
  fetch<Result>(url: string | URL, init: RequestInit, take: (response: Response) => Promise<Result>): Promise<Result> {
    const { host } = new URL(url);
    return withTimeout(this, host, TIMEOUT_MS, async (signal) => {
      try {
        return await take(await fetch(url, { ...init, redirect: 'manual', signal }));
      } catch (error) {
        const failure = unreachable(host, error);
        throw failure.neverSent ? new NotNow(failure.message) : failure;
      }
    });
  }

  async #fetchApi(url: string | URL, init: RequestInit): Promise<Response> {
    const [{ status, headers }, body] = await this.fetch(url, init, async (got) => [got, await got.text()] as const);
    const [theirs, ours] = [Date.parse(headers.get('date') ?? ''), this.calendar.now()];
    // The header has whole seconds. Within that second, the host's clock is the finer.
    this.date = Number.isNaN(theirs) || (ours >= theirs && ours < theirs + 1000) ? ours : theirs;
    this.skewMs = this.date - ours;
    if (status === 429) throw new RateLimited(headers.get('retry-after'));
    return new Response(body || null, { status, headers });
  }

  #classify(error: unknown): unknown {
    if (error instanceof WebAPIRequestError) return error.original;
    const notSlack = (what: string) => new Error(`${this.#root.host} answered ${what}, which is not Slack's API`);
    if (error instanceof WebAPIHTTPError)
      return error.statusCode >= 500
        ? new Error(`${this.#root.host} answered ${error.statusCode}`)
        : notSlack(`${error.statusCode}`);
    if (!(error instanceof WebAPIPlatformError)) return error;
    // The library puts a body that is not JSON here.
    const { error: code, needed } = fieldsOf(error.data);
    if (typeof code !== 'string' || !/^\w{1,80}$/.test(code)) return notSlack('with a page');
    if (isRejection(code)) return new Unavailable(badToken(code), MISCONFIGURED_RETRY_MS);
    if (/^rate_?limited$/.test(code)) return new RateLimited(error.data.response_metadata?.retryAfter);
    if (IN_DOUBT.includes(code)) return new Error(`Slack answered ${code}`);
    const lacksScope = code === 'missing_scope' && typeof needed === 'string';
    return new Refusal(code, lacksScope ? addScopes(needed.split(',')) : undefined);
  }
}

/** Each page of a listing, until the caller has had enough. */
export async function* pages<Page extends WebAPICallResult>(get: (cursor?: string) => Promise<Page>) {
  let cursor: string | undefined;
  do {
    const page = await get(cursor);
    yield page;
    cursor = page.response_metadata?.next_cursor;
  } while (cursor);
}
