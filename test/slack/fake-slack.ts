/** A workspace as docs.slack.dev describes it, with the app that the manifest makes. */
import { MANIFEST } from '../../connectors/slack/manifest.ts';
import { FakeServer } from './fake-server.ts';

export const [BOT, NOOR, GUEST, OUTSIDER, ROBOT] = ['UADA', 'UNOOR', 'UGUEST', 'UOUTSIDER', 'UROBOT'];
export const GARDEN = 'CGARDEN';
export const TOKENS = { token: 'xoxb-made-up', appToken: 'xapp-made-up' };

const KINDS = { public_channel: 'channels', private_channel: 'groups', im: 'im', mpim: 'mpim' };
const SCOPES = {
  'chat.postMessage': 'chat:write',
  'chat.delete': 'chat:write',
  'assistant.threads.setStatus': 'chat:write',
  'users.info': 'users:read',
  'users.list': 'users:read',
  'reactions.add': 'reactions:write',
  'reactions.get': 'reactions:read',
  'files.info': 'files:read',
  'files.getUploadURLExternal': 'files:write',
  'files.completeUploadExternal': 'files:write',
};
/** Slack may give fewer than were asked for. */
const PAGE = 25;

function refuse(error, more) {
  throw Object.assign(new Error(error), { json: { ok: false, error, ...more } });
}

function page(items, { cursor = 0, limit = 100 }, name) {
  const end = Number(cursor) + Math.min(limit, PAGE);
  const next_cursor = end < items.length ? String(end) : '';
  return { [name]: items.slice(Number(cursor), end), response_metadata: { next_cursor } };
}

const between =
  ({ oldest = 0, latest = Infinity }) =>
  ({ ts }) =>
    Number(ts) > oldest && Number(ts) < latest;
const isTop = ({ ts, thread_ts = ts }) => ts === thread_ts;
const user = (id, name, more) => [id, { id, name, team_id: 'THOME', profile: { display_name: name }, ...more }];

export class FakeSlack extends FakeServer {
  tokens = { ...TOKENS };
  scopes = [...MANIFEST.oauth_config.scopes.bot];
  /** How far its clock is ahead of the real one. */
  aheadMs = 0;
  users = new Map([
    user(BOT, 'ada', { is_bot: true }),
    user(NOOR, 'Noor'),
    user(GUEST, 'Gus', { is_restricted: true }),
    user(OUTSIDER, 'Otto', { team_id: 'TAWAY' }),
    user(ROBOT, 'Robo', { is_bot: true }),
  ]);
  channels = new Map();
  files = new Map();
  #micros = 0;

  constructor() {
    super();
    this.create(GARDEN, 'public_channel', { name: 'garden' });
  }

  get server() {
    return { platform: 'slack', url: `${this.url}/api`, ...TOKENS };
  }

  create(id, type, more) {
    const info = { id, is_im: type === 'im', is_mpim: type === 'mpim', ...more };
    this.channels.set(id, { info, type, isMember: true, messages: [] });
    return id;
  }

  dm(person) {
    return this.channels.has(`D${person}`) ? `D${person}` : this.create(`D${person}`, 'im', { user: person });
  }

  invite(channel) {
    this.channels.get(channel).isMember = true;
    this.emit({ type: 'member_joined_channel', user: BOT, channel });
    this.say(BOT, 'joined', { channel, subtype: 'channel_join' });
  }

  kick(channel) {
    this.channels.get(channel).isMember = false;
    this.emit({ type: 'channel_left', channel });
  }

  /** Returns the message's id. A parent that has gone makes it a message at the top level. */
  say(user, text, { channel = GARDEN, thread_ts, ...more } = {}) {
    const message = { type: 'message', ts: this.#ts(), user, text, ...more };
    const parent = this.#message(channel, thread_ts);
    if (parent) {
      Object.assign(parent, { thread_ts, latest_reply: message.ts });
      const isBroadcast = message.subtype === 'thread_broadcast';
      Object.assign(message, { thread_ts }, isBroadcast ? { root: { ...parent } } : { parent_user_id: parent.user });
    }
    this.channels.get(channel).messages.push(message);
    this.emit({ ...message, channel, event_ts: message.ts });
    return message.ts;
  }

  edit(ts, text, channel = GARDEN) {
    // The time of an edit has whole seconds, unlike that of its event.
    this.change(ts, { text, edited: { ts: this.#ts().replace(/\d{6}$/, '000000') } }, channel);
  }

  change(ts, changes, channel = GARDEN) {
    const message = this.#message(channel, ts);
    const previous_message = { ...message };
    Object.assign(message, changes);
    const event_ts = this.#ts();
    this.emit({ type: 'message', subtype: 'message_changed', channel, message, previous_message, event_ts });
  }

  delete(ts, channel = GARDEN) {
    const { messages } = this.channels.get(channel);
    if (messages.some((other) => other.thread_ts === ts && other.ts !== ts))
      return this.change(ts, { subtype: 'tombstone', user: 'USLACKBOT', text: 'This message was deleted.' }, channel);
    const [previous_message] = messages.splice(messages.indexOf(this.#message(channel, ts)), 1);
    this.emit({ type: 'message', subtype: 'message_deleted', channel, deleted_ts: ts, previous_message });
  }

  react(user, ts, reaction, type = 'reaction_added') {
    const item_user = this.#message(GARDEN, ts).user;
    this.emit({ type, user, reaction, item_user, item: { type: 'message', channel: GARDEN, ts } });
  }

  /** Returns the envelope. An app without interactivity is told nothing. */
  press(user, label, channel = GARDEN) {
    const message = this.channels.get(channel).messages.findLast(({ blocks }) => blocks?.at(-1).type === 'actions');
    const button = message.blocks.at(-1).elements.find(({ text }) => text.text === label);
    const actions = [{ ...button, action_ts: this.#ts() }];
    if (MANIFEST.settings.interactivity.is_enabled)
      this.push(
        { type: 'block_actions', user: { id: user }, channel: { id: channel }, message, actions },
        'interactive',
      );
    return this.envelopes.at(-1);
  }

  /** A file for a message's `files`. */
  file(name, mimetype, bytes, more) {
    const id = `F${this.files.size}`;
    const info = {
      id,
      name,
      title: name,
      mimetype,
      size: bytes.length,
      url_private: `${this.url}/files/${id}`,
      ...more,
    };
    this.files.set(id, { info, bytes });
    return info;
  }

  /** Only what the app has subscribed to is pushed, and only from where its bot is. */
  emit(event) {
    const channel = this.channels.get(event.channel);
    const name = event.type === 'message' ? `message.${KINDS[channel.type]}` : event.type;
    const isHeard = event.type !== 'message' || channel.isMember;
    if (isHeard && MANIFEST.settings.event_subscriptions.bot_events.includes(name))
      this.push({ event_ts: this.#ts(), ...event });
  }

  postsIn(channel = GARDEN) {
    const posts = this.channels.get(channel).messages.filter(({ bot_id }) => bot_id === 'BADA');
    return posts.map(({ text, blocks = [], files, thread_ts, ts }) => {
      const parts = blocks.flatMap(({ type, elements }) => (type === 'rich_text' ? elements : []));
      return {
        text: files?.[0].name ?? parts.map(({ elements }) => elements.map((run) => run.text).join('')).join('\n'),
        thread: isTop({ ts, thread_ts }) ? null : thread_ts,
        pingsEveryone: /<!/.test(text) || /"type":"(broadcast|usergroup)"/.test(JSON.stringify(blocks)),
      };
    });
  }

  answer({ method, token, args, body }) {
    const [, route, id] = method.split('/');
    if (route === 'upload') return { bytes: `OK - ${(this.files.get(id).bytes = body).length}` };
    if (route === 'files')
      return token === this.tokens.token && this.scopes.includes('files:read')
        ? { headers: { 'content-type': this.files.get(id).info.mimetype }, bytes: this.files.get(id).bytes }
        : { headers: { 'content-type': 'text/html' }, bytes: '<html>Sign in</html>' };
    const headers = { date: new Date(Date.now() + this.aheadMs).toUTCString(), 'x-oauth-scopes': this.scopes.join() };
    try {
      if (token !== this.tokens[method.startsWith('apps.') ? 'appToken' : 'token']) refuse('invalid_auth');
      // An app-level token is taken only from the header. One in the body spoils the call.
      if (method.startsWith('apps.') && args.token) refuse('invalid_auth');
      if (SCOPES[method]) this.#need(SCOPES[method]);
      return { headers, json: { ok: true, ...(this.#methods[method] ?? refuse('unknown_method'))(args) } };
    } catch (error) {
      if (!error.json) throw error;
      return { headers, json: error.json };
    }
  }

  #methods = {
    'auth.test': () => ({ team_id: 'THOME', user_id: BOT, bot_id: 'BADA', user: 'ada' }),
    'apps.connections.open': () => ({ url: this.ticket() }),
    'users.info': ({ user }) => ({ user: this.users.get(user) ?? refuse('user_not_found') }),
    'users.list': (args) => page([...this.users.values()], args, 'members'),
    'users.conversations': ({ types = 'public_channel', ...args }) => {
      for (const type of types.split(',')) this.#need(`${KINDS[type]}:read`);
      const own = [...this.channels.values()].filter(
        ({ isMember, type }) => isMember && types.split(',').includes(type),
      );
      return page(
        own.map(({ info }) => info),
        args,
        'channels',
      );
    },
    'conversations.info': ({ channel }) => ({ channel: this.#channel(channel, 'read').info }),
    'conversations.history': (args) =>
      page(this.#read(args).filter(isTop).filter(between(args)).reverse(), args, 'messages'),
    'conversations.replies': (args) => {
      const all = this.#read(args);
      const parent = all.find(({ ts }) => ts === args.ts) ?? refuse('thread_not_found');
      const replies = all.filter((each) => each !== parent && each.thread_ts === args.ts).filter(between(args));
      return page([parent, ...replies], args, 'messages');
    },
    'chat.postMessage': ({ channel, thread_ts, text, blocks, metadata }) => {
      this.#channel(channel);
      if (blocks.length > 13_000) refuse('msg_blocks_too_long');
      if (/"text":""|"elements":\[\]/.test(blocks)) refuse('invalid_blocks');
      const actionIds = blocks.match(/"action_id":"[^"]*"/g) ?? [];
      if (new Set(actionIds).size < actionIds.length) refuse('invalid_blocks');
      const more = { bot_id: 'BADA', blocks: JSON.parse(blocks), metadata: JSON.parse(metadata) };
      const ts = this.say(BOT, text, { channel, thread_ts, ...more });
      return { channel, ts, message: this.#message(channel, ts) };
    },
    'chat.delete': ({ channel, ts }) =>
      this.delete((this.#message(channel, ts) ?? refuse('message_not_found')).ts, channel),
    'assistant.threads.setStatus': ({ channel_id, thread_ts }) =>
      void (this.#message(channel_id, thread_ts) ?? refuse('invalid_thread_ts')),
    'reactions.get': ({ channel, timestamp }) => ({ message: this.#message(channel, timestamp) }),
    'reactions.add': ({ channel, timestamp, name }) => {
      if (!/^[\w+-]+$/.test(name)) refuse('invalid_name');
      const { reactions = [] } = this.#message(channel, timestamp) ?? refuse('message_not_found');
      if (reactions.includes(name)) refuse('already_reacted');
      this.#message(channel, timestamp).reactions = [...reactions, name];
    },
    'files.info': ({ file }) => ({ file: this.files.get(file).info }),
    'files.getUploadURLExternal': ({ filename, length }) => {
      const { id } = this.file(filename, 'application/octet-stream', Buffer.of(), { size: Number(length) });
      return { file_id: id, upload_url: `${this.url}/upload/${id}` };
    },
    'files.completeUploadExternal': ({ files, channel_id: channel, thread_ts }) => {
      this.#channel(channel);
      const [{ id, title }] = JSON.parse(files);
      const { info, bytes } = this.files.get(id);
      if (info.shares || bytes.length !== info.size) refuse('file_not_found');
      const ts = this.say(BOT, '', { channel, thread_ts, bot_id: 'BADA', files: [Object.assign(info, { title })] });
      info.shares = { public: { [channel]: [{ ts, thread_ts: this.#message(channel, ts).thread_ts }] } };
      return { files: [{ id, title }] };
    },
  };

  #need(scope) {
    if (!this.scopes.includes(scope)) refuse('missing_scope', { needed: scope });
  }

  #channel(id, scope) {
    const channel = this.channels.get(id) ?? refuse('channel_not_found');
    if (scope) this.#need(`${KINDS[channel.type]}:${scope}`);
    return channel.isMember ? channel : refuse('not_in_channel');
  }

  /** A message's payload is given only to one who asks for it. */
  #read({ channel, include_all_metadata }) {
    const { messages } = this.#channel(channel, 'history');
    return messages.map((each) => ({ ...each, metadata: include_all_metadata === 'true' ? each.metadata : undefined }));
  }

  #message(channel, id) {
    return this.channels.get(channel).messages.find(({ ts }) => ts === id);
  }

  #ts() {
    this.#micros = Math.max(this.#micros + 1, (Date.now() + this.aheadMs) * 1000 + 1);
    return String(this.#micros).replace(/\d{6}$/, '.$&');
  }
}
