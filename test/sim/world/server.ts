import type { Clock, Dial } from '../../../index.ts';
import type { Observe } from '../observations.ts';
import { CHANNELS, join, keyLifeOf, MAX_LENGTH, split, type Declaration, type Place } from '../script.ts';
import type { Life } from './life.ts';
import { Outbox } from './outbox.ts';

const TOOLS = ['send_message', 'lookup', 'deploy'].map((name) => ({
  name,
  description: name,
  inputSchema: { type: 'object' },
}));
const PLAINLY = { how: 'confirm', afterMs: 0 };

const postingOf = (traits: string[]) => ({
  ...(traits.includes('parts') && { maxLength: MAX_LENGTH }),
  ...(keyLifeOf(traits) > 0 && { idempotentForMs: keyLifeOf(traits) }),
});

const descriptorOf = (id: string, declared: Declaration, traits: string[]) => ({
  id,
  type: 'chat',
  label: `#${id}`,
  direction: declared === 'inbound' ? 'inbound' : 'bidirectional',
  initiallyOpen: id === 'general',
  capabilities:
    declared === 'exact' || declared === 'root' ? { publish: { target: declared, ...postingOf(traits) } } : {},
});

/** A connector in memory, which answers as the script says. */
export class Server {
  readonly outbox: Outbox;
  /** The `answer` steps that wait for a publish or a tool call. */
  answers = [];
  /** How long the next request of a method takes. */
  readonly delays = new Map<string, number>();
  jammedDoors = 0;
  readonly #channels = new Map<string, Declaration>();
  /** The post that each key has made, and until when that is remembered. */
  readonly #keys = new Map<string, { messageId: string; until: number }>();
  #connection;
  #backAt = 0;
  #serial = 0;

  constructor(
    readonly id: string,
    private readonly traits: string[],
    private readonly clock: Clock,
    private readonly observe: Observe,
  ) {
    this.outbox = new Outbox(id, clock, observe, (method, params, done) => this.#request(method, params, done));
    for (const [channel, declared] of Object.entries(CHANNELS))
      if (split(channel).serverId === id) this.#channels.set(split(channel).channelId, declared);
  }

  get unanswered(): number {
    return this.#connection?.waiting.size ?? 0;
  }

  dial(life: Life): Dial {
    return async (listener) => {
      if (life.over || this.clock.now() < this.#backAt) throw new Error('Connection refused');
      const release = life.hold('a connection', () => this.#hangUp(connection));
      // `told` holds the declarations that have reached the host on this connection.
      const connection = (this.#connection = { life, listener, waiting: new Map(), told: new Map(), open: true });
      return {
        send: (frame) => void (life.over || this.#receive(connection, JSON.parse(JSON.stringify(frame)))),
        close: async () => {
          release();
          this.#hangUp(connection, false);
        },
      };
    };
  }

  disconnect(forMs: number): void {
    this.#backAt = this.clock.now() + forMs;
    if (this.#connection) this.#hangUp(this.#connection);
  }

  declare(channel: Place, declared: Declaration): void {
    const { channelId } = split(channel);
    this.observe({ type: 'redeclared', channel });
    this.#channels.set(channelId, declared);
    const change =
      declared === 'removed' ? { removed: [channelId] } : { updated: [descriptorOf(channelId, declared, this.traits)] };
    this.#request('channels/changed', change, undefined, (told) => told.set(channelId, declared));
  }

  #hangUp(connection, isLost = true): void {
    if (!connection.open) return;
    connection.open = false;
    if (this.#connection === connection) this.#connection = undefined;

    for (const done of connection.waiting.values()) done?.({ error: { message: 'disconnected' } });
    void Promise.resolve().then(() => {
      if (isLost) this.observe({ type: 'upset', by: 'disconnect', server: this.id });
      if (!connection.life.over) connection.listener.closed('the connection ended');
    });
  }

  #send(connection, frame, arriving?: () => void): void {
    if (!connection.open) return;
    void Promise.resolve().then(() => {
      if (connection.life.over) return;
      arriving?.();
      connection.listener.message({ jsonrpc: '2.0', ...frame });
    });
  }

  /** Returns whether there was a connection to send it on. */
  #request(method: string, params, done?, tells?): boolean {
    const connection = this.#connection;
    if (!connection?.granted) return false;
    const id = ++this.#serial;
    connection.waiting.set(id, done);
    this.#send(connection, { id, method, params }, () => tells?.(connection.told));
    return true;
  }

  #receive(connection, frame): void {
    const { id, method, params } = frame;
    if (method === undefined) {
      if (!connection.open) return;
      const done = connection.waiting.get(id);
      connection.waiting.delete(id);
      return done?.(frame);
    }
    if (method === 'channels/publish') return this.#publish(connection, frame);
    if (method === 'tools/call') return this.#callTool(connection, frame);
    this.observe({ type: 'frame', server: this.id, method, params });
    if (id === undefined) return;
    if (method === 'channels/open' && this.jammedDoors > 0 && this.jammedDoors--)
      return this.#send(connection, { id, error: { code: -32603, message: 'The channel does not open.' } });
    this.#answer(connection, id, { ...PLAINLY, afterMs: this.delays.get(method) ?? 0 }, this.#resultOf(method, params));
    this.delays.delete(method);
    if (method === 'featureSets/update') this.#register(connection);
  }

  #resultOf(method: string, params) {
    const has = (trait: string) => this.traits.includes(trait);
    const channels = { register: true, publish: true, incoming: true };
    const mcpl = {
      version: '0.5',
      pushEvents: true,
      inferenceLifecycle: true,
      channels: { ...channels, streaming: has('streams'), lifecycle: has('doors'), typing: has('typing') },
      contextHooks: { beforeInference: { observe: has('hook') } },
      featureSets: { events: { uses: ['pushEvents', 'channels.incoming'] } },
    };
    if (method === 'initialize') return { capabilities: { tools: {}, experimental: { mcpl } } };
    if (method === 'push/render') return { content: [{ type: 'text', text: `Rendered (${params.eventId})` }] };
    return method === 'tools/list' ? { tools: TOOLS } : { accepted: true };
  }

  #register(connection): void {
    connection.granted = true;
    const present = [...this.#channels].filter(([, declared]) => declared !== 'removed');
    const channels = present.map(([id, declared]) => descriptorOf(id, declared, this.traits));
    const tell = (told) => present.forEach(([id, declared]) => told.set(id, declared));
    this.#request('channels/register', { channels }, undefined, tell);
    this.outbox.flush();
  }

  #publish(connection, { id, params: { channelId, threadId, content, idempotencyKey: key } }): void {
    const plan = this.answers.shift() ?? PLAINLY;
    const told = connection.told.get(channelId);
    const legacy = told === 'undeclared' && this.traits.includes('legacy');
    const declared = legacy
      ? threadId === undefined
      : (told === 'exact' && threadId !== undefined) || (told === 'root' && threadId === null);
    const at = this.clock.now();
    const attempt = `${this.id}-${++this.#serial}`;
    const refuses = plan.how === 'refuse' || plan.how === 'defer';
    const repeats = !refuses && at < this.#keys.get(key)?.until;
    const posted = !refuses && !repeats;
    const messageId = repeats ? this.#keys.get(key).messageId : attempt;
    if (posted && key) this.#keys.set(key, { messageId, until: at + keyLifeOf(this.traits) });
    const receipt = { delivered: true, messageId, threadId };
    const result = {
      confirm: receipt,
      refuse: { delivered: false, reason: 'not now' },
      defer: { delivered: false, reason: 'too fast', retryAfterMs: plan.waitMs },
      'wrong-echo': { ...receipt, threadId: 'elsewhere' },
      'no-echo': { delivered: true, messageId },
      partial: { ...receipt, partial: true },
      garbage: 'ok',
      'deny-yet-post': { delivered: false, messageId },
    }[plan.how];
    const confirms = plan.how === 'confirm' || (plan.how === 'no-echo' && legacy);
    if (posted && !threadId) this.outbox.posted(`${this.id}/${channelId}`, messageId);
    this.observe({
      type: 'publish',
      id: attempt,
      at,
      place: join({ serverId: this.id, channelId, threadId }),
      text: content[0].text,
      declared,
      key,
      posted,
      repeats,
      waitMs: plan.how === 'defer' ? plan.waitMs : undefined,
      proves: confirms ? 'delivered' : refuses ? 'failed' : 'unknown',
      messageId,
    });
    this.#answer(connection, id, plan, result, () => this.observe({ type: 'receipt', id: attempt }));
  }

  #callTool(connection, { id, params }): void {
    const plan = this.answers.shift() ?? PLAINLY;
    const isError = plan.how === 'refuse';
    this.observe({ type: 'frame', server: this.id, method: 'tools/call', params, posted: !isError });
    const text = params.name === 'lookup' ? 'A long page of results. '.repeat(80) : 'Done.';
    this.#answer(connection, id, plan, { content: [{ type: 'text', text }], isError });
  }

  #answer(connection, id, { how, afterMs }, result, arriving?): void {
    const answer = () => {
      if (how === 'hang-up') this.#hangUp(connection);
      else if (how === 'error') this.#send(connection, { id, error: { code: -32603, message: 'Internal error' } });
      else if (how !== 'lose') this.#send(connection, { id, result }, arriving);
    };
    if (afterMs === 0) answer();
    else this.clock.at(this.clock.now() + afterMs, answer);
  }
}
