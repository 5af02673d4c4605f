import type { Observable } from 'rxjs';
import { blocksOf } from '../connectors/kit/write-wire.ts';
import { ADDRESSING_TAGS } from '../protocol/mcpl.ts';
import type { Channel } from './room-chat.ts';
import { descriptorOf, HEARTBEAT, MESSAGING } from './room-methods.ts';
import { RoomServer } from './room-server.ts';
import type {
  Answer,
  Fields,
  HeldPublish,
  MessageOptions,
  Post,
  PublishFault,
  PushOptions,
  RoomChannel,
  RoomTool,
  RpcResponse,
  TranscriptEntry,
  WireMessage,
} from './room-types.ts';

export { rpcError } from '../connectors/kit/rpc.ts';
export type * from './room-types.ts';

/**
 * A small chat server that speaks MCPL, with channels and threads. You play the people in it.
 *
 *     await room.mention('general', 'Is the deploy done?', { thread: 't1' });
 *     await room.until(() => room.posts.length > 0);
 *
 * Whatever people do resolves to the host's answer, or to an `error` when there is no connection.
 */
export class Room extends RoomServer {
  /** What the agent has posted, by publishing or with `send_message`. */
  get posts(): readonly Post[] {
    return this.chat.posts;
  }

  /** The same posts in brief: `general: text`, or `general/thread: text`. */
  get lines(): string[] {
    return this.posts.map(({ channelId, threadId, text }) => `${channelId}${threadId ? `/${threadId}` : ''}: ${text}`);
  }

  /** What everyone has said. */
  get transcript(): readonly TranscriptEntry[] {
    return this.chat.transcript;
  }

  /** The transcript so far, and then each new entry. */
  get transcript$(): Observable<TranscriptEntry> {
    return this.chat.transcript$.asObservable();
  }

  get channels(): Readonly<Channel>[] {
    return [...this.chat.channels.values()];
  }

  /** The tool calls that the host has made. */
  get calls(): { name: string; input: Fields }[] {
    const calls = this.sent<{ name: string; arguments?: Fields }>('tools/call');
    return calls.map(({ name, arguments: input = {} }) => ({ name, input }));
  }

  /** Someone writes in a channel, given by id or label. From a closed one, only addressed messages arrive, by push. */
  async say(channel: string, text: string, options: MessageOptions = {}): Promise<Answer> {
    const { id, open, rawId } = this.chat.find(channel);
    const message = this.message(id, text, options);
    if (open) return (await this.batch(message))[0]!;

    this.chat.hear(message);
    const { messageId, threadId, author, tags, metadata, eventId = `${id}:${messageId}` } = message;
    if (!tags.some((tag) => ADDRESSING_TAGS.includes(tag))) {
      return { accepted: false, messageId, reason: 'The channel is closed, so the host was not told.' };
    }
    const place = { mcplChannelId: id, channelId: rawId, threadId, messageId };
    const origin = { ...metadata, source: 'room', ...place, authorId: author.id, authorName: author.name };
    const coalesce = message.coalesce && { channelId: id, ...message.coalesce };
    const answer = await this.push(text, { eventId, origin, tags, coalesce, attachments: options.attachments });
    return { messageId, ...answer };
  }

  /** Someone addresses the agent. */
  mention(channel: string, text = 'Are you there?', options: MessageOptions = {}): Promise<Answer> {
    return this.say(channel, text, { addressed: true, ...options });
  }

  /** Makes a message for `batch`. The channel is not checked. */
  message(channelId: string, text: string, options: MessageOptions = {}): WireMessage {
    return this.chat.message(channelId, text, options);
  }

  /** Sends messages in one request, whether or not their channels are open. There is an answer for each. */
  async batch(...messages: WireMessage[]): Promise<Answer[]> {
    for (const message of messages) this.chat.hear(message);
    const { result, error } = await this.requestWhenReady('channels/incoming', { messages });
    const results = (result?.results ?? []) as Answer[];
    return messages.map(({ messageId }, index) => ({ messageId, ...answerOf(results[index], error) }));
  }

  /** Sends a `push/event`. */
  async push(text: string, options: PushOptions = {}): Promise<Answer> {
    const { featureSet = MESSAGING, eventId = this.chat.newId('e'), attachments, ...rest } = options;
    const payload = { content: blocksOf(text, attachments) };
    const params = { featureSet, eventId, timestamp: this.chat.timestamp(), payload, ...rest };
    const { result, error } = await this.requestWhenReady('push/event', params);
    return answerOf(result, error);
  }

  /** A scheduled wake that names no conversation. */
  heartbeat({ silent = false } = {}): Promise<Answer> {
    const origin = { source: 'heartbeat', reason: 'schedule', silent: silent || undefined };
    return this.push(silent ? '' : 'Time for a check-in.', { featureSet: HEARTBEAT, origin });
  }

  /** Adds a channel, or changes the given fields of one, and tells the host. */
  setChannel(channel: RoomChannel): Promise<RpcResponse> {
    const change = this.chat.channels.has(channel.id) ? 'updated' : 'added';
    return this.requestWhenReady('channels/changed', { [change]: [descriptorOf(this.chat.setChannel(channel))] });
  }

  async removeChannel(channel: string): Promise<RpcResponse> {
    const { id } = this.chat.find(channel);
    this.chat.channels.delete(id);
    return this.requestWhenReady('channels/changed', { removed: [id] });
  }

  /** Adds, replaces or (with `null`) removes a tool, and tells the host. */
  setTool(name: string, tool: RoomTool | null): void {
    this.methods.tools[name] = tool;
    this.notify('notifications/tools/list_changed');
  }

  /** Spoils one publish. Faults and holds apply to the coming publishes in the order given. */
  failNextPublish(fault: PublishFault): void {
    this.methods.publishPlans.push(() => fault);
  }

  /** Leaves one publish unposted and unanswered until it is released. */
  holdNextPublish(): HeldPublish {
    let release!: HeldPublish['release'];
    const released = new Promise<PublishFault | undefined>((resolve) => (release = resolve));
    const reached = new Promise<Fields>((resolve) => {
      this.methods.publishPlans.push((params) => {
        resolve(params);
        return released;
      });
    });
    return { reached, release };
  }
}

const answerOf = (result: object | undefined, error: RpcResponse['error']): Answer =>
  error ? { accepted: false, reason: error.message, error } : { accepted: false, ...result };
