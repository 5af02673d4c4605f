import { once } from 'node:events';
import { createServer } from 'node:http';
import { setImmediate as nextLoopTurn } from 'node:timers/promises';
import { Connector } from '../../adapters/mcpl/connector.ts';
import { serverConfig } from '../../protocol/config.ts';
import { VirtualClock } from '../../testing/virtual-clock.ts';

export const USES = ['tools', 'pushEvents', 'channels.register', 'channels.publish', 'channels.incoming'];
export const MANIFEST = { version: '0.5', pushEvents: true, channels: true, featureSets: { chat: { uses: USES } } };

export const settle = () => nextLoopTurn();
export const never = () => new Promise(() => {});
export const rpcError = (code, message) => Promise.reject({ code, message });
export const text = (words) => [{ type: 'text', text: words }];
export const nested = (levels) => (levels === 0 ? 1 : { in: nested(levels - 1) });
export const message = (more = {}) => ({ channelId: 'loft', messageId: 'm1', content: text('Hello'), ...more });
export const event = (more = {}) => ({ featureSet: 'chat', eventId: 'e1', payload: { content: text('Hi') }, ...more });

export function deferred() {
  let resolve;
  return Object.assign(new Promise((done) => (resolve = done)), { resolve });
}

/** A host that accepts everything, and keeps what it was told in order. */
export function recordingHost(overrides = {}) {
  const calls = [];
  const watchers = new Set();
  const record = (name, answer) => (value) => {
    calls.push([name, value]);
    for (const watcher of watchers) watcher();
    return answer?.(value);
  };
  const seen = (name) => calls.filter(([called]) => called === name).map(([, value]) => value);
  return {
    calls,
    seen,
    /** Resolves to the first value of such a call that passes `test`. */
    until: (name, test = () => true) =>
      new Promise((resolve) => {
        const check = () => seen(name).some(test) && resolve(seen(name).find(test));
        watchers.add(check);
        check();
      }),
    connected: record('connected'),
    regranted: record('regranted'),
    toolsListed: record('toolsListed'),
    disconnected: record('disconnected'),
    diagnostic: record('diagnostic'),
    channelsChanged: record('channelsChanged', async () => new Map()),
    admit: record('admit', async (items) => items.map(() => ({ accepted: true }))),
    listens: true,
    descriptors: () => [],
    model: () => undefined,
    ...overrides,
  };
}

/** The server's side of a connection, over any `write`. Handlers in `on` replace the default ones. */
export class FakeServer {
  frames = [];
  serial = 0;
  pending = new Map();

  constructor({ manifest = MANIFEST, on = {} } = {}) {
    this.on = {
      initialize: () => ({ capabilities: { tools: {}, ...(manifest && { experimental: { mcpl: manifest } }) } }),
      'featureSets/update': () => ({ accepted: true }),
      'tools/list': () => ({ tools: [{ name: 'read' }] }),
      ...on,
    };
  }

  connect = async (listener) => {
    this.listener = listener;
    this.write = (frame) => listener.message(frame);
    return { send: (frame) => queueMicrotask(() => this.receive(frame)), close: async () => {} };
  };

  methods = () => this.frames.flatMap(({ method }) => method ?? []);
  sent = (method) => this.frames.filter((frame) => frame.method === method).map(({ params }) => params);
  notify = (method, params) => this.write({ jsonrpc: '2.0', method, params });
  push = (more) => this.request('push/event', event(more));
  incoming = async (...messages) => (await this.request('channels/incoming', { messages })).result.results;

  request(method, params) {
    const id = ++this.serial;
    return new Promise((resolve) => {
      this.pending.set(id, resolve);
      this.write({ jsonrpc: '2.0', id, method, params });
    });
  }

  async receive(frame) {
    const { id, method, params } = frame;
    this.frames.push(frame);
    if (!method) return this.pending.get(id)?.(frame);
    if (id === undefined) return;
    const { write } = this;
    try {
      const handler = this.on[method] ?? (() => rpcError(-32601, 'Method not found'));
      write({ jsonrpc: '2.0', id, result: await handler(params, id) });
    } catch (error) {
      write({ jsonrpc: '2.0', id, error });
    }
  }
}

const open = [];
afterEach(() => Promise.all(open.splice(0).map((connector) => connector.close())));

/** A connector that is closed after the test. It speaks to `server` in memory, unless `config` names a transport. */
export function rig({ config = {}, host: overrides, connect, ...options } = {}) {
  const clock = new VirtualClock();
  const host = recordingHost(overrides);
  const server = new FakeServer(options);
  const inMemory = config.url || config.command ? {} : { connect: connect ?? server.connect };
  const connector = new Connector('chat', { ...serverConfig.parse(config), ...inMemory }, host, clock);
  open.push(connector);
  return { clock, host, server, connector };
}

export async function started(options) {
  const parts = rig(options);
  await parts.connector.start();
  return parts;
}

const sites = [];
afterEach(() => sites.splice(0).forEach((site) => site.close().closeAllConnections()));

/** An HTTP server on loopback that is closed after the test. */
export async function listen(handler) {
  const http = createServer(handler).listen(0, '127.0.0.1');
  sites.push(http);
  await once(http, 'listening');
  return { http, address: `127.0.0.1:${http.address().port}` };
}
