import { halves, isText, isThought } from './strict-endpoint.ts';

const isOutput = ({ type, role }) => role === 'assistant' || type === 'reasoning' || type === 'function_call';

/**
 * The Responses API, by OpenAI's migration guide and the API's errors. With `store: false` no item can be named by its id
 * alone, so reasoning is asked for in encrypted form and sent back. A function is strict unless it says otherwise.
 */
export const openai = {
  path: '/v1/responses',
  overflow: 'Your input exceeds the context window of this model.',

  complaint({ store, include = [], input, tools = [] }) {
    if (store !== false) return 'This response would be stored.';
    if (!include.includes('reasoning.encrypted_content')) return 'The reasoning would be lost.';
    if (tools.some(({ strict }) => strict !== false)) return 'Optional arguments would become required.';
    if (input.some((item) => item.type === 'item_reference' || (item.type === 'reasoning' && !item.encrypted_content)))
      return 'Item not found. Items are not persisted when `store` is set to false.';
    const ids = (type) => String(input.filter((item) => item.type === type).map(({ call_id }) => call_id));
    if (ids('function_call') !== ids('function_call_output')) return 'No tool output found for a function call.';
  },
  turns({ input }) {
    const turns = [];
    for (const [at, item] of input.entries()) {
      if (isOutput(item)) (isOutput(input[at - 1] ?? {}) ? turns.at(-1) : turns[turns.push([]) - 1]).push(item);
    }
    return turns;
  },
  images: ({ input }) =>
    input
      .flatMap(({ content }) => content ?? [])
      .flatMap((part) => part.image_url?.match(/^data:image\/png;base64,(.*)/)[1] ?? []),

  respond(blocks, n, input_tokens) {
    const events = [{ type: 'response.created', response: { id: `resp_${n}`, created_at: 1, model: 'm' } }];
    const turn = blocks.map((block, output_index) => {
      const id = `item_${n}_${output_index}`;
      const stream = (begun, whole, type, deltas, more) =>
        events.push(
          { type: 'response.output_item.added', output_index, item: { id, ...begun } },
          ...deltas.map((delta) => ({ type: `response.${type}.delta`, item_id: id, output_index, delta, ...more })),
          { type: 'response.output_item.done', output_index, item: { id, ...whole, status: 'completed' } },
        );
      if (isText(block)) {
        const item = { type: 'message', phase: output_index === blocks.length - 1 ? 'final_answer' : 'commentary' };
        stream(item, item, 'output_text', halves(block));
        // A message that names its id needs the reasoning item that came before it.
        const named = blocks.slice(0, output_index).some(isThought) && { id };
        return { role: 'assistant', ...named, phase: item.phase, content: [{ type: 'output_text', text: block }] };
      }
      if (isThought(block)) {
        const words = block.think ? [block.think] : [];
        const item = { type: 'reasoning', id, encrypted_content: `sealed_${id}` };
        stream({ type: 'reasoning' }, item, 'reasoning_summary_text', words, { summary_index: 0 });
        return { ...item, summary: words.map((text) => ({ type: 'summary_text', text })) };
      }
      const call = {
        type: 'function_call',
        call_id: `call_${id}`,
        name: block.name,
        arguments: JSON.stringify(block.input),
      };
      stream({ ...call, arguments: '' }, call, 'function_call_arguments', halves(call.arguments));
      return call;
    });
    events.push({ type: 'response.completed', response: { usage: { input_tokens, output_tokens: 9 } } });
    return { events, turn };
  },
};
