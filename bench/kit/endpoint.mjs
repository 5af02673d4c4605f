// A model's HTTP endpoint that plays the standard turn, in the OpenAI and the Anthropic wire formats, one delta every
// 10 ms. It runs in a process of its own, so that none of its CPU counts as the host's.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { FIRST, QUESTION, SECOND, TOOL } from '../standard/turn.mjs';

const DELTA_MS = 10;
const BYTES_A_TOKEN = 4;
const ARGUMENTS = JSON.stringify(TOOL.input);

/** Each format gives what is written with the headers, with each delta, and after the last. */
const FORMATS = {
  '/v1/chat/completions'(id, deltas, calls, tokens) {
    const event = (fields) =>
      `data: ${JSON.stringify({ id: `chatcmpl-${id}`, object: 'chat.completion.chunk', created: 1798794000, model: 'paced', ...fields })}\n\n`;
    const chunk = (delta, finish_reason = null) =>
      event({ choices: [{ index: 0, delta, logprobs: null, finish_reason }] });
    const call = { index: 0, id: `call_${id}`, type: 'function', function: { name: TOOL.name, arguments: ARGUMENTS } };
    return [
      chunk({ role: 'assistant', content: '' }),
      deltas.map((content) => chunk({ content })),
      (calls ? chunk({ tool_calls: [call] }) : '') +
        chunk({}, calls ? 'tool_calls' : 'stop') +
        event({ choices: [], usage: { prompt_tokens: tokens, completion_tokens: 40, total_tokens: tokens + 40 } }) +
        'data: [DONE]\n\n',
    ];
  },
  '/v1/messages'(id, deltas, calls, tokens) {
    const event = (type, fields) => `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;
    const usage = { input_tokens: tokens, output_tokens: 1 };
    const message = { id: `msg_${id}`, type: 'message', role: 'assistant', model: 'paced', content: [], usage };
    const use = { type: 'tool_use', id: `toolu_${id}`, name: TOOL.name, input: {} };
    const call =
      event('content_block_start', { index: 1, content_block: use }) +
      event('content_block_delta', { index: 1, delta: { type: 'input_json_delta', partial_json: ARGUMENTS } }) +
      event('content_block_stop', { index: 1 });
    return [
      event('message_start', { message }) +
        event('content_block_start', { index: 0, content_block: { type: 'text', text: '' } }),
      deltas.map((text) => event('content_block_delta', { index: 0, delta: { type: 'text_delta', text } })),
      event('content_block_stop', { index: 0 }) +
        (calls ? call : '') +
        event('message_delta', {
          delta: { stop_reason: calls ? 'tool_use' : 'end_turn' },
          usage: { output_tokens: 40 },
        }) +
        event('message_stop'),
    ];
  },
};

function serve() {
  let requests = 0;
  let lastBody;
  /** By the label at the end of a question: how long its responses took, from a request's last byte to their own. */
  const ownMs = {};

  const server = createServer({ keepAliveTimeout: 60_000 }, async (request, response) => {
    const body = (lastBody = await buffer(request));
    const start = performance.now();
    const asked = body.lastIndexOf(QUESTION);
    const calls = !body.includes(TOOL.result, asked);
    const label = /^ \((\w+)\)/.exec(body.toString('utf8', asked + QUESTION.length, asked + QUESTION.length + 20))?.[1];
    const format = FORMATS[request.url.split('?')[0]];
    const [head, deltas, tail] = format(
      ++requests,
      calls ? FIRST : SECOND,
      calls,
      Math.ceil(body.length / BYTES_A_TOKEN),
    );
    response.writeHead(200, { 'content-type': 'text/event-stream' }).write(head);
    const timer = setInterval(() => {
      response.write(deltas.shift());
      if (deltas.length > 0) return;
      clearInterval(timer);
      response.end(tail);
      if (label) ownMs[label] = (ownMs[label] ?? 0) + performance.now() - start;
    }, DELTA_MS);
  });
  server.listen({ host: '127.0.0.1', port: 0, backlog: 4096 }, () => process.send(server.address().port));
  process.on('message', () => process.send({ ownMs, lastRequest: JSON.parse(lastBody) }));
  process.on('disconnect', () => process.exit());
}

export async function startEndpoint() {
  const child = fork(fileURLToPath(import.meta.url), { execArgv: [] });
  const [port] = await once(child, 'message');
  return {
    origin: `http://127.0.0.1:${port}`,
    async report() {
      child.send('report');
      return (await once(child, 'message'))[0];
    },
    close: () => child.disconnect(),
  };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) serve();
