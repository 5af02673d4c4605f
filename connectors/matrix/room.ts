import { fieldsOf } from '../../protocol/mcpl-fields.ts';
import type { JoinedRoom, StateEvent } from './schemas.ts';

const textOf = (value: unknown) => (typeof value === 'string' && value.trim()) || undefined;

/** What is known of one joined room. Members are loaded lazily, so only those who have appeared have a name. */
export class Room {
  isEncrypted = false;
  #name: string | undefined;
  #alias: string | undefined;
  #invitedAsDirect = false;
  #joined = 0;
  #invited = 0;
  #heroes: string[] = [];
  readonly #names = new Map<string, string | undefined>();

  constructor(
    readonly id: string,
    private readonly me: string,
  ) {}

  /** Matrix has no kind of room for this. A named room of two is a channel that nobody else has joined yet. */
  get isDirect(): boolean {
    return this.#joined + this.#invited === 2 && (this.#invitedAsDirect || !(this.#name ?? this.#alias));
  }

  get label(): string {
    const people = this.#heroes.map((id) => this.nameOf(id) ?? id).join(', ');
    if (this.isDirect) return `DM: ${people || (this.#name ?? this.id)}`;
    return `#${(this.#name ?? this.#alias ?? (people || this.id)).replace(/^#/, '')}`;
  }

  nameOf(userId: string): string | undefined {
    return this.#names.get(userId);
  }

  update({ summary, state, timeline }: JoinedRoom): void {
    this.#joined = summary['m.joined_member_count'] ?? this.#joined;
    this.#invited = summary['m.invited_member_count'] ?? this.#invited;
    this.#heroes = summary['m.heroes'] ?? this.#heroes;
    for (const event of [...state.events, ...timeline.events]) this.#apply(event);
  }

  /** A page of history names its senders as they were then, which must not replace a newer name. */
  learnNames(events: StateEvent[]): void {
    for (const event of events)
      if (event.type === 'm.room.member' && !this.#names.has(event.state_key ?? '')) this.#apply(event);
  }

  #apply({ type, state_key: key, content, unsigned }: StateEvent): void {
    if (key === undefined) return;
    if (type === 'm.room.member') {
      this.#names.set(key, textOf(content.displayname));
      if (key === this.me && fieldsOf(unsigned.prev_content).is_direct === true) this.#invitedAsDirect = true;
    }
    if (key !== '') return;
    if (type === 'm.room.name') this.#name = textOf(content.name);
    if (type === 'm.room.canonical_alias') this.#alias = textOf(content.alias);
    if (type === 'm.room.encryption') this.isEncrypted = true;
  }
}
