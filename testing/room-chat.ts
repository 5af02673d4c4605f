import { ReplaySubject } from 'rxjs';
import { systemClock } from '../adapters/clock.ts';
import { rpcError } from '../connectors/kit/rpc.ts';
import { blocksOf, MAX_HISTORY, textIn } from '../connectors/kit/write-wire.ts';
import type { MessageOptions, Post, RoomChannel, RoomOptions, TranscriptEntry, WireMessage } from './room-types.ts';

const CHANNELS: RoomChannel[] = [
  { id: 'general' },
  { id: 'ops', target: 'root' },
  { id: 'dm-noor', label: 'DM: Noor', target: 'root', dm: true },
];

export type Channel = Required<Omit<RoomChannel, 'metadata' | 'posting'>> &
  Pick<RoomChannel, 'metadata' | 'posting'> & { open: boolean };

/** The chat platform behind a room: its channels, and what has been said in them. */
export class Chat {
  readonly channels = new Map<string, Channel>();
  readonly posts: Post[] = [];
  readonly transcript: TranscriptEntry[] = [];
  readonly transcript$ = new ReplaySubject<TranscriptEntry>();
  readonly #clock;
  readonly #idPrefix;
  readonly #onChange: () => void;
  readonly #serials = { m: 0, p: 0, e: 0 };

  constructor({ channels = CHANNELS, clock = systemClock, idPrefix = '' }: RoomOptions, onChange: () => void) {
    this.#clock = clock;
    this.#idPrefix = idPrefix;
    this.#onChange = onChange;
    for (const channel of channels) this.setChannel(channel);
  }

  timestamp = () => new Date(this.#clock.now()).toISOString();

  /** Messages are m1, m2…, posts p1, p2… and events e1, e2… */
  newId = (kind: 'm' | 'p' | 'e') => `${this.#idPrefix}${kind}${++this.#serials[kind]}`;

  /** Adds a channel, or changes the given fields of one. */
  setChannel(given: RoomChannel): Channel {
    const { id, initiallyOpen = true } = given;
    const channel: Channel = {
      label: `#${id}`,
      target: 'exact',
      direction: 'bidirectional',
      rawId: `raw-${id}`,
      dm: false,
      initiallyOpen,
      open: initiallyOpen,
      ...this.channels.get(id),
      ...given,
    };
    this.channels.set(id, channel);
    return channel;
  }

  /** Finds a channel by its id, label or raw id. */
  find(name: unknown): Channel {
    const channel =
      this.channels.get(name as string) ??
      [...this.channels.values()].find(({ label, rawId }) => name === label || name === rawId);
    if (channel) return channel;
    const known = [...this.channels.keys()].join(', ');
    throw rpcError(-32023, `The room has no channel ${JSON.stringify(name)}. It has: ${known}.`);
  }

  message(channelId: string, text: string, options: MessageOptions): WireMessage {
    const { thread, author = 'Noor', addressed, attachments, metadata, coalesce } = options;
    const addressing = this.channels.get(channelId)?.dm ? 'chat:dm' : addressed ? 'chat:mention' : 'chat:ambient';
    return {
      channelId,
      threadId: thread,
      messageId: options.messageId ?? this.newId('m'),
      eventId: options.eventId ?? (coalesce && this.newId('e')),
      author: typeof author === 'string' ? { id: author.toLowerCase(), name: author } : author,
      timestamp: this.timestamp(),
      content: blocksOf(text, attachments),
      tags: options.tags ?? [addressing, 'chat:from-human'],
      metadata,
      coalesce,
    };
  }

  hear({ channelId, threadId, content, messageId, author, timestamp }: WireMessage): void {
    const post = { channelId, threadId: threadId ?? null, text: textIn(content), messageId };
    this.#record({ ...post, from: 'person', author: author.name, timestamp });
  }

  /** Posts as the agent, or says why that cannot be done. */
  post(channel: Channel, threadId: unknown, text: string): Post | string {
    const inThread = threadId !== undefined && threadId !== null;
    if (channel.direction === 'inbound') return `${channel.label} is read-only.`;
    if (inThread && channel.target !== 'exact') return `${channel.label} has no threads.`;
    if (inThread && (typeof threadId !== 'string' || !threadId)) return 'A threadId is a string that is not empty.';
    if (!text.trim()) return 'The message is empty.';
    const post = { channelId: channel.id, threadId: inThread ? threadId : null, text, messageId: this.newId('p') };
    this.posts.push(post);
    this.#record({ ...post, from: 'agent', author: 'agent', timestamp: this.timestamp() });
    return post;
  }

  /** The newest messages of a channel, oldest first. */
  history(id: string, { limit = 0, beforeMessageId }: { limit?: number; beforeMessageId?: string }): WireMessage[] {
    const entries = this.transcript.filter(({ channelId }) => channelId === id);
    const anchor = entries.findIndex(({ messageId }) => messageId === beforeMessageId);
    const end = anchor < 0 ? entries.length : anchor;
    return entries.slice(Math.max(0, end - Math.min(limit, MAX_HISTORY)), end).map((entry) => {
      const { text, threadId, author, messageId, timestamp, from } = entry;
      const tags = [from === 'agent' ? 'chat:from-self' : 'chat:from-human'];
      return { ...this.message(id, text, { thread: threadId ?? undefined, author, messageId, tags }), timestamp };
    });
  }

  #record(entry: TranscriptEntry): void {
    this.transcript.push(entry);
    this.transcript$.next(entry);
    this.#onChange();
  }
}
