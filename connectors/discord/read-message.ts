import {
  EmbedType,
  GatewayDispatchEvents as Events,
  MessageType,
  Routes,
  type APIAttachment,
  type APIMessage,
  type GatewayDispatchPayload,
  type GatewayMessageReactionAddDispatchData,
  type GatewayMessageReactionRemoveDispatchData,
} from 'discord-api-types/v10';
import { describeError } from '../../adapters/describe-error.ts';
import { attachment } from '../kit/attachments.ts';
import type { ChatMessage } from '../kit/platform.ts';
import { Recent } from '../kit/recent.ts';
import type { Fields } from '../kit/rpc.ts';
import type { Api } from './api.ts';
import { isPress, readPress } from './buttons.ts';
import { nameOf, type Location } from './directory.ts';
import { timeOf } from './snowflake.ts';

type Message = APIMessage & { member?: { nick?: string | null } };
type Body = Pick<Message, 'content' | 'mentions'> & Partial<Pick<Message, 'embeds' | 'sticker_items' | 'poll'>>;
type Reaction = GatewayMessageReactionRemoveDispatchData;

/** The other types are Discord's own notices, of pins, arrivals and the like. */
const SPOKEN = [MessageType.Default, MessageType.Reply, MessageType.ChatInputCommand, MessageType.ContextMenuCommand];
const MAX_REMEMBERED = 10_000;

const reactionKey = ({ message_id, user_id, emoji }: Reaction) => `${message_id}-${user_id}-${emoji.id ?? emoji.name}`;
const placeOf = ({ channelId, threadId }: Location) => ({ channelId, threadId });

/** Turns Discord's messages and events into what the host is told. */
export class MessageReader {
  /** Says nothing until there is a host to tell. */
  log: (text: string) => void = () => {};
  /** What Discord's later events about a message leave out. */
  readonly #seen = new Recent<Pick<ChatMessage, 'author' | 'threadId'> & { from: string; mentionsMe: boolean }>(
    MAX_REMEMBERED,
  );
  readonly #reactions = new Recent<ChatMessage>(MAX_REMEMBERED);

  constructor(
    private readonly api: Api,
    private readonly me: string,
  ) {}

  threadOf(messageId: string): string | undefined {
    return this.#seen.get(messageId)?.threadId;
  }

  /** The agent knows what it has done itself, so that is left out. */
  async event(where: Location, { t: type, d: data, s: sequence }: GatewayDispatchPayload): Promise<ChatMessage[]> {
    switch (type) {
      case Events.MessageCreate:
        return this.news(where, data);
      case Events.MessageUpdate:
        return this.#edit(where, data);
      case Events.MessageDelete:
        return [this.#deletion(where, data.id)];
      case Events.MessageDeleteBulk:
        return data.ids.map((id) => this.#deletion(where, id));
      case Events.MessageReactionAdd:
        return data.user_id === this.me ? [] : [this.#reaction(where, data, sequence)];
      case Events.MessageReactionRemove:
        return this.#reactionRemoval(data);
      case Events.InteractionCreate:
        return isPress(data) ? [readPress(where, data)] : [];
      default:
        return [];
    }
  }

  async news(where: Location, message: Message): Promise<ChatMessage[]> {
    const isOwn = message.author.id === this.me;
    const read = await this.message(where, message, !isOwn);
    return read && !isOwn ? [read] : [];
  }

  /** Undefined for one that says nothing, as most do while the message content intent is off. */
  async message(where: Location, message: Message, fetchesFiles: boolean): Promise<ChatMessage | undefined> {
    if (!SPOKEN.includes(message.type)) return undefined;
    const { id, author: user } = message;
    const author = { id: user.id, name: message.member?.nick ?? nameOf(user) };
    const isBot = user.bot === true || message.webhook_id !== undefined;
    const from = user.id === this.me ? 'chat:from-self' : isBot ? 'chat:from-bot' : 'chat:from-human';
    // Discord gives a bot a role of the same name, and people pick either from the list.
    const mentionsMe =
      message.mentions.some((mentioned) => mentioned.id === this.me) ||
      message.mention_roles.some((role) => where.guild?.roles.get(role)?.tags?.bot_id === this.me);
    this.#seen.set(id, { author, from, mentionsMe, threadId: where.threadId });

    const forwarded = (message.message_snapshots ?? []).map((snapshot) => snapshot.message);
    const parts = [textOf(where, message), ...forwarded.map((each) => `Forwarded: ${textOf(where, each)}`)];
    const text = parts.filter(Boolean).join('\n');
    const files = [message, ...forwarded].flatMap((each) => each.attachments);
    const attachments = await Promise.all(files.map((file) => this.#file(file, fetchesFiles)));
    if (!text && attachments.length === 0) return undefined;

    const replyTo = message.type === MessageType.Reply ? message.message_reference?.message_id : undefined;
    const tags = [
      from,
      ...(where.partner ? ['chat:dm'] : []),
      ...(mentionsMe ? ['chat:mention'] : []),
      ...(replyTo && message.referenced_message?.author.id === this.me ? ['chat:reply'] : []),
    ];
    return { ...placeOf(where), id, author, text, attachments, tags, replyTo, sentAt: timeOf(id) };
  }

  async #edit(where: Location, message: Message): Promise<ChatMessage[]> {
    // A link's preview, a pin and a new thread also update a message.
    if (!message.edited_timestamp) return [];
    const before = this.#seen.get(message.id);
    const [read] = await this.news(where, message);
    if (!read) return [];
    const sentAt = Date.parse(message.edited_timestamp);
    const edit = { ...read, id: `${message.id}-edited-${sentAt}`, sentAt, replyTo: undefined };
    const from = read.tags[0]!;
    // An edit that adds a mention asks for an answer, as a new message would.
    return before?.mentionsMe === false && read.tags.includes('chat:mention') && !where.partner
      ? [{ ...edit, restates: message.id, tags: [from, 'chat:mention'] }]
      : [{ ...edit, edits: message.id, tags: [from] }];
  }

  /** Discord does not say who has deleted a message, so it is put down to its author. */
  #deletion(where: Location, id: string): ChatMessage {
    const { author = where.partner ?? { id: 'unknown' }, from } = this.#seen.get(id) ?? {};
    const text = 'The message was deleted.';
    return { ...placeOf(where), id: `${id}-deleted`, author, text, deletes: id, tags: from ? [from] : [] };
  }

  /** A reaction has no id. The event's number tells it from the same one made again. */
  #reaction(where: Location, data: GatewayMessageReactionAddDispatchData, sequence: number): ChatMessage {
    const { member, emoji } = data;
    const reaction = {
      ...placeOf(where),
      id: `${reactionKey(data)}-${sequence}`,
      author: { id: data.user_id, name: member ? (member.nick ?? nameOf(member.user)) : where.partner?.name },
      text: `Reacted with ${emoji.id ? `:${emoji.name}:` : emoji.name}`,
      replyTo: data.message_id,
      tags: [
        member?.user.bot ? 'chat:from-bot' : 'chat:from-human',
        'chat:reaction',
        ...(data.message_author_id === this.me ? ['chat:to-self'] : []),
      ],
    };
    this.#reactions.set(reactionKey(data), reaction);
    return reaction;
  }

  #reactionRemoval(data: Reaction): ChatMessage[] {
    const reaction = this.#reactions.get(reactionKey(data));
    if (!reaction) return [];
    const { id, tags } = reaction;
    const removal = { id: `${id}-removed`, text: 'The reaction was taken back.', deletes: id, replyTo: undefined };
    return [{ ...reaction, ...removal, tags: [tags[0]!, 'chat:reaction-remove'] }];
  }

  #file({ filename, content_type, size, url }: APIAttachment, fetches: boolean): Promise<Fields> {
    return attachment({ name: filename, mimeType: content_type, sizeBytes: size }, async (maxBytes) => {
      try {
        return fetches ? await this.api.download(url, maxBytes) : undefined;
      } catch (error) {
        // In an outage this throws too, and the message is read again later. One bad file must hold up nothing.
        await this.api.get(Routes.user());
        this.log(`a file could not be fetched, so only its name is shown: ${describeError(error)}`);
        return undefined;
      }
    });
  }
}

/** A message as its readers see it: with names in place of ids, and with what bots put in embeds. */
function textOf({ guild }: Location, { content, mentions, embeds = [], sticker_items = [], poll }: Body): string {
  const named = content
    .replace(/<(@!?|@&|#)(\d+)>/g, (written, kind: string, id: string) => {
      const user = mentions.find((each) => each.id === id);
      const name = kind === '#' ? guild?.channels.get(id)?.name : user ? nameOf(user) : guild?.roles.get(id)?.name;
      return name ? `${kind[0]}${name}` : written;
    })
    .replace(/<a?(:\w+:)\d+>/g, '$1');
  const embedded = embeds
    .filter(({ type = EmbedType.Rich }) => type === EmbedType.Rich)
    .flatMap(({ title, description, fields = [] }) => [
      title,
      description,
      ...fields.map(({ name, value }) => `${name}: ${value}`),
    ]);
  const stickers = sticker_items.map(({ name }) => `Sticker: ${name}`);
  const asked = poll && `Poll: ${poll.question.text} (${poll.answers.map((each) => each.poll_media.text).join(', ')})`;
  return [named, ...embedded, ...stickers, asked].filter(Boolean).join('\n');
}
