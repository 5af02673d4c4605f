import { ZodError } from 'zod';
import { ADDRESSING_TAGS } from '../../protocol/mcpl.ts';
import { fieldsOf, firstIssue } from '../../protocol/mcpl-fields.ts';
import type { ChatMessage, Listener } from '../kit/platform.ts';
import type { Fields } from '../kit/rpc.ts';
import { Refusal } from './api.ts';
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

  async run(): Promise<void> {
    const { deliver, cursor: stored } = this.listener;
    if (this.#cursor !== stored) await deliver([], this.#save());
    for await (const arrival of arrivals(this.workspace.api)) {
      if (arrival === 'gap') await this.#catchUp();
      else {
        await this.#take(arrival.event);
        arrival.acknowledge();
      }
    }
  }

  /** The socket is open by now, so whatever this does not find will be pushed. */
  async #catchUp(): Promise<void> {
    const { api, me, conversations } = this.workspace;
    const { deliver, refresh, log } = this.listener;
    const { first, since, threads, channels, seen } = this.#cursor;
    const delivered = new Set(seen.map(([, key]) => key));
    const now = api.date / 1000;
    await conversations.load(channels);
    await refresh();
    for (const place of conversations.served) {
      const known = threads.flatMap(([channel, thread]) => (channel === place.id ? thread : []));
      const missed = await missedIn(api, place.id, me.user, since, known).catch((error: unknown) => {
        if (!(error instanceof Refusal)) throw error;
        // A missing scope is a finding already.
        if (error.code !== 'missing_scope') log(`${place.name} (${place.id}) could not be caught up: ${error.message}`);
        return [];
      });
      for (const message of missed) {
        const { ts, edited } = message;
        const isNew = Number(ts) > since && !delivered.has(keyOf(place.id, ts));
        const isEdit = edited && Number(ts) > first && !delivered.has(keyOf(place.id, editId(message, edited.ts)));
        if (!isNew && !isEdit) continue;
        const said = await (isNew
          ? this.#reader.message(place, message)
          : this.#reader.edit(place, message, edited!.ts));
        if (!said) continue;
        this.#note(said);
        await deliver([said]);
      }
    }
    await refresh();
    await deliver([], this.#save(now));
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
    const place = await conversations.find(channel);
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
    if (threadId && tags.some((tag) => ADDRESSING_TAGS.includes(tag)))
      threads = [...threads.filter(([c, t]) => c !== channelId || t !== threadId), [channelId, threadId]];
    this.#cursor = { ...this.#cursor, seen: seen.slice(-MAX_SEEN), threads: threads.slice(-MAX_THREADS) };
  }

  /** The cursor to store, once Slack has been heard up to a time. */
  #save(heardAt = 0): Cursor {
    const since = Math.max(this.#cursor.since, (heardAt || 0) - DISORDER_SECONDS);
    const seen = this.#cursor.seen.filter(([at]) => at > since);
    return (this.#cursor = { ...this.#cursor, since, seen, channels: this.workspace.conversations.names });
  }
}
