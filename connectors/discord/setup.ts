/** What `sayso init` needs to know of Discord. It loads none of Discord's libraries. */
import { fieldsOf } from '../../protocol/mcpl-fields.ts';
import { unreachable } from '../kit/http.ts';

/** All that the connector uses, by the names in Discord's settings. */
export const PERMISSIONS = {
  'View Channels': 1n << 10n,
  'Send Messages': 1n << 11n,
  'Send Messages in Threads': 1n << 38n,
  'Read Message History': 1n << 16n,
  'Attach Files': 1n << 15n,
  'Add Reactions': 1n << 6n,
  // The audit log is where Discord says who added the bot.
  'View Audit Log': 1n << 7n,
};

/** An application has the first flag once it is approved for the intent, and the second while it needs no approval. */
const CONTENT_FLAGS = (1 << 18) | (1 << 19);
const PORTAL = 'https://discord.com/developers/applications';
const TIMEOUT_MS = 20_000;

export const BAD_TOKEN = `Discord rejects the token. At ${PORTAL}, open the application's Bot page, press Reset Token, and use the new one`;
export const NO_CONTENT = `The message content intent is off, so the agent can read only DMs and messages that mention it. At ${PORTAL}, open the application's Bot page and turn on Message Content Intent`;
export const WRONG_URL = 'Check "url": it is the root of the API with no version, and is best left out';

export const readsContent = (flags: unknown): boolean => (Number(flags) & CONTENT_FLAGS) !== 0;

export function inviteLink(applicationId: string): string {
  const permissions = Object.values(PERMISSIONS).reduce((all, one) => all | one);
  return `https://discord.com/oauth2/authorize?client_id=${applicationId}&scope=bot&permissions=${permissions}`;
}

export const steps: string[] = [
  `At ${PORTAL}, press New Application, and give it the agent's name.`,
  'On its Bot page, turn on Message Content Intent, and save.',
  'On the same page, press Reset Token, and copy the token.',
  'To find your own id, turn on Developer Mode in Discord (User Settings, Advanced), right-click your name, and choose Copy User ID.',
];

/** Asks Discord whose token this is. `next` has the steps that remain. */
export async function check(entry: {
  url: string;
  token: string;
  appToken?: string;
}): Promise<{ name: string; next: string[] }> {
  // `fetch` would quote a header that it cannot send.
  if (!/^[\x21-\x7e]+$/.test(entry.token)) throw new Error(BAD_TOKEN);
  const { host } = new URL(entry.url);
  const response = await fetch(`${entry.url.replace(/\/+$/, '')}/v10/applications/@me`, {
    headers: { authorization: `Bot ${entry.token}`, 'user-agent': 'DiscordBot (sayso, 0)' },
    redirect: 'manual',
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch((error: unknown) => {
    throw unreachable(host, error);
  });
  const { id, name, bot, flags } = fieldsOf(await response.json().catch(() => undefined));
  if (response.status === 401) throw new Error(BAD_TOKEN);
  if (response.status === 429 || response.status >= 500)
    throw new Error(`${host} answered ${response.status}. Try again in a minute`);
  if (!response.ok || typeof id !== 'string')
    throw new Error(`${host} answered ${response.status}, and not as Discord does. ${WRONG_URL}`);
  return {
    name: String(fieldsOf(bot).username ?? name),
    next: [
      ...(readsContent(flags) ? [] : [`${NO_CONTENT}.`]),
      `Add the bot to your Discord server: ${inviteLink(id)}`,
      'Mention it in a channel, or send it a direct message.',
    ],
  };
}
