// Backup, restore, verify and repair through the command, on a store of long messages that compress as prose does.
import { execFileSync } from 'node:child_process';
import { renameSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { inParallel, sayso, startHost } from '../kit/host.mjs';
import { bytesIn } from '../kit/measure.mjs';

const SAYSO = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
// LevelDB maps its tables into memory, where the kernel may drop them. So only anonymous memory is counted (Linux).
const REPORT = `data:text/javascript,${encodeURIComponent(`
  import { readFileSync } from 'node:fs';
  let peakKb = 0;
  const sample = () => (peakKb = Math.max(peakKb, /RssAnon:\\s+(\\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1]));
  setInterval(sample, 50).unref();
  process.on('exit', () => console.log(JSON.stringify({ ...process.resourceUsage(), peakKb: sample() })));
`)}`;
const TURNS = 20;

const word = () => Math.floor(Math.random() * 50_000).toString(36);

function measured(dir, ...args) {
  const start = performance.now();
  const options = { cwd: dir, stdio: ['ignore', 'pipe', 'ignore'], encoding: 'utf8' };
  const output = execFileSync(process.execPath, ['--import', REPORT, SAYSO, ...args], options);
  const { userCPUTime, systemCPUTime, peakKb } = JSON.parse(output.trim().split('\n').at(-1));
  return { s: (performance.now() - start) / 1000, cpuS: (userCPUTime + systemCPUTime) / 1e6, peakMb: peakKb / 1024 };
}

export async function keep({ dir, megabytes }) {
  const store = join(dir, 'data');
  // Each conversation stays within its budget, and so is never summarised.
  const channels = Math.ceil(megabytes / 0.5);
  const { connector, stop } = await startHost(dir, { channels, agent: { forks: true }, unloadAfterMs: 1000 });
  const texts = Array.from({ length: 997 }, () => Array.from({ length: 5500 }, word).join(' '));
  await inParallel(channels, 50, (channel) =>
    inParallel(TURNS, 1, (turn) => connector.ask(`c${channel}`, texts[(channel * TURNS + turn) % texts.length])),
  );
  await stop();
  const storeMb = bytesIn(store) / 1e6;
  await sayso(dir, 'status');

  const start = measured(dir, 'status');
  const verify = measured(dir, 'verify');
  const backup = measured(dir, 'backup', '--out', 'backup');
  const backupMb = statSync(join(dir, 'backup')).size / 1e6;
  renameSync(store, join(dir, 'old'));
  const restore = measured(dir, 'restore', 'backup');
  rmSync(join(dir, 'old'), { recursive: true });
  rmSync(join(store, 'CURRENT'));
  return { storeMb, backupMb, start, verify, backup, restore, repair: measured(dir, 'verify', '--repair') };
}
