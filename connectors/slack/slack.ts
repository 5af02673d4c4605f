import { monotonic, type Clock } from '../../adapters/clock.ts';
import type { Dial } from '../../protocol/link.ts';
import { connector } from '../kit/connector.ts';
import { MISCONFIGURED_RETRY_MS } from '../kit/http.ts';
import { Unavailable } from '../kit/platform.ts';
import type {
  Acknowledgement,
  Channel,
  ChatMessage,
  HistoryQuery,
  KnownPeople,
  Listener,
  Place,
  Platform,
  Post,
} from '../kit/platform.ts';
import { Recent } from '../kit/recent.ts';
import { Api, Refusal, type App } from './api.ts';
import { Conversations } from './conversations.ts';
import { addScopes, badToken, missingScopes } from './findings.ts';
import { Follower, type Cursor } from './follow.ts';
import { MAX_LENGTH } from './format.ts';
import { People } from './people.ts';
import { MessageReader, type Workspace } from './read-message.ts';
import { NO_THREAD, Sender, type Tries } from './sender.ts';
import { topLevel } from './timeline.ts';

const MAX_TRIES = 1000;
/** Slack takes a reaction only by its name. */
const EMOJI: Record<string, string> = {
  '👀': 'eyes',
  '👍': '+1',
  '👎': '-1',
  '👌': 'ok_hand',
  '✅': 'white_check_mark',
  '❌': 'x',
  '❤': 'heart',
  '🎉': 'tada',
  '🙏': 'pray',
  '🤔': 'thinking_face',
};

export function slack(account: App, clock: Clock, access: KnownPeople): Dial {
  const tries: Tries = { startedAt: monotonic(clock).now(), byKey: new Recent(MAX_TRIES) };
  const left = new Map<string, string>();
  return connector<Cursor>({
    name: 'slack',
    clock,
    async connect({ signal }) {
      const api = new Api(account, clock, signal);
      const {
        team_id = '',
        user_id = '',
        bot_id,
        user = '',
        response_metadata,
      } = await api.read(({ auth }) => auth.test());
      if (!bot_id) throw new Unavailable(badToken("it is a person's"), MISCONFIGURED_RETRY_MS);
      const me = { team: team_id, user: user_id, bot: bot_id, name: user, scopes: response_metadata?.scopes };
      // This checks the other token. A socket that was opened here would take events from a host that is running.
      await api.socketUrl();
      const people = new People(api, me);
      const conversations = new Conversations(api, me, people, access, left);
      await conversations.load();
      return new Slack({ api, me, people, conversations, access }, tries);
    },
  });
}

/** One app's connection to its workspace. Each channel and DM that its bot is in is a channel. */
class Slack implements Platform<Cursor> {
  readonly posting = { maxLength: MAX_LENGTH, idempotentForMs: 86_400_000, maxFileBytes: 20 * 2 ** 20, buttons: true };
  readonly #sender: Sender;
  /** One request at a time for each thread, so that a stop cannot overtake its start. */
  readonly #typing = new Map<string, Promise<unknown>>();
  #refresh = () => {};

  constructor(
    private readonly workspace: Workspace,
    tries: Tries,
  ) {
    this.#sender = new Sender(workspace.api, workspace.me, tries, (refusal, id) => this.#explain(refusal, id));
  }

  channels(): Channel[] {
    return this.workspace.conversations.channels;
  }

  problems(): string[] {
    const missing = missingScopes(this.workspace.me.scopes);
    return [...(missing.length > 0 ? [addScopes(missing)] : []), ...this.workspace.conversations.problems];
  }

  listen(listener: Listener<Cursor>): Promise<void> {
    // A failure here means that the connection has ended, which is reported elsewhere.
    this.#refresh = () => void listener.refresh().catch(() => undefined);
    this.workspace.access.watch(this.#refresh, this.workspace.api.signal);
    return new Follower(this.workspace, listener).run();
  }

  publish(post: Post): ReturnType<Platform['publish']> {
    return this.#sender.publish(post);
  }

  /** A bot cannot show that it is typing, but it can show a status in a thread. */
  async typing({ channelId, threadId }: Place, isTyping: boolean): Promise<void> {
    if (threadId === null) return;
    const key = `${channelId} ${threadId}`;
    const status = { channel_id: channelId, thread_ts: threadId, status: isTyping ? 'is typing…' : '' };
    const tell = () => this.workspace.api.optional('status', ({ assistant }) => assistant.threads.setStatus(status));
    const told = (this.#typing.get(key) ?? Promise.resolve()).then(tell);
    this.#typing.set(key, told);
    await told;
    if (this.#typing.get(key) === told) this.#typing.delete(key);
  }

  async acknowledge({ channelId, messageId, emoji = '👀' }: Acknowledgement) {
    const name = EMOJI[emoji.replace('\ufe0f', '')] ?? emoji.replace(/^:|:$/g, '');
    // The id of an edit begins with its message's.
    const reaction = { channel: channelId, timestamp: messageId.split('-')[0]!, name };
    await this.workspace.api
      .once(({ reactions }) => reactions.add(reaction))
      .catch((error: unknown) => {
        const code = error instanceof Refusal && error.code;
        if (code === 'invalid_name') throw new Error('Slack has no emoji of that name. Give one such as :eyes:');
        if (code !== 'already_reacted') throw error;
      });
  }

  async history({ channelId, limit, beforeMessageId }: HistoryQuery) {
    const { api, conversations } = this.workspace;
    const place = conversations.get(channelId);
    const reader = new MessageReader(this.workspace, () => {}, true);
    const messages: ChatMessage[] = [];
    for await (const each of place ? topLevel(api.read, channelId, 0, beforeMessageId?.split('-')[0]) : []) {
      const message = await reader.message(place!, each);
      if (message && messages.push(message) >= limit) break;
    }
    return messages.reverse();
  }

  #explain({ code, message }: Refusal, channelId: string): string {
    const { conversations } = this.workspace;
    const name = conversations.names[channelId];
    if (code === 'thread_not_found') return NO_THREAD;
    if (!name || !['not_in_channel', 'channel_not_found', 'is_archived'].includes(code)) return message;
    conversations.drop(channelId);
    this.#refresh();
    return conversations.notIn(name);
  }
}
