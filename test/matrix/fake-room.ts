import { randomBytes } from 'node:crypto';

const MAX_EVENT_BYTES = 65_536;
/** What hashes, signatures and the room's graph add to an event, roughly. The limit counts them. */
const FEDERATION_BYTES = 600;
const INVITE_STATE = ['create', 'join_rules', 'name', 'canonical_alias', 'encryption'].map((type) => `m.room.${type}`);

export const newId = (sigil = '') => sigil + randomBytes(18).toString('base64url');

export class MatrixError extends Error {
  constructor(status, errcode, message) {
    super(message);
    Object.assign(this, { status, errcode });
  }
}

const isState = (event) => event.state_key !== undefined;
const isMember = (event) => event.type === 'm.room.member';
const keyOf = (event) => `${event.type} ${event.state_key}`;
const matches = (type) => (pattern) =>
  pattern.endsWith('*') ? type.startsWith(pattern.slice(0, -1)) : type === pattern;
const passes = (filter) => (event) =>
  (filter.types?.some(matches(event.type)) ?? true) && !filter.not_types?.some(matches(event.type));

/** A token names the point just after the event at that position. */
export const tokenAt = (position) => `s${position}`;

export function positionOf(token) {
  if (!/^s\d+$/.test(token)) throw new MatrixError(400, 'M_UNKNOWN', 'Invalid stream token');
  return Number(token.slice(1));
}

/** One room's events, and the views of them that the API gives. Its history is `shared`, as by default. */
export class FakeRoom {
  id = `${newId('!')}:localhost`;
  events = [];

  /** `advance` takes the next position in the server's stream. */
  constructor(advance) {
    this.advance = advance;
  }

  find(id) {
    return this.events.find((event) => event.event_id === id);
  }

  stateAt(position = Infinity) {
    const events = this.events.filter((event) => isState(event) && event.position <= position);
    return [...new Map(events.map((event) => [keyOf(event), event])).values()];
  }

  member(user, position) {
    return this.stateAt(position).find((event) => isMember(event) && event.state_key === user);
  }

  membership(user, position) {
    return this.member(user, position)?.content.membership;
  }

  add(sender, type, content, more = {}) {
    const event = { type, sender, content, event_id: newId('$'), origin_server_ts: Date.now(), ...more };
    if (Buffer.byteLength(JSON.stringify(event)) + FEDERATION_BYTES > MAX_EVENT_BYTES) {
      throw new MatrixError(413, 'M_TOO_LARGE', 'event too large');
    }
    const relation = content['m.relates_to'];
    if (relation?.rel_type && typeof relation.event_id === 'string') {
      const target = this.find(relation.event_id);
      if (!target) throw new MatrixError(400, 'M_UNKNOWN', "Can't send relation to unknown event");
      if (relation.rel_type === 'm.thread' && target.content['m.relates_to']?.rel_type) {
        throw new MatrixError(400, 'M_UNKNOWN', 'Cannot start threads from an event with a relation');
      }
    }
    const before = isState(event) && this.stateAt().find((each) => keyOf(each) === keyOf(event));
    const unsigned = before ? { prev_content: before.content } : {};
    this.events.push({ ...event, unsigned, position: this.advance() });
    return event.event_id;
  }

  redact(sender, id, content) {
    const redaction = this.add(sender, 'm.room.redaction', { ...content, redacts: id }, { redacts: id });
    const target = this.find(id);
    if (target) {
      target.content = isMember(target) ? { membership: target.content.membership } : {};
      target.unsigned = { redacted_because: this.shown(this.find(redaction)) };
    }
    return redaction;
  }

  /** An event as a client gets it, with its sender's latest edit bundled. */
  shown({ position, ...event }) {
    const edit = this.events.findLast(({ sender, content: { 'm.relates_to': relation } }) => {
      return sender === event.sender && relation?.rel_type === 'm.replace' && relation.event_id === event.event_id;
    });
    const bundled = edit && !event.unsigned.redacted_because && { 'm.relations': { 'm.replace': this.shown(edit) } };
    return { ...event, room_id: this.id, unsigned: { ...event.unsigned, ...bundled } };
  }

  /** The section of a sync that this room belongs in, and what it holds there. Nothing, if there is no news. */
  sync(user, since, filter) {
    const own = this.member(user);
    if (!own) return [];
    const isNews = since === undefined || own.position > since;
    const { membership } = own.content;
    if (membership === 'invite') return isNews ? ['invite', { invite_state: { events: this.#stripped(own) } }] : [];
    if (membership !== 'join') {
      return isNews && since !== undefined ? ['leave', this.#update(user, since, own.position, filter)] : [];
    }
    // A room that was joined since the last sync comes as in a first sync, with what was said before the join.
    const from = since !== undefined && this.membership(user, since) === 'join' ? since : undefined;
    const update = this.#update(user, from, this.events.at(-1).position, filter);
    if (from === undefined && since !== undefined) update.timeline.limited = true;
    const events = [...update.timeline.events, ...update.state.events];
    if (from !== undefined && events.length === 0) return [];
    // The summary is left empty unless it may have changed.
    const changed =
      from === undefined || update.timeline.events.some(isState) || (update.timeline.limited && events.some(isMember));
    return ['join', { ...update, summary: changed && filter.state?.lazy_load_members ? this.#summary(user) : {} }];
  }

  messages(user, { dir, from, to, limit, filter }) {
    const last = this.membership(user) === 'join' ? this.events.at(-1).position : this.member(user).position;
    const start = from ?? (dir === 'f' ? 0 : last);
    const [after, upTo] = dir === 'f' ? [start, to ?? last] : [to ?? 0, start];
    const range = this.#between(after, Math.min(upTo, last)).filter(passes(filter));
    const chunk = (dir === 'f' ? range : range.reverse()).slice(0, limit);
    if (chunk.length === 0) return { chunk, start: tokenAt(start) };
    const senders = new Set(chunk.map(({ sender }) => sender));
    const members = this.stateAt(chunk[0].position).filter((event) => isMember(event) && senders.has(event.state_key));
    return {
      chunk: chunk.map((event) => this.shown(event)),
      start: tokenAt(start),
      end: tokenAt(chunk.at(-1).position - (dir === 'f' ? 0 : 1)),
      ...(filter.lazy_load_members && { state: members.map((event) => this.shown(event)) }),
    };
  }

  #between(after, upTo) {
    return this.events.filter(({ position }) => position > after && position <= upTo);
  }

  #update(user, since, upTo, { timeline: filter = {}, state: stateFilter = {} }) {
    const range = this.#between(since ?? 0, upTo).filter(passes(filter));
    const timeline = range.slice(Math.max(0, range.length - (filter.limit ?? 10)));
    const start = timeline.length > 0 ? timeline[0].position - 1 : upTo;
    const senders = new Set([...timeline.map(({ sender }) => sender), ...(since === undefined ? [user] : [])]);
    const state = this.stateAt(start).filter((event) => {
      const changed = event.position > (since ?? 0);
      if (!isMember(event) || !stateFilter.lazy_load_members) return changed;
      return senders.has(event.state_key) || (changed && since !== undefined);
    });
    const shown = (event) => ({ ...this.shown(event), room_id: undefined });
    return {
      state: { events: state.filter(passes(stateFilter)).map(shown) },
      timeline: { events: timeline.map(shown), limited: timeline.length < range.length, prev_batch: tokenAt(start) },
    };
  }

  #stripped(invitation) {
    return this.stateAt(invitation.position)
      .filter(
        (event) => INVITE_STATE.includes(event.type) || (isMember(event) && event.state_key === invitation.sender),
      )
      .concat(invitation)
      .map(({ type, state_key, sender, content }) => ({ type, state_key, sender, content }));
  }

  #summary(user) {
    const state = this.stateAt();
    const members = state.filter(isMember);
    const those = (membership) => members.filter(({ content }) => content.membership === membership);
    const present = [...those('join'), ...those('invite')];
    const others = (events) => events.map((event) => event.state_key).filter((id) => id !== user);
    const heroes = others(present).length > 0 ? others(present) : others(members);
    const named = state.some(({ type, content }) => type === 'm.room.name' && content.name);
    return {
      'm.joined_member_count': those('join').length,
      'm.invited_member_count': those('invite').length,
      ...(!named && { 'm.heroes': heroes.slice(0, 5) }),
    };
  }
}
