// Sayso's model adapter and the provider's package, with no host: no charts, no store and no connector.
import { systemClock } from '../../dist/adapters/clock.js';
import { createModel } from '../../dist/adapters/models/create-model.js';
import { modelOf } from './sayso.mjs';
import { SYSTEM, TOOL } from './turn.mjs';

const said = (text) => ({ role: 'user', content: [{ type: 'text', text }] });

export async function open({ wire, origin }) {
  const model = createModel(modelOf(wire, origin), { clock: systemClock, toolMode: 'native' });
  const tools = [{ name: TOOL.name, description: TOOL.description, inputSchema: { type: 'object' } }];
  const histories = new Map();
  return {
    async turn(conversation, question) {
      const messages = [...(histories.get(conversation) ?? []), said(question)];
      const round = async () => {
        const { content } = await model.infer({
          system: SYSTEM,
          messages,
          tools,
          signal: new AbortController().signal,
        });
        messages.push({ role: 'assistant', content });
        return content;
      };
      const [first, call] = await round();
      messages.push({ ...said(TOOL.result), role: 'tool', callId: call.id, name: call.name });
      const [second] = await round();
      histories.set(conversation, messages);
      return [first.text, second.text];
    },
    close: async () => {},
  };
}
