import { createHash } from 'node:crypto';
import type { ChatMessage, KnownPeople } from '../kit/platform.ts';
import { Recent } from '../kit/recent.ts';
import type { Fields } from '../kit/rpc.ts';
import type { Api } from './api.ts';
import type { Conversation, Conversations } from './conversations.ts';
import { fetchFile, referenceTo } from './files.ts';
import type { Identity, People } from './people.ts';
import { change, message as messageSchema, press, reaction, threadOf, type Message } from './schemas.ts';
import { isPostOf } from './sender.ts';

export interface Workspace {
  api: Api;
  me: Identity;
  people: People;
  conversations: Conversations;
  access: KnownPeople;
}

/** Any other subtype is Slack's own notice, such as that someone has joined. */
const SPOKEN = [undefined, 'bot_message', 'file_share', 'me_message', 'thread_broadcast'];
const MARKUP = /<([^<>|]+)(?:\|([^<>]*))?>/g;
const MAX_REACTIONS = 1000;

const unescape = (text: string) => text.replaceAll('&lt;', '<').replaceAll('&gt;', '>').replaceAll('&amp;', '&');
const contentOf = ({ text, files }: Message) => JSON.stringify([text, files.map(({ id }) => id)]);

/** The same from an edit's event as from the history. An edit's time has whole seconds, so its content is in it too. */
export function editId(message: Message, at: string): string {
  const digest = createHash('sha256').update(contentOf(message)).digest('hex').slice(0, 8);
  return `${message.ts}-edited-${message.edited?.ts ?? at}-${digest}`;
}

/** Turns Slack's messages and events into what the host is told. Each method gives undefined for what says nothing. */
export class MessageReader {
  /** The id that each recent reaction was given, for when it is taken back. */
  readonly #reactions = new Recent<string>(MAX_REACTIONS);

  constructor(
    private readonly workspace: Workspace,
    private readonly log: (text: string) => void,
    /** Earlier messages include the agent's own, and only the names of files. */
    private readonly isHistory = false,
  ) {}

  /** Throws a ZodError for an event that is not as Slack documents it. */
  async event(place: Conversation, event: Fields): Promise<ChatMessage | undefined> {
    if (event.type === 'block_actions') return this.#press(place, event);
    if (event.type !== 'message') return this.#reaction(place, event);
    if (event.subtype !== 'message_changed' && event.subtype !== 'message_deleted')
      return this.message(place, messageSchema.parse(event));
    const { event_ts, message, deleted_ts, previous_message: before } = change.parse(event);
    // A deleted message that has replies is changed into a tombstone.
    if (message && message.subtype !== 'tombstone') {
      // Slack also reports a link's preview, or a new count of replies, as a change.
      const isEdit = before ? contentOf(before) !== contentOf(message) : message.edited !== undefined;
      return isEdit ? this.edit(place, message, event_ts, before) : undefined;
    }
    const deletes = message?.ts ?? deleted_ts;
    if (!deletes || (before && (!SPOKEN.includes(before.subtype) || isPostOf(this.workspace.me, before))))
      return undefined;
    const from = await this.#from(place, before ?? { user: place.partner }, event_ts);
    const threadId = before && threadOf(before);
    return { ...from, id: `${deletes}-deleted`, threadId, text: 'The message was deleted.', deletes };
  }

  async message(place: Conversation, message: Message): Promise<ChatMessage | undefined> {
    const said = await this.#said(place, message, message.ts);
    if (!said) return undefined;
    // Slack has only threads, where people may be talking to each other. So the host decides whom this addresses.
    const replyTo =
      (message.parent_user_id ?? message.root?.user) === this.workspace.me.user ? said.threadId : undefined;
    const tags = [
      ...said.tags,
      ...(place.partner ? ['chat:dm'] : []),
      ...(this.#mentionsMe(message) ? ['chat:mention'] : []),
      ...(replyTo ? ['chat:to-self'] : []),
    ];
    return { ...said, replyTo, tags };
  }

  async edit(place: Conversation, message: Message, at: string, before?: Message): Promise<ChatMessage | undefined> {
    const said = await this.#said(place, message, at);
    if (!said) return undefined;
    const id = editId(message, at);
    // An edit that adds a mention asks for an answer, as a new message would.
    return before && !place.partner && this.#mentionsMe(message) && !this.#mentionsMe(before)
      ? { ...said, id, restates: message.ts, tags: [...said.tags, 'chat:mention'] }
      : { ...said, id, edits: message.ts };
  }

  async #press(place: Conversation, event: Fields): Promise<ChatMessage> {
    const { event_ts, user, message, action } = press.parse(event);
    const from = await this.#from(place, { user: user.id }, event_ts);
    return {
      ...from,
      id: `${message.ts}-pressed-${user.id}-${event_ts}`,
      threadId: threadOf(message),
      text: action.value,
      replyTo: message.ts,
      tags: [...from.tags, ...(place.partner ? ['chat:dm'] : []), 'chat:reply'],
    };
  }

  async #reaction(place: Conversation, event: Fields): Promise<ChatMessage | undefined> {
    const { api, me } = this.workspace;
    const { type, event_ts, user, reaction: name, item, item_user } = reaction.parse(event);
    if (user === me.user) return undefined;
    const from = await this.#from(place, { user }, event_ts);
    const key = `${place.id} ${item.ts} ${user} ${name}`;
    const id = `${item.ts}-${type}-${event_ts}`;
    // The event does not say which thread the message is in.
    const target = await api.optional('reactions.get', ({ reactions }) =>
      reactions.get({ channel: place.id, timestamp: item.ts }),
    );
    const about = { ...from, id, threadId: threadOf(target?.message ?? {}), replyTo: item.ts };
    if (type === 'reaction_removed') {
      const tags = [...from.tags, 'chat:reaction-remove'];
      return { ...about, text: `The reaction :${name}: was taken back.`, deletes: this.#reactions.get(key), tags };
    }
    this.#reactions.set(key, id);
    const tags = [...from.tags, 'chat:reaction', ...(item_user === me.user ? ['chat:to-self'] : [])];
    return { ...about, text: `Reacted with :${name}:`, tags };
  }

  async #said(place: Conversation, message: Message, at: string): Promise<ChatMessage | undefined> {
    const { api, me } = this.workspace;
    // The agent knows what it has posted.
    if (!SPOKEN.includes(message.subtype) || (!this.isHistory && isPostOf(me, message))) return undefined;
    // Apps put their words in attachments, and a forwarded message is one. A link's preview is nobody's words.
    const cards = message.attachments.filter(({ is_share }) => is_share ?? message.bot_id);
    const lines = [message.text, ...cards.map(({ text, fallback }) => text ?? fallback)];
    const written = lines.filter(Boolean).join('\n');
    if (!written && message.files.length === 0) return undefined;
    const [from, text, attachments] = await Promise.all([
      this.#from(place, message, at),
      this.#plain(written),
      Promise.all(message.files.map((file) => (this.isHistory ? referenceTo(file) : fetchFile(api, file, this.log)))),
    ]);
    return {
      ...from,
      id: message.ts,
      threadId: threadOf(message),
      text: message.subtype === 'me_message' ? `/me ${text}` : text,
      attachments,
    };
  }

  /** Also tells the host whether the author is a member, before the host decides on the message. */
  async #from(place: Conversation, { user, bot_id, username, bot_profile }: Partial<Message>, at: string) {
    const { me, people, access } = this.workspace;
    const person = user ? await people.get(user) : undefined;
    if (user) access.vouch(user, person!.isMember);
    const isSelf = user === me.user || bot_id === me.bot;
    return {
      channelId: place.id,
      author: { id: user ?? bot_id ?? place.id, name: person?.name ?? username ?? bot_profile?.name },
      sentAt: Math.floor(Number(at) * 1000),
      tags: [isSelf ? 'chat:from-self' : bot_id || person?.isBot ? 'chat:from-bot' : 'chat:from-human'],
    };
  }

  /** A `<` that a person types arrives escaped, so only a real mention has this form. */
  #mentionsMe({ text }: Message): boolean {
    return [...text.matchAll(MARKUP)].some(([, target]) => target === `@${this.workspace.me.user}`);
  }

  /** The text as people see it, with names for ids. */
  async #plain(text: string): Promise<string> {
    const { people, conversations } = this.workspace;
    await people.learn(Array.from(text.matchAll(/<@(\w+)/g), ([, id]) => id!));
    const shown = text.replace(MARKUP, (_, target: string, given?: string) => {
      const [sigil, id, label] = [target[0], target.slice(1), given ?? ''];
      if (sigil === '@') return `@${people.nameOf(id) ?? (label || id)}`;
      if (sigil === '#') return label ? `#${label}` : (conversations.get(id)?.name ?? target);
      if (sigil === '!') return /^(here|channel|everyone)$/.test(id) ? `@${id}` : label || `@${id}`;
      return !label || target.replace(/^\w+:(\/\/)?/, '') === label ? label || target : `[${label}](${target})`;
    });
    return unescape(shown);
  }
}
