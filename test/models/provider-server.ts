import { once } from 'node:events';
import { createServer } from 'node:http';

/** A loopback endpoint that records each request and gives the next queued answer, or else a plain "Hi.". */
export async function providerServer() {
  const requests = [];
  const answers = [];
  const server = createServer(async (request, response) => {
    const raw = Buffer.concat(await request.toArray()).toString();
    const closed = new Promise((resolve) => response.on('close', resolve));
    requests.push({ url: request.url, headers: request.headers, raw, body: JSON.parse(raw), closed });
    const { status, headers, body, blocks = ['Hi.'], ...ending } = answers.shift() ?? {};
    if (status) return response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));

    const events = ({ '/v1/messages': anthropic, '/v1/responses': responses }[request.url] ?? chatCompletions)(
      blocks,
      ending,
    );
    const text = events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('');
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    if (ending.end === 'stall') response.write(text);
    else if (ending.end === 'reset') response.write(text, () => response.destroy());
    else response.end(text);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    requests,
    baseURL: `http://127.0.0.1:${server.address().port}/v1`,
    answer: (...more) => answers.push(...more),
    close() {
      server.closeAllConnections();
      return new Promise((resolve) => server.close(resolve));
    },
  };
}

const pieces = (text) => text.match(/[^]{1,4}/gu) ?? [];

/** A block is text, `{ think, signature }`, `{ redacted }` or `{ name, json, unfinished }`. */
function anthropic(blocks, { end = 'stop', error }) {
  const usage = { input_tokens: 10, cache_read_input_tokens: 80, cache_creation_input_tokens: 10 };
  const events = [{ type: 'message_start', message: { id: 'msg_1', model: 'm', role: 'assistant', usage } }];
  for (const [index, block] of blocks.entries()) {
    const start = (content_block) => events.push({ type: 'content_block_start', index, content_block });
    const add = (delta) => events.push({ type: 'content_block_delta', index, delta });
    if (typeof block === 'string') {
      start({ type: 'text', text: '' });
      for (const text of pieces(block)) add({ type: 'text_delta', text });
    } else if (block.redacted) start({ type: 'redacted_thinking', data: block.redacted });
    else if (block.think) {
      start({ type: 'thinking', thinking: '' });
      add({ type: 'thinking_delta', thinking: block.think });
      if (block.signature) add({ type: 'signature_delta', signature: block.signature });
    } else {
      start({ type: 'tool_use', id: `id${index}`, name: block.name, input: {} });
      for (const partial_json of pieces(block.json)) add({ type: 'input_json_delta', partial_json });
    }
    if (!block.unfinished) events.push({ type: 'content_block_stop', index });
  }
  if (error) return [...events, { type: 'error', error }];
  const stop_reason = {
    stop: 'end_turn',
    length: 'max_tokens',
    refusal: 'refusal',
    window: 'model_context_window_exceeded',
  }[end];
  const finish = [{ type: 'message_delta', delta: { stop_reason }, usage: { output_tokens: 7 } }];
  return stop_reason ? [...events, ...finish, { type: 'message_stop' }] : events;
}

function chatCompletions(blocks, { end = 'stop', error }) {
  const chunk = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] });
  const events = blocks.flatMap((block, index) => {
    if (typeof block === 'string') return pieces(block).map((content) => chunk({ content }));
    if (block.think) return chunk({ [block.field ?? 'reasoning_content']: block.think });
    const { name, json, extra_content } = block;
    const call = { index, id: `id${index}`, type: 'function', function: { name, arguments: '' }, extra_content };
    const rest = pieces(json).map((piece) => ({ index, function: { arguments: piece } }));
    return [call, ...rest].map((delta) => chunk({ tool_calls: [delta] }));
  });
  if (error) return [...events, { error }];
  const reason = { stop: 'stop', length: 'length', refusal: 'content_filter' }[end];
  const usage = {
    prompt_tokens: 100,
    completion_tokens: 7,
    total_tokens: 107,
    prompt_tokens_details: { cached_tokens: 80 },
  };
  return reason ? [...events, chunk({}, reason), { choices: [], usage }] : events;
}

function responses(blocks, { end = 'stop', error }) {
  const events = [{ type: 'response.created', response: { id: 'resp_1', created_at: 1, model: 'm' } }];
  for (const [output_index, block] of blocks.entries()) {
    const id = `item${output_index}`;
    const add = (type, fields) => events.push({ type: `response.${type}`, output_index, item_id: id, ...fields });
    const call = { type: 'function_call', call_id: `id${output_index}`, name: block.name, arguments: block.json };
    const reasoning = { type: 'reasoning', encrypted_content: block.signature };
    const item = { id, ...(typeof block === 'string' ? { type: 'message' } : block.think ? reasoning : call) };
    add('output_item.added', { item });
    if (typeof block === 'string') for (const delta of pieces(block)) add('output_text.delta', { delta });
    for (const delta of pieces(block.json ?? '')) add('function_call_arguments.delta', { delta });
    if (!block.unfinished) add('output_item.done', { item: { ...item, status: 'completed' } });
  }
  if (error) return [...events, { type: 'error', sequence_number: 1, error: { code: error.type, ...error } }];
  const usage = { input_tokens: 100, output_tokens: 7, input_tokens_details: { cached_tokens: 80 } };
  if (end === 'stop') return [...events, { type: 'response.completed', response: { usage } }];
  const reason = { length: 'max_output_tokens', refusal: 'content_filter' }[end];
  return reason
    ? [...events, { type: 'response.incomplete', response: { usage, incomplete_details: { reason } } }]
    : events;
}
