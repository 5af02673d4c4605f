// Backup, restore, verify and repair through the command, on a store of long messages that compress as prose does.
import { renameSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { inParallel, measuredSayso, startHost } from '../kit/host.mjs';
import { bytesIn } from '../kit/measure.mjs';

const TURNS = 20;

const word = () => Math.floor(Math.random() * 50_000).toString(36);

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
  // The first opening after a host's run does more than later ones.
  measuredSayso(dir, 'status');

  const start = measuredSayso(dir, 'status');
  const verify = measuredSayso(dir, 'verify');
  const backup = measuredSayso(dir, 'backup', '--out', 'backup');
  const backupMb = statSync(join(dir, 'backup')).size / 1e6;
  renameSync(store, join(dir, 'old'));
  const restore = measuredSayso(dir, 'restore', 'backup');
  rmSync(join(dir, 'old'), { recursive: true });
  rmSync(join(store, 'CURRENT'));
  return { storeMb, backupMb, start, verify, backup, restore, repair: measuredSayso(dir, 'verify', '--repair') };
}
