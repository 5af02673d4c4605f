// No framework: `node:http` and `JSON.parse`, with the history in memory. It shows what reading the responses must cost.
import { request } from 'node:http';
import { SYSTEM, TOOL } from './turn.mjs';

export async function open({ wire, origin }) {
  const url = `${origin}/v1/${wire === 'anthropic' ? 'messages' : 'chat/completions'}`;
  const round = (messages) =>
    new Promise((resolve, reject) => {
      const read = (response) => {
        let [text, rest] = ['', ''];
        response.setEncoding('utf8').on('data', (chunk) => {
          const lines = (rest + chunk).split('\n');
          rest = lines.pop();
          for (const line of lines.filter((each) => each.startsWith('data: {'))) {
            const { delta, choices } = JSON.parse(line.slice('data: '.length));
            text += delta?.text ?? choices?.[0]?.delta.content ?? '';
          }
        });
        response.on('end', () => resolve(text));
      };
      request(url, { method: 'POST' }, read)
        .on('error', reject)
        .end(JSON.stringify({ system: SYSTEM, messages }));
    });
  const histories = new Map();
  return {
    async turn(conversation, question) {
      const messages = [...(histories.get(conversation) ?? []), { role: 'user', content: question }];
      const first = await round(messages);
      messages.push({ role: 'assistant', content: first }, { role: 'tool', content: TOOL.result });
      const second = await round(messages);
      histories.set(conversation, [...messages, { role: 'assistant', content: second }]);
      return [first, second];
    },
    close: async () => {},
  };
}
