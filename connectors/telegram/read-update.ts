import type {
  CallbackQuery,
  Message,
  MessageReactionUpdated,
  ReactionType,
  Update,
  UserFromGetMe,
} from '@grammyjs/types';
import { messageOf } from '../../protocol/errors.ts';
import { attachment } from '../kit/attachments.ts';
import { Unavailable, type ChatMessage } from '../kit/platform.ts';
import type { BotApi } from './bot-api.ts';
import { isDirect, nameOf, type Chat } from './chats.ts';
import { fileOf, mentions, textOf } from './read-content.ts';
import { messageId, type RecentMessages } from './recent.ts';

/** In a group with no topics, a reply has a `message_thread_id` too, but that is no place of its own. */
export const topicOf = (message: Message): string | undefined =>
  message.is_topic_message ? String(message.message_thread_id) : undefined;

const emojiOf = (reaction: ReactionType) => (reaction.type === 'emoji' ? reaction.emoji : 'a custom emoji');

const added = (from: ReactionType[], to: ReactionType[]) =>
  to.filter((reaction) => !from.some((other) => JSON.stringify(other) === JSON.stringify(reaction))).map(emojiOf);

/** Turns Telegram's updates into what the host is told. */
export class UpdateReader {
  constructor(
    private readonly api: BotApi,
    private readonly me: UserFromGetMe,
    private readonly recent: RecentMessages,
    private readonly log: (text: string) => void,
  ) {}

  /** Undefined for an update that says nothing. Its file is fetched by `withFile`. */
  read(
    chat: Chat,
    { update_id, message, edited_message, message_reaction, callback_query }: Update,
  ): ChatMessage | undefined {
    if (callback_query) return this.#press(chat, callback_query, update_id);
    if (message_reaction) return this.#reaction(chat, message_reaction, update_id);
    if (message) return this.#message(chat, message, update_id);
    // A live location is edited every few seconds.
    return edited_message && !edited_message.location ? this.#edit(chat, edited_message, update_id) : undefined;
  }

  /** In an outage it throws, and the message is read again later. One file that cannot be had holds up nothing. */
  async withFile(said: ChatMessage, update: Update): Promise<ChatMessage> {
    const message = update.message ?? update.edited_message;
    const file = message && fileOf(message);
    if (!file) return said;
    const fetch = (maxBytes: number) =>
      this.api.download(file.fileId, maxBytes).catch(async (error: unknown) => {
        if (error instanceof Unavailable) throw error;
        // Another call tells the two apart.
        await this.api.call('getMe');
        return void this.log(`a file could not be fetched, so only its name is shown: ${messageOf(error)}`);
      });
    return { ...said, attachments: [await attachment(file, fetch)] };
  }

  #message(chat: Chat, message: Message, updateId: number): ChatMessage | undefined {
    const said = this.#said(chat, message);
    if (!said) return undefined;
    // Every message in a topic that is no reply names the topic's creation as what it answers.
    const answered = message.reply_to_message?.forum_topic_created ? undefined : message.reply_to_message;
    const mentionsMe = mentions(message, this.me);
    this.recent.set(said.id, { threadId: said.threadId, mentionedIn: mentionsMe ? updateId : undefined });
    const tags = [
      ...said.tags,
      ...(isDirect(chat) ? ['chat:dm'] : []),
      ...(mentionsMe ? ['chat:mention'] : []),
      ...(answered?.from?.id === this.me.id ? ['chat:reply'] : []),
    ];
    return { ...said, tags, replyTo: answered && messageId(message.chat.id, answered.message_id) };
  }

  #edit(chat: Chat, message: Message, updateId: number): ChatMessage | undefined {
    const said = this.#said(chat, message);
    if (!said) return undefined;
    const original = this.recent.get(said.id);
    if (original && mentions(message, this.me)) original.mentionedIn ??= updateId;
    const edit = { ...said, id: `${said.id}:${updateId}`, sentAt: (message.edit_date ?? message.date) * 1000 };
    // A mention that an edit adds asks for an answer, as a new message would.
    return original?.mentionedIn === updateId && !isDirect(chat)
      ? { ...edit, restates: said.id, tags: [...said.tags, 'chat:mention'] }
      : { ...edit, edits: said.id };
  }

  #said(chat: Chat, message: Message): ChatMessage | undefined {
    const { from, sender_chat: behalf, forward_origin: forwarded } = message;
    const sender = behalf ?? from;
    const [text, file] = [textOf(message), fileOf(message)];
    // The group cannot see an ephemeral message, and would see its answer.
    if (!sender || message.ephemeral_message_id !== undefined || (!text && !file)) return undefined;
    // For someone who writes in a chat's name, `from` is a stand-in bot.
    const isBot = behalf ? message.is_automatic_forward : from?.is_bot;
    return {
      channelId: chat.id,
      threadId: topicOf(message),
      id: messageId(message.chat.id, message.message_id),
      author: { id: String(sender.id), name: nameOf(sender) },
      text: forwarded ? `Forwarded: ${text}` : text,
      sentAt: message.date * 1000,
      tags: [sender.id === this.me.id ? 'chat:from-self' : isBot ? 'chat:from-bot' : 'chat:from-human'],
    };
  }

  #press(chat: Chat, { from, message, data }: CallbackQuery, updateId: number): ChatMessage | undefined {
    if (!message || !data) return undefined;
    const replyTo = messageId(message.chat.id, message.message_id);
    // Of a post that the bot can no longer read, which has the date 0, Telegram does not name the topic.
    const post = message.date === 0 ? this.recent.get(replyTo) : { threadId: topicOf(message) };
    if (!post && message.chat.is_forum)
      return void this.log('a press of a button is skipped, as its topic is not known');
    return {
      channelId: chat.id,
      threadId: post?.threadId,
      id: `${replyTo}:${updateId}`,
      author: { id: String(from.id), name: nameOf(from) },
      text: data,
      replyTo,
      tags: ['chat:from-human', ...(isDirect(chat) ? ['chat:dm'] : []), 'chat:reply'],
    };
  }

  #reaction(chat: Chat, update: MessageReactionUpdated, updateId: number): ChatMessage | undefined {
    const { old_reaction: before, new_reaction: now, user, actor_chat } = update;
    const sender = actor_chat ?? user;
    const [given, taken] = [added(before, now), added(now, before)];
    if (!sender || given.length + taken.length === 0) return undefined;
    const replyTo = messageId(update.chat.id, update.message_id);
    const target = this.recent.get(replyTo);
    return {
      channelId: chat.id,
      threadId: target?.threadId,
      id: `${replyTo}:${updateId}`,
      author: { id: String(sender.id), name: nameOf(sender) },
      text: given.length > 0 ? `Reacted with ${given.join(' ')}` : `Took back the reaction ${taken.join(' ')}`,
      sentAt: update.date * 1000,
      replyTo,
      tags: [
        'chat:from-human',
        given.length > 0 ? 'chat:reaction' : 'chat:reaction-remove',
        ...(target?.isOwn ? ['chat:to-self'] : []),
      ],
    };
  }
}
