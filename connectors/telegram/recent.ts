import { Recent } from '../kit/recent.ts';

const MAX_MESSAGES = 10_000;

interface Remembered {
  threadId?: string;
  isOwn?: boolean;
  /** The update in which it first mentioned the bot. */
  mentionedIn?: number;
}

/** Telegram numbers the messages of each chat by themselves. */
export const messageId = (chatId: number, number: number): string => `${chatId}:${number}`;

/** Undefined for another chat's message, as one from before a group became a supergroup is. */
export function numberOf(id: string | undefined, chatId: number): number | undefined {
  const [, chat, number] = /^(-?\d+):(\d+)(:|$)/.exec(id ?? '') ?? [];
  return Number(chat) === chatId ? Number(number) : undefined;
}

/** What a reaction or an edit does not tell of its message. A bot cannot look a message up. */
export class RecentMessages extends Recent<Remembered> {
  constructor() {
    super(MAX_MESSAGES);
  }
}
