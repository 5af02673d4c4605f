// LangGraph.js: createReactAgent, streamed messages, and the SQLite checkpointer at its defaults.
import { join } from 'node:path';
import { BaseChatModel } from '@langchain/core/language_models/chat_models';
import { AIMessageChunk } from '@langchain/core/messages';
import { ChatGenerationChunk } from '@langchain/core/outputs';
import { tool } from '@langchain/core/tools';
import { SqliteSaver } from '@langchain/langgraph-checkpoint-sqlite';
import { createReactAgent } from '@langchain/langgraph/prebuilt';
import { z } from 'zod';
import { API_KEY, FIRST, MODEL_IDS, SECOND, SYSTEM, TOOL } from './turn.mjs';

let calls = 0;

class InstantModel extends BaseChatModel {
  _llmType() {
    return 'instant';
  }

  bindTools() {
    return this;
  }

  async _generate() {
    throw new Error('The benchmark streams.');
  }

  async *_streamResponseChunks(messages, _, run) {
    const first = messages.at(-1).getType() === 'human';
    const call = { id: `call_${++calls}`, name: TOOL.name, args: JSON.stringify(TOOL.input), index: 0 };
    const fields = [
      ...(first ? FIRST : SECOND).map((content) => ({ content })),
      ...(first ? [{ content: '', tool_call_chunks: [call] }] : []),
    ];
    for (const field of fields) {
      const chunk = new ChatGenerationChunk({ text: field.content, message: new AIMessageChunk(field) });
      yield chunk;
      await run?.handleLLMNewToken(field.content, undefined, undefined, undefined, undefined, { chunk });
    }
  }
}

async function modelOf(wire, origin) {
  if (!wire) return new InstantModel({});
  const settings = { model: MODEL_IDS[wire], apiKey: API_KEY };
  return wire === 'anthropic'
    ? new (await import('@langchain/anthropic')).ChatAnthropic({ ...settings, anthropicApiUrl: origin })
    : new (await import('@langchain/openai')).ChatOpenAI({ ...settings, configuration: { baseURL: `${origin}/v1` } });
}

export async function open({ dir, wire, origin }) {
  const checkpointer = SqliteSaver.fromConnString(join(dir, 'checkpoints.sqlite'));
  const weather = tool(() => TOOL.result, {
    name: TOOL.name,
    description: TOOL.description,
    schema: z.object({ city: z.string() }),
  });
  const agent = createReactAgent({ llm: await modelOf(wire, origin), tools: [weather], prompt: SYSTEM, checkpointer });
  return {
    async turn(conversation, question) {
      const options = { configurable: { thread_id: `c${conversation}` }, streamMode: 'messages' };
      const texts = [''];
      for await (const [message] of await agent.stream({ messages: [{ role: 'user', content: question }] }, options)) {
        if (message.getType() === 'tool') texts.push('');
        else texts[texts.length - 1] += message.text;
      }
      return texts;
    },
    close: async () => checkpointer.db.close(),
  };
}
