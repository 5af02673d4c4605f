/** What the built-in connectors' calls of their platforms have in common. */
import { after, delay, type Clock } from '../../adapters/clock.ts';
import { describeError } from '../../adapters/describe-error.ts';
import { fieldsOf } from '../../protocol/mcpl-fields.ts';
import { Unavailable, type Receipt } from './platform.ts';

export interface Account {
  url: string;
  token: string;
  headers?: Record<string, string>;
}

/** One connection to a platform. */
interface Connection {
  clock: Clock;
  signal: AbortSignal;
}

/** For what only the operator can mend, such as a rejected token. */
export const MISCONFIGURED_RETRY_MS = 300_000;
export const UNREACHABLE_RETRY_MS = 2000;
/** A longer rate limit is reported as an outage. */
const LONGEST_QUIET_WAIT_MS = 60_000;
const MAX_RATE_LIMITS = 60;
/** The codes of a connection that was never made, or whose certificate was not accepted. */
const NOT_CONNECTED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT)$|CERT|^UNABLE_TO_VERIFY_/;

/** No answer came that tells what happened. Unless `neverSent`, the request may have taken effect. */
export class NoAnswer extends Error {
  constructor(
    message: string,
    readonly neverSent = false,
  ) {
    super(message);
  }
}

export class RateLimited extends Unavailable {}

/** Some codes, such as ENETUNREACH, can also come later, so there the system call decides. */
function neverConnected(cause: unknown): boolean {
  const { code, syscall, errors } = fieldsOf(cause);
  // A host with several addresses has an error for each.
  if (Array.isArray(errors) && errors.length > 0) return errors.every(neverConnected);
  return syscall === 'connect' || syscall === 'getaddrinfo' || NOT_CONNECTED.test(String(code));
}

/** What a failed `fetch` means. The result has no `cause`, which might hold the URL. */
export function unreachable(host: string, error: unknown): NoAnswer {
  const { cause = error } = fieldsOf(error);
  return new NoAnswer(`cannot reach ${host}: ${describeError(cause)}`, neverConnected(cause));
}

/**
 * Runs one request, the reading of its body included, under a signal of its own. That aborts when the time is up, when
 * the connection ends, and when `run` is over, which frees a body that was left unread.
 */
export async function withTimeout<Result>(
  { clock, signal }: Connection,
  host: string,
  timeoutMs: number,
  run: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  signal.throwIfAborted();
  const request = new AbortController();
  const stop = () => request.abort(signal.reason);
  const cancelTimeout = after(clock, timeoutMs, () =>
    request.abort(new NoAnswer(`${host} did not answer within ${timeoutMs / 1000} s`)),
  );
  signal.addEventListener('abort', stop);
  try {
    return await run(request.signal);
  } catch (error) {
    request.signal.throwIfAborted();
    throw error;
  } finally {
    cancelTimeout();
    signal.removeEventListener('abort', stop);
    // Without a reason, each abort would make an exception and its stack.
    request.abort(null);
  }
}

/** Waits out brief rate limits. Only for a request that may be made twice. `onLimited` is told of the first. */
export async function patiently<Result>(
  { clock, signal }: Connection,
  request: () => Promise<Result>,
  onLimited?: (limit: RateLimited) => void,
): Promise<Result> {
  for (let tries = 1; ; tries++) {
    try {
      return await request();
    } catch (error) {
      const isBrief = error instanceof RateLimited && error.retryAfterMs <= LONGEST_QUIET_WAIT_MS;
      if (!isBrief || tries === MAX_RATE_LIMITS) throw error;
      if (tries === 1) onLimited?.(error);
      await delay(clock, error.retryAfterMs, signal);
    }
  }
}

/** The receipt for a post that surely failed for a reason that all platforms share. `wasTried`: its own request began. */
export function refusalFor(error: unknown, wasTried = true): Receipt | undefined {
  if (error instanceof RateLimited) return { refused: error.message, retryAfterMs: error.retryAfterMs };
  if (error instanceof Unavailable) return { refused: error.message };
  if (error instanceof NoAnswer && (error.neverSent || !wasTried))
    return { refused: error.message, retryAfterMs: UNREACHABLE_RETRY_MS };
  return undefined;
}
