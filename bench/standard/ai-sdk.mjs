// The AI SDK's streamText, with the history kept in memory and nothing persisted.
import { stepCountIs, streamText, tool } from 'ai';
import { z } from 'zod';
import { sdkModel } from './sdk-model.mjs';
import { SYSTEM, TOOL } from './turn.mjs';

export async function open({ wire, origin }) {
  const model = await sdkModel(wire, origin);
  const inputSchema = z.object({ city: z.string() });
  const tools = { [TOOL.name]: tool({ description: TOOL.description, inputSchema, execute: () => TOOL.result }) };
  const histories = new Map();
  return {
    async turn(conversation, question) {
      const messages = [...(histories.get(conversation) ?? []), { role: 'user', content: question }];
      const run = streamText({ model, system: SYSTEM, messages, tools, stopWhen: stepCountIs(5) });
      const texts = [];
      for await (const part of run.fullStream) {
        if (part.type === 'start-step') texts.push('');
        if (part.type === 'text-delta') texts[texts.length - 1] += part.text;
      }
      histories.set(conversation, [...messages, ...(await run.response).messages]);
      return texts;
    },
    close: async () => {},
  };
}
