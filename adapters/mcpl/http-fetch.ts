/** The `fetch` that the SDK's transports are given, and what its failures mean to an operator. */
import { discoverOAuthProtectedResourceMetadata, type FetchLike } from '@modelcontextprotocol/client';
import { fieldsOf, isRecord } from '../../protocol/mcpl-fields.ts';
import { MAX_FRAME_BYTES } from '../../protocol/mcpl-limits.ts';
import { describeError } from '../describe-error.ts';

const NEEDS_OAUTH =
  'the server needs OAuth, and Sayso does not sign in. Put a long-lived token or API key of the service in "token", or ' +
  'replace "url" with a bridge that signs in: "command": "npx", "args": ["-y", "mcp-remote", "<the url>"]';

/** A POST that was answered with an error status. The SDK's own errors leave out the headers. */
export class Rejection extends Error {
  constructor(
    readonly status: number,
    readonly body: string,
    /** The `WWW-Authenticate` header. */
    readonly challenge: string,
  ) {
    super(`HTTP ${status}`);
  }

  /** The JSON-RPC error in the body, if there is one. */
  get rpcError(): Record<string, unknown> | undefined {
    try {
      const { error } = fieldsOf(JSON.parse(this.body));
      return isRecord(error) && typeof error.code === 'number' ? error : undefined;
    } catch {
      return undefined;
    }
  }
}

/** The SDK reads a body of any size. This stops at a frame over the limit: a whole body, or an event's line. */
function bounded(response: Response, overflowed: () => void): Response {
  if (!response.body) return response;
  const events = response.headers.get('content-type')?.startsWith('text/event-stream');
  let length = 0;
  const meter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      length = events && chunk.includes(0x0a) ? 0 : length + chunk.length;
      if (length > MAX_FRAME_BYTES) overflowed();
      else controller.enqueue(chunk);
    },
  });
  return new Response(response.body.pipeThrough(meter), response);
}

export const checkedFetch =
  (overflowed: () => void): FetchLike =>
  async (url, init) => {
    const response = bounded(await fetch(url, init), overflowed);
    if (init?.method !== 'POST' || response.status < 400) return response;
    const body = await response.text().catch(() => '');
    throw new Rejection(response.status, body, response.headers.get('www-authenticate') ?? '');
  };

export function explain(error: unknown): string {
  if (!(error instanceof Rejection)) return describeError(error);
  const { status, body, challenge } = error;
  const scope = challenge.includes('insufficient_scope') && /\bscope="([^"]+)"/.exec(challenge)?.[1];
  const check = status === 401 || status === 403 ? '; check "token" and "headers"' : '';
  return `HTTP ${status}${scope ? `; the credential lacks the scope "${scope}"` : check}${body && ` (${body})`}`;
}

/** A server that wants OAuth says so in its challenge, or at a well-known address of its own origin. */
export async function explainUnauthorized(rejection: Rejection, url: URL, fetcher: FetchLike): Promise<string> {
  const oauth =
    rejection.challenge.includes('resource_metadata=') ||
    (await discoverOAuthProtectedResourceMetadata(url.origin + url.pathname, {}, fetcher).then(Boolean, () => false));
  return oauth ? `HTTP 401; ${NEEDS_OAUTH}` : explain(rejection);
}
