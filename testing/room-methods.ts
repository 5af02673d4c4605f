import { MAX_HISTORY, textIn, type Channel, type Chat } from './room-chat.ts';
import { rpcError } from './room-session.ts';
import type { Fields, PublishFault, RoomOptions, RoomTool } from './room-types.ts';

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

export function descriptorOf({ id, label, direction, initiallyOpen, rawId, metadata, target }: Channel): Fields {
  const history = { maxMessages: MAX_HISTORY, supportsBeforeMessage: true };
  const capabilities = { history, publish: target === 'none' ? undefined : { target } };
  return { id, type: 'chat', label, direction, initiallyOpen, address: { channelId: rawId }, metadata, capabilities };
}

/** What a room answers to each of the host's requests, unless a test says otherwise. */
export class RoomMethods {
  readonly manifest: Fields | undefined;
  readonly tools: Record<string, RoomTool | null>;
  /** What happens to the next publishes, in order. */
  readonly publishPlans: ((params: Fields) => Promise<PublishFault | undefined> | PublishFault)[] = [];
  readonly #chat: Chat;

  constructor(chat: Chat, { manifest, tools }: RoomOptions) {
    this.#chat = chat;
    this.manifest = manifest === false ? undefined : { ...MANIFEST, ...manifest };
    this.tools = { send_message: sendMessage(chat), ...tools };
  }

  descriptors(): Fields[] {
    return [...this.#chat.channels.values()].map(descriptorOf);
  }

  async answer(method: string, params: Fields, disconnect: () => void): Promise<unknown> {
    const mcpl = this.manifest;
    switch (method) {
      case 'initialize': {
        const capabilities = { tools: { listChanged: true }, experimental: mcpl && { mcpl } };
        return { protocolVersion: params.protocolVersion, serverInfo: { name: 'room', version: '1' }, capabilities };
      }
      case 'ping':
        return {};
      case 'tools/list':
        return { tools: this.#listTools() };
      case 'tools/call':
        return this.#callTool(params);
    }
    switch (mcpl && method) {
      case 'featureSets/update':
        return { accepted: true };
      case 'mcpl/manifest':
        return mcpl;
      case 'channels/list':
        return { channels: this.descriptors() };
      case 'channels/open': {
        const channel = Object.assign(this.#chat.find(params.channelId), { open: true });
        const history = params.history ? this.#chat.history(channel.id, params.history) : undefined;
        return { channel: descriptorOf(channel), history };
      }
      case 'channels/close':
        this.#chat.find(params.channelId).open = false;
        return { closed: true };
      case 'channels/acknowledge':
        return { acknowledged: true };
      case 'channels/publish':
        return this.#publish(params, await this.publishPlans.shift()?.(params), disconnect);
      default:
        throw rpcError(-32601, `The room has no method ${method}.`);
    }
  }

  #publish({ channelId, threadId, content }: Fields, fault: PublishFault | undefined, disconnect: () => void): unknown {
    if (fault === 'error') throw rpcError(-32603, 'The room failed to publish.');
    const channel = this.#chat.find(channelId);
    const post = fault === 'refuse' ? 'The room refused it.' : this.#chat.post(channel, threadId, textIn(content));
    if (typeof post === 'string') return { delivered: false, reason: post };

    const receipt = { delivered: true, messageId: post.messageId };
    if (fault === 'disconnect') disconnect();
    if (fault === 'lose-receipt') return new Promise(() => {});
    if (fault === 'wrong-echo') return { ...receipt, threadId: `not-${post.threadId ?? 'the-root'}` };
    if (fault === 'partial') return { ...receipt, threadId, partial: true, reason: 'Some of it was left out.' };
    return fault === 'no-echo' || channel.target === 'none' ? receipt : { ...receipt, threadId };
  }

  #listTools(): Fields[] {
    return Object.entries(this.tools).flatMap(([name, tool]) => {
      if (!tool) return [];
      const { description = `The room's ${name} tool.`, inputSchema = { type: 'object' } } = described(tool);
      return [{ name, description, inputSchema }];
    });
  }

  async #callTool({ name, arguments: input = {} }: Fields): Promise<Fields> {
    const tool = typeof name === 'string' && Object.hasOwn(this.tools, name) ? this.tools[name] : undefined;
    if (!tool) throw rpcError(-32602, `The room has no tool ${JSON.stringify(name)}.`);
    try {
      const result = await described(tool).handler(input as Fields);
      return typeof result === 'string' ? { content: [{ type: 'text', text: result }] } : result;
    } catch (error) {
      return { content: [{ type: 'text', text: (error as Error).message ?? String(error) }], isError: true };
    }
  }
}

const described = (tool: RoomTool): Extract<RoomTool, { handler: unknown }> =>
  typeof tool === 'function' ? { handler: tool } : tool;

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
