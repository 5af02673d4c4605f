import type { PLATFORMS } from '../../protocol/config.ts';

export type PlatformName = (typeof PLATFORMS)[number];

/** A connector's setup.ts. */
interface Setup {
  steps: string[];
  /** The steps, for a platform whose address is in them. */
  stepsAt?(url?: string): string[];
  check(entry: { url: string; token: string; appToken?: string }): Promise<{ name: string; next: string[] }>;
}

interface Guide {
  title: string;
  /** For a platform that has no one address. */
  urlVariable?: string;
  /** Each with its key in the config, and the name of its variable. */
  secrets: { key: 'token' | 'appToken'; name: string; what: string }[];
  exampleId: string;
  /** For when the token has not been checked, and so the bot's name is not known. */
  lastStep: string;
  load: () => Promise<Setup>;
}

export const PLATFORM_GUIDES: Record<PlatformName, Guide> = {
  matrix: {
    title: 'Matrix',
    urlVariable: 'MATRIX_URL',
    secrets: [{ key: 'token', name: 'MATRIX_TOKEN', what: 'the access token' }],
    exampleId: '@noor:example.org',
    lastStep: 'Invite the account to a room that is not encrypted, and mention it there.',
    load: () => import('../../connectors/matrix/setup.ts'),
  },
  slack: {
    title: 'Slack',
    secrets: [
      { key: 'appToken', name: 'SLACK_APP_TOKEN', what: 'the app-level token (xapp-…)' },
      { key: 'token', name: 'SLACK_BOT_TOKEN', what: 'the Bot User OAuth Token (xoxb-…)' },
    ],
    exampleId: 'U012AB3CD',
    lastStep: 'Send the app a DM, or invite it to a channel and mention it there.',
    load: () => import('../../connectors/slack/setup.ts'),
  },
  discord: {
    title: 'Discord',
    secrets: [{ key: 'token', name: 'DISCORD_TOKEN', what: "the bot's token" }],
    exampleId: '123456789012345678',
    lastStep: 'Add the bot to your Discord server, as docs/discord.md describes, and mention it there.',
    load: () => import('../../connectors/discord/setup.ts'),
  },
  telegram: {
    title: 'Telegram',
    secrets: [{ key: 'token', name: 'TELEGRAM_TOKEN', what: "the bot's token" }],
    exampleId: '123456789',
    lastStep: 'Write to the bot, or add it to a group and mention it there.',
    load: () => import('../../connectors/telegram/setup.ts'),
  },
};
