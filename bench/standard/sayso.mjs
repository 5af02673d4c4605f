// Sayso through its public API: a connector in process, default settings, and LevelDB with synced writes.
import assert from 'node:assert/strict';
import { z } from 'zod';
import { createHost, tool } from '../../dist/index.js';
import { Connector } from '../kit/connector.mjs';
import { instantModel } from '../kit/model.mjs';
import { API_KEY, MODEL_IDS, PUBLISHED, SYSTEM, TOOL } from './turn.mjs';

export const weather = tool({
  name: TOOL.name,
  description: TOOL.description,
  input: z.object({ city: z.string() }),
  run: () => TOOL.result,
});

export const modelOf = (wire, origin) => ({
  provider: wire === 'anthropic' ? wire : 'openai-compatible',
  id: MODEL_IDS[wire],
  baseURL: `${origin}/v1`,
  apiKey: API_KEY,
});

/** With `watched`, a subscriber takes each token as it is written. */
export async function open({ dir, conversations, wire, origin, watched = !wire }) {
  const connector = new Connector(conversations);
  const host = createHost({
    store: dir,
    mcpServers: { chat: { connect: connector.connect } },
    agents: { ada: { model: wire ? modelOf(wire, origin) : instantModel(), system: SYSTEM, tools: [weather] } },
  });
  let streamed = 0;
  let turns = 0;
  if (watched)
    host.traces$.subscribe((trace) => {
      if (trace.type === 'inference:tokens') streamed += trace.text.length;
    });
  await host.start();
  await connector.opened;

  return {
    host,
    async turn(conversation, question) {
      turns++;
      return connector.ask(`c${conversation}`, question);
    },
    async close() {
      await host.stop();
      assert.deepEqual([streamed, connector.completes], [watched ? turns * PUBLISHED.join('').length : 0, turns]);
    },
  };
}
