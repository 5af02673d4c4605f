import type { Clock } from '../../adapters/clock.ts';
import type { Dial } from '../../protocol/link.ts';
import { connector } from '../kit/connector.ts';
import type { Account } from '../kit/http.ts';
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
import { AUTOMATED, formatText } from './format.ts';
import { client, Homeserver, isRefusal, MatrixError } from './homeserver.ts';
import { EventReader } from './read-event.ts';
import { Room } from './room.ts';
import { anything, type RoomEvent, type Sync } from './schemas.ts';
import { POSTING, Sender } from './sender.ts';
import { eventsOf, eventsSince, eventsSinceInvited, snapshot, syncSince } from './timeline.ts';

type Cursor = {
  /** Another account's sync tokens mean nothing. */
  account: string;
  /** The point of the first start, before which nothing is read. */
  first: string;
  since: string;
  /** The rooms that have been read up to `since`. Any other has been joined since. */
  rooms: string[];
  /** The encrypted rooms that have been told that the agent cannot read them. */
  told: string[];
};

const JOIN_RETRY_MS = 60_000;
const CANNOT_READ = 'I cannot read encrypted messages. Please write to me in a room that has encryption turned off.';

/** As after the homeserver has been rebuilt. To ask again would leave the agent deaf for good. */
const rejectsToken = (error: unknown) =>
  error instanceof MatrixError && error.status === 400 && /token/i.test(error.message);

export const matrix = (account: Account, clock: Clock, access: KnownPeople): Dial =>
  connector<Cursor>({
    name: 'matrix',
    clock,
    async connect({ signal }) {
      const homeserver = new Homeserver(account, clock, signal);
      return new Matrix(homeserver, await homeserver.whoami(), access, await snapshot(homeserver));
    },
  });

/** One account's connection to its homeserver. Each joined room is a channel. */
class Matrix implements Platform<Cursor> {
  readonly posting = POSTING;
  readonly #rooms = new Map<string, Room>();
  /** Who has invited the account to each room that it has not joined. */
  readonly #invitations = new Map<string, string>();
  /** When to try again each join that has failed for now. */
  readonly #rejoinAt = new Map<string, number>();
  /** The invitations of strangers that the operator has been told of. */
  readonly #reported = new Set<string>();
  readonly #sender: Sender;
  readonly #connectedAt: string;

  constructor(
    private readonly homeserver: Homeserver,
    private readonly me: string,
    private readonly access: KnownPeople,
    now: Sync,
  ) {
    this.#sender = new Sender(homeserver, me);
    this.#connectedAt = now.next_batch;
    this.#apply(now);
  }

  channels(): Channel[] {
    return Array.from(this.#rooms.values(), ({ id, label }) => ({ id, label }));
  }

  problems(): string[] {
    return [...this.#rooms.values()]
      .filter(({ isEncrypted }) => isEncrypted)
      .map(({ id, label }) => `${label} (${id}) is encrypted, so the agent cannot read it. Use a room that is not`);
  }

  async listen({ cursor: stored, deliver, refresh, log }: Listener<Cursor>): Promise<void> {
    const { homeserver, me } = this;
    homeserver.log = log;
    const reader = new EventReader(homeserver, me, log);
    const first = this.#connectedAt;
    const beginNow = async () => {
      const fresh = { account: me, first, since: first, rooms: [...this.#rooms.keys()], told: [] };
      await deliver([], fresh);
      return fresh;
    };
    let cursor: Cursor = stored?.account === me ? stored : await beginNow();
    // Only a member can read what was said in a room before the account was removed from it and invited again.
    if (cursor.rooms.some((id) => this.#invitations.has(id))) await this.#answerInvitations(log);
    // To join a room of another server can take many seconds, and no message waits for that.
    // A failure here means that the connection has ended, which is reported elsewhere.
    const answerInvitations = () => void this.#answerInvitations(log).catch(() => undefined);
    this.access.watch(answerInvitations, homeserver.signal);
    for (;;) {
      answerInvitations();
      const isStored = cursor === stored;
      const news: Sync | undefined = await syncSince(homeserver, cursor.since).catch((error: unknown) => {
        if (!isStored || !rejectsToken(error)) throw error;
        log(
          'the homeserver no longer knows where the agent had read to, so what was said while it was away is not read',
        );
        return undefined;
      });
      if (!news) {
        cursor = await beginNow();
        continue;
      }
      if (news.next_batch === cursor.since) continue;
      this.#apply(news);
      await refresh();
      const rooms = new Set([...cursor.rooms, ...Object.keys(news.rooms.join)]);
      // A removal that is followed by an invitation shows only as the invitation.
      for (const id of Object.keys({ ...news.rooms.leave, ...news.rooms.invite }))
        if (!news.rooms.join[id]) rooms.delete(id);
      const told = cursor.told.filter((id) => rooms.has(id));
      const next: Cursor = { ...cursor, since: news.next_batch, rooms: [...rooms], told };
      await deliver(this.#messagesOf(news, cursor, reader, told), next);
      cursor = next;
    }
  }

  publish(post: Post): Promise<Receipt> {
    return this.#sender.post(post);
  }

  typing(place: Place, isTyping: boolean): Promise<void> {
    return this.#sender.type(place, isTyping);
  }

  async acknowledge({ channelId, messageId, emoji = '👀' }: Acknowledgement) {
    const content = {
      'm.relates_to': { rel_type: 'm.annotation', event_id: messageId, key: emoji },
      [AUTOMATED]: true,
    };
    await this.#sender.send(channelId, 'm.reaction', content);
  }

  async history({ channelId, limit, beforeMessageId }: HistoryQuery) {
    const room = this.#rooms.get(channelId);
    const reader = new EventReader(this.homeserver, this.me, () => {}, false);
    const messages: ChatMessage[] = [];
    let reached = beforeMessageId === undefined;
    for await (const event of room ? eventsOf(this.homeserver, room, { dir: 'b' }) : []) {
      const message = reached && event.type === 'm.room.message' ? await reader.read(room!, event) : undefined;
      if (message && messages.push(message) >= limit) break;
      reached ||= event.event_id === beforeMessageId;
    }
    return messages.reverse();
  }

  #apply({ rooms: { join, invite, leave } }: Sync): void {
    for (const id of Object.keys(leave))
      for (const map of [this.#rooms, this.#invitations, this.#reported]) map.delete(id);
    for (const [id, { invite_state }] of Object.entries(invite)) {
      const own = invite_state.events.find(({ type, state_key }) => type === 'm.room.member' && state_key === this.me);
      if (own) this.#invitations.set(id, own.sender);
    }
    for (const [id, update] of Object.entries(join)) {
      if (!this.#rooms.has(id)) this.#rooms.set(id, new Room(id, this.me));
      this.#rooms.get(id)!.update(update);
      this.#invitations.delete(id);
    }
  }

  /** A stranger's invitation stays open on the homeserver, so it is accepted once they have been allowed. */
  async #answerInvitations(log: Listener['log']): Promise<void> {
    const { clock, signal } = this.homeserver;
    for (const [roomId, inviter] of [...this.#invitations]) {
      // Another call may have taken it while this one was joining a room.
      if (!this.#invitations.has(roomId) || clock.now() < (this.#rejoinAt.get(roomId) ?? 0)) continue;
      if (!this.access.knows(inviter, roomId)) {
        if (!this.#reported.has(roomId)) this.access.invited(inviter);
        this.#reported.add(roomId);
        continue;
      }
      for (const each of [this.#rejoinAt, this.#invitations, this.#reported]) each.delete(roomId);
      const join = { method: 'POST', body: {} } as const;
      await this.homeserver.json(anything, client`/v3/rooms/${roomId}/join`, join).catch((error: unknown) => {
        signal.throwIfAborted();
        log(`${roomId} could not be joined: ${(error as Error).message}`);
        if (isRefusal(error)) return;
        // The room's own server may be the one that is down, so the other rooms do not wait for this one.
        this.#invitations.set(roomId, inviter);
        this.#rejoinAt.set(roomId, clock.now() + JOIN_RETRY_MS);
      });
    }
  }

  /** Adds to `told` each encrypted room that it tells. */
  async *#messagesOf(news: Sync, cursor: Cursor, reader: EventReader, told: string[]): AsyncGenerator<ChatMessage> {
    const { homeserver, me } = this;
    const known = new Set(cursor.rooms);
    for (const [id, { timeline }] of Object.entries(news.rooms.join)) {
      const room = this.#rooms.get(id)!;
      const events = known.has(id)
        ? eventsSince(homeserver, room, { me, since: cursor.since, now: news.next_batch }, timeline)
        : eventsSinceInvited(homeserver, room, { me, first: cursor.first, now: news.next_batch });
      for await (const event of events) {
        reader.remember(room, event);
        // The agent knows what it has posted.
        if (event.sender === me && event.content[AUTOMATED] === true) continue;
        if (event.type === 'm.room.encrypted' && !told.includes(id)) {
          await this.#sayUnreadable(room, event);
          told.push(id);
        }
        const message = await reader.read(room, event);
        if (message) yield message;
      }
    }
  }

  /** The transaction is named after the event, so that reading that again after a crash posts nothing more. */
  async #sayUnreadable({ id }: Room, { event_id }: RoomEvent): Promise<void> {
    const content = formatText(CANNOT_READ, { threadId: null });
    await this.#sender
      .send(id, 'm.room.message', content, { key: `unreadable-${event_id}` })
      .catch((error: unknown) => {
        if (!isRefusal(error)) throw error;
      });
  }
}
