import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { FakeRoom, MatrixError, newId, positionOf, tokenAt } from './fake-room.ts';

const CLIENT = '/_matrix/client/v3';
const ROOM = `${CLIENT}/rooms/:room`;

const forbidden = (message) => new MatrixError(403, 'M_FORBIDDEN', message);
const notFound = (message) => new MatrixError(404, 'M_NOT_FOUND', message);
const optional = (value, read) => (value === undefined ? undefined : read(value));

function parse(text) {
  try {
    return JSON.parse(text);
  } catch {
    throw new MatrixError(400, 'M_NOT_JSON', 'Content not JSON.');
  }
}

/** The part of the Matrix client-server API that the connector and the tests' people use, on loopback. */
export class FakeHomeserver {
  #http = createServer((request, response) => void this.#serve(request, response));
  #news = new EventEmitter().setMaxListeners(0);
  #position = 0;
  #users = new Map();
  #rooms = new Map();
  #transactions = new Map();
  #media = new Map();

  #routes = Object.entries({
    'GET /_matrix/client/versions': () => ({ versions: ['v1.11'] }),
    [`POST ${CLIENT}/register`]: ({ json }) => this.#register(json().username),
    [`GET ${CLIENT}/account/whoami`]: ({ user }) => ({ user_id: user(), device_id: 'DEVICE', is_guest: false }),
    [`GET ${CLIENT}/sync`]: ({ user, query, gone }) => this.#sync(user(), query, gone),
    [`POST ${CLIENT}/createRoom`]: ({ user, json }) => this.#createRoom(user(), json()),
    [`GET ${CLIENT}/joined_rooms`]: ({ user }) => ({
      joined_rooms: [...this.#rooms.values()].filter((room) => room.membership(user()) === 'join').map(({ id }) => id),
    }),
    [`POST ${ROOM}/join`]: ({ user, path }) => this.#join(user(), this.#rooms.get(path.room)),
    [`POST ${ROOM}/invite`]: ({ user, room, json }) => this.#setMember(room(), user(), json().user_id, 'invite'),
    [`POST ${ROOM}/kick`]: ({ user, room, json }) => this.#setMember(room(), user(), json().user_id, 'leave'),
    [`POST ${ROOM}/leave`]: ({ user, room }) => this.#setMember(room('invite'), user(), user(), 'leave'),
    [`PUT ${ROOM}/state/:type/:key`]: ({ user, room, path, json }) => ({
      event_id: room().add(user(), path.type, json(), { state_key: path.key }),
    }),
    [`GET ${ROOM}/state/:type/:key`]: ({ room, path }) => {
      const event = room()
        .stateAt()
        .find(({ type, state_key }) => type === path.type && state_key === path.key);
      if (!event) throw notFound('Event not found.');
      return event.content;
    },
    [`PUT ${ROOM}/send/:type/:txn`]: (call) =>
      this.#once(call, () => this.#send(call.room(), call.user(), call.path.type, call.json())),
    [`PUT ${ROOM}/redact/:event/:txn`]: (call) =>
      this.#once(call, () => call.room().redact(call.user(), call.path.event, call.json())),
    [`PUT ${ROOM}/typing/:user`]: ({ user, room, path }) => {
      if (path.user !== user()) throw forbidden("Cannot set another user's typing state");
      room();
      return {};
    },
    [`GET ${ROOM}/event/:event`]: ({ user, path }) => {
      const room = this.#rooms.get(path.room);
      const event = room?.membership(user()) === 'join' && room.find(path.event);
      if (!event) throw notFound('Event not found.');
      return room.shown(event);
    },
    [`GET ${ROOM}/messages`]: ({ user, room, query }) =>
      room('leave').messages(user(), {
        dir: query.dir,
        from: optional(query.from, positionOf),
        to: optional(query.to, positionOf),
        limit: Number(query.limit ?? 10),
        filter: parse(query.filter ?? '{}'),
      }),
    'POST /_matrix/media/v3/upload': ({ user, bytes, type }) => {
      user();
      const id = newId();
      this.#media.set(`localhost/${id}`, new Blob([bytes], { type }));
      return { content_uri: `mxc://localhost/${id}` };
    },
    'GET /_matrix/client/v1/media/download/:server/:id': (call) => this.#download(call),
    'GET /_matrix/client/v1/media/thumbnail/:server/:id': (call) => this.#download(call),
  }).map(([route, handle]) => ({ pattern: new RegExp(`^${route.replace(/:(\w+)/g, '(?<$1>[^/]*)')}$`), handle }));

  /** Resolves to its URL. */
  async listen() {
    await once(this.#http.listen(0, '127.0.0.1'), 'listening');
    return `http://127.0.0.1:${this.#http.address().port}`;
  }

  async close() {
    const closed = once(this.#http.close(), 'close');
    this.#http.closeAllConnections();
    await closed;
  }

  async #serve(request, response) {
    const send = (status, type, body) => response.writeHead(status, { 'content-type': type }).end(body);
    try {
      const answer = await this.#route(request, response);
      if (answer instanceof Blob) send(200, answer.type, Buffer.from(await answer.arrayBuffer()));
      else send(200, 'application/json', JSON.stringify(answer));
    } catch (error) {
      const { status = 500, errcode = 'M_UNKNOWN', message } = error;
      send(status, 'application/json', JSON.stringify({ errcode, error: message }));
    }
  }

  async #route(request, response) {
    const { pathname, searchParams } = new URL(request.url, 'http://localhost');
    const line = `${request.method} ${pathname}`;
    const route = this.#routes.find(({ pattern }) => pattern.test(line));
    if (!route) throw new MatrixError(404, 'M_UNRECOGNIZED', 'Unrecognized request');
    const parts = Object.entries(route.pattern.exec(line).groups ?? {});
    const path = Object.fromEntries(parts.map(([name, value]) => [name, decodeURIComponent(value)]));
    const gone = new AbortController();
    response.on('close', () => gone.abort());
    const bytes = await buffer(request);
    const user = () => this.#authenticate(request.headers.authorization);
    /** The room in the path, if the user has joined it or has the membership `also`. */
    const room = (also = 'join') => {
      const found = this.#rooms.get(path.room);
      if (['join', also].includes(found?.membership(user()))) return found;
      throw forbidden(`User ${user()} not in room ${path.room}`);
    };
    const query = Object.fromEntries(searchParams);
    const type = request.headers['content-type'];
    return route.handle({ line, path, query, bytes, type, user, room, json: () => parse(bytes), gone: gone.signal });
  }

  #authenticate(header) {
    if (!header) throw new MatrixError(401, 'M_MISSING_TOKEN', 'Missing access token.');
    const user = this.#users.get(header.replace(/^Bearer /, ''));
    if (!user) throw new MatrixError(401, 'M_UNKNOWN_TOKEN', 'Invalid access token passed.');
    return user;
  }

  #register(name) {
    const account = { user_id: `@${name}:localhost`, access_token: newId('syt_') };
    this.#users.set(account.access_token, account.user_id);
    return account;
  }

  #createRoom(user, { name, invite = [], is_direct, initial_state = [], preset }) {
    const room = new FakeRoom(() => {
      // Waiting syncs look once the request that adds this event has added all of its events.
      queueMicrotask(() => this.#news.emit('event'));
      return ++this.#position;
    });
    this.#rooms.set(room.id, room);
    const set = (type, content, state_key = '') => room.add(user, type, content, { state_key });
    set('m.room.create', { room_version: '10', creator: user });
    this.#setMember(room, user, user, 'join');
    set('m.room.join_rules', { join_rule: preset === 'public_chat' ? 'public' : 'invite' });
    for (const { type, content, state_key } of initial_state) set(type, content, state_key);
    if (name) set('m.room.name', { name });
    for (const guest of invite) this.#setMember(room, user, guest, 'invite', is_direct && { is_direct });
    return { room_id: room.id };
  }

  #setMember(room, sender, user, membership, more) {
    const profile = membership !== 'leave' && { displayname: user.slice(1, user.indexOf(':')) };
    room.add(sender, 'm.room.member', { membership, ...profile, ...more }, { state_key: user });
    return {};
  }

  #join(user, room) {
    if (!room) throw notFound('No known servers');
    const isPublic = room.stateAt().some(({ content }) => content.join_rule === 'public');
    const membership = room.membership(user);
    if (membership !== 'join') {
      if (membership !== 'invite' && !isPublic) throw forbidden('You are not invited to this room.');
      this.#setMember(room, user, user, 'join');
    }
    return { room_id: room.id };
  }

  #send(room, user, type, content) {
    const power = room.stateAt().find((event) => event.type === 'm.room.power_levels')?.content ?? {};
    if ((power.users?.[user] ?? 0) < (power.events_default ?? 0)) {
      throw forbidden("You don't have permission to post that to the room.");
    }
    return room.add(user, type, content);
  }

  /** A repeated transaction gets the first one's event, whatever it says now. */
  #once({ user, line }, add) {
    const key = `${user()} ${line}`;
    if (!this.#transactions.has(key)) this.#transactions.set(key, add());
    return { event_id: this.#transactions.get(key) };
  }

  #download({ user, path }) {
    user();
    const file = this.#media.get(`${path.server}/${path.id}`);
    if (!file) throw notFound('Not found');
    return file;
  }

  async #sync(user, query, gone) {
    const since = optional(query.since, positionOf);
    const filter = parse(query.filter ?? '{}').room ?? {};
    const deadline = Date.now() + Number(query.timeout ?? 0);
    for (;;) {
      const rooms = {};
      for (const room of this.#rooms.values()) {
        const [section, update] = room.sync(user, since, filter);
        if (section) (rooms[section] ??= {})[room.id] = update;
      }
      const next_batch = tokenAt(this.#position);
      if (Object.keys(rooms).length > 0) return { next_batch, rooms };
      if (since === undefined || gone.aborted || Date.now() >= deadline) return { next_batch };
      await this.#nextEvent(deadline - Date.now(), gone);
    }
  }

  #nextEvent(ms, gone) {
    return new Promise((resolve) => {
      const done = () => {
        clearTimeout(timer);
        this.#news.off('event', done);
        gone.removeEventListener('abort', done);
        resolve();
      };
      const timer = setTimeout(done, ms);
      this.#news.on('event', done);
      gone.addEventListener('abort', done);
    });
  }
}
