// A whole MCPL connector, on stdio. In its one channel Noor asks a question, and posts go to the log.
// In sayso.json: "mcpServers": { "garden": { "command": "node", "args": ["connector.mjs"] } }
import { randomUUID } from 'node:crypto';
import { createInterface } from 'node:readline';

const send = (frame) => console.log(JSON.stringify({ jsonrpc: '2.0', ...frame }));

const waiting = new Map();
function request(method, params) {
  const id = randomUUID();
  send({ id, method, params });
  return new Promise((resolve) => waiting.set(id, resolve));
}

async function join() {
  // `exact` promises that a post goes just where it is sent. Without it, replies are kept as drafts.
  const garden = { id: 'garden', type: 'chat', label: '#garden', capabilities: { publish: { target: 'exact' } } };
  await request('channels/register', { channels: [garden] });

  const message = {
    channelId: 'garden',
    threadId: 'tomatoes', // left out at the top level
    messageId: randomUUID(), // the platform's own id: a repeat has no effect
    author: { id: 'noor', name: 'Noor' },
    timestamp: new Date().toISOString(),
    content: [{ type: 'text', text: 'Should I water them today?' }],
    tags: ['chat:mention', 'chat:from-human'], // without the mention it is stored, and wakes nobody
  };
  await request('channels/incoming', { messages: [message] });
}

const mcpl = { version: '0.5', channels: { register: true, incoming: true, publish: true } };
const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    serverInfo: { name: 'garden', version: '1.0.0' },
    capabilities: { experimental: { mcpl } },
  }),
  'featureSets/update': () => {
    setImmediate(join); // the grant begins with this answer
    return { accepted: true };
  },
  'channels/publish': ({ channelId, threadId, content }) => {
    console.error(`posted in ${channelId}/${threadId}: ${content.map(({ text }) => text).join('')}`);
    return { delivered: true, messageId: randomUUID(), threadId }; // the echo confirms the place
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const frame = JSON.parse(line);
  const { id, method, params } = frame;
  if (!method) {
    waiting.get(id)?.(frame);
    waiting.delete(id);
  } else if (id === undefined) continue;
  else if (Object.hasOwn(methods, method)) send({ id, result: methods[method](params) });
  else send({ id, error: { code: -32601, message: `${method} is not supported.` } });
}
