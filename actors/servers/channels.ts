import { namesOf, type Directory } from '../../machines/rules/targets.ts';
import type { Conversation, Unroutable } from '../../protocol/conversation.ts';
import type { ChannelDescriptor } from '../../protocol/mcpl.ts';
import { textPart, type FilePart } from '../../protocol/messages.ts';
import type { OnDamage, Store } from '../../store/store.ts';
import { channels } from '../../store/tables/channels.ts';

const MAX_CHANNELS = 100_000;

export interface ChannelChange {
  upserted: ChannelDescriptor[];
  removed: string[];
  /** A registration, which ends whatever an earlier connection had registered. */
  whole: boolean;
}

/** One server's registered channels. The last registration stands while the server is away, across restarts too. */
export class Channels implements Directory {
  readonly #byId = new Map<string, ChannelDescriptor>();
  readonly #byName = new Map<string, Set<ChannelDescriptor>>();
  /** Registered on the present connection. */
  readonly #live = new Set<string>();
  /** Some channel has declared that it takes files. */
  takesFiles = false;

  constructor(
    readonly id: string,
    private readonly store: Store,
    public legacyPublish: boolean,
  ) {}

  async load(onDamage?: OnDamage): Promise<void> {
    for await (const page of this.store.scan(channels.range(this.id), undefined, onDamage)) {
      for (const [, channel] of page) this.#index(channel);
    }
  }

  /** After a failed commit the store may lack what the server has been told was accepted. */
  saveAll(): void {
    for (const channel of this.all()) this.store.put(channels.key(this.id, channel.id), channel);
  }

  get size(): number {
    return this.#byId.size;
  }

  all(): IterableIterator<ChannelDescriptor> {
    return this.#byId.values();
  }

  get(channelId: string): ChannelDescriptor | undefined {
    return this.#byId.get(channelId);
  }

  named(name: string): Iterable<ChannelDescriptor> {
    return this.#byName.get(name) ?? [];
  }

  names(): Iterable<string> {
    return this.#byName.keys();
  }

  isLive(channelId: string): boolean {
    return this.#live.has(channelId);
  }

  disconnected(): void {
    this.#live.clear();
  }

  /** A channel that is undeclared and yet routable is a legacy one, which must be sent no `threadId`. */
  publishParams({ channelId, threadId }: Conversation, conversationId: string, content: string | FilePart) {
    const params = { conversationId, channelId, content: [typeof content === 'string' ? textPart(content) : content] };
    return (this.get(channelId)?.target ? { threadId, ...params } : params) as { threadId?: string | null };
  }

  unroutable({ kind, channelId, threadId }: Conversation): Unroutable | undefined {
    if (kind !== 'channel') return 'unscoped';
    const channel = this.get(channelId);
    if (!channel) return 'unregistered';
    if (channel.direction === 'inbound') return 'inbound';
    if (!channel.target && !this.legacyPublish) return 'undeclared';
    return threadId !== null && channel.target !== 'exact' ? 'no-threads' : undefined;
  }

  /** Returns why each refused descriptor was refused. */
  change({ upserted, removed, whole }: ChannelChange): Map<string, string> {
    const listed = new Set(upserted.map(({ id }) => id));
    const stale = whole ? [...this.#byId.keys()].filter((id) => !this.#live.has(id) && !listed.has(id)) : [];
    for (const id of [...stale, ...removed]) {
      this.#unindex(id);
      this.#live.delete(id);
      this.store.delete(channels.key(this.id, id));
    }
    const refused = new Map<string, string>();
    for (const channel of upserted) {
      const known = this.get(channel.id);
      if (!known && this.size >= MAX_CHANNELS) {
        refused.set(channel.id, `a server may register at most ${MAX_CHANNELS.toLocaleString('en')} channels`);
        continue;
      }
      this.#live.add(channel.id);
      if (JSON.stringify(known) === JSON.stringify(channel)) continue;
      this.replace(channel);
    }
    return refused;
  }

  replace(channel: ChannelDescriptor): void {
    this.#unindex(channel.id);
    this.#index(channel);
    this.store.put(channels.key(this.id, channel.id), channel);
  }

  #index(channel: ChannelDescriptor): void {
    this.#byId.set(channel.id, channel);
    this.takesFiles ||= channel.posting?.maxFileBytes !== undefined;
    for (const name of namesOf(channel)) this.#byName.set(name, (this.#byName.get(name) ?? new Set()).add(channel));
  }

  #unindex(channelId: string): void {
    const channel = this.get(channelId);
    if (!channel) return;
    this.#byId.delete(channelId);
    for (const name of namesOf(channel)) {
      const sharing = this.#byName.get(name);
      if (sharing?.delete(channel) && sharing.size === 0) this.#byName.delete(name);
    }
  }
}
