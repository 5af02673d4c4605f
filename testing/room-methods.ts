import { rpcError } from '../connectors/kit/rpc.ts';
import type { Service } from '../connectors/kit/server-session.ts';
import type { Tools } from '../connectors/kit/tools.ts';
import { fileIn, MAX_HISTORY, textIn } from '../connectors/kit/write-wire.ts';
import type { Channel, Chat } from './room-chat.ts';
import type { Fields, Post, PublishFault, RoomOptions, RoomTool } from './room-types.ts';

export const MESSAGING = 'chat.messaging';
export const HEARTBEAT = 'heartbeat';

const MANIFEST = {
  version: '0.5',
  pushEvents: true,
  channels: true,
  inferenceLifecycle: true,
  featureSets: {
    [MESSAGING]: { description: 'Messages in the room', uses: ['pushEvents', 'channels.incoming'] },
    [HEARTBEAT]: { description: 'Scheduled check-ins', uses: ['pushEvents'] },
  },
};

export function descriptorOf({
  id,
  label,
  direction,
  initiallyOpen,
  rawId,
  metadata,
  target,
  posting,
}: Channel): Fields {
  const history = { maxMessages: MAX_HISTORY, supportsBeforeMessage: true };
  const capabilities = { history, publish: target === 'none' ? undefined : { target, ...posting } };
  return { id, type: 'chat', label, direction, initiallyOpen, address: { channelId: rawId }, metadata, capabilities };
}

/** What a room answers to each of the host's requests, unless a test says otherwise. */
export class RoomMethods {
  readonly manifest: Fields | undefined;
  readonly tools: Tools;
  /** What happens to the next publishes, in order. */
  readonly publishPlans: ((params: Fields) => Promise<PublishFault | undefined> | PublishFault)[] = [];
  readonly #chat: Chat;
  readonly #byKey = new Map<unknown, Post>();

  constructor(chat: Chat, { manifest, tools }: RoomOptions) {
    this.#chat = chat;
    this.manifest = manifest === false ? undefined : { ...MANIFEST, ...manifest };
    this.tools = { send_message: sendMessage(chat), ...tools };
  }

  descriptors(): Fields[] {
    return [...this.#chat.channels.values()].map(descriptorOf);
  }

  readonly handlers: Service['methods'] = {
    'channels/open': ({ channelId, history }) => {
      const channel = Object.assign(this.#chat.find(channelId), { open: true });
      return { channel: descriptorOf(channel), history: history ? this.#chat.history(channel.id, history) : undefined };
    },
    'channels/close': ({ channelId }) => {
      this.#chat.find(channelId).open = false;
      return { closed: true };
    },
    'channels/acknowledge': () => ({ acknowledged: true }),
    'channels/publish': async (params, session) =>
      this.#publish(params, await this.publishPlans.shift()?.(params), () => session.end()),
  };

  #publish(
    { channelId, threadId, content, idempotencyKey: key }: Fields,
    fault: PublishFault | undefined,
    disconnect: () => void,
  ): unknown {
    if (fault === 'error') throw rpcError(-32603, 'The room failed to publish.');
    const channel = this.#chat.find(channelId);
    const post =
      fault === 'refuse'
        ? 'The room refused it.'
        : (this.#byKey.get(key) ??
          this.#chat.post(channel, threadId, textIn(content) || `(file ${fileIn(content)?.name})`));
    if (typeof post === 'string') return { delivered: false, reason: post };
    if (key) this.#byKey.set(key, post);

    const receipt = { delivered: true, messageId: post.messageId };
    if (fault === 'disconnect') disconnect();
    if (fault === 'lose-receipt') return new Promise(() => {});
    if (fault === 'wrong-echo') return { ...receipt, threadId: `not-${post.threadId ?? 'the-root'}` };
    if (fault === 'partial') return { ...receipt, threadId, partial: true, reason: 'Some of it was left out.' };
    return fault === 'no-echo' || channel.target === 'none' ? receipt : { ...receipt, threadId };
  }
}

const sendMessage = (chat: Chat): RoomTool => ({
  description: 'Posts a message in a channel, or in one of its threads.',
  inputSchema: {
    type: 'object',
    properties: { channelId: { type: 'string' }, content: { type: 'string' }, threadId: { type: 'string' } },
    required: ['channelId', 'content'],
  },
  handler({ channelId, threadId, content }) {
    const post = chat.post(chat.find(channelId), threadId, typeof content === 'string' ? content : '');
    if (typeof post === 'string') throw new Error(post);
    return JSON.stringify({ messageId: post.messageId });
  },
});
