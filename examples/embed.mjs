// A host inside your program, with a tool of your own. Run: node embed.mjs
import { createHost, tool } from 'sayso';
import { call, Room, ScriptedModel } from 'sayso/testing';
import { z } from 'zod';

const weather = tool({
  name: 'weather',
  description: 'The weather in a city.',
  input: z.object({ city: z.string() }),
  run: ({ city }) => `Sunny in ${city}.`,
});

// Stand-ins for { provider: 'anthropic', id: '…' } and for a connector's { url: '…' }.
const model = new ScriptedModel().script(call('weather', { city: 'Oslo' }), ({ results }) => results[0].text);
const room = new Room({ idPrefix: `${Date.now()}-` }); // the store drops a message id that it has seen before

const host = createHost({
  store: './data/embed',
  mcpServers: { chat: { connect: room.connect } },
  agents: { ada: { model, system: 'You are Ada.', tools: [weather] } },
});
await host.start();

await room.mention('general', 'How is the weather in Oslo?', { thread: 'trip' });
await room.until(() => room.posts.length > 0);
console.log(room.lines[0]);

await host.stop();
