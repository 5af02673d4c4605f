import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { createHost, type HostOptions } from '../../index.ts';

const cleanUps: (() => unknown)[] = [];

afterEach(async () => {
  for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp();
});

/** An empty folder, for this test only. */
export function newFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'sayso-test-'));
  cleanUps.push(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** A started host that is stopped when the test ends. */
export async function startHost(options: HostOptions) {
  const host = createHost(options);
  cleanUps.push(() => host.stop());
  await host.start();
  return host;
}

/** Starts a host in another process. `said` resolves to its next line of output. */
export function spawnHost(...args: [store: string, url?: string]) {
  const child = spawn(process.execPath, ['--import', 'tsx', 'test/recovery/doomed-host.ts', ...args], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(child, 'exit');
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const kill = () => (child.kill('SIGKILL'), exited);
  cleanUps.push(kill);
  return { said: async () => (await lines.next()).value, kill };
}
