import type { Update, UserFromGetMe } from '@grammyjs/types';
import type { Clock } from '../../adapters/clock.ts';
import { messageOf } from '../../protocol/errors.ts';
import type { Dial } from '../../protocol/link.ts';
import { connector } from '../kit/connector.ts';
import type { Account } from '../kit/http.ts';
import { Unavailable } from '../kit/platform.ts';
import type {
  Acknowledgement,
  Channel,
  ChatMessage,
  KnownPeople,
  Listener,
  Place,
  Platform,
  Post,
  Receipt,
} from '../kit/platform.ts';
import { BotApi, CONFLICT_RETRY_MS } from './bot-api.ts';
import { Chats, type Chat } from './chats.ts';
import { WEBHOOK_SET } from './findings.ts';
import { MAX_TEXT } from './format.ts';
import { UpdateReader } from './read-update.ts';
import { RecentMessages } from './recent.ts';
import { Sender } from './sender.ts';

type Cursor = {
  /** Another bot's chats and updates mean nothing. */
  bot: number;
  /** The next update. To ask for it tells Telegram to forget all before it. */
  offset: number;
  /** False until the updates from before the first start have been passed. */
  hasBegun: boolean;
  chats: Chat[];
};

const POLL_SECONDS = 30;
const POLL_TIMEOUT_MS = 50_000;
const UPDATES = ['message', 'edited_message', 'message_reaction', 'my_chat_member', 'callback_query'] as const;
const BATCH = 100;
/** An album has up to this many, each in a message of its own. */
const FILES_AT_ONCE = 10;

export function telegram(bot: Account, hostClock: Clock, access: KnownPeople): Dial {
  const recent = new RecentMessages();
  return connector<Cursor>({
    name: 'telegram',
    clock: hostClock,
    async connect({ signal, clock }) {
      const api = new BotApi(bot, clock, signal);
      const me = await api.call('getMe');
      if ((await api.call('getWebhookInfo')).url) throw new Unavailable(WEBHOOK_SET, CONFLICT_RETRY_MS);
      return new Telegram(api, me, access, new Chats(access, () => hostClock.now()), recent);
    },
  });
}

/** One bot's connection to Telegram. Each group and each DM is a channel, and each topic a thread. */
class Telegram implements Platform<Cursor> {
  /** Telegram has no idempotency key, and no history in which to look for a post. */
  readonly posting = { maxLength: MAX_TEXT, replyTo: true, maxFileBytes: 50_000_000, buttons: true };
  readonly #sender: Sender;

  constructor(
    private readonly api: BotApi,
    private readonly me: UserFromGetMe,
    private readonly access: KnownPeople,
    private readonly chats: Chats,
    private readonly recent: RecentMessages,
  ) {
    this.#sender = new Sender(api, chats, recent);
    api.signal.addEventListener('abort', () => this.#sender.stopTyping());
  }

  restore(cursor: Cursor | undefined): void {
    if (cursor?.bot === this.me.id) this.chats.restore(cursor.chats);
  }

  channels(): Channel[] {
    return this.chats.channels();
  }

  problems(): string[] {
    return this.chats.problems(!this.me.can_read_all_group_messages);
  }

  async listen({ cursor: stored, deliver, refresh, log }: Listener<Cursor>): Promise<void> {
    const { api, me, chats } = this;
    const reader = new UpdateReader(api, me, this.recent, log);
    // A failure here means that the connection has ended, which is reported elsewhere.
    const changed = () => void refresh().catch(() => undefined);
    this.access.watch(changed, api.signal);
    this.#sender.chatChanged = changed;

    let cursor: Cursor = stored?.bot === me.id ? stored : { bot: me.id, offset: 0, hasBegun: false, chats: [] };
    for (;;) {
      chats.reportStrangers();
      const { offset, hasBegun } = cursor;
      const poll = { offset, limit: BATCH, timeout: hasBegun ? POLL_SECONDS : 0, allowed_updates: UPDATES };
      const updates = await api.call('getUpdates', poll, POLL_TIMEOUT_MS);
      // A button spins until this comes. If it is late, as after an absence, the press counts all the same.
      for (const { callback_query: press } of updates)
        if (press) api.call('answerCallbackQuery', { callback_query_id: press.id }).catch(() => undefined);
      const heard = this.#apply(updates, reader, log);
      const last = updates.at(-1);
      const next: Cursor = {
        bot: me.id,
        offset: last ? last.update_id + 1 : offset,
        hasBegun: hasBegun || updates.length < BATCH,
        chats: chats.toStore(),
      };
      await refresh();
      if (JSON.stringify(next) !== JSON.stringify(cursor))
        await deliver(withFiles(hasBegun ? heard : [], reader), next);
      cursor = next;
    }
  }

  publish(post: Post): Promise<Receipt> {
    return this.#sender.publish(post);
  }

  typing(place: Place, isTyping: boolean): Promise<void> {
    return this.#sender.type(place, isTyping);
  }

  acknowledge({ channelId, messageId, emoji = '👀' }: Acknowledgement) {
    return this.#sender.react(channelId, messageId, emoji);
  }

  /** Brings the chats up to date, and gives what was said in those that were served at the time. */
  #apply(updates: Update[], reader: UpdateReader, log: Listener['log']): [ChatMessage, Update][] {
    const { chats } = this;
    const heard: [ChatMessage, Update][] = [];
    const migrate = ({ message }: Update) => {
      if (message?.migrate_to_chat_id) chats.migrated(message.chat.id, message.migrate_to_chat_id);
      if (message?.migrate_from_chat_id) chats.migrated(message.migrate_from_chat_id, message.chat.id);
    };
    // A supergroup's first updates can come before the one that says which group it was.
    updates.forEach(migrate);
    for (const update of updates) {
      try {
        if (update.my_chat_member) chats.membershipChanged(update.my_chat_member);
        const event =
          update.message ?? update.edited_message ?? update.message_reaction ?? update.callback_query?.message;
        // The notice of the bot's own removal is no sign that it is still there.
        if (!event || update.message?.left_chat_member?.id === this.me.id) continue;
        const chat = chats.seen(event.chat);
        migrate(update);
        const said = chat && chats.serves(chat) ? reader.read(chat, update) : undefined;
        if (said) heard.push([said, update]);
      } catch (error) {
        log(`the update ${update.update_id} is skipped, as it cannot be read: ${messageOf(error)}`);
      }
    }
    return heard;
  }
}

/** Fetches a few files at a time, so that a long absence is not held in memory. */
async function* withFiles(heard: [ChatMessage, Update][], reader: UpdateReader): AsyncGenerator<ChatMessage> {
  for (let at = 0; at < heard.length; at += FILES_AT_ONCE)
    yield* await Promise.all(heard.slice(at, at + FILES_AT_ONCE).map((each) => reader.withFile(...each)));
}
