// A server on the official SDK that refuses every revision with a handshake. Given `http`, it prints its port.
import { createMcpHandler, fromJsonSchema, McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';

const say = (text) => ({ content: [{ type: 'text', text }] });
const marked = { type: 'object', properties: { loft: { type: 'string', 'x-mcp-header': 'Loft' } } };
const waiting = new EventTarget();
const began = once(waiting, 'began');
const cancelled = once(waiting, 'cancelled');
let hatched = false;
let handler;

function build() {
  const server = new McpServer({ name: 'pigeon', version: '1' });
  const addChick = () => server.registerTool('chick', {}, () => say('Peep.'));
  if (hatched) addChick();
  server.registerTool('coo', { inputSchema: fromJsonSchema(marked) }, ({ loft }) => say(`Coo from ${loft}.`));
  server.registerTool('hatch', {}, () => {
    hatched = true;
    if (handler) handler.notify.toolsChanged();
    else addChick();
    return say('Hatched.');
  });
  server.registerTool('wait', {}, async ({ mcpReq }) => {
    waiting.dispatchEvent(new Event('began'));
    await once(mcpReq.signal, 'abort');
    waiting.dispatchEvent(new Event('cancelled'));
    return say('Too late.');
  });
  server.registerTool('began', {}, () => began.then(() => say('It began.')));
  server.registerTool('cancelled', {}, () => cancelled.then(() => say('It was cancelled.')));
  return server;
}

if (process.argv[2] === 'http') {
  handler = createMcpHandler(build, { legacy: 'reject' });
  const http = createServer(async (request, response) => {
    const hangUp = new AbortController();
    response.on('close', () => hangUp.abort());
    const { method, headers } = request;
    const body = method === 'POST' ? Buffer.concat(await request.toArray()) : undefined;
    const answer = await handler.fetch(
      new Request('http://127.0.0.1/mcp', { method, headers, body, signal: hangUp.signal }),
    );
    response.writeHead(answer.status, Object.fromEntries(answer.headers));
    await pipeline(answer.body ? Readable.fromWeb(answer.body) : [], response).catch(() => {});
  }).listen(0, '127.0.0.1', () => console.log(http.address().port));
} else serveStdio(build, { legacy: 'reject' });
