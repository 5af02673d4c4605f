import { once } from 'node:events';
import { createServer } from 'node:http';
import { isDeepStrictEqual } from 'node:util';
import { KEY } from '../fixtures.ts';

export const WINDOW_TOKENS = 16_000;
export const SUMMARY = 'They spoke of a ZEBRA.';

export const isText = (block) => typeof block === 'string';
export const isThought = (block) => block.think !== undefined;
export const isCall = (block) => block.name !== undefined;
export const halves = (text) => [text.slice(0, text.length >> 1), text.slice(text.length >> 1)];

/**
 * A loopback endpoint that keeps one family's rules. A round is a list of blocks: text, `{ think }` or `{ name, input }`.
 * A family has:
 * - `path` and `keyHeader`
 * - `respond(blocks, n, tokens)`: the `events` of response `n`, and the `turn` that a later request should hold for it
 * - `turns(body)`: the model's turns in a request
 * - `complaint(body)`: the rule that a request breaks, if any
 * - `images(body)`: the base64 of each image that is sent as one
 * - `overflow`, its words for too long a prompt, and `error(message)` if its errors are not shaped as OpenAI's.
 */
export async function strictEndpoint(family) {
  const endpoint = { rounds: [], requests: [], complaints: [], overflows: 0, issued: [] };

  function complaintOf({ url, headers }, body) {
    if (!url.startsWith(family.path)) return `No such path: ${url}`;
    if (!headers[family.keyHeader ?? 'authorization']?.endsWith(KEY)) return 'No API key.';
    // A request without tools tells of past calls in words, so its turns are not the model's own.
    const isOwn = (turn) => family.isFiller?.(turn) || endpoint.issued.some((own) => isDeepStrictEqual(own, turn));
    const altered = body.tools && family.turns(body).find((turn) => !isOwn(turn));
    return family.complaint(body) || (altered && `This is not what the model sent: ${JSON.stringify(altered)}`);
  }

  const server = createServer(async (request, response) => {
    const raw = Buffer.concat(await request.toArray()).toString();
    const body = JSON.parse(raw);
    const tokens = Math.ceil(raw.length / 4);
    const refuse = (message) =>
      response
        .writeHead(400, { 'content-type': 'application/json' })
        .end(
          JSON.stringify(family.error?.(message) ?? { error: { type: 'invalid_request_error', code: 400, message } }),
        );

    const complaint = complaintOf(request, body);
    if (complaint) {
      endpoint.complaints.push(complaint);
      return refuse(complaint);
    }
    if (tokens > WINDOW_TOKENS) {
      endpoint.overflows++;
      return refuse(family.overflow);
    }
    endpoint.requests.push(body);
    const blocks = body.tools ? (endpoint.rounds.shift() ?? ['Unscripted.']) : [SUMMARY];
    const { events, turn } = family.respond(blocks, endpoint.requests.length, tokens);
    endpoint.issued.push(JSON.parse(JSON.stringify(turn)));
    const frame = (event) => (family.lines ? `${JSON.stringify(event)}\n` : `data: ${JSON.stringify(event)}\n\n`);
    response.writeHead(200, { 'content-type': family.lines ? 'application/x-ndjson' : 'text/event-stream' });
    response.end(events.map(frame).join(''));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return Object.assign(endpoint, {
    baseURL: `http://127.0.0.1:${server.address().port}/v1`,
    close() {
      server.closeAllConnections();
      return new Promise((resolve) => server.close(resolve));
    },
  });
}
