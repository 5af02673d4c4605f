import { halves, isText, isThought } from './strict-endpoint.ts';

const blocksIn = (message, type) => message?.content.filter((block) => block.type === type) ?? [];

/**
 * Anthropic's guide to extended thinking (platform.claude.com/docs/en/build-with-claude/extended-thinking): thinking
 * blocks come back unchanged and in their order. The other rules are from the Messages API's errors.
 */
export const anthropic = {
  path: '/v1/messages',
  keyHeader: 'x-api-key',
  overflow: 'prompt is too long: 17000 tokens > 16000 maximum',
  error: (message) => ({ type: 'error', error: { type: 'invalid_request_error', message } }),

  complaint({ messages }) {
    for (const [at, message] of messages.entries()) {
      const calls = blocksIn(message, 'tool_use').map(({ id }) => id);
      const results = blocksIn(messages[at + 1], 'tool_result').map(({ tool_use_id }) => tool_use_id);
      if (calls.some((id) => !/^[\w-]+$/.test(id))) return `messages.${at}: a tool_use id does not match the pattern`;
      if (String(calls) !== String(results)) return `messages.${at}: each tool_use needs its tool_result next`;
      if (blocksIn(message, 'text').some(({ text }) => !text.trim())) return `messages.${at}: a text block is blank`;
      if (message.content.at(-1).type === 'thinking') return `messages.${at}: the final block cannot be thinking`;
    }
  },
  turns: ({ messages }) =>
    messages
      .filter(({ role }) => role === 'assistant')
      .map(({ content }) =>
        content.map((block) => Object.fromEntries(Object.entries(block).filter(([key]) => key !== 'cache_control'))),
      ),
  images: ({ messages }) => messages.flatMap((message) => blocksIn(message, 'image')).map(({ source }) => source.data),

  respond(blocks, n, input_tokens) {
    const events = [{ type: 'message_start', message: { id: `msg_${n}`, role: 'assistant', usage: { input_tokens } } }];
    const turn = blocks.map((block, index) => {
      const stream = (content_block, ...deltas) =>
        events.push(
          { type: 'content_block_start', index, content_block },
          ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
          { type: 'content_block_stop', index },
        );
      if (isText(block)) {
        stream({ type: 'text', text: '' }, ...halves(block).map((text) => ({ type: 'text_delta', text })));
        return { type: 'text', text: block };
      }
      if (isThought(block)) {
        const [thinking, signature] = [block.think, `sig${n}.${index}`];
        stream(
          { type: 'thinking', thinking: '' },
          { type: 'thinking_delta', thinking },
          { type: 'signature_delta', signature },
        );
        return { type: 'thinking', thinking, signature };
      }
      const call = { type: 'tool_use', id: `toolu_${n}_${index}`, ...block };
      stream({ ...call, input: {} }, { type: 'input_json_delta', partial_json: JSON.stringify(block.input) });
      return call;
    });
    const stop_reason = turn.some(({ type }) => type === 'tool_use') ? 'tool_use' : 'end_turn';
    events.push(
      { type: 'message_delta', delta: { stop_reason }, usage: { output_tokens: 9 } },
      { type: 'message_stop' },
    );
    return { events, turn };
  },
};
