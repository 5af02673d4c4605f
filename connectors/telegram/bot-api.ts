import type { ApiMethods, ApiResponse, ResponseParameters } from '@grammyjs/types';
import type { Clock } from '../../adapters/clock.ts';
import { readAtMost } from '../kit/attachments.ts';
import { MISCONFIGURED_RETRY_MS, NoAnswer, RateLimited, unreachable, withTimeout, type Account } from '../kit/http.ts';
import { Unavailable } from '../kit/platform.ts';
import { BAD_TOKEN, SECOND_POLLER, WEBHOOK_SET, WRONG_URL } from './findings.ts';

type Methods = ApiMethods<File>;
type Arguments<Method extends keyof Methods> = Parameters<Methods[Method]>[0];
type Result<Method extends keyof Methods> = ReturnType<Methods[Method]>;

const TIMEOUT_MS = 20_000;
export const CONFLICT_RETRY_MS = 60_000;
const DEFAULT_RETRY_SECONDS = 5;
/** No part is `..`. A Bot API server in local mode gives a path on its own disk, which cannot be fetched. */
const FILE_PATH = /^[\w-][\w.-]*(\/[\w-][\w.-]*)*$/;

/** Telegram has refused the call, which has had no effect. */
export class TelegramError extends Error {
  constructor(
    readonly code: number,
    readonly description: string,
    readonly parameters: ResponseParameters = {},
  ) {
    super(`Telegram answered ${code}: ${description}`);
  }
}

function encode(args: object): Pick<RequestInit, 'body'> & { headers?: Record<string, string> } {
  const entries = Object.entries(args).filter(([, value]) => value !== undefined);
  if (!entries.some(([, value]) => value instanceof Blob))
    return { body: JSON.stringify(args), headers: { 'content-type': 'application/json' } };
  const body = new FormData();
  for (const [name, value] of entries)
    body.set(name, value instanceof Blob || typeof value === 'string' ? value : JSON.stringify(value));
  return { body };
}

/** One bot's calls, each tried once. The token is in every URL, so no error has a cause or quotes anything unfiltered. */
export class BotApi {
  readonly #host: string;
  readonly #root: string;

  constructor(
    private readonly bot: Account,
    readonly clock: Clock,
    readonly signal: AbortSignal,
  ) {
    this.#host = new URL(bot.url).host;
    this.#root = bot.url.replace(/\/+$/, '');
  }

  async call<Method extends keyof Methods>(
    method: Method,
    args?: Arguments<Method>,
    timeoutMs = TIMEOUT_MS,
  ): Promise<Result<Method>> {
    const request = { method: 'POST', ...encode(args ?? {}) };
    const { status, text } = await this.#fetch(`bot${this.bot.token}/${method}`, request, timeoutMs, async (got) => ({
      status: got.status,
      text: await got.text(),
    }));
    const answer = this.#parse(status, text);
    if (answer.ok) return answer.result as Result<Method>;

    const { error_code: code, parameters } = answer;
    const description = this.#withoutToken(String(answer.description));
    if (code === 401) throw new Unavailable(BAD_TOKEN, MISCONFIGURED_RETRY_MS);
    // The answer to a token of the wrong form, and to a wrong path.
    if (code === 404) throw new Unavailable(`${BAD_TOKEN}. ${WRONG_URL}`, MISCONFIGURED_RETRY_MS);
    if (code === 409)
      throw new Unavailable(/webhook/i.test(description) ? WEBHOOK_SET : SECOND_POLLER, CONFLICT_RETRY_MS);
    if (code === 429) {
      const seconds = Number(parameters?.retry_after) || DEFAULT_RETRY_SECONDS;
      throw new RateLimited("Telegram is limiting the rate of this bot's requests", seconds * 1000);
    }
    if (code < 500) throw new TelegramError(code, description, parameters);
    throw new NoAnswer(`Telegram answered ${code}: ${description}`);
  }

  /** Resolves to undefined for a file over `maxBytes`. */
  async download(fileId: string, maxBytes: number): Promise<Buffer | undefined> {
    const { file_path: path = '', file_size: size = 0 } = await this.call('getFile', { file_id: fileId });
    if (size > maxBytes) return undefined;
    if (!FILE_PATH.test(path)) throw new NoAnswer(`${this.#host} gave no path from which to fetch it`);
    const { status, bytes } = await this.#fetch(`file/bot${this.bot.token}/${path}`, {}, TIMEOUT_MS, async (got) => ({
      status: got.status,
      bytes: await readAtMost(got, maxBytes),
    }));
    if (status !== 200) throw new NoAnswer(`${this.#host} answered ${status}`);
    return bytes;
  }

  #fetch<Read>(
    path: string,
    init: { method?: string } & ReturnType<typeof encode>,
    timeoutMs: number,
    read: (response: Response) => Promise<Read>,
  ): Promise<Read> {
    const headers = { ...this.bot.headers, ...init.headers };
    return withTimeout(this, this.#host, timeoutMs, async (signal) => {
      try {
        return await read(await fetch(`${this.#root}/${path}`, { ...init, headers, redirect: 'manual', signal }));
      } catch (error) {
        const { message, neverSent } = unreachable(this.#host, error);
        throw new NoAnswer(this.#withoutToken(message), neverSent);
      }
    });
  }

  #parse(status: number, text: string): ApiResponse<unknown> {
    try {
      const answer = JSON.parse(text) as ApiResponse<unknown>;
      if (answer.ok === true ? answer.result !== undefined : typeof answer.error_code === 'number') return answer;
    } catch {
      // A proxy's page, which may quote the URL.
    }
    const cause = status >= 500 ? 'It is probably down' : WRONG_URL;
    throw new NoAnswer(`${this.#host} answered ${status}, and not as Telegram does. ${cause}`);
  }

  /** The part before the colon is the bot's public id. */
  #withoutToken(text: string): string {
    return text.replaceAll(this.bot.token.split(':').at(-1)!, '…');
  }
}
