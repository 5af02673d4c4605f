// A whole connector, on stdio. In its one channel Noor asks a question, and posts go to the log.
// In sayso.json: "mcpServers": { "garden": { "command": "node", "args": ["connector.mjs"] } }
import { randomUUID } from 'node:crypto';
import { connector, serveStdio } from 'sayso/connector';

const garden = connector({
  name: 'garden',
  connect: () => ({
    channels: () => [{ id: 'garden', label: '#garden' }],

    // A real one would read its platform from `cursor` on, for as long as the connection lasts.
    async listen({ cursor = 0, deliver }) {
      const question = {
        channelId: 'garden',
        threadId: 'tomatoes', // left out at the top level
        id: `m${cursor + 1}`, // the platform's own id: a repeat has no effect
        author: { id: 'noor', name: 'Noor' },
        text: 'Should I water them today?',
        tags: ['chat:mention'], // without this it is stored, and wakes nobody
      };
      await deliver([question], cursor + 1); // the host stores the cursor after the message
    },

    async publish({ channelId, threadId, text }) {
      console.error(`posted in ${channelId}/${threadId}: ${text}`);
      return { messageId: randomUUID() }; // or { refused: 'why' }, if nothing was posted
    },
  }),
});

await serveStdio(garden);
