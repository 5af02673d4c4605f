import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { WebSocketServer } from 'ws';

/** HTTP and Socket Mode on loopback. `answer` is left to a subclass. */
export class FakeServer {
  url = '';
  calls = [];
  sockets = new Set();
  /** How many sockets have been greeted, in all. */
  connections = 0;
  /** The events that have been pushed, and whether each was acknowledged. */
  envelopes = [];
  isReachable = true;
  #tickets = new Set();
  #faults = [];
  #changes = new EventEmitter().setMaxListeners(0);
  #http = createServer((request, response) => void this.#serve(request, response));

  async listen() {
    const verifyClient = ({ req }) => this.isReachable && this.#tickets.delete(req.url);
    new WebSocketServer({ server: this.#http, verifyClient }).on('connection', (socket) => {
      this.sockets.add(socket);
      socket.on('error', () => {});
      socket.on('close', () => this.changed(this.sockets.delete(socket)));
      socket.on('message', (data) => this.changed((this.envelopes[JSON.parse(data).envelope_id].isAcked = true)));
      socket.send(JSON.stringify({ type: 'hello', num_connections: this.sockets.size }));
      this.changed(this.connections++);
    });
    await once(this.#http.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${this.#http.address().port}`;
    return this;
  }

  close() {
    this.dropSockets();
    this.#http.closeAllConnections();
    return new Promise((resolve) => this.#http.close(resolve));
  }

  dropSockets() {
    for (const socket of this.sockets) socket.terminate();
    this.sockets.clear();
  }

  ticket() {
    const path = `/link/?ticket=${Math.random()}`;
    this.#tickets.add(path);
    return `${this.url.replace('http', 'ws')}${path}`;
  }

  /** To the newest socket. With none, the event is lost. */
  push(event, type = 'events_api') {
    const socket = [...this.sockets].at(-1);
    if (!socket) return;
    const envelope_id = String(this.envelopes.push({ event, isAcked: false }) - 1);
    const payload = type === 'events_api' ? { type: 'event_callback', event } : event;
    socket.send(JSON.stringify({ type, envelope_id, payload }));
  }

  /** `fault` answers the next call of a method. It is given the response, and the way to get the usual answer. */
  next(method, fault) {
    return new Promise((resolve) => this.#faults.push({ method, fault, resolve }));
  }

  called(method) {
    return this.calls.filter((call) => call.method === method);
  }

  changed(what) {
    this.#changes.emit('change', what);
  }

  async until(condition) {
    while (!condition()) await once(this.#changes, 'change');
  }

  async #serve(request, response) {
    const body = await buffer(request).catch(() => Buffer.of());
    const { authorization, 'content-type': type } = request.headers;
    const args = type?.includes('urlencoded') ? Object.fromEntries(new URLSearchParams(`${body}`)) : {};
    const call = {
      method: request.url.replace('/api/', ''),
      token: authorization?.replace('Bearer ', ''),
      args,
      body,
      type,
    };
    this.calls.push(call);
    const at = this.#faults.findIndex(({ method }) => method === call.method);
    const [spoiled] = at < 0 ? [] : this.#faults.splice(at, 1);
    const usual = () => this.answer(call);
    const reply = await (spoiled ? spoiled.fault(response, usual) : usual());
    if (reply) {
      const { status = 200, headers, json, bytes = JSON.stringify(json) } = reply;
      response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(bytes);
    }
    spoiled?.resolve();
    this.changed();
  }
}

/** Faults for `next`. */
export const cut = async (response, usual) => void response.destroy(void (await usual()));
export const hang = async (_, usual) => void (await usual());
export const failing = (error) => () => ({ json: { ok: false, error } });
export const limited = (seconds) => () => ({
  status: 429,
  headers: { 'retry-after': seconds },
  json: { ok: false, error: 'ratelimited' },
});
