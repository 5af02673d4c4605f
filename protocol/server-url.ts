const DOT_SEGMENT = /\/(\.|%2e){1,2}(\/|$)/i;

/** `mcpl:` is always TLS, on localhost too. Expects a URL in which `checkUrl` finds no mistake. */
export const dialUrl = (url: string): URL => new URL(url.replace(/^mcpl:/i, 'wss:'));

/**
 * The mistake in a server's URL, if there is one. It never quotes the URL, which may hold a secret.
 * The raw string is judged, because parsing would quietly repair it into another address.
 */
export function checkUrl(url: string): string | undefined {
  const [, scheme = '', authority = '', path = ''] = /^([a-z]+):\/\/([^/?#]*)([^?#]*)/i.exec(url) ?? [];
  if (!/^(wss?|https?|mcpl)$/i.test(scheme))
    return 'a server URL starts with ws://, wss://, mcpl://, http:// or https://';
  if (authority === '') return 'the URL has no host';
  if (authority.includes('@')) return 'the URL holds a user name or password; use "token" or "headers"';
  if (url.includes('#')) return 'a server URL has no fragment (#…)';
  if (/[\s\\]/.test(authority + path)) return 'the URL holds a space or a backslash';
  if (/^mcpl$/i.test(scheme) && DOT_SEGMENT.test(path)) return 'an mcpl:// path has no "." or ".." segment';
  try {
    dialUrl(url);
  } catch {
    return 'the host or port of the URL is not valid';
  }
}
