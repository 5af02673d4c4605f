import type { Dial } from '../../protocol/link.ts';
import { checkUrl, dialUrl } from '../../protocol/server-url.ts';
import type { Clock } from '../clock.ts';
import type { ServerSettings } from './contract.ts';

/** The transport that the settings call for. Each is loaded only when it is used. */
export const dialFor = (settings: ServerSettings, clock: Clock): Dial =>
  settings.connect ?? (async (listener, signal) => (await choose(settings, clock))(listener, signal));

async function choose(settings: ServerSettings, clock: Clock): Promise<Dial> {
  const { command, args, env, cwd, url, token, headers = {} } = settings;
  if (command !== undefined) return (await import('./stdio.ts')).stdio({ command, args, env, cwd });
  if (url === undefined) throw new Error('a server needs a "url" or a "command"');
  const mistake = checkUrl(url);
  if (mistake) throw new Error(mistake);

  const target = dialUrl(url);
  const authorized = Object.keys(headers).some((name) => name.toLowerCase() === 'authorization');
  const sent = token && !authorized ? { ...headers, authorization: `Bearer ${token}` } : headers;
  if (target.protocol.startsWith('http')) return (await import('./http.ts')).http(target, sent);
  // Some WebSocket connectors read the header and some the query. The rest of the query stays as it was written.
  if (token && !target.searchParams.has('token')) {
    target.search += `${target.search ? '&' : ''}${new URLSearchParams({ token }).toString()}`;
  }
  return (await import('./websocket.ts')).webSocket(target, sent, clock);
}
