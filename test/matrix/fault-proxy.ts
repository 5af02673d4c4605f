import { EventEmitter, once } from 'node:events';
import { createServer, request as httpRequest } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { buffer } from 'node:stream/consumers';

export const SYNC = /^GET \S*\/sync\b/;
export const SEND = /^PUT \S*\/send\/m\.room\.message\//;

const answer = (status, type, body) => (response) => response.writeHead(status, { 'content-type': type }).end(body);

/** What can become of a request. Only `cutOff` lets it reach the homeserver. */
export const down = (response) => response.destroy();
export const hang = () => undefined;
export const json = (status, body) => answer(status, 'application/json', JSON.stringify(body));
export const rateLimited = (ms) =>
  json(429, { errcode: 'M_LIMIT_EXCEEDED', error: 'Too Many Requests', retry_after_ms: ms });
export const html = (status) => answer(status, 'text/html', '<!doctype html><html><h1>Back soon</h1></html>');
export const redirect = (location) => (response) => response.writeHead(307, { location }).end();
export const cutOff = (response, forward) =>
  forward((upstream) => upstream.resume().on('end', () => response.destroy()));

/** Stands between the connector and a homeserver, fake or real. It records each request, and spoils those it is told to. */
export class FaultProxy {
  /** Each has `line`, such as `GET /_matrix/client/v3/sync?since=s1`, its `body`, `spoiled`, and in time the `answer`. */
  requests = [];
  #rules = [];
  #unanswered = new Map();
  #changes = new EventEmitter().setMaxListeners(0);
  #http = createServer((request, response) => this.#serve(request, response).catch(() => response.destroy()));

  constructor(target) {
    this.target = target;
  }

  /** Resolves to its URL. */
  async listen() {
    await once(this.#http.listen(0, '127.0.0.1'), 'listening');
    return `http://127.0.0.1:${this.#http.address().port}`;
  }

  async close() {
    const closed = once(this.#http.close(), 'close');
    this.#http.closeAllConnections();
    await closed;
  }

  /** Spoils the next requests whose line matches. */
  spoil(pattern, fault, times = Infinity) {
    this.#rules.push({ pattern, fault, times });
  }

  /** Ends the connection of each request that matches and has not been answered. */
  cut(pattern) {
    for (const [response, line] of this.#unanswered) if (pattern.test(line)) response.destroy();
  }

  mend() {
    this.#rules = [];
  }

  matching(pattern) {
    return this.requests.filter(({ line }) => pattern.test(line));
  }

  /** Waits for a condition, trying it again at each request. Resolves to its value. */
  async until(condition) {
    while (!condition()) await once(this.#changes, 'request');
    return condition();
  }

  async #serve(request, response) {
    const { method, url } = request;
    const body = await buffer(request);
    const line = `${method} ${url}`;
    this.#unanswered.set(response, line);
    response.on('close', () => this.#unanswered.delete(response));
    const rule = this.#rules.find(({ pattern, times }) => times > 0 && pattern.test(line));
    const record = { line, body: body.toString(), spoiled: Boolean(rule), answer: '' };
    const forward = (answered) => {
      const target = new URL(this.target + url);
      const send = target.protocol === 'https:' ? httpsRequest : httpRequest;
      const headers = { ...request.headers, host: target.host, connection: 'close', 'accept-encoding': 'identity' };
      const upstream = send(target, { method, headers, agent: false }, answered);
      upstream.on('error', () => response.destroy()).end(body);
      response.on('close', () => upstream.destroy());
    };
    if (rule) {
      rule.times--;
      rule.fault(response, forward);
    } else {
      forward((upstream) => {
        upstream.on('data', (chunk) => (record.answer += chunk));
        upstream.pipe(response.writeHead(upstream.statusCode, upstream.headers));
      });
    }
    this.requests.push(record);
    this.#changes.emit('request');
  }
}
