/** What keeps a bot from working, each with its remedy. */

export const BAD_TOKEN =
  'Telegram rejects the token. Send /mybots to @BotFather, choose the bot and API Token, and use the one shown there';

export const WRONG_URL = 'Check "url": it is the root of the Bot API with no /bot path, and is best left out';

/** The webhook's address is not shown, as it often holds a secret. */
export const WEBHOOK_SET =
  'the bot has a webhook, so Telegram sends its messages to another program. If that one is no longer needed, remove ' +
  'the webhook with: curl https://api.telegram.org/botTOKEN/deleteWebhook. Otherwise make a bot for this agent';

export const SECOND_POLLER =
  "another program is reading this bot's messages, and Telegram allows only one. Stop it, or make a bot for this agent";

export const END_PRIVACY =
  'Send /setprivacy to @BotFather and choose Disable, and then remove the bot from the group and add it again. Or make the bot an admin there';

export const privacyMode = (groups: string): string =>
  `privacy mode is on, so in ${groups} the agent hears only commands and replies to its posts. ${END_PRIVACY}`;

export const removedFrom = (group: string): string =>
  `the bot has been removed from ${group}. If that was not meant, add it again. This is reported for a week`;
