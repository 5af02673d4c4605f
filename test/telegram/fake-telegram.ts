/** The Bot API of one bot, after its documentation and the source of tdlib/telegram-bot-api. */
import type { Chat, Message, Update, User } from '@grammyjs/types';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { Conditions } from '../../testing/conditions.ts';

export const SECRET = 'made-up_SECRET-of-the-bot';
export const BOT = { id: 7000, is_bot: true, first_name: 'Ada', username: 'ada_bot' } satisfies User;
export const NOOR = { id: 11, is_bot: false, first_name: 'Noor' } satisfies User;
export const TAM = { id: 12, is_bot: false, first_name: 'Tam' } satisfies User;

const REACTIONS = ['👀', '👍', '❤'];
const OPT_IN = ['message_reaction'];

interface Room {
  chat: Chat;
  status: 'member' | 'administrator' | 'left' | 'kicked';
  topics: Set<number>;
  messages: Message[];
  migratedTo?: number;
}

class Failure {
  constructor(
    readonly error_code: number,
    readonly description: string,
    readonly parameters?: object,
  ) {}
}

const bad = (what: string, parameters?: object) => new Failure(400, `Bad Request: ${what}`, parameters);

export class FakeTelegram {
  token = `${BOT.id}:${SECRET}`;
  url = '';
  isPrivacyOn = false;
  isReachable = true;
  webhook = '';
  readonly calls: { method: string; args }[] = [];
  readonly rooms = new Map<number, Room>();
  readonly files = new Map<string, { bytes: Buffer; path: string }>();
  /** The updates that have not been confirmed. */
  pending: Update[] = [];
  /** How many connections have come as far as a long poll. */
  listeners = 0;

  readonly #conditions = new Conditions();
  readonly #faults = new Map<string, (response: ServerResponse, act: () => unknown) => void>();
  readonly #server = createServer((request, response) => void this.#serve(request, response));
  #nextUpdate = 500;
  #nextChat = 1;
  #isNewConnection = false;
  #allowed: string[] = [];
  #poll?: { response: ServerResponse; limit: number };

  async listen(): Promise<this> {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${(this.#server.address() as AddressInfo).port}`;
    return this;
  }

  async close(): Promise<void> {
    this.#server.closeAllConnections();
    await new Promise((done) => this.#server.close(done));
  }

  until<T>(condition: () => T) {
    return this.#conditions.until(condition);
  }

  /** Waits until every update is confirmed, and the bot has come back for more. */
  drained() {
    return this.until(() => this.pending.length === 0 && this.#poll);
  }

  called(method: string) {
    return this.calls.filter((call) => call.method === method).map(({ args }) => args);
  }

  /** Serves the next call of a method in place of Telegram. `act` does what Telegram would, and gives its result. */
  intercept(method: string, serve: (response: ServerResponse, act: () => unknown) => void): Promise<void> {
    return new Promise((resolve) => this.#faults.set(method, (...call) => resolve(serve(...call))));
  }

  failNext(method: string, code: number, description: string, parameters?: object): Promise<void> {
    return this.intercept(method, (response) => answer(response, new Failure(code, description, parameters)));
  }

  cutPoll(): void {
    this.#poll?.response.destroy();
    this.#poll = undefined;
  }

  group(title: string, type: 'group' | 'supergroup' = 'supergroup'): number {
    const id = (type === 'group' ? 0 : -1e12) - this.#nextChat++;
    this.rooms.set(id, { chat: { id, type, title }, status: 'left', topics: new Set(), messages: [] });
    return id;
  }

  dm({ id, first_name }: User): number {
    const chat = { id, type: 'private', first_name } as const;
    if (!this.rooms.has(id)) this.rooms.set(id, { chat, status: 'member', topics: new Set(), messages: [] });
    return id;
  }

  setStatus(chatId: number, from: User, status: Room['status']): void {
    const room = this.rooms.get(chatId)!;
    const [old_chat_member, new_chat_member] = [room.status, status].map((status) => ({ status, user: BOT }));
    room.status = status;
    this.push({ my_chat_member: { chat: room.chat, from, date: now(), old_chat_member, new_chat_member } });
  }

  topic(chatId: number): number {
    const room = this.rooms.get(chatId)!;
    const id = room.messages.length + 1;
    room.topics.add(id);
    const fields = { forum_topic_created: { name: 'A topic' }, message_thread_id: id, is_topic_message: true };
    this.push({ message: this.#add(room, NOOR, fields) });
    return id;
  }

  /** The bot joins the supergroup before it is told which group that was. */
  migrate(chatId: number, from: User): number {
    const old = this.rooms.get(chatId)!;
    const id = (old.migratedTo = this.group(old.chat.title!));
    this.setStatus(id, from, 'member');
    this.push({ message: this.#add(this.rooms.get(id)!, from, { migrate_from_chat_id: chatId }) });
    this.push({ message: this.#add(old, from, { migrate_to_chat_id: id }) });
    return id;
  }

  say(chatId: number, from: User, text: string | undefined, { topic = 0, ...more } = {}): Message {
    const room = this.rooms.get(chatId)!;
    const inTopic = topic && {
      message_thread_id: topic,
      is_topic_message: true,
      reply_to_message: room.messages[topic - 1],
    };
    const message = this.#add(room, from, { ...withMentions(text), ...inTopic, ...more });
    this.push({ message });
    return message;
  }

  edit(message: Message, text: string): void {
    this.push({ edited_message: { ...message, ...withMentions(text), edit_date: now() } });
  }

  react({ chat, message_id }: Message, user: User, before: string[], after: string[]): void {
    const [old_reaction, new_reaction] = [before, after].map((all) => all.map((emoji) => ({ type: 'emoji', emoji })));
    this.push({ message_reaction: { chat, message_id, user, date: now(), old_reaction, new_reaction } });
  }

  /** Returns the query's id. */
  press(message: Message, from: User, label: string): string {
    const { callback_data: data } = message.reply_markup!.inline_keyboard.flat().find(({ text }) => text === label)!;
    const id = `query-${this.#nextUpdate}`;
    this.push({ callback_query: { id, from, message, chat_instance: '1', data } });
    return id;
  }

  file(bytes: Buffer, path = `documents/file_${this.files.size}`) {
    const file_id = `file-${this.files.size}`;
    this.files.set(file_id, { bytes, path });
    return { file_id, file_size: bytes.length };
  }

  push(update: object): void {
    const kind = Object.keys(update)[0]!;
    if (this.#allowed.length > 0 ? !this.#allowed.includes(kind) : OPT_IN.includes(kind)) return;
    this.pending.push({ update_id: this.#nextUpdate++, ...update });
    const poll = this.#poll;
    this.#poll = undefined;
    if (poll) answer(poll.response, this.pending.slice(0, poll.limit));
  }

  posts(chatId: number): Message[] {
    return this.rooms.get(chatId)!.messages.filter(({ from }) => from?.id === BOT.id);
  }

  #add(room: Room, from: User, fields: object): Message {
    const message = { message_id: room.messages.length + 1, date: now(), chat: room.chat, from, ...fields };
    room.messages.push(message);
    return message;
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const body = await buffer(request).catch(() => undefined);
    if (!body || !this.isReachable) return void response.destroy();
    const [, isFile, token, name] = /^(\/file)?\/bot([^/]+)\/(.+)$/.exec(request.url!) ?? [];
    if (!name) return answer(response, new Failure(404, 'Not Found'));
    const method = isFile ? 'download' : name;
    const args = isFile ? { path: name } : await argumentsOf(body, request.headers['content-type']!);
    this.calls.push({ method, args });
    const fault = this.#faults.get(method);
    this.#faults.delete(method);
    const act = () => this.#act(method, args, response);
    try {
      if (token !== this.token) throw new Failure(401, 'Unauthorized');
      if (fault) fault(response, act);
      else answer(response, act());
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      answer(response, error);
    }
    this.#conditions.changed();
  }

  #act(method: string, args, response: ServerResponse): unknown {
    switch (method) {
      case 'getMe':
        return { ...BOT, can_read_all_group_messages: !this.isPrivacyOn };
      case 'getWebhookInfo':
        this.#isNewConnection = true;
        return { url: this.webhook, pending_update_count: this.pending.length };
      case 'getUpdates':
        return this.#getUpdates(args, response);
      case 'sendMessage':
        checkText(args);
        for (const { callback_data } of args.reply_markup?.inline_keyboard.flat() ?? [])
          if (!callback_data || Buffer.byteLength(callback_data) > 64) throw bad('BUTTON_DATA_INVALID');
        return this.#post(args, { text: args.text, entities: args.entities, reply_markup: args.reply_markup });
      case 'answerCallbackQuery':
        return true;
      case 'sendDocument':
        if (!args.document.size) throw bad('file must be non-empty');
        return this.#post(args, { document: { file_name: args.document.name } });
      case 'sendChatAction':
        return Boolean(this.#writable(args));
      case 'setMessageReaction':
        if (!this.#writable(args).messages[args.message_id - 1]) throw bad('message to react not found');
        if (!REACTIONS.includes(args.reaction[0].emoji)) throw bad('REACTION_INVALID');
        return true;
      case 'deleteMessage':
        return delete this.#writable(args).messages[args.message_id - 1];
      case 'getFile': {
        const { bytes, path } = this.files.get(args.file_id) ?? {};
        if (!bytes) throw bad('invalid file_id');
        if (bytes.length > 20 * 2 ** 20) throw bad('file is too big');
        return { file_id: args.file_id, file_size: bytes.length, file_path: path };
      }
      case 'download':
        return void response.end([...this.files.values()].find(({ path }) => path === args.path)!.bytes);
    }
    throw new Failure(404, 'Not Found: method not found');
  }

  #getUpdates({ offset = 0, limit = 100, timeout = 0, allowed_updates }, response: ServerResponse) {
    if (this.webhook) throw new Failure(409, "Conflict: can't use getUpdates method while webhook is active");
    this.#allowed = allowed_updates ?? this.#allowed;
    this.pending = this.pending.filter(({ update_id }) => update_id >= offset);
    if (timeout > 0 && this.#isNewConnection) this.listeners++;
    this.#isNewConnection &&= timeout === 0;
    if (this.pending.length > 0 || timeout === 0) return this.pending.slice(0, limit);
    if (this.#poll) answer(this.#poll.response, new Failure(409, 'Conflict: terminated by other getUpdates request'));
    this.#poll = { response, limit };
    response.on('close', () => this.#poll?.response === response && (this.#poll = undefined));
    return undefined;
  }

  #writable({ chat_id, message_thread_id }): Room {
    const room = this.rooms.get(Number(chat_id));
    if (!room) throw bad('chat not found');
    if (room.migratedTo)
      throw bad('group chat was upgraded to a supergroup chat', { migrate_to_chat_id: room.migratedTo });
    if (room.status === 'kicked') throw new Failure(403, `Forbidden: bot was kicked from the ${room.chat.type} chat`);
    if (room.status === 'left') throw new Failure(403, `Forbidden: bot is not a member of the ${room.chat.type} chat`);
    if (message_thread_id && !room.topics.has(Number(message_thread_id))) throw bad('message thread not found');
    return room;
  }

  #post(args, fields: object): Message {
    const room = this.#writable(args);
    const reply = args.reply_parameters;
    const answered = reply && room.messages[reply.message_id - 1];
    if (reply && !answered && !reply.allow_sending_without_reply) throw bad('message to be replied not found');
    const topic = args.message_thread_id && {
      message_thread_id: Number(args.message_thread_id),
      is_topic_message: true,
    };
    return this.#add(room, BOT, { ...fields, ...topic, reply_to_message: answered });
  }
}

const now = () => Math.floor(Date.now() / 1000);

function withMentions(text: string | undefined) {
  const found = Array.from(text?.matchAll(/(\/\w+)?@\w+/g) ?? []);
  const entities = found.map((at) => ({
    type: at[1] ? 'bot_command' : 'mention',
    offset: at.index,
    length: at[0].length,
  }));
  return text === undefined ? {} : { text, entities };
}

/** Nothing is sent for `undefined`. */
export function answer(response: ServerResponse, result: unknown): void {
  if (result === undefined) return;
  const isFailure = result instanceof Failure;
  response.writeHead(isFailure ? result.error_code : 200, { 'content-type': 'application/json', connection: 'close' });
  response.end(JSON.stringify(isFailure ? { ok: false, ...result } : { ok: true, result }));
}

async function argumentsOf(body: Buffer, type: string) {
  if (type === 'application/json') return JSON.parse(body.toString());
  const form = Object.fromEntries(await new Response(body, { headers: { 'content-type': type } }).formData());
  return { ...form, reply_parameters: form.reply_parameters && JSON.parse(form.reply_parameters as string) };
}

/** Throws what Telegram would refuse, and for entities that break its documented rules. */
export function checkText({ text, entities = [] }): void {
  if (text.trim() === '') throw bad('message text is empty');
  if (text.length > 4096) throw bad('message is too long');
  const end = ({ offset, length }) => offset + length;
  const isCode = ({ type }) => type === 'code' || type === 'pre';
  for (const one of entities) {
    if (one.length < 1 || end(one) > text.length) throw bad('an entity ends after the end of the text');
    if (one.url && !new URL(one.url).hostname.includes('.')) throw bad('Wrong HTTP URL');
    for (const other of entities.filter(
      (each) => each !== one && each.offset <= one.offset && one.offset < end(each),
    )) {
      if (other.offset < one.offset && end(other) < end(one)) throw bad('entities overlap');
      const isQuoted = [one, other].some(({ type }) => type === 'blockquote');
      if (one.type === other.type || (!isQuoted && [one, other].some(isCode))) throw bad('entities cannot be nested');
    }
  }
}
