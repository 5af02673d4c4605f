import type { UsersConversationsResponse } from '@slack/web-api';
import type { Channel, KnownPeople } from '../kit/platform.ts';
import { pages, unlessRefused, type Api } from './api.ts';
import { isSlackItself, type Identity, type People } from './people.ts';

type Listed = NonNullable<UsersConversationsResponse['channels']>[number];

export interface Conversation {
  id: string;
  name: string;
  /** Of a DM. */
  partner?: string;
  /** Of a group DM, which anyone can start with the bot. */
  starter?: { id: string; isMember: boolean };
}

/** The scope that lists each type. A listing fails as a whole if it asks for a type without. */
const TYPES = { public_channel: 'channels:read', private_channel: 'groups:read', im: 'im:read', mpim: 'mpim:read' };

/** The channels and DMs that the bot is in. */
export class Conversations {
  #all = new Map<string, Conversation>();

  constructor(
    private readonly api: Api,
    private readonly me: Identity,
    private readonly people: People,
    private readonly access: KnownPeople,
    /** The names of the channels that it has been in, and is no longer. It outlives a connection. */
    private readonly left: Map<string, string>,
  ) {}

  get served(): Conversation[] {
    return [...this.#all.values()].filter((conversation) => this.serves(conversation));
  }

  get channels(): Channel[] {
    return this.served.map(({ id, name, partner }) => ({
      id,
      label: partner ? `DM: ${this.people.nameOf(partner) ?? partner}` : name,
    }));
  }

  /** Of the channels, without the DMs. */
  get names(): Record<string, string> {
    return Object.fromEntries(this.served.filter(({ name }) => name[0] === '#').map(({ id, name }) => [id, name]));
  }

  get problems(): string[] {
    return Array.from(this.left.values(), (name) => this.notIn(name));
  }

  notIn(name: string): string {
    return `the bot is no longer in ${name}. If it should be, type /invite @${this.me.name} there`;
  }

  get(id: string): Conversation | undefined {
    return this.#all.get(id);
  }

  serves({ id, starter }: Conversation): boolean {
    return !starter || starter.isMember || this.access.knows(starter.id, id);
  }

  /** `before` names the channels that it was in when it last looked. */
  async load(before = this.names): Promise<void> {
    const { api, me } = this;
    const types = Object.entries(TYPES).flatMap(([type, scope]) => (me.scopes?.includes(scope) === false ? [] : type));
    const query = { types: types.join(), exclude_archived: true, limit: 200 };
    const list = (cursor?: string) => api.read(({ users }) => users.conversations({ ...query, cursor }));
    const all = new Map<string, Conversation>();
    for await (const { channels = [] } of types.length > 0 ? pages(list) : [])
      for (const listed of channels) if (!isSlackItself(listed.user)) all.set(listed.id!, await this.#describe(listed));
    await this.people.learn([...all.values()].flatMap(({ partner }) => partner ?? []));
    this.#all = all;
    for (const [id, name] of Object.entries(before)) this.left.set(id, name);
    for (const id of all.keys()) this.left.delete(id);
  }

  /** No event announces a new DM: its first message does. */
  async find(id: string): Promise<Conversation | undefined> {
    if (this.#all.has(id)) return this.#all.get(id);
    const info = await this.api.read(({ conversations }) => conversations.info({ channel: id })).catch(unlessRefused);
    const listed: Listed | undefined = info?.channel;
    if (!listed || listed.is_archived || isSlackItself(listed.user) || info?.channel?.is_member === false)
      return undefined;
    this.#all.set(id, await this.#describe(listed));
    this.left.delete(id);
    return this.#all.get(id);
  }

  /** Slack has said that the bot is not in it. */
  drop(id: string): void {
    const name = this.names[id];
    if (name) this.left.set(id, name);
    this.#all.delete(id);
  }

  async #describe({ id = '', name = id, is_im, is_mpim, user, creator = id }: Listed): Promise<Conversation> {
    if (is_im) return { id, name: 'a DM', partner: user ?? id };
    if (!is_mpim) return { id, name: `#${name}` };
    const handles = name.replace(/^mpdm-|-\d+$/g, '').split('--');
    const { isMember } = await this.people.get(creator);
    return { id, name: `Group DM: ${handles.join(', ')}`, starter: { id: creator, isMember } };
  }
}
