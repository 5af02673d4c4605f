import { randomUUID } from 'node:crypto';
import { messageOf } from '../../protocol/errors.ts';
import { refusalFor, UNREACHABLE_RETRY_MS } from '../kit/http.ts';
import type { Place, Post, Posting, Receipt } from '../kit/platform.ts';
import { formatFile, formatText, MAX_LENGTH } from './format.ts';
import { client, isRefusal, type Homeserver } from './homeserver.ts';
import { anything, sent, uploaded } from './schemas.ts';

export const POSTING: Posting = {
  maxLength: MAX_LENGTH,
  // Synapse keeps a transaction for a day, but only for one login, which a longer absence may not keep.
  idempotentForMs: 3_600_000,
  replyTo: true,
  maxFileBytes: 10 * 2 ** 20,
};

/** The host repeats a start well within this. */
const TYPING_MS = 15_000;

/** All that the account writes to its rooms. */
export class Sender {
  /** The threads of each room in which the agent is typing. Matrix shows it for the whole room. */
  readonly #typing = new Map<string, { threads: Set<string | null>; told: Promise<unknown> }>();

  constructor(
    private readonly homeserver: Homeserver,
    private readonly me: string,
  ) {}

  /** Tries once. Throws if the post may exist. */
  async post(post: Post): Promise<Receipt> {
    const { channelId, text, file, key } = post;
    let mayExist = false;
    try {
      const content = file ? formatFile(file, await this.#upload(file), post) : formatText(text, post);
      mayExist = true;
      return { messageId: await this.send(channelId, 'm.room.message', content, { key, once: true }) };
    } catch (error) {
      const refusal = isRefusal(error) ? { refused: error.message } : refusalFor(error);
      if (refusal) return refusal;
      if (mayExist) throw error;
      return { refused: messageOf(error), retryAfterMs: UNREACHABLE_RETRY_MS };
    }
  }

  /** Resolves to the event's id. The key is the transaction's id, which the homeserver turns into one event at most. */
  async send(
    roomId: string,
    type: string,
    body: object,
    { key, once }: { key?: string; once?: boolean } = {},
  ): Promise<string> {
    const path = client`/v3/rooms/${roomId}/send/${type}/${key ?? randomUUID()}`;
    return (await this.homeserver.json(sent, path, { method: 'PUT', body, once })).event_id;
  }

  async #upload({ name, mimeType, bytes }: NonNullable<Post['file']>): Promise<string> {
    const body = new Blob([bytes], { type: mimeType });
    const call = { method: 'POST', query: { filename: name }, body, once: true } as const;
    return (await this.homeserver.json(uploaded, '/_matrix/media/v3/upload', call)).content_uri;
  }

  /** One request at a time for each room, so that a stop cannot overtake its start. */
  async type({ channelId, threadId }: Place, isTyping: boolean): Promise<void> {
    const room = this.#typing.get(channelId) ?? { threads: new Set(), told: Promise.resolve() };
    this.#typing.set(channelId, room);
    room.threads[isTyping ? 'add' : 'delete'](threadId);
    const tell = () =>
      this.homeserver.json(anything, client`/v3/rooms/${channelId}/typing/${this.me}`, {
        method: 'PUT',
        body: room.threads.size > 0 ? { typing: true, timeout: TYPING_MS } : { typing: false },
      });
    await (room.told = room.told.then(tell, tell));
  }
}
