import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import { messageOf } from '../protocol/errors.ts';

export interface Page {
  status: number;
  body: string;
  type?: string;
}

type Pages = ReadonlyMap<string, () => Page | Promise<Page>>;

/** A web page whose own name has been pointed at this machine sends that name. */
const LOOPBACK = /^(127\.0\.0\.1|localhost)(:\d+)?$/i;

async function answer(pages: Pages, { method, url = '', headers: { host } }: IncomingMessage): Promise<Page> {
  if (host !== undefined && !LOOPBACK.test(host)) return { status: 403, body: 'Ask for 127.0.0.1 or localhost.\n' };
  const page = pages.get(url.split('?')[0]!);
  if (!page) return { status: 404, body: `There is only ${[...pages.keys()].join(' and ')}.\n` };
  if (method !== 'GET' && method !== 'HEAD') return { status: 405, body: 'Use GET.\n' };
  try {
    return await page();
  } catch (error) {
    // The message may name a row of the store, and so a conversation.
    process.emitWarning(`A request for ${url.split('?')[0]} failed: ${messageOf(error)}`, 'SaysoWarning');
    return { status: 500, body: "That failed. The host's stderr says why.\n" };
  }
}

/** Serves read-only pages, by path, on loopback. Resolves to a function that stops. */
export async function servePages(port: number, pages: Pages): Promise<() => Promise<void>> {
  const server = createServer((request, response) => {
    void answer(pages, request).then(({ status, body, type = 'text/plain; charset=utf-8' }) =>
      response.writeHead(status, { 'content-type': type, 'cache-control': 'no-store', allow: 'GET, HEAD' }).end(body),
    );
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return () =>
    new Promise((resolve) => {
      server.close(() => resolve());
      server.closeAllConnections();
    });
}
