// Spawns connector.mjs, and answers the question that it brings. Run: node use-connector.mjs
import { fileURLToPath } from 'node:url';
import { createHost } from 'sayso';
import { ScriptedModel } from 'sayso/testing';

// For a local model: { provider: 'ollama', id: 'qwen3' }
const model = new ScriptedModel().script('Yes, in the evening.');

const host = createHost({
  store: './data/use-connector',
  mcpServers: { garden: { command: 'node', args: [fileURLToPath(new URL('connector.mjs', import.meta.url))] } },
  agents: { ada: { model } },
});

host.traces$.subscribe((trace) => {
  if (trace.type === 'mcpl:server-disconnected') console.error(trace.reason);
  if (trace.type === 'inference:published') console.log(`${trace.channelId}/${trace.threadId}: ${trace.text}`);
  if (trace.type === 'agent:idle') void host.stop();
});
await host.start();
