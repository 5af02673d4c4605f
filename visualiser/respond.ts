import { timingSafeEqual } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { z } from 'zod';
import { messageOf, Refused } from '../protocol/errors.ts';
import { ASKS } from './api.ts';
import type { Api } from './views.ts';

export interface Response {
  status: number;
  type: string;
  body: string | Buffer;
}

const MOST_BYTES = 64 * 1024;

const FILES = new Map([
  ['', { name: 'index.html', type: 'text/html' }],
  ['main.js', { name: 'main.js', type: 'text/javascript' }],
  ['main.css', { name: 'main.css', type: 'text/css' }],
  ['icon.svg', { name: 'icon.svg', type: 'image/svg+xml' }],
]);

const plain = (status: number, body: string): Response => ({ status, type: 'text/plain', body });

/** A page whose own name has been pointed at this machine sends that name. The port is free to differ, for a tunnel. */
function isOwnPage({ headers: { host = '', origin } }: IncomingMessage): boolean {
  return /^(127\.0\.0\.1|localhost)(:\d+)?$/.test(host) && (origin === undefined || origin === `http://${host}`);
}

function isToken(given: string, token: string): boolean {
  const [a, b] = [Buffer.from(given), Buffer.from(token)];
  return a.length === b.length && timingSafeEqual(a, b);
}

async function pageFile({ name, type }: { name: string; type: string }): Promise<Response> {
  // Through the package's root, so that the sources serve the built page too.
  const manifest = createRequire(import.meta.url).resolve('sayso/package.json');
  return readFile(join(manifest, '../dist/visualiser/page', name)).then(
    (body) => ({ status: 200, type, body }),
    (error) => plain(500, `The page cannot be read. Has \`npm run build\` been run? ${messageOf(error)}`),
  );
}

async function call(api: Api, name: keyof Api, request: IncomingMessage): Promise<Response> {
  if (!(Number(request.headers['content-length']) <= MOST_BYTES)) {
    return plain(413, `A request must state its length, which is at most ${MOST_BYTES} bytes.`);
  }
  const ask = ASKS[name].safeParse(await json(request).catch(() => 'not JSON'));
  if (!ask.success) return plain(400, z.prettifyError(ask.error));
  try {
    return { status: 200, type: 'application/json', body: JSON.stringify(await api[name](ask.data as never)) };
  } catch (error) {
    return plain(error instanceof Refused ? 422 : 500, messageOf(error));
  }
}

/** Everything lies under `/TOKEN/`, so the page's relative links carry the token, and no cookie is needed. */
export async function respond(request: IncomingMessage, token: string, api: Api): Promise<Response> {
  if (!isOwnPage(request)) return plain(403, 'The visualiser answers only its own page, at 127.0.0.1 or localhost.');
  const [, given = '', path = ''] = /^\/([^/]*)\/([^?]*)/.exec(request.url ?? '') ?? [];
  if (!isToken(given, token)) return plain(403, 'Open the whole URL that was printed, to its last slash.');

  const file = FILES.get(path);
  if (file && request.method === 'GET') return pageFile(file);
  if (Object.hasOwn(ASKS, path) && request.method === 'POST') return call(api, path as keyof Api, request);
  return plain(404, 'Not found.');
}
