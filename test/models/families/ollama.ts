import { halves, isCall, isText, isThought, WINDOW_TOKENS } from './strict-endpoint.ts';

/**
 * `ChatRequest` and `Message` in api/types.go of ollama/ollama: content is a string, arguments are an object, and images
 * are bare base64. Unless `truncate` is false, what does not fit `num_ctx` is dropped without a word.
 */
export const ollama = {
  path: '/api/chat',
  lines: true,
  overflow: 'the input length exceeds the context length',
  error: (error) => ({ error }),

  complaint({ messages, truncate, options }) {
    if (truncate !== false || !(options.num_ctx >= WINDOW_TOKENS)) return 'Old messages would be dropped.';
    if (messages.some(({ content }) => typeof content !== 'string')) return 'cannot unmarshal content into a string';
    if (messages.some(({ role, tool_name }) => role === 'tool' && !tool_name)) return 'A result names no tool.';
  },
  turns: ({ messages }) => messages.filter(({ role }) => role === 'assistant'),
  images: ({ messages }) => messages.flatMap(({ images }) => images ?? []),

  respond(blocks, n, prompt_eval_count) {
    const line = (fields) => ({ message: { role: 'assistant', content: '', ...fields }, done: false });
    const content = blocks.filter(isText).join('\n\n');
    const thinking =
      blocks
        .filter(isThought)
        .map(({ think }) => think)
        .join('') || undefined;
    const calls = blocks
      .filter(isCall)
      .map(({ name, input }, at) => ({ id: `call_${n}_${at}`, function: { name, arguments: input } }));
    const tool_calls = calls.length > 0 ? calls : undefined;
    const done = { ...line(), done: true, done_reason: 'stop', prompt_eval_count, eval_count: 9 };
    return {
      events: [
        line({ thinking }),
        ...halves(content).map((half) => line({ content: half })),
        line({ tool_calls }),
        done,
      ],
      turn: { role: 'assistant', content, thinking, tool_calls },
    };
  },
};
