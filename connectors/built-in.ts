import type { Clock } from '../adapters/clock.ts';
import type { ServerConfig } from '../protocol/config.ts';
import type { Dial } from '../protocol/link.ts';
import { checkUrl } from '../protocol/server-url.ts';
import type { KnownPeople } from './kit/platform.ts';

/** An entry that has passed `platformMistakes`. */
type Entry = { url: string; token: string; appToken: string; headers?: Record<string, string> };
type Form = [pattern: RegExp, expected: string];

interface BuiltIn {
  /** The API's root, where there is only one. */
  url?: string;
  expectedUrl: string;
  token: Form;
  appToken?: Form;
  allowFrom: Form;
  load(entry: Entry, clock: Clock, access: KnownPeople): Promise<Dial>;
}

/** Each is loaded only when a config names it. */
const BUILT_IN: Record<NonNullable<ServerConfig['platform']>, BuiltIn> = {
  matrix: {
    expectedUrl: "the homeserver's address, such as https://matrix.example.org",
    token: [/^[\x21-\x7e]+$/, "the account's access token"],
    allowFrom: [/^@[^\s:]+:\S+$/, 'whole Matrix ids, such as "@noor:example.org"'],
    load: async (...settings) => (await import('./matrix/matrix.ts')).matrix(...settings),
  },
  slack: {
    url: 'https://slack.com/api',
    expectedUrl: "the root of Slack's API, such as https://slack.com/api",
    token: [/^xoxb-[\x21-\x7e]+$/, "the app's Bot User OAuth Token, which begins with xoxb-"],
    appToken: [/^xapp-[\x21-\x7e]+$/, 'an app-level token, which begins with xapp-'],
    allowFrom: [/^[UWBCGD][A-Z0-9]{2,}$/, 'Slack ids, such as the member id "U012AB3CD"'],
    load: async (...settings) => (await import('./slack/slack.ts')).slack(...settings),
  },
  discord: {
    url: 'https://discord.com/api',
    expectedUrl: "the root of Discord's API, such as https://discord.com/api",
    token: [/^[\x21-\x7e]+$/, 'the bot\'s token, with no "Bot" before it'],
    allowFrom: [/^\d{17,20}$/, 'the ids of Discord users or servers, such as "180000000000000001"'],
    load: async (...settings) => (await import('./discord/discord.ts')).discord(...settings),
  },
  telegram: {
    url: 'https://api.telegram.org',
    expectedUrl: "the Bot API's root, such as https://api.telegram.org",
    token: [/^\d+:[\w-]+$/, "the bot's token as @BotFather gave it: digits, a colon, and more"],
    allowFrom: [/^-?\d+$/, 'the numeric ids of people or groups, as text, such as "123456789"'],
    load: async (...settings) => (await import('./telegram/telegram.ts')).telegram(...settings),
  },
};

/** Reaches the built-in connector that a server's entry names, if it names one. */
export function dialBuiltIn(config: ServerConfig, clock: Clock, access: KnownPeople): Dial | undefined {
  if (!config.platform) return undefined;
  const platform = BUILT_IN[config.platform];
  const { url = platform.url ?? '', token = '', appToken = '', headers } = config;
  const entry = { url, token: token.trim(), appToken: appToken.trim(), headers };
  let dial: Dial | undefined;
  return async (...call) => (dial ??= await platform.load(entry, clock, access))(...call);
}

export const defaultUrl = (platform: keyof typeof BUILT_IN): string | undefined => BUILT_IN[platform].url;

/** What is wrong with a built-in connector's entry, each with its key. No message quotes a value. */
export function platformMistakes(config: ServerConfig & { connect?: Dial }): [message: string, key: string][] {
  const platform = BUILT_IN[config.platform!];
  const { url = platform.url ?? '', allowFrom } = config;
  const mistakes: [string, string][] = [];
  const badUrl = /^https?:\/\/[^?]+$/i.test(url) ? checkUrl(url) : `expected ${platform.expectedUrl}`;
  if (badUrl) mistakes.push([badUrl, 'url']);
  for (const key of ['token', 'appToken'] as const) {
    const [pattern, expected] = platform[key] ?? [];
    if (pattern && !pattern.test(config[key]?.trim() ?? '')) mistakes.push([`expected ${expected}`, key]);
    if (!pattern && config[key]) mistakes.push([`does not go with ${config.platform}`, key]);
  }
  if (allowFrom.some((id) => !platform.allowFrom[0].test(id)))
    mistakes.push([`expected ${platform.allowFrom[1]}`, 'allowFrom']);
  for (const key of ['command', 'connect'] as const)
    if (config[key]) mistakes.push(['does not go with "platform"', key]);
  return mistakes;
}
