/** A Discord on loopback, with one bot. Its methods are what people do there. */
import { EventEmitter, once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { ChannelType, MessageType, PermissionFlagsBits as Bits } from 'discord-api-types/v10';
import { WebSocketServer } from 'ws';
import { FakeGateway } from './fake-gateway.ts';
import { ApiError, routes } from './fake-rest.ts';

/** What a bot has that was added by the link which `check` gives. */
export const INVITED =
  Bits.ViewChannel |
  Bits.SendMessages |
  Bits.SendMessagesInThreads |
  Bits.ReadMessageHistory |
  Bits.AttachFiles |
  Bits.AddReactions |
  Bits.ViewAuditLog;

export const POST = /^POST \/channels\/\d+\/messages$/;

/** It answers in place of Discord. `act` does what the request asks for. */
type Fault = (response: ServerResponse, act: () => void) => void;

export class FakeDiscord {
  token = 'made-up.bot.token';
  hasContentIntent = true;
  loginsLeft = 1000;
  isReachable = true;
  /** Moves Discord's date. */
  aheadMs = 0;
  url = '';
  #lastId = 0n;
  readonly users = new Map();
  readonly bot = this.user('Ada', true);
  guilds = [];
  readonly addedBy = new Map<string, string>();
  readonly channels = new Map();
  messages = [];
  readonly interactions = new Map();
  readonly requests: { line: string; headers: IncomingMessage['headers'] }[] = [];
  readonly gateway = new FakeGateway(this);
  readonly #files = new Map<string, Buffer>();
  readonly #faults: [RegExp, Fault][] = [];
  readonly #routes = routes(this);
  readonly #changes = new EventEmitter();
  readonly #server = createServer((request, response) => void this.#answer(request, response));

  async listen() {
    const sockets = new WebSocketServer({ server: this.#server, verifyClient: () => this.isReachable });
    sockets.on('connection', (socket) => this.gateway.accept(socket));
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}/api`;
    return this;
  }

  async close() {
    this.gateway.drop();
    this.#server.closeAllConnections();
    await new Promise((closed) => this.#server.close(closed));
  }

  get gatewayUrl() {
    return this.url.replace('http', 'ws').replace('/api', '/gateway');
  }

  get posts() {
    return this.messages.filter(({ author }) => author === this.bot);
  }

  changed() {
    this.#changes.emit('change');
  }

  async until(condition: () => unknown) {
    while (!condition()) await once(this.#changes, 'change');
  }

  asked(pattern: RegExp) {
    return this.requests.filter(({ line }) => pattern.test(line));
  }

  /** Resolves once the next such request has met the fault. */
  breakNext(pattern: RegExp, fault: Fault) {
    return new Promise<void>((met) => this.#faults.push([pattern, (...call) => met(fault(...call))]));
  }

  limitNext(pattern: RegExp, ms: number) {
    return this.breakNext(pattern, (response) => {
      response.setHeader('retry-after', Math.ceil(ms / 1000)).setHeader('x-ratelimit-scope', 'shared');
      this.#json(response, 429, { message: 'You are being rate limited.', retry_after: ms / 1000, global: false });
    });
  }

  newId() {
    const now = BigInt(Date.now() + this.aheadMs - 1_420_070_400_000) << 22n;
    return String((this.#lastId = now > this.#lastId ? now : this.#lastId + 1n));
  }

  user(name: string, bot?: true) {
    const user = { id: this.newId(), username: bot ? name : name.toLowerCase(), global_name: bot ? null : name, bot };
    this.users.set(user.id, user);
    return user;
  }

  /** Adds the bot to a new guild that has one channel, and returns that channel. */
  join(name: string, owner, { addedBy = owner, permissions = INVITED, channel = 'general' } = {}) {
    const [id, role] = [this.newId(), this.newId()];
    const roles = [
      { id, name: '@everyone', permissions: '0' },
      { id: role, name: 'Ada', permissions: String(permissions), tags: { bot_id: this.bot.id } },
    ];
    const members = [{ user: this.bot, roles: [role], joined_at: new Date(Date.now() + this.aheadMs).toJSON() }];
    const first = { id: this.newId(), guild_id: id, type: ChannelType.GuildText, name: channel };
    this.channels.set(first.id, first);
    this.guilds.push({ id, name, owner_id: owner.id, roles, members });
    this.addedBy.set(id, addedBy.id);
    this.gateway.dispatch('GUILD_CREATE', this.guilds.at(-1));
    return first;
  }

  kick(id: string) {
    this.guilds = this.guilds.filter((guild) => guild.id !== id);
    this.gateway.dispatch('GUILD_DELETE', { id });
  }

  channel({ guild_id }, name: string, type = ChannelType.GuildText) {
    return this.#add('CHANNEL_CREATE', { guild_id, type, name });
  }

  thread({ id, guild_id }, type = ChannelType.PublicThread) {
    const thread_metadata = { archived: false, archive_timestamp: new Date().toJSON() };
    return this.#add('THREAD_CREATE', { guild_id, type, name: 'a thread', parent_id: id, thread_metadata });
  }

  dm(user) {
    const channel = { id: this.newId(), type: ChannelType.DM, recipients: [user] };
    this.channels.set(channel.id, channel);
    return channel;
  }

  remove(channel) {
    this.channels.delete(channel.id);
    this.messages = this.messages.filter(({ channel_id }) => channel_id !== channel.id);
    this.gateway.dispatch(channel.thread_metadata ? 'THREAD_DELETE' : 'CHANNEL_DELETE', channel);
  }

  /** Takes permissions from the bot in one channel. */
  deny(channel, bits: bigint) {
    channel.permission_overwrites = [{ id: this.bot.id, type: 1, allow: '0', deny: String(bits) }];
    this.gateway.dispatch('CHANNEL_UPDATE', channel);
  }

  may(channel, bit: bigint) {
    if (!channel.guild_id) return true;
    const { permission_overwrites: [own] = [] } = this.channels.get(channel.parent_id) ?? channel;
    const granted = this.guilds.find(({ id }) => id === channel.guild_id)?.roles[1].permissions ?? 0;
    return (BigInt(granted) & ~BigInt(own?.deny ?? 0) & bit) !== 0n;
  }

  say(author, channel, content: string, more = {}) {
    const message = {
      id: this.newId(),
      channel_id: channel.id,
      type: MessageType.Default,
      author,
      edited_timestamp: null,
      attachments: [],
      embeds: [],
      ...this.#written(content),
      ...more,
    };
    this.messages.push(message);
    channel.last_message_id = message.id;
    if (channel.thread_metadata) channel.thread_metadata.archived = false;
    this.#tell('MESSAGE_CREATE', message, message);
    return message;
  }

  replyTo(message) {
    return { type: MessageType.Reply, message_reference: { message_id: message.id }, referenced_message: message };
  }

  file(filename: string, content_type: string, bytes: Buffer) {
    const path = `/attachments/${this.newId()}/${filename}`;
    this.#files.set(path, bytes);
    return { filename, content_type, size: bytes.length, url: new URL(path, this.url).href };
  }

  update(message, changes) {
    this.#tell('MESSAGE_UPDATE', message, Object.assign(message, changes));
  }

  edit(message, content: string) {
    this.update(message, { ...this.#written(content), edited_timestamp: new Date().toJSON() });
  }

  delete(message) {
    this.messages = this.messages.filter((other) => other !== message);
    this.#tell('MESSAGE_DELETE', message, { id: message.id });
  }

  react(user, message, name: string, how: 'ADD' | 'REMOVE' = 'ADD') {
    const added = how === 'ADD' && { member: { user }, message_author_id: message.author.id };
    const data = { user_id: user.id, message_id: message.id, emoji: { id: null, name }, ...added };
    this.#tell(`MESSAGE_REACTION_${how}`, message, data);
  }

  /** Returns the interaction, which gets a `response` once the bot has answered it. */
  press(user, message, label: string) {
    const { custom_id } = message.components.flatMap((row) => row.components).find((each) => each.label === label);
    const channel = this.channels.get(message.channel_id);
    const { guild_id } = channel;
    const from = guild_id ? { guild_id, member: { user } } : { user };
    const data = { component_type: 2, custom_id };
    const interaction = { id: this.newId(), token: 'made-up', type: 3, channel, message, data, ...from };
    this.interactions.set(interaction.id, interaction);
    this.gateway.dispatch('INTERACTION_CREATE', interaction);
    return this.interactions.get(interaction.id);
  }

  /** Without the intent, a bot reads only its own messages, DMs and mentions. */
  shown(message, hasIntent = this.hasContentIntent) {
    const isOwnBusiness = [message.author, ...(message.mentions ?? [])].includes(this.bot);
    const isShown = hasIntent || isOwnBusiness || !this.channels.get(message.channel_id).guild_id;
    return isShown ? message : { ...message, content: '', attachments: [], embeds: [] };
  }

  #written(content: string) {
    const ids = (pattern: RegExp) => content.match(pattern) ?? [];
    const mentions = ids(/(?<=<@)\d+(?=>)/g).flatMap((id) => this.users.get(id) ?? []);
    return { content, mentions, mention_roles: ids(/(?<=<@&)\d+(?=>)/g) };
  }

  #add(event: string, fields) {
    const channel = { id: this.newId(), ...fields };
    this.channels.set(channel.id, channel);
    this.gateway.dispatch(event, channel);
    return channel;
  }

  #tell(event: string, { channel_id }, data) {
    const channel = this.channels.get(channel_id);
    if (this.may(channel, Bits.ViewChannel))
      this.gateway.dispatch(event, { ...data, channel_id, guild_id: channel.guild_id });
  }

  async #answer(request: IncomingMessage, response: ServerResponse) {
    const { method, headers } = request;
    const { pathname, searchParams: query } = new URL(request.url!, this.url);
    const line = `${method} ${pathname.replace(/^\/api\/v10/, '')}`;
    const bytes = await buffer(request).catch(() => Buffer.alloc(0));
    const type = headers['content-type'] ?? '';
    const form =
      type.startsWith('multipart/') && (await new Response(bytes, { headers: { 'content-type': type } }).formData());
    const body = JSON.parse(form ? (form.get('payload_json') as string) : String(bytes) || '{}');
    const files = form ? [...form].filter(([name]) => /^files\[\d+]$/.test(name)).map(([, file]) => file as File) : [];
    const act = (): [number, unknown] => {
      const route = this.#routes[line.replace(/(?<=reactions\/)[^/]+/, ':emoji').replace(/\d{17,}/g, ':id')];
      try {
        if (!route) throw new ApiError(404, 0, '404: Not Found');
        if (headers.authorization !== `Bot ${this.token}` && !line.includes('/interactions/'))
          throw new ApiError(401, 0, '401: Unauthorized');
        const answer = route({ ids: line.match(/\d{17,}/g) ?? [], query, body, files });
        return [answer === undefined ? 204 : 200, answer];
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        return [error.status, { code: error.code, message: error.message }];
      }
    };
    this.requests.push({ line, headers });
    const fault = this.#faults.findIndex(([pattern]) => pattern.test(line));
    if (fault >= 0) this.#faults.splice(fault, 1)[0]![1](response, act);
    else if (this.#files.has(pathname)) response.end(this.#files.get(pathname));
    else this.#json(response, ...act());
    this.changed();
  }

  #json(response: ServerResponse, status: number, body: unknown) {
    const date = new Date(Date.now() + this.aheadMs).toUTCString();
    response.writeHead(status, { 'content-type': 'application/json', date }).end(JSON.stringify(body));
  }
}
