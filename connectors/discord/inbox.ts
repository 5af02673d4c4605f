import { GatewayDispatchEvents as Events, type GatewayDispatchPayload } from 'discord-api-types/v10';
import { describeError } from '../../adapters/describe-error.ts';
import { NoAnswer } from '../kit/http.ts';
import { Unavailable, type ChatMessage, type KnownPeople, type Listener } from '../kit/platform.ts';
import type { Api } from './api.ts';
import { acknowledgePress, isPress } from './buttons.ts';
import { markAt, unreadAfter, type Cursor, type Mark } from './cursor.ts';
import type { Directory, Location } from './directory.ts';
import { openGateway } from './gateway.ts';
import { THREADS, type Guild } from './guild.ts';
import { messagesAfter, withNews } from './history.ts';
import type { MessageReader } from './read-message.ts';
import { compare, latest, snowflakeAt } from './snowflake.ts';

const MAX_DMS = 200;
/** Once a guild is allowed, this much of what was said there before is read. */
const BEFORE_ALLOWED_MS = 3_600_000;

export interface InboxPorts {
  api: Api;
  directory: Directory;
  reader: MessageReader;
  access: KnownPeople;
  listener: Listener<Cursor>;
}

/** Brings the host what happens, one event at a time. Where the gateway has left a gap, the history is read first. */
export class Inbox {
  readonly #cursor: Cursor;
  /** The guilds that the operator has been told of. */
  readonly #reported = new Set<string>();
  readonly #askedAgain = new Set<string>();

  constructor(
    private readonly ports: InboxPorts,
    first: string,
    private readonly readsContent: boolean,
  ) {
    const { directory, listener } = ports;
    this.#cursor =
      listener.cursor?.account === directory.me
        ? structuredClone(listener.cursor)
        : { account: directory.me, first, session: null, guilds: {}, dms: {}, otherDmsSince: first };
    if (this.#cursor.session?.readsContent !== readsContent) this.#cursor.session = null;
    directory.restore(this.#cursor);
  }

  /** It never resolves, and rejects when the connection has to be made again. */
  async run(): Promise<void> {
    const { readsContent } = this;
    const { api, access, listener } = this.ports;
    this.#review();
    await listener.refresh();
    await this.#deliver([]);
    return new Promise((_, failed) => {
      let last = Promise.resolve();
      let hasSession = false;
      // After a failure no later step runs, so the cursor stays before it.
      const next = (step: () => Promise<void>) => void (last = last.then(step)).catch(failed);
      const dispatched = (event: GatewayDispatchPayload) => {
        hasSession = true;
        // The acknowledgement cannot wait behind a catch-up. If it is late, as after a RESUME, the press counts all the same.
        if (event.t === Events.InteractionCreate && isPress(event.d))
          acknowledgePress(api, event.d).catch(() => undefined);
        next(() => this.#handle(event));
      };
      // To read the history before there is a session would leave a gap between the two.
      access.watch(() => hasSession && next(() => this.#catchUp(true)), api.signal);
      openGateway(api, { readsContent, session: this.#cursor.session, dispatched, failed }).catch(failed);
    });
  }

  async #handle(event: GatewayDispatchPayload): Promise<void> {
    const cursor = this.#cursor;
    if (event.t === Events.Ready) {
      const { session_id: sessionId, resume_gateway_url: resumeURL } = event.d;
      cursor.session = { sessionId, resumeURL, sequence: event.s, readsContent: this.readsContent };
      for (const id of Object.keys(cursor.guilds))
        if (!event.d.guilds.some((guild) => guild.id === id)) delete cursor.guilds[id];
      for (const mark of [...Object.values(cursor.guilds), ...Object.values(cursor.dms)]) mark.isLive = false;
    }
    const isTalk = event.t.startsWith('MESSAGE_') || event.t === Events.InteractionCreate;
    await this.#orSkip(`a ${event.t} event`, () => this.ports.directory.apply(event));
    await this.#catchUp(!isTalk);
    const messages = isTalk ? await this.#orSkip(`a ${event.t} event`, () => this.#read(event)) : undefined;
    if (cursor.session) cursor.session.sequence = Math.max(cursor.session.sequence, event.s);
    if (messages?.length || event.t === Events.Ready) await this.#deliver(messages ?? []);
  }

  async #read(event: GatewayDispatchPayload): Promise<ChatMessage[]> {
    const { directory, reader } = this.ports;
    const { guild_id, ...place } = event.d as { channel_id: string; channel?: { id: string }; guild_id?: string };
    const created = event.t === Events.MessageCreate ? event.d : undefined;
    const guild = directory.guilds.get(guild_id ?? '');
    if (guild && !directory.serves(guild)) {
      if (created?.mentions.some(({ id }) => id === directory.me)) await this.#askAgainWhoAdded(guild);
      return [];
    }
    // An interaction's `channel_id` is deprecated.
    const where = await directory.locate(place.channel?.id ?? place.channel_id);
    if (!where) return [];
    if (where.partner && !this.#cursor.dms[where.channelId]) await this.#addDm(where.channelId, where.partner);
    const messages = await reader.event(where, event);
    const mark = where.guild ? this.#cursor.guilds[where.guild.id] : this.#cursor.dms[where.channelId];
    if (created && mark?.isLive) mark.since = latest([mark.since, created.id]);
    return messages;
  }

  /** The audit log may have been written after the bot was told of the guild. */
  async #askAgainWhoAdded(guild: Guild): Promise<void> {
    if (guild.addedBy || this.#askedAgain.has(guild.id)) return;
    this.#askedAgain.add(guild.id);
    await guild.findWhoAdded();
    await this.#catchUp(false);
  }

  /** Its history is read too, as it may have begun while the agent was away. With too many, the quietest stranger's goes. */
  async #addDm(channelId: string, partner: NonNullable<Location['partner']>): Promise<void> {
    const cursor = this.#cursor;
    const dms = Object.entries(cursor.dms);
    if (dms.length >= MAX_DMS) {
      const rank = ([id, dm]: (typeof dms)[number]) => Number(this.ports.access.knows(dm.with.id, id));
      const [id, { since }] = dms.sort(
        (one, other) => rank(one) - rank(other) || compare(one[1].since, other[1].since),
      )[0]!;
      cursor.otherDmsSince = latest([cursor.otherDmsSince, since]);
      delete cursor.dms[id];
    }
    cursor.dms[channelId] = { ...markAt(cursor.otherDmsSince), with: partner };
    await this.#catchUp(true);
  }

  /** Brings the marks in line with the guilds that the bot is in. Returns whether one has ceased to be served. */
  #review(): boolean {
    const { api, directory, access, listener } = this.ports;
    const { guilds: marks, first } = this.#cursor;
    let hasCeased = false;
    for (const [id, mark] of Object.entries(marks)) mark.isLive &&= directory.guilds.has(id);
    for (const guild of directory.guilds.values()) {
      const { id, joined, name } = guild;
      if (marks[id]?.joined !== joined) marks[id] = { ...markAt(latest([first, joined])), joined, addedBy: null };
      const mark = marks[id];
      guild.addedBy ??= mark.addedBy ?? undefined;
      mark.addedBy = guild.addedBy ?? null;
      if (!guild.isAvailable) mark.isLive = false;
      if (directory.serves(guild)) continue;
      hasCeased ||= mark.isLive;
      mark.isLive = false;
      mark.since = latest([mark.since, snowflakeAt(api.date - BEFORE_ALLOWED_MS)]);
      if (this.#reported.has(id)) continue;
      this.#reported.add(id);
      listener.log(
        `the Discord server ${JSON.stringify(name)} (${id}) is not served, as no known person owns it or added the bot`,
      );
      access.invited(id);
    }
    return hasCeased;
  }

  /** Reads the history of each guild and DM that the session does not cover. */
  async #catchUp(mayHaveChanged: boolean): Promise<void> {
    const { api, directory, listener } = this.ports;
    if (this.#review() || mayHaveChanged) await listener.refresh();
    for (const [id, mark] of Object.entries(this.#cursor.dms))
      if (!mark.isLive) await this.#fill(mark, [id], snowflakeAt(api.date));
    for (const guild of [...directory.guilds.values()]) {
      const mark = this.#cursor.guilds[guild.id]!;
      if (mark.isLive || !guild.isAvailable || !directory.serves(guild)) continue;
      const begun = snowflakeAt(api.date);
      const active = await directory.load(guild.id);
      await listener.refresh();
      const channels = await withNews(api, guild, active, unreadAfter(mark));
      for (const channel of channels) if (THREADS.includes(channel.type)) directory.noteThread(channel);
      await this.#fill(
        mark,
        channels.map(({ id }) => id),
        begun,
      );
    }
  }

  /** The mark moves to when the reading began: a message in a channel that was read early may be older than the last one read. */
  async #fill(mark: Mark, channelIds: string[], begun: string): Promise<void> {
    await this.ports.listener.deliver(this.#missed(channelIds, unreadAfter(mark)));
    mark.since = latest([mark.since, begun]);
    mark.isLive = true;
    await this.#deliver([]);
  }

  async *#missed(channelIds: string[], after: string): AsyncGenerator<ChatMessage> {
    const { api, directory, reader } = this.ports;
    for (const channelId of channelIds) {
      const where = await directory.locate(channelId);
      if (!where) continue;
      for await (const message of messagesAfter(api, channelId, after))
        yield* (await this.#orSkip(`the message ${message.id}`, () => reader.news(where, message))) ?? [];
    }
  }

  /** What cannot be read because of an outage is read later. Anything else would fail each time. */
  async #orSkip<Result>(what: string, read: () => Promise<Result>): Promise<Result | undefined> {
    try {
      return await read();
    } catch (error) {
      this.ports.api.signal.throwIfAborted();
      if (error instanceof NoAnswer || error instanceof Unavailable) throw error;
      this.ports.listener.log(`${what} is skipped, as it cannot be read: ${describeError(error)}`);
      return undefined;
    }
  }

  #deliver(messages: ChatMessage[]): Promise<void> {
    return this.ports.listener.deliver(messages, structuredClone(this.#cursor));
  }
}
