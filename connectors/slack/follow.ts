import { ZodError } from 'zod';
import { fieldsOf, firstIssue } from '../../protocol/mcpl-fields.ts';
import { mayAddress } from '../kit/may-address.ts';
import type { ChatMessage, Listener } from '../kit/platform.ts';
import type { Fields } from '../kit/rpc.ts';
import { Refusal } from './api.ts';
import type { Conversation } from './conversations.ts';
import { CHANNEL_EVENTS, TOKEN_EVENTS } from './manifest.ts';
import { editId, MessageReader, type Workspace } from './read-message.ts';
import { arrivals } from './socket.ts';
import { missedIn } from './timeline.ts';

/** Its times are Slack's, in seconds. */
export type Cursor = {
  /** Another bot starts afresh. */
  account: string;
  /** The first start, before which nothing is read. */
  first: number;
  /** Everything until then has been delivered. */
  since: number;
  /** What has been delivered from after `since`: its time, and its channel and id. */
  seen: [number, string][];
  /** The last threads in which the agent was addressed: each one's channel and parent. */
  threads: [string, string][];
  /** The names of the channels that the bot is in. */
  channels: Record<string, string>;
};

/** Slack keeps no order among events, so `since` stays this far behind the newest. */
const DISORDER_SECONDS = 60;
/** Past this, the host's own check for repeats is left to do the work. */
const MAX_SEEN = 100;
const MAX_THREADS = 50;
const SAID = ['message', 'reaction_added', 'reaction_removed', 'block_actions'];

const keyOf = (channelId: string, id: string) => `${channelId} ${id}`;

/** Brings the host what is said in a workspace, and keeps the cursor. */
export class Follower {
  #cursor: Cursor;
  readonly #reader: MessageReader;
  /** The group DMs of strangers that the operator has been told of. */
  readonly #reported = new Set<string>();
  /** For each channel that the present catch-up has yet to finish, a function that reads it, once. */
  readonly #behind = new Map<string, () => Promise<void>>();

  constructor(
    private readonly workspace: Workspace,
    private readonly listener: Listener<Cursor>,
  ) {
    const { api, me } = workspace;
    const [account, first] = [`${me.team}/${me.user}`, api.date / 1000];
    const fresh = { account, first, since: first, seen: [], threads: [], channels: {} };
    this.#cursor = listener.cursor?.account === account ? listener.cursor : fresh;
    this.#reader = new MessageReader(workspace, listener.log);
  }

  /** It never resolves, and rejects when the connection has to be made again. */
  run(): Promise<void> {
    return new Promise((_, failed) => void this.#follow(failed).catch(failed));
  }

  async #follow(failed: (error: unknown) => void): Promise<void> {
    const { api, conversations } = this.workspace;
    const { deliver, refresh, cursor: stored } = this.listener;
    if (this.#cursor !== stored) await deliver([], this.#save());
    let catchingUp: Promise<void> | undefined;
    for await (const arrival of arrivals(api)) {
      if (arrival !== 'gap') {
        await this.#take(arrival.event);
        arrival.acknowledge();
        continue;
      }
      await catchingUp;
      const now = api.date / 1000;
      await conversations.load(this.#cursor.channels);
      await refresh();
      catchingUp = this.#catchUp(now);
      catchingUp.catch(failed);
    }
  }

  /**
   * Reads each channel's history. The socket is open by `now`, so whatever this does not find will be pushed. Slack's
   * rate limit can make this take minutes, so a new event does not wait for it: it has its own channel read at once.
   */
  async #catchUp(now: number): Promise<void> {
    const before = this.#cursor;
    for (const place of this.workspace.conversations.served) {
      let reading: Promise<void> | undefined;
      const read = () => this.#readMissed(place, before).then(() => void this.#behind.delete(place.id));
      this.#behind.set(place.id, () => (reading ??= read()));
    }
    for (const read of this.#behind.values()) await read();
    await this.listener.refresh();
    await this.listener.deliver([], this.#save(now));
  }

  async #readMissed(place: Conversation, { first, since, threads, seen }: Cursor): Promise<void> {
    const { api, me } = this.workspace;
    const { deliver, log } = this.listener;
    const wasDelivered = (id: string) => seen.some(([, key]) => key === keyOf(place.id, id));
    const known = threads.flatMap(([channel, thread]) => (channel === place.id ? thread : []));
    const missed = await missedIn(api, place.id, me.user, since, known).catch((error: unknown) => {
      if (!(error instanceof Refusal)) throw error;
      // A missing scope is a finding already.
      if (error.code !== 'missing_scope') log(`${place.name} (${place.id}) could not be caught up: ${error.message}`);
      return [];
    });
    for (const message of missed) {
      const { ts, edited } = message;
      const isNew = Number(ts) > since && !wasDelivered(ts);
      const isEdit = edited && Number(ts) > first && !wasDelivered(editId(message, edited.ts));
      if (!isNew && !isEdit) continue;
      const said = await (isNew ? this.#reader.message(place, message) : this.#reader.edit(place, message, edited!.ts));
      if (!said) continue;
      this.#note(said);
      await deliver([said]);
    }
  }

  async #take(event: Fields): Promise<void> {
    const { api, me, people, conversations } = this.workspace;
    const { deliver, refresh, log } = this.listener;
    const type = String(event.type);
    if (TOKEN_EVENTS.includes(type)) await api.read(({ auth }) => auth.test());
    else if (type === 'user_change') people.note(fieldsOf(event.user));
    else if (CHANNEL_EVENTS.includes(type) && (type !== 'member_joined_channel' || event.user === me.user)) {
      await conversations.load();
      await deliver([], this.#save());
    }
    if (!SAID.includes(type)) return refresh();

    const at = Number(event.event_ts ?? event.ts);
    const channel = event.channel ?? fieldsOf(event.item).channel;
    // Slack repeats for some minutes an event that nobody has acknowledged. An id's fraction may be a count, not a time.
    if (at < Math.floor(this.#cursor.first) || typeof channel !== 'string') return;
    const isNew = !conversations.get(channel);
    // Someone's first DM needs both, so the author is looked up beside the channel.
    const author = isNew && typeof event.user === 'string' && people.get(event.user);
    const [place] = await Promise.all([conversations.find(channel), author, this.#behind.get(channel)?.()]);
    if (!place) return;
    if (!conversations.serves(place)) {
      if (!this.#reported.has(channel)) this.workspace.access.invited(place.starter!.id);
      return void this.#reported.add(channel);
    }
    const said = await this.#reader.event(place, event).catch((error: unknown) => {
      if (!(error instanceof ZodError)) throw error;
      log(`an event in ${channel} is skipped, as it could not be read (${firstIssue(error).reason})`);
    });
    if (!said) return;
    // A new DM is registered before its first message, which has also given it its name.
    if (isNew) await refresh();
    this.#note(said);
    await deliver([said], this.#save(at));
  }

  #note({ channelId, threadId, id, sentAt = 0, tags }: ChatMessage): void {
    let { seen, threads } = this.#cursor;
    seen = [...seen, [(sentAt + 1) / 1000, keyOf(channelId, id)]];
    if (threadId && mayAddress(tags))
      threads = [...threads.filter(([c, t]) => c !== channelId || t !== threadId), [channelId, threadId]];
    this.#cursor = { ...this.#cursor, seen: seen.slice(-MAX_SEEN), threads: threads.slice(-MAX_THREADS) };
  }

  /** The cursor to store, once Slack has been heard up to a time. `since` stands still while any channel is behind. */
  #save(heardAt = 0): Cursor {
    const heard = this.#behind.size === 0 && heardAt ? heardAt : 0;
    const since = Math.max(this.#cursor.since, heard - DISORDER_SECONDS);
    const seen = this.#cursor.seen.filter(([at]) => at > since);
    return (this.#cursor = { ...this.#cursor, since, seen, channels: this.workspace.conversations.names });
  }
}
