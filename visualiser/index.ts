import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { messageOf, Refused } from '../protocol/errors.ts';
import { createApi, type PageOptions } from './api.ts';
import { respond } from './respond.ts';
import type { Source } from './source.ts';

export type { Source };

export interface VisualiserOptions extends PageOptions {
  /** The default is any free one. */
  port?: number;
}

export interface Visualiser {
  /** It holds the token: whoever has it, on this machine, can read the whole journal. */
  url: string;
  close(): Promise<void>;
}

const HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    ...['script', 'style', 'img', 'connect'].map((kind) => `${kind}-src 'self'`),
    ...['base-uri', 'form-action', 'frame-ancestors'].map((directive) => `${directive} 'none'`),
    "require-trusted-types-for 'script'",
  ].join('; '),
  'cache-control': 'no-store',
  'cross-origin-resource-policy': 'same-origin',
  // With `no-referrer`, a browser may give `null` as the origin of the page's own requests.
  'referrer-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
};

/** Serves the statecharts and the journal of `source` as a page, on loopback only. */
export async function serveVisualiser(
  source: Source,
  { port = 0, ...page }: VisualiserOptions = {},
): Promise<Visualiser> {
  const token = randomBytes(18).toString('hex');
  const api = createApi(source, page);
  const server = createServer((request, response) => {
    respond(request, token, api).then(
      ({ status, type, body }) =>
        response.writeHead(status, { ...HEADERS, 'content-type': `${type}; charset=utf-8` }).end(body),
      (error: Error) => response.destroy(error),
    );
  });
  try {
    await once(server.listen(port, '127.0.0.1'), 'listening');
  } catch (error) {
    throw new Refused(`The visualiser cannot listen on port ${port}: ${messageOf(error)}`);
  }
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/${token}/`,
    close: () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections()),
  };
}
