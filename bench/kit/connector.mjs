import { once } from 'node:events';
import { WebSocketServer } from 'ws';

const MANIFEST = { version: '0.5', channels: true, inferenceLifecycle: true, featureSets: {} };

let messages = 0;

export const mention = (channelId, text, tag = 'chat:mention') => ({
  channelId,
  messageId: `m${++messages}`,
  author: { id: 'u1', name: 'Noor' },
  timestamp: '2027-01-01T09:00:00Z',
  content: [{ type: 'text', text }],
  tags: [tag, 'chat:from-human'],
});

/** An instant MCPL connector with the open channels `c0`, `c1`, … It takes chunks, typing and lifecycle, and keeps nothing. */
export class Connector {
  /** Resolves when the host has opened every channel. */
  opened;
  /** Called with the params of each publish. */
  onPublish = () => {};
  completes = 0;
  #send;
  #nextId = 0;
  #pending = new Map();
  #answers = new Map();
  #unopened;
  #allOpen;

  constructor(channels) {
    this.channels = Array.from({ length: channels }, (_, index) => ({
      id: `c${index}`,
      type: 'chat',
      label: `#room-${index}`,
      direction: 'bidirectional',
      initiallyOpen: true,
      capabilities: { publish: { target: 'exact' } },
    }));
    this.#unopened = channels;
    this.opened = new Promise((resolve) => (this.#allOpen = resolve));
  }

  /** For `mcpServers.x.connect`. */
  connect = async (listener) => {
    this.#send = (message) => void Promise.resolve(message).then((next) => listener.message(next));
    return { send: (message) => this.#receive(message), close: async () => {} };
  };

  /** Serves it on loopback instead. */
  async listen() {
    const server = new WebSocketServer({ host: '127.0.0.1', port: 0 });
    server.on('connection', (socket) => {
      this.#send = (message) => socket.send(JSON.stringify(message));
      socket.on('message', (data) => this.#receive(JSON.parse(data)));
    });
    await once(server, 'listening');
    return { url: `ws://127.0.0.1:${server.address().port}`, close: () => server.close() };
  }

  incoming(batch) {
    return this.#request('channels/incoming', { messages: batch });
  }

  /** Mentions the agent. Resolves to the texts of the standard turn's two rounds, once both are published. */
  ask(channelId, text) {
    void this.incoming([mention(channelId, text)]);
    return new Promise((resolve) => this.#answers.set(channelId, { texts: [], resolve }));
  }

  #request(method, params) {
    const id = ++this.#nextId;
    this.#send({ jsonrpc: '2.0', id, method, params });
    return new Promise((resolve) => this.#pending.set(id, resolve));
  }

  #receive({ id, method, params, result, error }) {
    if (error) throw new Error(`The host refused a request: ${error.message}`);
    if (method === 'channels/outgoing/complete') {
      this.completes++;
    } else if (method === undefined) {
      this.#pending.get(id)(result);
      this.#pending.delete(id);
    } else if (id !== undefined) {
      this.#send({ jsonrpc: '2.0', id, result: this.#serve(method, params) });
      if (method === 'featureSets/update') void this.#request('channels/register', { channels: this.channels });
    }
  }

  #serve(method, params) {
    if (method === 'channels/publish') {
      this.onPublish(params);
      const answer = this.#answers.get(params.channelId);
      if (answer?.texts.push(params.content[0].text) === 2) {
        this.#answers.delete(params.channelId);
        answer.resolve(answer.texts);
      }
      return { delivered: true, messageId: `p${++messages}`, threadId: params.threadId };
    }
    if (method === 'channels/open' && --this.#unopened === 0) this.#allOpen();
    if (method !== 'initialize') return { accepted: true };
    return {
      protocolVersion: '2024-11-05',
      serverInfo: { name: 'bench', version: '1' },
      capabilities: { experimental: { mcpl: MANIFEST } },
    };
  }
}
