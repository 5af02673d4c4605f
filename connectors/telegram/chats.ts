import type { Chat as TelegramChat, ChatMember, ChatMemberUpdated } from '@grammyjs/types';
import type { Channel, KnownPeople } from '../kit/platform.ts';
import { privacyMode, removedFrom } from './findings.ts';

export type Chat = {
  /** The channel's id: the chat's own when it was first seen. */
  id: string;
  /** Its id at Telegram, which changes when a group becomes a supergroup. */
  chatId: number;
  name: string;
  /** Who put the bot in this group, if Telegram has said. */
  addedBy?: string;
  isAdmin?: boolean;
  removedAt?: number;
};

const REMOVAL_REPORTED_MS = 7 * 86_400_000;
/** Anyone can write to a bot, or add it to a group. This is more than the host keeps, and than one poll can bring. */
const MAX_STRANGERS_CHATS = 200;

/** A person's id is positive, and a group's negative. */
export const isDirect = ({ chatId }: Chat): boolean => chatId > 0;

const isIn = (member: ChatMember) =>
  member.status === 'restricted' ? member.is_member : member.status !== 'left' && member.status !== 'kicked';

export const nameOf = (who: { title?: string; first_name?: string; last_name?: string }): string =>
  who.title ?? [who.first_name, who.last_name].filter(Boolean).join(' ');

const describe = ({ id, name }: Chat) => `#${name} (${id})`;

/** The chats that the bot has seen. Telegram does not list them, so they are stored with the cursor. */
export class Chats {
  /** By channel id, with the one that was heard from last at the end. */
  readonly #chats = new Map<string, Chat>();
  /** The groups that the operator has been told of. */
  readonly #reported = new Set<string>();

  constructor(
    private readonly access: KnownPeople,
    private readonly now: () => number,
  ) {}

  restore(chats: Chat[]): void {
    for (const chat of chats) this.#chats.set(chat.id, { ...chat });
  }

  /** A copy to store, after forgetting what is no longer needed. */
  toStore(): Chat[] {
    const strangers = this.#all().filter((chat) => chat.removedAt === undefined && !this.#isKnown(chat));
    const longGone = this.#all().filter(({ removedAt = Infinity }) => removedAt + REMOVAL_REPORTED_MS < this.now());
    for (const { id } of [...strangers.slice(0, -MAX_STRANGERS_CHATS), ...longGone]) this.#chats.delete(id);
    return JSON.parse(JSON.stringify(this.#all())) as Chat[];
  }

  get(channelId: string): Chat | undefined {
    return this.#chats.get(channelId);
  }

  /** A stranger's DM is a channel too: the host keeps what they write, and tells them how to be let in. */
  serves(chat: Chat): boolean {
    return chat.removedAt === undefined && (isDirect(chat) || this.#isKnown(chat));
  }

  channels(): Channel[] {
    return this.#all()
      .filter((chat) => this.serves(chat))
      .map((chat) => ({ id: chat.id, label: isDirect(chat) ? `DM: ${chat.name}` : `#${chat.name}` }));
  }

  problems(isPrivacyOn: boolean): string[] {
    const deaf = this.#all().filter((chat) => isPrivacyOn && this.serves(chat) && !isDirect(chat) && !chat.isAdmin);
    const removed = this.#all().filter(({ removedAt = -Infinity }) => this.now() <= removedAt + REMOVAL_REPORTED_MS);
    return [
      ...(deaf.length > 0 ? [privacyMode(deaf.map(describe).join(', '))] : []),
      ...removed.map((chat) => removedFrom(describe(chat))),
    ];
  }

  /** Names each group that is not served to the operator: by who added the bot, or else by its own id. */
  reportStrangers(): void {
    for (const chat of this.#all()) {
      if (chat.removedAt !== undefined || this.serves(chat) || this.#reported.has(chat.id)) continue;
      this.#reported.add(chat.id);
      this.access.invited(chat.addedBy ?? chat.id);
    }
  }

  /** Notes a chat in which something has happened. Undefined for a broadcast channel, and for the inbox of one. */
  seen(from: TelegramChat): Chat | undefined {
    if (from.type === 'channel' || ('is_direct_messages' in from && from.is_direct_messages)) return undefined;
    const chat = this.#find(from.id) ?? { id: String(from.id), chatId: from.id, name: '' };
    chat.name = nameOf(from);
    delete chat.removedAt;
    this.#chats.delete(chat.id);
    this.#chats.set(chat.id, chat);
    return chat;
  }

  membershipChanged({ chat: where, from, old_chat_member: before, new_chat_member: now }: ChatMemberUpdated): void {
    const earlier = this.#find(where.id);
    // In a DM this is a block or its end. And the bot leaves a group that has become a supergroup.
    if (where.type === 'private' || (earlier && earlier.chatId !== where.id)) return;
    if (!isIn(now)) {
      if (!earlier) return;
      if (this.#isKnown(earlier) || earlier.removedAt !== undefined) earlier.removedAt ??= this.now();
      else this.#chats.delete(earlier.id);
      delete earlier.addedBy;
      return void this.#reported.delete(earlier.id);
    }
    // It also joins that supergroup, in the name of whoever made the change.
    const isMigration = earlier && earlier.id !== String(where.id) && earlier.removedAt === undefined;
    const chat = this.seen(where);
    if (!chat) return;
    chat.isAdmin = now.status === 'administrator';
    // Every anonymous admin of every group acts as one and the same bot.
    if (!isIn(before) && !isMigration) chat.addedBy = from.is_bot ? undefined : String(from.id);
  }

  /** The channel keeps its id, and with it its history and its permission. */
  migrated(from: number, to: number): void {
    const chat = this.#find(from);
    if (!chat || chat.chatId === to) return;
    this.#chats.delete(String(to));
    chat.chatId = to;
    delete chat.removedAt;
  }

  removed(chat: Chat): void {
    chat.removedAt ??= this.now();
  }

  #isKnown({ id, chatId, addedBy }: Chat): boolean {
    return this.access.knows(id, String(chatId), ...(addedBy ? [addedBy] : []));
  }

  #find(chatId: number): Chat | undefined {
    return this.#chats.get(String(chatId)) ?? this.#all().find((chat) => chat.chatId === chatId);
  }

  #all(): Chat[] {
    return [...this.#chats.values()];
  }
}
