import type { Message, ReactionTypeEmoji } from '@grammyjs/types';
import { after, type Cancel } from '../../adapters/clock.ts';
import { refusalFor } from '../kit/http.ts';
import type { Place, Post, Receipt } from '../kit/platform.ts';
import { TelegramError, type BotApi } from './bot-api.ts';
import { isDirect, type Chat, type Chats } from './chats.ts';
import { formatMessage } from './format.ts';
import { topicOf } from './read-update.ts';
import { messageId, numberOf, type RecentMessages } from './recent.ts';

/** A post that has timed out stays in doubt, so it gets nearly all the time that a host waits for a receipt. */
const POST_TIMEOUT_MS = 55_000;
const MIGRATED_RETRY_MS = 100;
/** Typing is shown for 5 s, and the host repeats it every 7 s. */
const TYPING_AGAIN_MS = 3500;
const TOPIC = /^[1-9]\d{0,8}$/;
const REMOVED = /bot was kicked|bot is not a member|chat was deleted/;

const addressOf = (chat: Chat, threadId: string | null) => ({
  chat_id: chat.chatId,
  message_thread_id: threadId === null ? undefined : Number(threadId),
});

/** All that the bot writes to its chats. */
export class Sender {
  /** Called when a post has shown that a chat has changed. */
  chatChanged: () => void = () => {};
  readonly #typing = new Map<string, Cancel>();

  constructor(
    private readonly api: BotApi,
    private readonly chats: Chats,
    private readonly recent: RecentMessages,
  ) {}

  async publish(post: Post): Promise<Receipt> {
    const chat = this.chats.get(post.channelId);
    if (!chat || !this.chats.serves(chat)) return { refused: 'the bot does not serve that chat' };
    // Telegram reads any other text as 0, which is the top level.
    if (post.threadId !== null && !TOPIC.test(post.threadId)) return { refused: 'there is no such topic' };
    let sent: Message;
    try {
      sent = await this.#send(chat, post);
    } catch (error) {
      return refusalFor(error) ?? this.#refusal(chat, error);
    }
    const threadId = topicOf(sent);
    if ((threadId ?? null) !== post.threadId) {
      await this.api.call('deleteMessage', { chat_id: sent.chat.id, message_id: sent.message_id });
      return { refused: 'Telegram put the post in another topic, so it was removed' };
    }
    const id = messageId(sent.chat.id, sent.message_id);
    this.recent.set(id, { threadId, isOwn: true });
    return { messageId: id };
  }

  /** It cannot be ended. It runs out, or a post replaces it. */
  async type({ channelId, threadId }: Place, isTyping: boolean): Promise<void> {
    const key = `${channelId} ${threadId}`;
    this.#typing.get(key)?.();
    this.#typing.delete(key);
    const chat = this.chats.get(channelId);
    if (!chat || !isTyping) return;
    const show = () => this.api.call('sendChatAction', { ...addressOf(chat, threadId), action: 'typing' });
    const again = () => {
      this.#typing.delete(key);
      show().catch(() => undefined);
    };
    this.#typing.set(key, after(this.api.clock, TYPING_AGAIN_MS, again));
    await show();
  }

  stopTyping(): void {
    for (const cancel of this.#typing.values()) cancel();
  }

  async react(channelId: string, id: string, emoji: string): Promise<void> {
    const chat = this.chats.get(channelId);
    const number = chat && numberOf(id, chat.chatId);
    if (!number) throw new Error(`There is no message ${id} in that chat.`);
    // Telegram's reactions are written without the selector that makes a symbol an emoji.
    const reaction = { type: 'emoji', emoji: emoji.replaceAll('\ufe0f', '') } as ReactionTypeEmoji;
    await this.api.call('setMessageReaction', { chat_id: chat.chatId, message_id: number, reaction: [reaction] });
  }

  #send(chat: Chat, { threadId, text, replyTo, file, buttons }: Post): Promise<Message> {
    const answered = numberOf(replyTo, chat.chatId);
    const common = {
      ...addressOf(chat, threadId),
      reply_parameters: answered ? { message_id: answered, allow_sending_without_reply: true } : undefined,
      reply_markup: buttons && {
        inline_keyboard: [buttons.map(({ label, says }) => ({ text: label, callback_data: says }))],
      },
    };
    // A document arrives byte for byte, where a photo is scaled or refused.
    if (file) {
      const document = new File([file.bytes], file.name, { type: file.mimeType });
      return this.api.call('sendDocument', { ...common, document }, POST_TIMEOUT_MS);
    }
    // For a preview, Telegram would fetch whatever address the model has written.
    const message = { ...common, ...formatMessage(text), link_preview_options: { is_disabled: true } };
    return this.api.call('sendMessage', message, POST_TIMEOUT_MS);
  }

  /** Throws if the post may exist. */
  #refusal(chat: Chat, error: unknown): Receipt {
    if (!(error instanceof TelegramError)) throw error;

    const { migrate_to_chat_id: supergroup } = error.parameters;
    if (supergroup) {
      this.chats.migrated(Number(chat.id), supergroup);
      return { refused: error.message, retryAfterMs: MIGRATED_RETRY_MS };
    }
    if (!isDirect(chat) && REMOVED.test(error.description)) {
      this.chats.removed(chat);
      this.chatChanged();
    }
    return { refused: error.message };
  }
}
