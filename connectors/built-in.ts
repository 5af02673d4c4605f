import type { Clock } from '../adapters/clock.ts';
import type { ServerConfig } from '../protocol/config.ts';
import type { Dial } from '../protocol/link.ts';
import { checkUrl } from '../protocol/server-url.ts';
import type { KnownPeople } from './kit/platform.ts';

type Load = (config: ServerConfig, clock: Clock, access: KnownPeople) => Promise<Dial>;

/** Each is loaded only when a config names it. */
const BUILT_IN: Record<NonNullable<ServerConfig['platform']>, Load> = {
  matrix: async ({ url = '', token = '', headers }, clock, access) =>
    (await import('./matrix/matrix.ts')).matrix({ url, token: token.trim(), headers }, clock, access),
};

/** Reaches the built-in connector that a server's entry names, if it names one. */
export function dialBuiltIn(config: ServerConfig, clock: Clock, access: KnownPeople): Dial | undefined {
  const { platform } = config;
  let dial: Dial | undefined;
  return platform && (async (...call) => (dial ??= await BUILT_IN[platform](config, clock, access))(...call));
}

/** What is wrong with a built-in connector's entry, each with its key. No message quotes a value. */
export function platformMistakes(config: ServerConfig & { connect?: Dial }): [message: string, key: string][] {
  const { url, token, allowFrom } = config;
  const mistakes: [string, string][] = [];
  const badUrl = /^https?:\/\/[^?]+$/i.test(url ?? '')
    ? checkUrl(url!)
    : "expected the homeserver's address, such as https://matrix.example.org";
  if (badUrl) mistakes.push([badUrl, 'url']);
  if (!/^[\x21-\x7e]+$/.test(token?.trim() ?? '')) mistakes.push(["expected the account's access token", 'token']);
  if (allowFrom.some((id) => !/^@[^\s:]+:\S+$/.test(id)))
    mistakes.push(['expected whole Matrix ids, such as "@noor:example.org"', 'allowFrom']);
  for (const key of ['command', 'connect'] as const)
    if (config[key]) mistakes.push(['does not go with "platform"', key]);
  return mistakes;
}
