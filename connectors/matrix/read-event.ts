import { fieldsOf, isRecord, stringsOf } from '../../protocol/mcpl-fields.ts';
import type { ChatMessage } from '../kit/platform.ts';
import { Recent } from '../kit/recent.ts';
import type { Fields } from '../kit/rpc.ts';
import { AUTOMATED } from './format.ts';
import { client, isRefusal, type Homeserver } from './homeserver.ts';
import { fetchFile, referenceTo } from './media.ts';
import type { Room } from './room.ts';
import { relation, roomEvent, type RoomEvent } from './schemas.ts';

/** Anyone may name an event, and a request that fails each time would hold up every room. */
const EVENT_ID = /^\$[!-~]{1,254}$/;
const MAX_REMEMBERED = 10_000;
const FILES = ['m.image', 'm.file', 'm.audio', 'm.video'];
/** Older clients begin a reply with a quotation of what it answers. Its author's id tells it from a person's own. */
const REPLY_QUOTE = /^> (?:\* )?<@.*\n(?:>.*\n)*\n/;

const relationOf = (event: RoomEvent | undefined) => relation.parse(event?.content['m.relates_to']);

function threadOf(event: RoomEvent | undefined): string | undefined {
  const { rel_type, event_id } = relationOf(event);
  return rel_type === 'm.thread' ? event_id : undefined;
}

const originOf = (event: RoomEvent) => ({ sender: event.sender, threadId: threadOf(event) });

/** `@ada:example.org` is not in `@ada:example.org.uk`. */
const hasWord = (text: string, word: string) =>
  new RegExp(`(?<![\\p{L}\\p{N}])${word.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&')}(?![.:-]?[\\p{L}\\p{N}])`, 'iu').test(
    text,
  );

/** Turns a room's events into what the host is told. */
export class EventReader {
  readonly #origins = new Recent<Origin>(MAX_REMEMBERED);

  constructor(
    private readonly homeserver: Homeserver,
    private readonly me: string,
    private readonly log: (text: string) => void,
    private readonly fetchesFiles = true,
  ) {}

  /** So that a reply or a reaction to this event needs no request. */
  remember(room: Room, event: RoomEvent): void {
    this.#origins.set(`${room.id} ${event.event_id}`, originOf(event));
  }

  /** Undefined for an event that says nothing: state, a redacted one, or an edit that is not valid. */
  async read(room: Room, event: RoomEvent): Promise<ChatMessage | undefined> {
    const { type, sender, event_id: id, origin_server_ts: sentAt, content } = event;
    if (event.state_key !== undefined) return undefined;
    const said =
      type === 'm.room.redaction'
        ? await this.#redaction(room, event)
        : type === 'm.reaction'
          ? await this.#reaction(room, event)
          : relationOf(event).rel_type === 'm.replace'
            ? await this.#edit(room, event)
            : await this.#message(room, event);
    if (!said) return undefined;
    const isBot = content.msgtype === 'm.notice' || content[AUTOMATED] === true;
    const from = sender === this.me ? 'chat:from-self' : isBot ? 'chat:from-bot' : 'chat:from-human';
    const author = { id: sender, name: room.nameOf(sender) };
    return { channelId: room.id, id, author, sentAt, ...said, tags: [from, ...said.tags] };
  }

  async #message(room: Room, event: RoomEvent): Promise<Said | undefined> {
    const { is_falling_back, 'm.in_reply_to': inReplyTo } = relationOf(event);
    const threadId = threadOf(event);
    // In a thread, clients name the message above as a fallback, whoever it is meant for.
    const replyTo = threadId && is_falling_back ? undefined : inReplyTo?.event_id;
    const body = await this.#body(event.type, event.content, inReplyTo !== undefined);
    if (!body) return undefined;
    const tags = [
      ...(room.isDirect ? ['chat:dm'] : []),
      ...(this.#mentionsMe(room, event.content, body.text) ? ['chat:mention'] : []),
      ...((await this.#originOf(room, replyTo))?.sender === this.me ? ['chat:reply'] : []),
    ];
    return { ...body, threadId, replyTo, tags };
  }

  async #edit(room: Room, event: RoomEvent): Promise<Said | undefined> {
    const original = await this.#lookUp(room, relationOf(event).event_id);
    const next = event.content['m.new_content'];
    // The homeserver passes on anyone's edit of anyone's message, and leaves this check to its clients.
    if (original?.sender !== event.sender || original.type !== event.type || !isRecord(next)) return undefined;
    // An edit outlives the redaction of its message.
    if (original.unsigned.redacted_because) return undefined;
    const body = await this.#body(event.type, next, false);
    if (!body) return undefined;
    const threadId = threadOf(original);
    // An edit lists just the mentions that it adds. One of those asks for an answer, as a new message would.
    const addsMention =
      stringsOf(fieldsOf(event.content['m.mentions']).user_ids).includes(this.me) &&
      !this.#mentionsMe(room, original.content, stringsOf([original.content.body]).join());
    return addsMention && !room.isDirect
      ? { ...body, threadId, restates: original.event_id, tags: ['chat:mention'] }
      : { ...body, threadId, edits: original.event_id, tags: [] };
  }

  async #reaction(room: Room, event: RoomEvent): Promise<Said | undefined> {
    const { rel_type, event_id, key } = relationOf(event);
    if (rel_type !== 'm.annotation' || !event_id || !key) return undefined;
    const target = await this.#originOf(room, event_id);
    const tags = ['chat:reaction', ...(target?.sender === this.me ? ['chat:to-self'] : [])];
    return { text: `Reacted with ${key}`, threadId: target?.threadId, replyTo: event_id, tags };
  }

  /** A redacted event has lost its thread, but the host remembers where it stood. */
  async #redaction(room: Room, { redacts, content }: RoomEvent): Promise<Said | undefined> {
    const [deletes] = stringsOf([redacts, content.redacts]);
    if (!deletes) return undefined;
    const target = await this.#lookUp(room, deletes);
    if (target?.state_key !== undefined) return undefined;
    return target?.type === 'm.reaction'
      ? { text: 'The reaction was taken back.', deletes, tags: ['chat:reaction-remove'] }
      : { text: 'The message was deleted.', deletes, tags: [] };
  }

  async #body(type: string, content: Fields, isReply: boolean): Promise<Omit<Said, 'tags'> | undefined> {
    const { msgtype, body, filename } = content;
    if (typeof body !== 'string' || (type !== 'm.room.message' && type !== 'm.sticker')) return undefined;
    const text = isReply ? body.replace(REPLY_QUOTE, '') : body;
    if (type === 'm.room.message' && !FILES.includes(msgtype as string))
      return { text: msgtype === 'm.emote' ? `/me ${text}` : text };

    const isImage = type === 'm.sticker' || msgtype === 'm.image';
    const attachment = this.fetchesFiles
      ? await fetchFile(this.homeserver, content, isImage, this.log)
      : referenceTo(content);
    // A file's body is its caption only if it has a name of its own besides.
    return { text: typeof filename === 'string' && filename !== body ? text : '', attachments: [attachment] };
  }

  /** A client that sends no `m.mentions` predates them, and its users are called by their display names. */
  #mentionsMe(room: Room, content: Fields, text: string): boolean {
    const mentions = content['m.mentions'];
    if (stringsOf(fieldsOf(mentions).user_ids).includes(this.me) || hasWord(text, this.me)) return true;
    const name = room.nameOf(this.me);
    return mentions === undefined && name !== undefined && hasWord(text, name);
  }

  async #originOf(room: Room, eventId: string | undefined): Promise<Origin | undefined> {
    const known = this.#origins.get(`${room.id} ${eventId}`);
    const event = known ? undefined : await this.#lookUp(room, eventId);
    return event ? originOf(event) : known;
  }

  /** Undefined for an event that the homeserver does not have, or will not show. */
  async #lookUp({ id }: Room, eventId: string | undefined): Promise<RoomEvent | undefined> {
    if (!eventId || !EVENT_ID.test(eventId)) return undefined;
    return this.homeserver.json(roomEvent, client`/v3/rooms/${id}/event/${eventId}`).catch((error: unknown) => {
      if (isRefusal(error)) return undefined;
      throw error;
    });
  }
}

type Origin = ReturnType<typeof originOf>;
type Said = Omit<ChatMessage, 'channelId' | 'id' | 'author' | 'sentAt'>;
