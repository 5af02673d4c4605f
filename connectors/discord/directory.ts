import { ChannelType, Routes, type APIUser, type GatewayDispatchPayload } from 'discord-api-types/v10';
import { GatewayDispatchEvents as Events } from 'discord-api-types/v10';
import type { Channel, KnownPeople } from '../kit/platform.ts';
import { Recent } from '../kit/recent.ts';
import type { Api } from './api.ts';
import type { Cursor } from './cursor.ts';
import { Guild, THREADS, type GuildChannel, type Permission } from './guild.ts';
import { inviteLink, PERMISSIONS } from './setup.ts';
import { isSnowflake, latest } from './snowflake.ts';

/** One of Discord's channels as the host sees it. A DM has a `partner`, and any other a `guild`. */
export interface Location {
  channelId: string;
  threadId?: string;
  guild?: Guild;
  partner?: { id: string; name: string };
}

const MAX_THREADS = 10_000;
const IN_A_CHANNEL = (Object.keys(PERMISSIONS) as Permission[]).filter((name) => name !== 'View Audit Log');

export const nameOf = (user: APIUser): string => user.global_name ?? user.username;

/** Where the bot is, which of those places are served, and what is amiss in them. */
export class Directory {
  readonly guilds = new Map<string, Guild>();
  /** The cursor's own record, once there is one. */
  dms: Cursor['dms'] = {};
  /** The newest id that loading the guilds has shown. */
  newest = '0';
  /** The parent of each thread. */
  readonly #parents = new Recent<string>(MAX_THREADS);
  /** The label of each channel that has been served on this connection, and has not been deleted. */
  readonly #served = new Map<string, string>();
  readonly #refusedIn = new Set<string>();
  /** The names of the served guilds that have removed the bot. */
  readonly #left = new Map<string, string>();

  constructor(
    private readonly api: Api,
    readonly me: string,
    private readonly applicationId: string,
    private readonly access: KnownPeople,
  ) {}

  /** Takes from a cursor what Discord does not tell. */
  restore({ dms, guilds }: Cursor): void {
    this.dms = dms;
    for (const [id, { joined, addedBy }] of Object.entries(guilds)) {
      const guild = this.guilds.get(id);
      if (guild?.joined === joined) guild.addedBy ??= addedBy ?? undefined;
    }
  }

  serves({ id, ownerId, addedBy = id }: Guild): boolean {
    return this.access.knows(id, ownerId, addedBy);
  }

  guildOf(channelId: string): Guild | undefined {
    return [...this.guilds.values()].find(({ channels }) => channels.has(channelId));
  }

  /** Reads a guild anew, and resolves to its active threads. */
  async load(guildId: string): Promise<GuildChannel[]> {
    const guild = this.guilds.get(guildId) ?? new Guild(this.api, guildId, this.me);
    const threads = await guild.load();
    if (!threads) this.#leave(guildId);
    if (!threads) return [];
    if (!this.guilds.has(guildId) && !this.serves(guild)) await guild.findWhoAdded();
    this.guilds.set(guildId, guild);
    this.#left.delete(guildId);
    for (const thread of threads) this.noteThread(thread);
    const lastIds = [...guild.channels.values(), ...threads].map(({ last_message_id }) => last_message_id ?? '0');
    this.newest = latest([this.newest, ...lastIds]);
    return threads;
  }

  noteThread({ id, parent_id }: GuildChannel): void {
    if (parent_id) this.#parents.set(id, parent_id);
  }

  async apply({ t: type, d: data }: GatewayDispatchPayload): Promise<void> {
    const guild = this.guilds.get((data as { guild_id?: string } | null)?.guild_id ?? '');
    switch (type) {
      case Events.Ready:
        // A new session tells of no guild that has removed the bot meanwhile. It only leaves those out.
        for (const id of this.guilds.keys()) if (!data.guilds.some((each) => each.id === id)) this.#leave(id);
        return;
      case Events.GuildCreate:
      case Events.GuildDelete: {
        const known = this.guilds.get(data.id);
        if (known) known.isAvailable = !data.unavailable;
        if (data.unavailable) return;
        if (type === Events.GuildDelete) this.#leave(data.id);
        else if (!known) await this.load(data.id);
        return;
      }
      case Events.GuildUpdate:
        return void (await this.load(data.id));
      case Events.GuildMemberUpdate:
        if (guild && data.user.id === this.me) guild.ownRoles = data.roles;
        return;
      case Events.GuildRoleCreate:
      case Events.GuildRoleUpdate:
        return void guild?.roles.set(data.role.id, data.role);
      case Events.GuildRoleDelete:
        return void guild?.roles.delete(data.role_id);
      case Events.ChannelCreate:
      case Events.ChannelUpdate:
        return void guild?.channels.set(data.id, data);
      case Events.ChannelDelete:
        this.#served.delete(data.id);
        return void guild?.channels.delete(data.id);
      case Events.ThreadCreate:
        return this.noteThread(data);
      default:
    }
  }

  /** Undefined for a place that is not served. Discord is asked about one that is new. */
  async locate(id: string): Promise<Location | undefined> {
    if (!isSnowflake(id)) return undefined;
    if (this.dms[id]) return { channelId: id, partner: this.dms[id].with };
    if (!this.#parents.has(id) && !this.guildOf(id)) {
      const found = await this.api.find<GuildChannel & { recipients?: APIUser[] }>(Routes.channel(id));
      const partner = found?.type === ChannelType.DM && found.recipients?.find((user) => user.id !== this.me);
      if (partner) return { channelId: id, partner: { id: partner.id, name: nameOf(partner) } };
      if (found && THREADS.includes(found.type)) this.noteThread(found);
    }
    const channelId = this.#parents.get(id) ?? id;
    const guild = this.guildOf(channelId);
    if (!guild?.shows(channelId) || !this.serves(guild)) return undefined;
    return { guild, channelId, threadId: channelId === id ? undefined : id };
  }

  channels(): Channel[] {
    const inGuilds = this.#servedGuilds().flatMap((guild) =>
      guild.visible.map(({ id }) => ({ id, label: guild.labelOf(id) })),
    );
    for (const { id, label } of inGuilds) this.#served.set(id, label);
    return [...inGuilds, ...Object.entries(this.dms).map(([id, dm]) => ({ id, label: `DM: ${dm.with.name}` }))];
  }

  /** Notes that Discord has refused a post there. Returns the remedy, if permissions are the cause. */
  refusedIn(channelId: string): string | undefined {
    this.#refusedIn.add(channelId);
    return this.#lackIn(channelId);
  }

  /** A channel that is closed to the bot, or read-only, is no problem until that has cost something. */
  problems(): string[] {
    const link = inviteLink(this.applicationId);
    const served = this.#servedGuilds();
    const problems = [...this.#left.values()].map(
      (name) => `The bot has been removed from the Discord server ${name}. To add it again, open ${link}`,
    );
    if (this.guilds.size + this.#left.size === 0) problems.push(`The bot is in no Discord server. Add it at ${link}`);
    for (const { id, name } of served.length === 0 ? this.guilds.values() : [])
      problems.push(
        `The Discord server ${name} is not served, as no known person owns it or added the bot. Add its id, ${id}, to "allowFrom"`,
      );
    for (const guild of served) {
      const { visible, name } = guild;
      const missing = IN_A_CHANNEL.filter((permission) => !visible.some(({ id }) => guild.may(permission, id)));
      if (visible.length === 0) problems.push(`The bot can see no channel of ${name}. Give it View Channels in one`);
      else if (missing.length > 0)
        problems.push(`The bot lacks ${missing.join(', ')} in all of ${name}. To grant that, open ${link}`);
      else problems.push(...[...guild.channels.keys()].flatMap((id) => this.#problemIn(guild, id) ?? []));
    }
    return problems;
  }

  #problemIn(guild: Guild, channelId: string): string | undefined {
    const label = this.#served.get(channelId);
    if (label && !guild.shows(channelId))
      return `The bot can no longer see ${label}. To bring it back, give it View Channel in that channel's settings`;
    return this.#refusedIn.has(channelId) ? this.#lackIn(channelId) : undefined;
  }

  #lackIn(channelId: string): string | undefined {
    const guild = this.guildOf(channelId);
    const missing = IN_A_CHANNEL.filter((permission) => guild && !guild.may(permission, channelId));
    if (!guild || missing.length === 0) return undefined;
    return `The bot lacks ${missing.join(', ')} in ${guild.labelOf(channelId)}. Grant that in the channel's settings`;
  }

  #servedGuilds(): Guild[] {
    return [...this.guilds.values()].filter((guild) => this.serves(guild));
  }

  #leave(guildId: string): void {
    const guild = this.guilds.get(guildId);
    if (guild && this.serves(guild)) this.#left.set(guildId, guild.name);
    this.guilds.delete(guildId);
  }
}
