import { randomUUID } from 'node:crypto';
import { delay } from '../../adapters/clock.ts';
import { messageOf } from '../../protocol/errors.ts';
import { Unavailable, type Post, type Receipt } from '../kit/platform.ts';
import { NotNow, Refusal, type Api, type Call } from './api.ts';
import { buttonBlocks, formatMessage } from './format.ts';
import type { Identity } from './people.ts';
import { messagesIn, threadOf, type Message } from './schemas.ts';
import { repliesIn, topLevel } from './timeline.ts';

/** The last try under each key. It outlives a connection. Its times are the monotonic clock's. */
export interface Tries {
  /** Any try of an earlier process had ended by then. */
  startedAt: number;
  byKey: Map<string, Try>;
}

type Try = { lostAt?: number; fileId?: string; placed?: Placed };

/** Where Slack has put a post. */
type Placed = { ts: string; thread_ts?: string };

const MARK = 'sayso_post';
/** How long Slack may still be at work on a request whose answer was lost. */
const SETTLE_MS = 30_000;
const LOOK_AGAIN_MS = 5000;
/** A key is exact, so its search can begin well before the try. A file's name is not. */
const MARGIN_MS = { text: 300_000, file: 2000 };
const SHARE_WAITS_MS = [0, 500, 1000, 2000, 4000];
const STILL_AT_WORK = 'Slack may still be at work on an earlier try';
export const NO_THREAD = 'the message that began the thread has been deleted';

const isOwn = (me: Identity, { user, bot_id }: Message) => user === me.user || bot_id === me.bot;

/** Whether the connector made it. A script may post with the same token. */
export const isPostOf = (me: Identity, message: Message): boolean =>
  isOwn(me, message) && (message.files.length > 0 || message.blocks.some(({ block_id }) => block_id === MARK));

type Shared = { shares?: Partial<Record<'public' | 'private', Record<string, unknown[]>>> };

const sharedAt = ({ shares }: Shared = {}, channel: string) =>
  (shares?.public?.[channel] ?? shares?.private?.[channel])?.[0] as Placed | undefined;

/** Makes posts, each in its place and once. Slack takes no key, so a post in doubt is looked for before it is repeated. */
export class Sender {
  readonly #ask = <Result>(call: Call<Result>) => this.api.once(call);
  readonly #underWay = new Set<string>();

  constructor(
    private readonly api: Api,
    private readonly me: Identity,
    private readonly tries: Tries,
    /** Says why Slack has refused a post in a channel. */
    private readonly explain: (refusal: Refusal, channelId: string) => string,
  ) {}

  async publish(post: Post): Promise<Receipt> {
    const { key = randomUUID(), channelId } = post;
    // The host may give up on a slow try, and repeat it.
    if (this.#underWay.has(key)) return { refused: STILL_AT_WORK, retryAfterMs: LOOK_AGAIN_MS };
    this.#underWay.add(key);
    try {
      const found = post.firstTriedAt === undefined ? undefined : await this.#search(post, key, post.firstTriedAt);
      const placed = found ?? (await this.#post(post, key));
      this.tries.byKey.set(key, { placed });
      const isInPlace = (threadOf(placed) ?? null) === post.threadId;
      if (!isInPlace) await this.#remove(channelId, placed);
      return isInPlace ? { messageId: placed.ts } : { refused: NO_THREAD };
    } catch (error) {
      if (error instanceof NotNow) return { refused: error.message, retryAfterMs: error.retryAfterMs };
      if (error instanceof Refusal) return { refused: this.explain(error, channelId) };
      if (error instanceof Unavailable) return { refused: error.message };
      throw error;
    } finally {
      this.#underWay.delete(key);
    }
  }

  /** Undefined only once it is certain that no earlier try has posted, or still will. */
  async #search({ channelId, threadId, file }: Post, key: string, firstTriedAt: number): Promise<Placed | undefined> {
    const { api, me, tries } = this;
    const { lostAt = -Infinity, fileId, placed } = tries.byKey.get(key) ?? { lostAt: tries.startedAt };
    if (placed) return placed;
    const waitMs = lostAt + SETTLE_MS - api.clock.now();
    const after = (firstTriedAt + api.skewMs - MARGIN_MS[file ? 'file' : 'text']) / 1000;
    // An upload takes no metadata, and Slack may rewrite an image.
    const isFile = ({ id, title, size }: Message['files'][number]) =>
      fileId ? id === fileId : title === file!.name && (size === file!.bytes.length || /^image\//.test(file!.mimeType));
    const isIt = (message: Message) =>
      isOwn(me, message) && (file ? message.files.some(isFile) : message.metadata?.event_payload?.key === key);
    try {
      const reply = threadId === null ? undefined : (await repliesIn(this.#ask, channelId, threadId, after)).find(isIt);
      if (reply) return reply;
      // A post for a thread may have strayed there. A file that is known only by its name may be another post.
      if (threadId === null || !file || fileId)
        for await (const message of topLevel(this.#ask, channelId, after)) if (isIt(message)) return message;
    } catch (error) {
      // Whatever Slack says of the search, it says nothing of the earlier try.
      throw error instanceof NotNow ? error : new Error(`the earlier try could not be looked for: ${messageOf(error)}`);
    }
    if (waitMs > 0) throw new NotNow(STILL_AT_WORK, Math.min(waitMs, LOOK_AGAIN_MS));
    return undefined;
  }

  async #post({ channelId: channel, threadId, text, file, buttons }: Post, key: string): Promise<Placed> {
    const thread_ts = threadId ?? undefined;
    const fileId = file && (await this.#prepare(() => this.#upload(file)));
    if (thread_ts) await this.#prepare(() => this.#checkParent(channel, thread_ts));
    if (fileId) {
      const files: [{ id: string; title: string }] = [{ id: fileId, title: file.name }];
      const place = thread_ts ? { channel_id: channel, thread_ts } : { channel_id: channel };
      const done = await this.#try(key, fileId, (client) => client.files.completeUploadExternal({ files, ...place }));
      return (
        sharedAt(done.files?.[0], channel) ?? (await this.#awaitShare(fileId, channel)) ?? { ts: fileId, thread_ts }
      );
    }
    const { text: fallback, elements } = formatMessage(text);
    const { ts, message } = await this.#try(key, undefined, ({ chat }) =>
      chat.postMessage({
        channel,
        thread_ts,
        text: fallback,
        blocks: [{ type: 'rich_text', block_id: MARK, elements }, ...buttonBlocks(buttons)],
        metadata: { event_type: MARK, event_payload: { key } },
        ...{ mrkdwn: false, parse: 'none', unfurl_links: false, unfurl_media: false },
      }),
    );
    if (!ts || !message) throw new Error("Slack's answer names no message");
    return { ts, thread_ts: message.thread_ts };
  }

  /** The one request that can make a post appear. */
  #try<Result>(key: string, fileId: string | undefined, call: Call<Result>): Promise<Result> {
    // The try counts as lost until Slack has said what became of it.
    const lose = () => this.tries.byKey.set(key, { fileId, lostAt: this.api.clock.now() });
    lose();
    return this.api.once(call).catch((error: unknown) => {
      if (error instanceof NotNow || error instanceof Refusal) this.tries.byKey.set(key, {});
      else lose();
      throw error;
    });
  }

  /** A step that posts nothing leaves no doubt when it gets no answer. */
  #prepare<Result>(step: () => Promise<Result>): Promise<Result> {
    return step().catch((error: unknown) => {
      const isAnswer = error instanceof Refusal || error instanceof NotNow || error instanceof Unavailable;
      throw isAnswer ? error : new NotNow(messageOf(error));
    });
  }

  /** Given a parent that has gone, Slack posts at the top level and reports no error. */
  async #checkParent(channel: string, ts: string): Promise<void> {
    const page = await this.api.once(({ conversations }) => conversations.replies({ channel, ts, limit: 1 }));
    if (!messagesIn(page).some((message) => message.ts === ts && !threadOf(message)))
      throw new Refusal('thread_not_found');
  }

  /** The parent was deleted between the check and the post. */
  async #remove(channel: string, { ts }: Placed): Promise<void> {
    await this.api
      .once(({ chat }) => chat.delete({ channel, ts }))
      .catch((error: unknown) => {
        if (error instanceof Refusal && error.code === 'message_not_found') return;
        throw new Error(`Slack put the post outside its thread, and it could not be removed: ${messageOf(error)}`);
      });
  }

  async #upload({ name, bytes }: NonNullable<Post['file']>): Promise<string> {
    const { api } = this;
    const { upload_url = '', file_id } = await api.once(({ files }) =>
      files.getUploadURLExternal({ filename: name, length: bytes.length }),
    );
    if (!file_id || !api.isOwn(upload_url)) throw new Refusal('', "the address given for the upload is not Slack's");
    const request = { method: 'POST', headers: { 'content-type': 'application/octet-stream' }, body: bytes };
    const status = await api.fetch(upload_url, request, ({ status }) => Promise.resolve(status));
    if (status === 200) return file_id;
    const reason = `Slack answered the upload with ${status}`;
    throw status === 429 || status >= 500 ? new NotNow(reason) : new Refusal('', reason);
  }

  /** Slack makes a file's message a moment after it has accepted the file. */
  async #awaitShare(file: string, channel: string): Promise<Placed | undefined> {
    const { api } = this;
    for (const waitMs of SHARE_WAITS_MS) {
      if (waitMs > 0) await delay(api.clock, waitMs, api.signal);
      const info = await api.optional('files.info', ({ files }) => files.info({ file }));
      const placed = sharedAt(info?.file, channel);
      if (placed || !info) return placed;
    }
    return undefined;
  }
}
