import type { UsersInfoResponse } from '@slack/web-api';
import { pages, unlessRefused, type Api } from './api.ts';

export interface Identity {
  team: string;
  user: string;
  bot: string;
  name: string;
  /** Undefined if Slack has not said. */
  scopes?: string[];
}

export interface Person {
  name?: string;
  isBot: boolean;
  /** A full member of the workspace: no guest, no bot, and nobody from another organisation. */
  isMember: boolean;
}

export type User = NonNullable<UsersInfoResponse['user']>;

/** Slackbot, and the sender of Slack's own notices. Slack need not mark them as bots. */
export const isSlackItself = (id: string | undefined): boolean => id === 'USLACKBOT' || id === 'USLACK';

/** Well within what `users.info` allows in a minute. */
const MAX_LOOKUPS = 40;
const MAX_LIST_PAGES = 5;

/** Who is who, remembered for one connection. */
export class People {
  readonly #known = new Map<string, Person>();

  constructor(
    private readonly api: Api,
    private readonly me: Identity,
  ) {}

  nameOf(id: string): string | undefined {
    return this.#known.get(id)?.name;
  }

  /** Someone whom Slack will not describe is no member. */
  async get(id: string): Promise<Person> {
    if (!this.#known.has(id))
      this.note((await this.api.read(({ users }) => users.info({ user: id })).catch(unlessRefused))?.user);
    return this.#known.get(id) ?? { isBot: isSlackItself(id), isMember: false };
  }

  /** Learns as many of their names as it can without waiting for a rate limit. */
  async learn(ids: string[]): Promise<void> {
    const { api } = this;
    const unknown = () => [...new Set(ids)].filter((id) => !this.#known.has(id));
    if (unknown().length > MAX_LOOKUPS) {
      const list = async (cursor?: string) =>
        (await api.optional('users.list', ({ users }) => users.list({ cursor, limit: 1000 }))) ?? { ok: false };
      let count = 0;
      for await (const page of pages(list)) {
        for (const user of ('members' in page && page.members) || []) this.note(user);
        if (++count === MAX_LIST_PAGES || unknown().length <= MAX_LOOKUPS) break;
      }
    }
    const lookUp = async (user: string) =>
      this.note((await api.optional('users.info', ({ users }) => users.info({ user })))?.user);
    await Promise.all(unknown().slice(0, MAX_LOOKUPS).map(lookUp));
  }

  note(user: User | undefined): void {
    if (!user?.id) return;
    const { team } = this.me;
    const isBot = user.is_bot === true || isSlackItself(user.id);
    const isOurs = user.team_id === team || user.enterprise_user?.teams?.includes(team) === true;
    const isLimited = [user.is_restricted, user.is_ultra_restricted, user.is_stranger, user.deleted].some(Boolean);
    const name = [user.profile?.display_name, user.profile?.real_name, user.name].find(Boolean);
    this.#known.set(user.id, { name, isBot, isMember: isOurs && !isLimited && !isBot });
  }
}
