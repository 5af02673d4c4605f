import { randomUUID } from 'node:crypto';
import { delay } from '../../adapters/clock.ts';
import { Unavailable, type Place } from '../kit/platform.ts';
import { client, MatrixError, NoAnswer, type Homeserver } from './homeserver.ts';
import { anything, sent } from './schemas.ts';

/** Both end before a host gives up on the receipt: a post that appeared after that would also be kept as a draft. */
const RETRY_FOR_MS = 30_000;
const RATE_LIMITED_FOR_MS = 55_000;
const FIRST_RETRY_MS = 250;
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

  /** Each try has the same transaction id, which the homeserver turns into one event at most. Throws if in doubt. */
  async send(
    roomId: string,
    type: string,
    body: object,
    transactionId: string = randomUUID(),
  ): Promise<{ messageId: string } | { refused: string }> {
    const { homeserver } = this;
    const { clock, signal } = homeserver;
    const path = client`/v3/rooms/${roomId}/send/${type}/${transactionId}`;
    const giveUpAt = clock.now() + RETRY_FOR_MS;
    const call = { method: 'PUT', body, deadline: clock.now() + RATE_LIMITED_FOR_MS } as const;
    let mayExist = false;
    for (let waitMs = FIRST_RETRY_MS; ; waitMs *= 2) {
      try {
        return { messageId: (await homeserver.json(sent, path, call)).event_id };
      } catch (error) {
        const isRefusal = error instanceof Unavailable || (error instanceof MatrixError && error.status < 500);
        mayExist ||= !isRefusal && !(error instanceof NoAnswer && error.neverSent);
        if (!isRefusal && clock.now() < giveUpAt) await delay(clock, Math.min(waitMs, giveUpAt - clock.now()), signal);
        else if (mayExist) throw error;
        else return { refused: (error as Error).message };
      }
    }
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
