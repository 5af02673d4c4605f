/** Discord's HTTP API, as its documentation describes it. Each route gives an answer, or throws an `ApiError`. */
import { ChannelType, PermissionFlagsBits as Bits } from 'discord-api-types/v10';
import type { FakeDiscord } from './fake-discord.ts';

export class ApiError extends Error {
  constructor(
    readonly status: number,
    readonly code: number,
    message: string,
  ) {
    super(message);
  }
}

const fail = (status: number, code: number, message: string): never => {
  throw new ApiError(status, code, message);
};
const invalid = () => fail(400, 50035, 'Invalid Form Body');

type Call = { ids: string[]; query: URLSearchParams; body; files: File[] };

export function routes(discord: FakeDiscord): Record<string, (call: Call) => unknown> {
  const guild = (id) => discord.guilds.find((each) => each.id === id) ?? fail(404, 10004, 'Unknown Guild');
  const channel = (id, ...needed: bigint[]) => {
    const found = discord.channels.get(id) ?? fail(404, 10003, 'Unknown Channel');
    if (!discord.may(found, Bits.ViewChannel)) fail(403, 50001, 'Missing Access');
    if (!needed.every((bit) => discord.may(found, bit))) fail(403, 50013, 'Missing Permissions');
    return found;
  };
  const all = () => [...discord.channels.values()];
  const archived = (parent: string, type: ChannelType) =>
    all().filter((each) => each.parent_id === parent && each.type === type && each.thread_metadata.archived);

  return {
    'GET /users/@me': () => discord.bot,
    'GET /users/@me/guilds': () => discord.guilds.map(({ id, name }) => ({ id, name })),
    'GET /applications/@me': () => ({
      id: discord.bot.id,
      name: 'Ada',
      bot: discord.bot,
      flags: discord.hasContentIntent ? 1 << 19 : 0,
    }),
    'GET /gateway/bot': () => ({
      url: discord.gatewayUrl,
      shards: 1,
      session_start_limit: { total: 1000, remaining: discord.loginsLeft, reset_after: 3_600_000, max_concurrency: 1 },
    }),
    'GET /guilds/:id': ({ ids }) => guild(ids[0]),
    'GET /guilds/:id/members/:id': ({ ids }) => guild(ids[0]).members[0],
    'GET /guilds/:id/channels': ({ ids }) =>
      all().filter((each) => each.guild_id === guild(ids[0]).id && !each.thread_metadata),
    'GET /guilds/:id/threads/active': ({ ids }) => ({
      threads: all().filter((each) => each.guild_id === ids[0] && each.thread_metadata?.archived === false),
    }),
    'GET /guilds/:id/audit-logs': ({ ids }) => {
      if (!discord.may({ guild_id: ids[0] }, Bits.ViewAuditLog)) fail(403, 50013, 'Missing Permissions');
      const user_id = discord.addedBy.get(ids[0]);
      return { audit_log_entries: user_id ? [{ action_type: 28, target_id: discord.bot.id, user_id }] : [] };
    },
    'GET /channels/:id': ({ ids }) => channel(ids[0]),
    'GET /channels/:id/threads/archived/public': ({ ids }) => ({
      threads: archived(channel(ids[0], Bits.ReadMessageHistory).id, ChannelType.PublicThread),
      has_more: false,
    }),
    'GET /channels/:id/users/@me/threads/archived/private': ({ ids }) => ({
      threads: archived(channel(ids[0], Bits.ReadMessageHistory).id, ChannelType.PrivateThread),
      has_more: false,
    }),
    'GET /channels/:id/messages': ({ ids, query }) => {
      const [limit, after, before] = [Number(query.get('limit') ?? 50), query.get('after'), query.get('before')];
      if (limit < 1 || limit > 100 || (after && before)) invalid();
      if (!discord.may(channel(ids[0]), Bits.ReadMessageHistory)) return [];
      const found = discord.messages.filter(
        ({ id, channel_id }) =>
          channel_id === ids[0] && BigInt(id) > BigInt(after ?? 0) && (!before || BigInt(id) < BigInt(before)),
      );
      return (after ? found.slice(0, limit) : found.slice(-limit)).reverse().map((each) => discord.shown(each));
    },
    'POST /interactions/:id/made-up/callback': ({ ids, body }) => {
      const interaction = discord.interactions.get(ids[0]) ?? fail(404, 10062, 'Unknown interaction');
      interaction.response = body;
    },
    'POST /channels/:id/typing': ({ ids }) => void channel(ids[0]),
    'PUT /channels/:id/messages/:id/reactions/:emoji/@me': ({ ids }) => {
      channel(ids[0], Bits.AddReactions, Bits.ReadMessageHistory);
      if (!discord.messages.some(({ id, channel_id }) => id === ids[1] && channel_id === ids[0]))
        fail(404, 10008, 'Unknown Message');
    },
    'POST /channels/:id/messages': ({ ids, body, files }) => {
      const { content = '', nonce, enforce_nonce, message_reference: reference, allowed_mentions, flags } = body;
      const target = channel(
        ids[0],
        channel(ids[0]).thread_metadata ? Bits.SendMessagesInThreads : Bits.SendMessages,
        ...(reference ? [Bits.ReadMessageHistory] : []),
        ...files.map(() => Bits.AttachFiles),
      );
      if (target.type === ChannelType.GuildForum) fail(400, 50008, 'Cannot send messages in a non-text channel');
      if (content.length > 2000 || String(nonce ?? '').length > 25) invalid();
      const isButton = ({ type, style, label, custom_id }) =>
        type === 2 && style >= 1 && style <= 4 && label.length <= 80 && custom_id.length <= 100;
      const isRow = ({ type, components }) => type === 1 && components.length <= 5 && components.every(isButton);
      if (body.components && !body.components.every(isRow)) invalid();
      if (!content.trim() && files.length === 0) fail(400, 50006, 'Cannot send an empty message');
      if (files.some(({ size }) => size > 10 * 2 ** 20)) fail(413, 40005, 'Request entity too large');
      const earlier = enforce_nonce && nonce && discord.messages.find((each) => each.nonce === nonce);
      if (earlier) return earlier;
      const answered = discord.messages.find(
        ({ id, channel_id }) => id === reference?.message_id && channel_id === ids[0],
      );
      if (reference && !answered && reference.fail_if_not_exists !== false) invalid();
      const parses = (kind: string) => !allowed_mentions || allowed_mentions.parse?.includes(kind) === true;
      return discord.say(discord.bot, target, content, {
        ...(answered && discord.replyTo(answered)),
        nonce,
        flags,
        components: body.components,
        mention_everyone: parses('everyone') && /@(everyone|here)/.test(content),
        ...(!parses('users') && { mentions: [] }),
        ...(!parses('roles') && { mention_roles: [] }),
        attachments: files.map(({ name, size, type }) => ({ filename: name, size, content_type: type })),
      });
    },
  };
}
