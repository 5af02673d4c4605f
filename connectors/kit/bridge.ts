import type { Clock } from '../../adapters/clock.ts';
import { describeError } from '../../adapters/describe-error.ts';
import { CURSOR, PROBLEMS, RESUME } from '../../protocol/mcpl.ts';
import type { Json } from '../../protocol/messages.ts';
import { Forwarder, insist } from './forwarder.ts';
import { mayAddress } from './may-address.ts';
import type { Listener, Place, Platform, Post } from './platform.ts';
import { rpcError, type Fields } from './rpc.ts';
import type { ServerSession, Service } from './server-session.ts';
import { fileIn, MAX_HISTORY, textIn, writeChannel, writeManifest, writeMessage } from './write-wire.ts';

/** What outlives one connection. */
export interface Memory {
  /** For a host that stores no cursor. */
  cursor?: Json;
  /** The connection has ended because of this. */
  failed(error: unknown): void;
}

const UNKNOWN_METHOD = -32601;
const NOT_GRANTED = -32002;

/** Joins one connection to a platform with one connection to a host. Each ends with the other. */
export class Bridge implements Service {
  readonly manifest: Fields;
  readonly tools: Service['tools'];
  /** The labels that the host has been told, by channel. */
  #registered = new Map<string, string>();
  #problems = '[]';
  readonly #closed = new Set<string>();
  readonly #publishing = new Set<Promise<unknown>>();

  constructor(
    readonly name: string,
    private readonly platform: Platform,
    private readonly clock: Clock,
    private readonly memory: Memory,
  ) {
    this.manifest = writeManifest(platform);
    this.tools = platform.tools ?? {};
  }

  readonly methods: Service['methods'] = {
    'channels/publish': (params) => {
      const publishing = this.#publish(params).finally(() => this.#publishing.delete(publishing));
      this.#publishing.add(publishing);
      return publishing;
    },
    'channels/open': async (params) => {
      const channelId = this.#channelOf(params);
      const { limit, beforeMessageId } = (params.history ?? {}) as { limit?: number; beforeMessageId?: string };
      this.#closed.delete(channelId);
      const query = limit ? { channelId, limit: Math.min(limit, MAX_HISTORY), beforeMessageId } : undefined;
      const history = query && (await this.platform.history?.(query));
      const channel = writeChannel({ id: channelId, label: this.#registered.get(channelId)! }, this.platform);
      return { channel, history: history?.map(writeMessage) };
    },
    'channels/close': (params) => {
      this.#closed.add(this.#channelOf(params));
      return { closed: true };
    },
    'channels/typing': ({ op, metadata, ...params }) =>
      this.platform.typing?.(this.#placeOf({ ...params, ...(metadata as Fields) }), op !== 'stop'),
    'channels/acknowledge': async ({ messageId, value, ...params }) => {
      const emoji = typeof value === 'string' ? value : undefined;
      await this.platform.acknowledge?.({ channelId: this.#channelOf(params), messageId: String(messageId), emoji });
      return { acknowledged: this.platform.acknowledge !== undefined };
    },
  };

  descriptors(): Fields[] {
    const channels = this.platform.channels();
    this.#registered = new Map(channels.map(({ id, label }) => [id, label]));
    return channels.map((channel) => writeChannel(channel, this.platform));
  }

  onRegistering(session: ServerSession): void | Promise<void> {
    if (!this.platform.restore) return this.#tellProblems(session);
    return this.#resume(session)
      .then((resumed) => {
        this.platform.restore!((resumed ?? this.memory).cursor as Json | undefined);
        this.#tellProblems(session);
      })
      .catch((error: unknown) => this.#fail(session, error));
  }

  onReady(session: ServerSession): void {
    this.#listen(session).catch((error: unknown) => this.#fail(session, error));
  }

  async #fail(session: ServerSession, error: unknown): Promise<void> {
    if (session.signal.aborted) return;
    this.memory.failed(error);
    // To end the connection now would leave the host in doubt about each post that is on its way.
    while (this.#publishing.size > 0) await Promise.allSettled(this.#publishing);
    await session.request('ping', {});
    session.end(describeError(error));
  }

  /** Undefined from a host that stores no cursor. */
  #resume(session: ServerSession): Promise<Fields | undefined> {
    return insist(session, this.clock, RESUME, {}).catch((error: { code?: number }) => {
      if (error.code === UNKNOWN_METHOD) return undefined;
      if (error.code === NOT_GRANTED) return { listen: false, cursor: undefined };
      throw error as Error;
    });
  }

  async #listen(session: ServerSession): Promise<void> {
    const { clock, memory } = this;
    const resumed = await this.#resume(session);
    if (resumed?.listen === false) return;

    const log = (data: string) => session.notify('notifications/message', { level: 'warning', data });
    const refresh = () => this.#refresh(session);
    const forwarder = new Forwarder({
      session,
      clock,
      log,
      refresh,
      wants: ({ channelId, tags, edits, deletes }) =>
        !this.#closed.has(channelId) || Boolean(edits ?? deletes) || mayAddress(tags),
      saveCursor: async (cursor) => (resumed ? insist(session, clock, CURSOR, { cursor }) : (memory.cursor = cursor)),
    });
    const listener: Listener = {
      cursor: resumed ? (resumed.cursor as Json | undefined) : memory.cursor,
      deliver: (messages, cursor) => {
        const delivering = forwarder.deliver(messages, cursor);
        // Also for a platform that does not wait for it: only a new connection goes back to the stored cursor.
        delivering.catch((error: unknown) => this.#fail(session, error));
        return delivering;
      },
      refresh,
      log,
    };
    await this.platform.listen(listener);
  }

  async #refresh(session: ServerSession): Promise<void> {
    this.#tellProblems(session);
    const before = this.#registered;
    const changed = this.descriptors().filter(({ id, label }) => before.get(id as string) !== label);
    const removed = [...before.keys()].filter((id) => !this.#registered.has(id));
    if (changed.length + removed.length === 0) return;
    await insist(session, this.clock, 'channels/changed', {
      added: changed.filter(({ id }) => !before.has(id as string)),
      updated: changed.filter(({ id }) => before.has(id as string)),
      removed,
    });
  }

  #tellProblems(session: ServerSession): void {
    const problems = this.platform.problems?.() ?? [];
    if (this.#problems !== (this.#problems = JSON.stringify(problems))) session.notify(PROBLEMS, { problems });
  }

  async #publish(params: Fields): Promise<Fields> {
    if (!this.#registered.has(params.channelId as string)) return { delivered: false, reason: 'no such channel' };
    const place = this.#placeOf(params);
    const { content, idempotencyKey: key, firstTriedAt, replyTo, buttons } = params;
    const post = {
      ...place,
      text: textIn(content),
      key,
      firstTriedAt,
      replyTo,
      buttons,
      file: fileIn(content),
    } as Post;
    const receipt = await this.platform.publish(post);
    return 'refused' in receipt
      ? { delivered: false, reason: receipt.refused, retryAfterMs: receipt.retryAfterMs }
      : { delivered: true, messageId: receipt.messageId, threadId: place.threadId };
  }

  #placeOf(params: Fields): Place {
    const { threadId = null } = params;
    if (threadId === '' || (threadId !== null && typeof threadId !== 'string'))
      throw rpcError(-32602, 'A threadId is null, or a string that is not empty.');
    return { channelId: this.#channelOf(params), threadId };
  }

  #channelOf({ channelId }: Fields): string {
    if (typeof channelId === 'string' && this.#registered.has(channelId)) return channelId;
    throw rpcError(-32023, `There is no channel ${JSON.stringify(channelId)}.`);
  }
}
