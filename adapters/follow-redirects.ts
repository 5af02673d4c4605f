export type Send = (url: string, init: RequestInit) => Promise<Response>;

const MAX_REDIRECTS = 20;
const REDIRECTS = [301, 302, 303, 307, 308];
/** These repeat the request. The others lead to a GET. */
const SAME_METHOD = [307, 308];

const isSameServer = (from: URL, to: URL) =>
  to.origin === from.origin || (to.protocol === 'https:' && to.host === from.host);

/**
 * Follows redirects, and leaves the request's headers behind once it leaves its server. `fetch` would drop only
 * `authorization` and cookies, but a key may be in any header, such as `x-api-key`.
 */
export async function followRedirects(url: string, init: RequestInit, send: Send = fetch): Promise<Response> {
  for (let hops = 0; ; hops++) {
    const response = await send(url, { ...init, redirect: 'manual' });
    const location = REDIRECTS.includes(response.status) && response.headers.get('location');
    if (!location) return response;
    await response.body?.cancel();
    // `Headers` gives one character for each byte.
    const next = new URL(Buffer.from(location, 'latin1').toString(), url);
    if (hops === MAX_REDIRECTS) throw new Error('too many redirects');
    if (!/^https?:$/.test(next.protocol)) throw new Error('a redirect leads to an address that is not HTTP');
    if (!SAME_METHOD.includes(response.status)) init = { ...init, method: 'GET', body: undefined };
    if (!isSameServer(new URL(url), next)) {
      const type = new Headers(init.headers).get('content-type');
      init = { ...init, headers: type ? { 'content-type': type } : {} };
    }
    url = next.href;
  }
}
