import {
  AuditLogEvent,
  ChannelFlags,
  ChannelType,
  PermissionFlagsBits,
  Routes,
  type APIAuditLog,
  type APIGuild,
  type APIGuildMember,
  type APIOverwrite,
  type APIRole,
} from 'discord-api-types/v10';
import type { Api } from './api.ts';
import { PERMISSIONS } from './setup.ts';
import { snowflakeAt } from './snowflake.ts';

/** What the connector reads of a channel or a thread. */
export interface GuildChannel {
  id: string;
  type: ChannelType;
  name?: string | null;
  flags?: number;
  parent_id?: string | null;
  last_message_id?: string | null;
  permission_overwrites?: APIOverwrite[];
  thread_metadata?: { archive_timestamp: string };
}

export type Permission = keyof typeof PERMISSIONS;

export const THREADS = [ChannelType.PublicThread, ChannelType.PrivateThread, ChannelType.AnnouncementThread];
/** These hold threads, and no messages of their own. */
export const FORUMS = [ChannelType.GuildForum, ChannelType.GuildMedia];
export const WITH_THREADS = [ChannelType.GuildText, ChannelType.GuildAnnouncement, ...FORUMS];
const WITH_CHAT = [...WITH_THREADS, ChannelType.GuildVoice, ChannelType.GuildStageVoice];

/** One Discord server that the bot is a member of. */
export class Guild {
  name = '';
  ownerId = '';
  /** Who added the bot, if that is known. */
  addedBy: string | undefined;
  /** When the bot was added, as an id. */
  joined = '0';
  ownRoles: string[] = [];
  roles = new Map<string, APIRole>();
  channels = new Map<string, GuildChannel>();
  /** False during an outage of this guild alone. */
  isAvailable = true;

  constructor(
    private readonly api: Api,
    readonly id: string,
    private readonly me: string,
  ) {}

  /** Reads it anew. Resolves to its active threads, or to undefined if the bot is no longer a member. */
  async load(): Promise<GuildChannel[] | undefined> {
    const { api, id } = this;
    const [guild, member, channels, active] = await Promise.all([
      api.find<APIGuild>(Routes.guild(id)),
      api.find<APIGuildMember>(Routes.guildMember(id, this.me)),
      api.find<GuildChannel[]>(Routes.guildChannels(id)),
      api.find<{ threads: GuildChannel[] }>(Routes.guildActiveThreads(id)),
    ]);
    if (!guild || !member || !channels) return undefined;
    this.name = guild.name;
    this.ownerId = guild.owner_id;
    this.roles = new Map(guild.roles.map((role) => [role.id, role]));
    this.ownRoles = member.roles;
    this.joined = snowflakeAt(Date.parse(member.joined_at ?? '') || 0);
    this.channels = new Map(channels.map((channel) => [channel.id, channel]));
    return active?.threads ?? [];
  }

  /** The audit log keeps that for 45 days. */
  async findWhoAdded(): Promise<void> {
    const query = { action_type: AuditLogEvent.BotAdd, limit: 100 };
    const log = await this.api.find<APIAuditLog>(Routes.guildAuditLog(this.id), query);
    this.addedBy = log?.audit_log_entries.find(({ target_id }) => target_id === this.me)?.user_id ?? this.addedBy;
  }

  /** The channels in which the bot can see people talk. */
  get visible(): GuildChannel[] {
    return [...this.channels.values()].filter(({ id }) => this.shows(id));
  }

  shows(channelId: string): boolean {
    const channel = this.channels.get(channelId);
    if (!channel || !WITH_CHAT.includes(channel.type)) return false;
    return !((channel.flags ?? 0) & ChannelFlags.ChannelObfuscated) && this.may('View Channels', channelId);
  }

  labelOf(channelId: string): string {
    return `#${this.channels.get(channelId)?.name ?? channelId} (${this.name})`;
  }

  /** Roles add up. Then a channel's overwrites apply: those for everyone, for the bot's roles, and for the bot. */
  may(permission: Permission, channelId: string): boolean {
    const has = (bits: string | undefined, bit = PERMISSIONS[permission]) => (BigInt(bits ?? 0) & bit) !== 0n;
    const granted = [this.id, ...this.ownRoles].map((id) => this.roles.get(id)?.permissions);
    if (this.ownerId === this.me || granted.some((bits) => has(bits, PermissionFlagsBits.Administrator))) return true;
    const overwrites = this.channels.get(channelId)?.permission_overwrites ?? [];
    let may = granted.some((bits) => has(bits));
    for (const ids of [[this.id], this.ownRoles.filter((id) => id !== this.id), [this.me]]) {
      const level = overwrites.filter(({ id }) => ids.includes(id));
      may = level.some(({ allow }) => has(allow)) || (may && !level.some(({ deny }) => has(deny)));
    }
    return may;
  }
}
