/** What `sayso init` needs to know of Telegram. */
import { systemClock } from '../../adapters/clock.ts';
import { BotApi } from './bot-api.ts';
import { END_PRIVACY, WEBHOOK_SET } from './findings.ts';

export const steps: string[] = [
  'In Telegram, send /newbot to @BotFather (https://t.me/BotFather), and choose a name. It answers with the token.',
  'If the agent is to be in groups, send /setprivacy to @BotFather, choose the bot, and choose Disable.',
];

/** Asks Telegram whose token this is. `next` has the steps that remain. */
export async function check(entry: {
  url: string;
  token: string;
  appToken?: string;
}): Promise<{ name: string; next: string[] }> {
  const api = new BotApi(entry, systemClock, new AbortController().signal);
  const { username, can_read_all_group_messages: hearsAll } = await api.call('getMe');
  const { url: webhook } = await api.call('getWebhookInfo');
  return {
    name: `@${username}`,
    next: [
      ...(webhook ? [`It cannot hear anything yet: ${WEBHOOK_SET}.`] : []),
      `Write to it at https://t.me/${username}, or add it to a group and mention it there.`,
      ...(hearsAll ? [] : [`Privacy mode is on, so it will not hear a mention in a group. ${END_PRIVACY}.`]),
    ],
  };
}
