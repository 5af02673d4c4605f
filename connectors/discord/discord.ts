import { createHash } from 'node:crypto';
import { RequestMethod } from '@discordjs/rest';
import {
  MessageFlags,
  Routes,
  type APIApplication,
  type APIMessage,
  type APIUser,
  type RESTPostAPIChannelMessageJSONBody,
} from 'discord-api-types/v10';
import type { Clock } from '../../adapters/clock.ts';
import type { Dial } from '../../protocol/link.ts';
import { connector } from '../kit/connector.ts';
import { refusalFor, type Account } from '../kit/http.ts';
import type {
  Acknowledgement,
  Channel,
  ChatMessage,
  HistoryQuery,
  KnownPeople,
  Listener,
  Place,
  Platform,
  Post,
  Receipt,
} from '../kit/platform.ts';
import { Api, Refusal } from './api.ts';
import { buttonRows } from './buttons.ts';
import type { Cursor } from './cursor.ts';
import { Directory } from './directory.ts';
import { formatMessage, MAX_LENGTH } from './format.ts';
import { page } from './history.ts';
import { Inbox } from './inbox.ts';
import { MessageReader } from './read-message.ts';
import { NO_CONTENT, readsContent, WRONG_URL } from './setup.ts';
import { latest, snowflakeAt } from './snowflake.ts';

const NONCE_LENGTH = 25;
const MAX_HISTORY_PAGES = 5;

/** The ids that are made up for edits and reactions begin with that of their message. */
const messageIn = (id: string | undefined) => /^\d{1,20}(?=-|$)/.exec(id ?? '')?.[0];

export const discord = (account: Account, clock: Clock, access: KnownPeople): Dial =>
  connector<Cursor>({
    name: 'discord',
    clock,
    async connect({ signal, clock }) {
      const api = new Api(account, clock, signal);
      const me = await api.get<APIUser>(Routes.user()).catch((error: unknown) => {
        throw error instanceof Refusal ? new Error(`${error.message}. ${WRONG_URL}`) : error;
      });
      const [application, guilds] = await Promise.all([
        api.get<APIApplication>(Routes.currentApplication()),
        // The gateway tells of any beyond these first 200.
        api.get<{ id: string }[]>(Routes.userGuilds()),
      ]);
      const directory = new Directory(api, me.id, application.id, access);
      for (const { id } of guilds) await directory.load(id);
      return new Discord(api, directory, access, readsContent(application.flags));
    },
  });

/** One bot's connection to Discord. To Discord a thread is a channel, and to the host it is a thread of its parent. */
class Discord implements Platform<Cursor> {
  readonly posting = {
    maxLength: MAX_LENGTH,
    // Discord remembers a nonce for "a few minutes", and names no number.
    idempotentForMs: 120_000,
    replyTo: true,
    buttons: true,
    maxFileBytes: 10 * 2 ** 20,
  };
  readonly #reader: MessageReader;
  readonly #connectedAt: string;
  #listener: Listener<Cursor> | undefined;

  constructor(
    private readonly api: Api,
    private readonly directory: Directory,
    private readonly access: KnownPeople,
    private readonly readsContent: boolean,
  ) {
    this.#reader = new MessageReader(api, directory.me);
    this.#connectedAt = latest([snowflakeAt(api.date), directory.newest]);
  }

  restore(cursor: Cursor | undefined): void {
    if (cursor?.account === this.directory.me) this.directory.restore(structuredClone(cursor));
  }

  channels(): Channel[] {
    return this.directory.channels();
  }

  problems(): string[] {
    return [...(this.readsContent ? [] : [`${NO_CONTENT}, and then restart`]), ...this.directory.problems()];
  }

  listen(listener: Listener<Cursor>): Promise<void> {
    const { api, directory, access } = this;
    this.#listener = listener;
    this.#reader.log = listener.log;
    const ports = { api, directory, reader: this.#reader, access, listener };
    return new Inbox(ports, this.#connectedAt, this.readsContent).run();
  }

  async publish(post: Post): Promise<Receipt> {
    const { channelId, threadId, file } = post;
    let mayExist = false;
    try {
      // Discord would take any channel's id for a thread's.
      if (threadId !== null) {
        const where = await this.directory.locate(threadId);
        if (where?.threadId !== threadId || where.channelId !== channelId) return { refused: 'no such thread' };
      }
      const files = file && [{ name: file.name, contentType: file.mimeType, data: file.bytes }];
      const request = { fullRoute: Routes.channelMessages(threadId ?? channelId), body: this.#bodyOf(post), files };
      mayExist = true;
      return { messageId: (await this.api.request<APIMessage>({ method: RequestMethod.Post, ...request })).id };
    } catch (error) {
      const refusal = refusalFor(error, mayExist);
      if (refusal) return refusal;
      if (!(error instanceof Refusal)) throw error;
      const remedy = this.directory.refusedIn(channelId);
      // A failure here means that the connection has ended, which is reported elsewhere.
      this.#listener?.refresh().catch(() => undefined);
      return { refused: remedy ? `${error.message}. ${remedy}` : error.message };
    }
  }

  /** It lasts ten seconds or until a post, and cannot be stopped. */
  async typing({ channelId, threadId }: Place, isTyping: boolean): Promise<void> {
    const where = isTyping ? await this.directory.locate(threadId ?? channelId) : undefined;
    // Discord bans an address that makes too many forbidden requests.
    if (!where || where.guild?.may(threadId ? 'Send Messages in Threads' : 'Send Messages', channelId) === false)
      return;
    await this.api.request({ method: RequestMethod.Post, fullRoute: Routes.channelTyping(threadId ?? channelId) });
  }

  async acknowledge({ channelId, messageId, emoji = '👀' }: Acknowledgement) {
    const id = messageIn(messageId);
    if (!id) throw new Error('That is not the id of a Discord message.');
    // As a part of a path, dots alone would name another one.
    if (/^\.*$/.test(emoji)) throw new Error('That is not an emoji.');
    const fullRoute =
      `/channels/${this.#reader.threadOf(id) ?? channelId}/messages/${id}/reactions/${encodeURIComponent(emoji)}/@me` as const;
    await this.api.patiently({ method: RequestMethod.Put, fullRoute });
  }

  async history({ channelId, limit, beforeMessageId }: HistoryQuery) {
    const where = await this.directory.locate(channelId);
    let before = messageIn(beforeMessageId);
    if (!where || (beforeMessageId !== undefined && !before)) return [];
    const messages: ChatMessage[] = [];
    // Discord's notices take up room in a page, and a short answer would pass for the channel's beginning.
    for (let pages = 0; pages < MAX_HISTORY_PAGES && messages.length < limit; pages++) {
      const found = await page(this.api, channelId, { limit, before });
      for (const message of found.toReversed()) {
        const read = await this.#reader.message(where, message, false).catch(() => undefined);
        if (read) messages.unshift(read);
      }
      if (found.length < limit) break;
      before = found[0]!.id;
    }
    return messages.slice(-limit);
  }

  #bodyOf({ channelId, text, key, replyTo, file, buttons }: Post): RESTPostAPIChannelMessageJSONBody {
    // Discord refuses a reply from a bot that may not read the history.
    const mayReply = this.directory.guildOf(channelId)?.may('Read Message History', channelId) ?? true;
    const answers = mayReply ? messageIn(replyTo) : undefined;
    return {
      ...(file ? { attachments: [{ id: 0, filename: file.name }] } : { content: formatMessage(text) }),
      ...(buttons && { components: buttonRows(buttons) }),
      allowed_mentions: { parse: [] },
      // For a preview, Discord would fetch whatever address the model has been led to write.
      flags: MessageFlags.SuppressEmbeds,
      ...(key && {
        nonce: createHash('sha256').update(key).digest('base64url').slice(0, NONCE_LENGTH),
        enforce_nonce: true,
      }),
      ...(answers && { message_reference: { message_id: answers, fail_if_not_exists: false } }),
    };
  }
}
