// The OpenAI Agents SDK: a streamed run, with the history kept in memory and nothing persisted.
import { Agent, OpenAIProvider, Runner, setTracingDisabled, tool } from '@openai/agents';
import { z } from 'zod';
import { sdkModel } from './sdk-model.mjs';
import { API_KEY, FIRST, MODEL_IDS, SECOND, SYSTEM, TOOL } from './turn.mjs';

let calls = 0;

const instantModel = {
  getResponse: () => Promise.reject(new Error('The benchmark streams.')),
  async *getStreamedResponse({ input }) {
    const first = input.at(-1).role === 'user';
    const deltas = first ? FIRST : SECOND;
    yield { type: 'response_started' };
    for (const delta of deltas) yield { type: 'output_text_delta', delta };
    const content = [{ type: 'output_text', text: deltas.join('') }];
    const call = {
      type: 'function_call',
      callId: `call_${++calls}`,
      name: TOOL.name,
      arguments: JSON.stringify(TOOL.input),
      status: 'completed',
    };
    const output = [{ type: 'message', role: 'assistant', status: 'completed', content }, ...(first ? [call] : [])];
    const usage = { requests: 1, inputTokens: 100, outputTokens: 40, totalTokens: 140 };
    yield { type: 'response_done', response: { id: `response_${calls}`, usage, output } };
  },
};

/** It has no client for Anthropic, and its docs point to the adapter for AI SDK models. */
async function modelOf(wire, origin) {
  if (!wire) return instantModel;
  if (wire === 'anthropic')
    return (await import('@openai/agents-extensions/ai-sdk')).aisdk(await sdkModel(wire, origin));
  return new OpenAIProvider({ apiKey: API_KEY, baseURL: `${origin}/v1`, useResponses: false }).getModel(
    MODEL_IDS[wire],
  );
}

export async function open({ wire, origin }) {
  setTracingDisabled(true);
  const model = await modelOf(wire, origin);
  const weather = tool({
    name: TOOL.name,
    description: TOOL.description,
    parameters: z.object({ city: z.string() }),
    execute: () => TOOL.result,
  });
  const agent = new Agent({ name: 'ada', instructions: SYSTEM, model, tools: [weather] });
  const runner = new Runner({ tracingDisabled: true });
  const histories = new Map();
  return {
    async turn(conversation, question) {
      const input = [...(histories.get(conversation) ?? []), { role: 'user', content: question }];
      const run = await runner.run(agent, input, { stream: true });
      const texts = [];
      for await (const { data } of run) {
        if (data?.type === 'response_started') texts.push('');
        if (data?.type === 'output_text_delta') texts[texts.length - 1] += data.delta;
      }
      await run.completed;
      histories.set(conversation, run.history);
      return texts;
    },
    close: async () => {},
  };
}
