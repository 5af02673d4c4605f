import { halves, isCall, isText, isThought } from './strict-endpoint.ts';

const assistants = ({ messages }) => messages.filter(({ role }) => role === 'assistant');
const callsIn = (body) => assistants(body).flatMap((message) => message.tool_calls ?? []);

function unpaired({ messages }) {
  for (const [at, { tool_calls = [] }] of messages.entries()) {
    if (tool_calls.some(({ id }, index) => messages[at + 1 + index]?.tool_call_id !== id))
      return `messages[${at}]: each call needs its tool message next`;
  }
}

/** `reason(thought, n)` gives the `deltas` that carry reasoning, and the `fields` that a later request should have. */
const chatCompletions = ({ callId, reason = () => ({ deltas: [] }), complaint, ...more }) => ({
  path: '/v1/chat/completions',
  overflow: "This model's maximum context length is 16000 tokens.",
  complaint: (body) => unpaired(body) || complaint(body),
  turns: assistants,
  images: ({ messages }) =>
    messages
      .flatMap(({ content }) => content ?? [])
      .flatMap((part) => part.image_url?.url.match(/^data:image\/png;base64,(.*)/)[1] ?? []),

  respond(blocks, n, prompt_tokens) {
    const chunk = (delta, finish_reason = null) => ({ id: `r${n}`, choices: [{ index: 0, delta, finish_reason }] });
    const text = blocks.filter(isText).join('\n\n');
    const { deltas, fields } = reason(
      blocks
        .filter(isThought)
        .map(({ think }) => think)
        .join(''),
      n,
    );
    const calls = blocks.filter(isCall).map(({ name, input }, at) => ({
      id: callId(n * 10 + at, name),
      type: 'function',
      function: { name, arguments: JSON.stringify(input) },
    }));
    const all = [
      ...deltas,
      ...halves(text).map((content) => ({ content })),
      ...calls.map((call, index) => ({ tool_calls: [{ index, ...call }] })),
    ];
    const usage = { prompt_tokens, completion_tokens: 9, total_tokens: prompt_tokens + 9 };
    return {
      events: [...all.map((delta) => chunk(delta)), { ...chunk({}, calls.length > 0 ? 'tool_calls' : 'stop'), usage }],
      turn: { role: 'assistant', content: text || null, ...fields, ...(calls.length > 0 && { tool_calls: calls }) },
    };
  },
  ...more,
});

const inReasoningContent = (thought) => ({
  deltas: halves(thought).map((reasoning_content) => ({ content: null, reasoning_content })),
  fields: { reasoning_content: thought },
});

/** api-docs.deepseek.com/guides/thinking_mode: a message with calls comes back with its `reasoning_content`. */
export const deepseek = chatCompletions({
  callId: (number) => `call_00_${number}`,
  reason: inReasoningContent,
  complaint: (body) =>
    assistants(body).some((message) => message.tool_calls && typeof message.reasoning_content !== 'string') &&
    'The `reasoning_content` in the thinking mode must be passed back to the API.',
});

/** docs/tool_call_guidance.md in MoonshotAI/Kimi-K2: an id is `functions.NAME:INDEX`, and the model's template shows it. */
export const kimi = chatCompletions({
  callId: (number, name) => `functions.${name}:${number}`,
  reason: inReasoningContent,
  complaint: (body) =>
    callsIn(body).some(({ id }) => !/^functions\.[\w-]+:\d+$/.test(id)) &&
    'A call id is not in the form that Kimi writes.',
});

/**
 * openrouter.ai/docs/guides/best-practices/reasoning-tokens: `reasoning_details` come back as the model gave them, in
 * their order. Words are streamed in pieces, and their signature follows.
 */
export const openrouter = chatCompletions({
  callId: (number) => `tool_${number}`,
  reason(text, n) {
    const words = { type: 'reasoning.text', format: 'anthropic-claude-v1', index: 0 };
    const sealed = { type: 'reasoning.encrypted', data: `sealed${n}`, format: 'google-gemini-v1', index: 0 };
    if (!text) return { deltas: [{ reasoning_details: [sealed] }], fields: { reasoning_details: [sealed] } };
    return {
      deltas: [
        ...halves(text).map((half) => ({ reasoning: half, reasoning_details: [{ ...words, text: half }] })),
        { reasoning_details: [{ ...words, signature: `sig${n}` }] },
      ],
      fields: { reasoning_details: [{ ...words, text, signature: `sig${n}` }] },
    };
  },
  complaint: (body) =>
    assistants(body).some((message) => message.tool_calls && !message.reasoning_details?.length) &&
    'Function call is missing a thought_signature in functionCall parts.',
});

/** The request validator of mistralai/mistral-common: an id is nine letters and digits, and no user follows a tool. */
export const mistral = chatCompletions({
  callId: (number) => `id${String(number).padStart(7, '0')}`,
  /** Sayso learns this rule from the first refusal, and from then on puts a turn in between. */
  learnt: ["Unexpected role 'user' after role 'tool'"],
  isFiller: (turn) => turn.content === '…',
  complaint(body) {
    if (callsIn(body).some(({ id }) => !/^[a-zA-Z0-9]{9}$/.test(id))) return 'A call id must have a length of 9.';
    if (body.messages.some(({ role }, at) => role === 'user' && body.messages[at - 1]?.role === 'tool'))
      return "Unexpected role 'user' after role 'tool'";
  },
});
