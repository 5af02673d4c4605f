/** Discord's gateway, as its documentation describes it. */
import { randomUUID } from 'node:crypto';
import { GatewayCloseCodes, GatewayIntentBits, GatewayOpcodes as Op } from 'discord-api-types/v10';
import type { WebSocket } from 'ws';
import type { FakeDiscord } from './fake-discord.ts';

interface Session {
  intents: number;
  events: string[];
  socket?: WebSocket;
}

function intentFor(type: string, inGuild: boolean): number {
  if (!type.startsWith('MESSAGE_')) return GatewayIntentBits.Guilds;
  const kind = type.startsWith('MESSAGE_REACTION') ? 'MessageReactions' : 'Messages';
  return GatewayIntentBits[`${inGuild ? 'Guild' : 'Direct'}${kind}`];
}

export class FakeGateway {
  identified = 0;
  resumed = 0;
  /** Whether a new socket is greeted. */
  greets = true;
  answersResumes = true;
  readonly sockets = new Set<WebSocket>();
  readonly #sessions = new Map<string, Session>();

  constructor(private readonly discord: FakeDiscord) {}

  accept(socket: WebSocket) {
    this.sockets.add(socket);
    socket.on('error', () => {});
    socket.on('close', (code) => {
      this.sockets.delete(socket);
      for (const [id, session] of this.#sessions)
        if (session.socket === socket && [1000, 1001].includes(code)) this.#sessions.delete(id);
      this.discord.changed();
    });
    socket.on('message', (frame) => {
      const { op, d } = JSON.parse(String(frame));
      if (op === Op.Heartbeat) socket.send(JSON.stringify({ op: Op.HeartbeatAck }));
      else if (d.token !== this.discord.token) socket.close(GatewayCloseCodes.AuthenticationFailed);
      else if (op === Op.Identify) this.#identify(socket, d.intents);
      else if (op === Op.Resume && this.answersResumes) this.#resume(socket, d);
      this.discord.changed();
    });
    if (this.greets) socket.send(JSON.stringify({ op: Op.Hello, d: { heartbeat_interval: 41_250 } }));
    this.discord.changed();
  }

  dispatch(type: string, data) {
    for (const session of this.#sessions.values()) {
      if (!(session.intents & intentFor(type, data.guild_id !== undefined))) continue;
      // A session keeps the intents that it began with.
      const readsContent = (session.intents & GatewayIntentBits.MessageContent) !== 0;
      this.#send(session, type, /^MESSAGE_(CREATE|UPDATE)$/.test(type) ? this.discord.shown(data, readsContent) : data);
    }
  }

  /** Ends each connection. Its session can be resumed, unless `expire` follows. */
  drop(code?: number) {
    for (const socket of this.sockets)
      if (code) socket.close(code);
      else socket.terminate();
  }

  expire() {
    this.#sessions.clear();
  }

  #send(session: Session, t: string, d) {
    const frame = JSON.stringify({ op: Op.Dispatch, t, s: session.events.length + 1, d });
    session.events.push(frame);
    session.socket?.send(frame);
  }

  #identify(socket: WebSocket, intents: number) {
    const { discord } = this;
    if (intents & GatewayIntentBits.MessageContent && !discord.hasContentIntent)
      return socket.close(GatewayCloseCodes.DisallowedIntents);
    const [session_id, session] = [randomUUID(), { intents, events: [], socket }];
    this.#sessions.set(session_id, session);
    const guilds = discord.guilds.map(({ id }) => ({ id, unavailable: true }));
    this.#send(session, 'READY', { session_id, resume_gateway_url: discord.gatewayUrl, user: discord.bot, guilds });
    for (const guild of discord.guilds) this.#send(session, 'GUILD_CREATE', guild);
    this.identified++;
  }

  #resume(socket: WebSocket, { session_id, seq }) {
    const session = this.#sessions.get(session_id);
    if (!session) return socket.send(JSON.stringify({ op: Op.InvalidSession, d: false }));
    if (seq > session.events.length) return socket.close(GatewayCloseCodes.InvalidSeq);
    session.socket = socket;
    for (const frame of session.events.slice(seq)) socket.send(frame);
    this.#send(session, 'RESUMED', {});
    this.resumed++;
  }
}
