// Times `sayso export --as-test` on a stopped store: node bench/as-test.mjs [TURNS]
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { createHost } from '../dist/index.js';
import { Room, ScriptedModel } from '../dist/testing/index.js';

const turns = Number(process.argv[2] ?? 10_000);
const folder = mkdtempSync(join(tmpdir(), 'sayso-as-test-'));
const channels = Array.from({ length: Math.ceil(turns / 10) }, (_, index) => ({ id: `c${index}` }));
const room = new Room({ channels });
const model = Object.assign(new ScriptedModel(), { otherwise: 'The deploy is done.' });
const host = createHost({
  store: join(folder, 'data'),
  mcpServers: { chat: { connect: room.connect } },
  agents: { ada: { model } },
});
await host.start();
while (room.posts.length < turns) {
  const goal = room.posts.length + channels.length;
  await room.batch(...channels.map(({ id }) => room.message(id, 'Is it done?', { addressed: true })));
  await room.until(() => room.posts.length >= goal);
  model.requests.length = 0;
}

async function median(run) {
  const times = [];
  for (let index = 0; index < 5; index++) {
    const started = performance.now();
    await run(index);
    times.push(performance.now() - started);
  }
  return `${times.sort((a, b) => a - b)[2].toFixed(1)} ms`;
}

const id = `m${Math.ceil(turns / 2)}`;
const reading = await median(() => host.incident(id));
await host.stop();
const ada = { model: { provider: 'anthropic', id: 'unused', apiKey: '${UNSET}' } };
writeFileSync(
  join(folder, 'sayso.json'),
  JSON.stringify({ mcpServers: { chat: { url: '${UNSET}' } }, agents: { ada } }),
);
const main = fileURLToPath(new URL('../dist/cli/main.js', import.meta.url));
const command = await median((index) =>
  execFileSync(process.execPath, [main, 'export', '--as-test', id, '--out', `${index}.test.js`], { cwd: folder }),
);
console.log(`${room.posts.length} turns in ${channels.length} channels: reading ${reading}, the command ${command}`);
rmSync(folder, { recursive: true });
