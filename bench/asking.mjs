// What each of a program's calls costs, by the size of the store. After `npm run build`: node bench/asking.mjs [FORKS…]
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { lastValueFrom } from 'rxjs';
import { z } from 'zod';
import { createHost } from '../dist/index.js';
import { Room, ScriptedModel } from '../dist/testing/index.js';

const CALLS = 101;
const output = z.object({ total: z.number() });

async function measure(forks) {
  const store = await mkdtemp(join(tmpdir(), 'sayso-asking-'));
  const [model, room] = [new ScriptedModel(), new Room()];
  const host = createHost({ store, mcpServers: { chat: { connect: room.connect } }, agents: { ada: { model } } });
  await host.start();
  const answered = (call) => (n) => {
    model.requests.length = 0;
    model.script('{"total": 3}');
    return call(n);
  };
  const ask = answered((n) => host.ask('ada', 'How many?', { surface: `s${n}` }));
  for (let done = 0; done < forks; done += 50) await Promise.all(Array.from({ length: 50 }, (_, n) => ask(done + n)));
  for (let turn = 0; turn < Math.min(forks / 10, 500); turn++) await ask(0);
  const [{ agent }] = await host.conversations('ada', { limit: 1 });

  const calls = {
    ask: (n) => ask(n + 1),
    'ask with output': answered((n) => host.ask('ada', 'How many?', { surface: `s${n + 1}`, output })),
    run: answered(() => host.run('ada', 'How many?')),
    stream: answered((n) => lastValueFrom(host.stream('ada', 'How many?', { surface: `s${n + 1}`, tokens: true }))),
    post: (n) => host.post('ada', `Build ${n} is green.`, { to: '#general' }),
    history: () => host.history(agent),
    conversations: () => host.conversations('ada'),
    wake: answered((n) => host.wake('ada', 'A build has failed.', { surface: `s${n + 1}` })),
  };
  const medians = [];
  for (const [name, call] of Object.entries(calls)) {
    const times = [];
    for (let n = 0; n < CALLS; n++) {
      const began = performance.now();
      await call(n);
      times.push(performance.now() - began);
    }
    medians.push(`${name} ${times.sort((a, b) => a - b)[(CALLS - 1) / 2].toFixed(1)} ms`);
  }
  console.log(`${forks} forks: ${medians.join(', ')}`);
  await host.stop();
  await rm(store, { recursive: true });
}

for (const forks of process.argv.length > 2 ? process.argv.slice(2) : [200, 10_000]) await measure(Number(forks));
