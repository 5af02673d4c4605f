import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';

const part = encodeURIComponent;

export const mention = (...people) => ({ 'm.mentions': { user_ids: people.map(({ id }) => id) } });
export const replyTo = (event_id) => ({ 'm.relates_to': { 'm.in_reply_to': { event_id } } });

/** As clients write it: a reply to the thread's `latest` message stands in for clients that have no threads. */
export const inThread = (root, latest = root) => ({
  'm.relates_to': {
    rel_type: 'm.thread',
    event_id: root,
    is_falling_back: true,
    'm.in_reply_to': { event_id: latest },
  },
});

/** An account on a homeserver, used as a chat client would use it. */
export class Person {
  static async register(url, name) {
    const person = Object.assign(new Person(), { url, name: name + randomUUID().slice(0, 8) });
    const auth = { type: 'm.login.dummy' };
    const account = await person.api('POST', '/register', { username: person.name, password: randomUUID(), auth });
    return Object.assign(person, { id: account.user_id, token: account.access_token });
  }

  /** Waits out a real server's rate limit. */
  async fetch(path, { headers, ...init } = {}) {
    const authorization = this.token && { authorization: `Bearer ${this.token}` };
    for (;;) {
      const response = await fetch(this.url + path, { ...init, headers: { ...authorization, ...headers } });
      if (response.status !== 429) return response;
      await sleep((await response.json()).retry_after_ms);
    }
  }

  /** Rejects with the `status` and `errcode` of a refusal. */
  async api(method, path, body) {
    const response = await this.fetch(`/_matrix/client/v3${path}`, { method, body: body && JSON.stringify(body) });
    const answer = await response.json();
    if (response.ok) return answer;
    throw Object.assign(new Error(`${method} ${path}: ${answer.error}`), { status: response.status, ...answer });
  }

  in(room, method, path, body) {
    return this.api(method, `/rooms/${part(room)}${path}`, body);
  }

  async createRoom(guests, options) {
    return (await this.api('POST', '/createRoom', { invite: guests.map(({ id }) => id), ...options })).room_id;
  }

  join(room) {
    return this.in(room, 'POST', '/join', {});
  }

  leave(room) {
    return this.in(room, 'POST', '/leave', {});
  }

  invite(room, { id }) {
    return this.in(room, 'POST', '/invite', { user_id: id });
  }

  kick(room, { id }) {
    return this.in(room, 'POST', '/kick', { user_id: id });
  }

  setState(room, type, content, key = '') {
    return this.in(room, 'PUT', `/state/${type}/${part(key)}`, content);
  }

  async rooms() {
    return (await this.api('GET', '/joined_rooms')).joined_rooms;
  }

  async send(room, type, content, txn = randomUUID()) {
    return (await this.in(room, 'PUT', `/send/${type}/${txn}`, content)).event_id;
  }

  say(room, body, ...more) {
    return this.send(room, 'm.room.message', Object.assign({ msgtype: 'm.text', body, 'm.mentions': {} }, ...more));
  }

  edit(room, event_id, body, more) {
    return this.say(room, `* ${body}`, more, {
      'm.new_content': { msgtype: 'm.text', body, 'm.mentions': {}, ...more },
      'm.relates_to': { rel_type: 'm.replace', event_id },
    });
  }

  react(room, event_id, key) {
    return this.send(room, 'm.reaction', { 'm.relates_to': { rel_type: 'm.annotation', event_id, key } });
  }

  redact(room, event) {
    return this.in(room, 'PUT', `/redact/${part(event)}/${randomUUID()}`, {});
  }

  async upload(body, type) {
    const response = await this.fetch('/_matrix/media/v3/upload', {
      method: 'POST',
      body,
      headers: { 'content-type': type },
    });
    return (await response.json()).content_uri;
  }

  sync({ filter = {}, ...query } = {}) {
    return this.api('GET', `/sync?${new URLSearchParams({ ...query, filter: JSON.stringify(filter) })}`);
  }

  messages(room, query) {
    return this.in(room, 'GET', `/messages?${new URLSearchParams(query)}`);
  }

  /** The messages that `author` has posted there, oldest first: each one's content, `id` and `thread`. */
  async postsOf(author, room) {
    const { chunk } = await this.messages(room, { dir: 'b', limit: 500 });
    return chunk
      .filter(({ type, sender }) => type === 'm.room.message' && sender === author.id)
      .map(({ content, event_id }) => {
        const relation = content['m.relates_to'];
        return { ...content, id: event_id, thread: relation?.rel_type === 'm.thread' ? relation.event_id : null };
      })
      .reverse();
  }
}
