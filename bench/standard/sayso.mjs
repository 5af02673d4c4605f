// Sayso through its public API: a connector and a model in process, and LevelDB with synced writes.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Level } from 'level';
import { z } from 'zod';
import { createHost, tool } from '../../dist/index.js';
import { Connector } from '../kit/connector.mjs';
import { instantModel } from '../kit/model.mjs';
import { PUBLISHED, QUESTION, SYSTEM, TOOL } from './turn.mjs';

export const weather = tool({
  name: TOOL.name,
  description: TOOL.description,
  input: z.object({ city: z.string() }),
  run: () => TOOL.result,
});

/** A LevelDB whose synced writes take `ms` longer, as on a slower disk. */
function slowDisk(dir, ms) {
  const db = new Level(dir);
  const begin = db.batch.bind(db);
  db.batch = (...operations) => {
    if (operations.length > 0) return begin(...operations);
    const batch = begin();
    const write = batch.write.bind(batch);
    batch.write = (options) => write(options).then(() => options.sync && sleep(ms));
    return batch;
  };
  return db;
}

export async function open({ dir, conversations, commitMs }) {
  const connector = new Connector(conversations);
  const host = createHost({
    store: commitMs ? slowDisk(dir, commitMs) : dir,
    mcpServers: { chat: { connect: connector.connect } },
    agents: { ada: { model: instantModel(), system: SYSTEM, forks: true, tools: [weather] } },
  });
  // The peers hand every delta to their caller, so Sayso is made to as well.
  let streamed = 0;
  let turns = 0;
  host.traces$.subscribe((trace) => {
    if (trace.type === 'inference:tokens') streamed += trace.text.length;
  });
  await host.start();
  await connector.opened;

  return {
    host,
    async turn(conversation) {
      turns++;
      return connector.ask(`c${conversation}`, QUESTION);
    },
    async close() {
      await host.stop();
      assert.deepEqual([streamed, connector.completes], [turns * PUBLISHED.join('').length, turns]);
    },
  };
}
